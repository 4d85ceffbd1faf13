package assess

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
)

// Report is an assessment. Money is in the currency of Prices, and a saving is negative where a VM has to grow.
type Report struct {
	Time       time.Time    `json:"time"`
	Prices     price.Prices `json:"prices"`
	PricesNote string       `json:"pricesNote"`
	Total      Total        `json:"total"`
	// Namespaces and VMs are sorted by their saving, the largest first.
	Namespaces []Total `json:"namespaces"`
	// Faults say what could not be known, each with its fix.
	Faults []*fault.Fault `json:"faults"`
	VMs    []VM           `json:"vms"`
}

// Mark sets a VM apart.
type Mark string

// The marks.
const (
	Idle       Mark = "idle"
	Undersized Mark = "undersized"
	TooNew     Mark = "too new"
	Unmeasured Mark = "unmeasured"
	// PartlyMeasured VMs keep their CPU or their memory, whose use is unknown.
	PartlyMeasured Mark = "partly measured"
	Stopped        Mark = "stopped"
	// OptedOut VMs have an owner who has ruled out the change that is advised.
	OptedOut Mark = "opted out"
)

var marks = []Mark{Idle, Undersized, TooNew, Unmeasured, PartlyMeasured, Stopped, OptedOut}

// Change is what it takes to give a VM its recommended size.
type Change string

// The changes.
const (
	NoChange Change = "none"
	Live     Change = "live"
	// Migration is a live change that moves the VM to another node.
	Migration Change = "live migration"
	Restart   Change = "restart"
	// Blocked means that an obstacle keeps the VM as it is.
	Blocked Change = "blocked"
)

// VM is the advice for one VM or pool. Sizes are those of each machine, and money is that of all.
type VM struct {
	Namespace     string        `json:"namespace"`
	Name          string        `json:"name"`
	Kind          string        `json:"kind"`
	Machines      int           `json:"machines"`
	Current       v1alpha1.Size `json:"current"`
	Recommended   v1alpha1.Size `json:"recommended"`
	MonthlyCost   float64       `json:"monthlyCost"`
	MonthlySaving float64       `json:"monthlySaving"`
	// SchedulerSaving is the part of MonthlySaving that the scheduler can give to others.
	SchedulerSaving float64 `json:"schedulerSaving"`
	Marks           []Mark  `json:"marks"`
	Change          Change  `json:"change"`
	// ThroughGit means that a GitOps tool would revert a change that is made anywhere else.
	ThroughGit bool `json:"throughGit,omitempty"`
	// Obstacle keeps the VM from a better size, or from changing live. BlockedSaving is what its fix would add.
	Obstacle      *fault.Fault `json:"obstacle,omitempty"`
	BlockedSaving float64      `json:"blockedSaving,omitempty"`
	Evidence      string       `json:"evidence"`
	HistoryHours  int          `json:"historyHours"`
	// BackTest is nil unless there was enough history for advice a week ago.
	BackTest *BackTest `json:"backTest,omitempty"`

	size, advised resources.Size
	// freed is what the scheduler gets back from all machines.
	freed resources.Size
	use   use
	// unread says why Prometheus did not give the VM's past.
	unread *fault.Fault
}

// Total adds up some VMs.
type Total struct {
	Namespace     string  `json:"namespace,omitempty"`
	VMs           int     `json:"vms"`
	MonthlyCost   float64 `json:"monthlyCost"`
	MonthlySaving float64 `json:"monthlySaving"`
	// GrowthCost is what the VMs that get dearer add. MonthlySaving is net of it.
	GrowthCost      float64 `json:"growthCost"`
	SchedulerSaving float64 `json:"schedulerSaving"`
	BlockedSaving   float64 `json:"blockedSaving"`
	// Saved is what the guests give up, and Freed what the scheduler gets back for that.
	Saved    Amount         `json:"saved"`
	Freed    Amount         `json:"freed"`
	Marks    map[Mark]int   `json:"marks"`
	Changes  map[Change]int `json:"changes"`
	BackTest BackTestTotal  `json:"backTest"`
}

// Amount is some CPU and memory.
type Amount struct {
	Cores float64 `json:"cores"`
	GiB   float64 `json:"gib"`
}

func amountOf(size resources.Size) Amount {
	return Amount{Cores: float64(size.CPU) / 1000, GiB: float64(size.Memory) / 1024}
}

func totalOf(vms []VM) Total {
	t := Total{VMs: len(vms), Marks: map[Mark]int{}, Changes: map[Change]int{}}
	var saved, freed resources.Size
	add := func(sum *float64, money float64) { *sum = price.Round(*sum + money) }
	for _, vm := range vms {
		add(&t.MonthlyCost, vm.MonthlyCost)
		add(&t.MonthlySaving, vm.MonthlySaving)
		add(&t.GrowthCost, max(-vm.MonthlySaving, 0))
		add(&t.SchedulerSaving, vm.SchedulerSaving)
		add(&t.BlockedSaving, vm.BlockedSaving)
		saved = saved.Plus(vm.size.Minus(vm.advised).Times(int64(vm.Machines)))
		freed = freed.Plus(vm.freed)
		for _, mark := range vm.Marks {
			t.Marks[mark]++
		}
		t.Changes[vm.Change]++
		t.BackTest.add(vm.BackTest)
	}
	t.Saved, t.Freed = amountOf(saved), amountOf(freed)
	return t
}

func newReport(now time.Time, prices price.Prices, vms []VM, faults []*fault.Fault) *Report {
	slices.SortFunc(vms, func(a, b VM) int {
		return cmp.Or(cmp.Compare(b.MonthlySaving, a.MonthlySaving), cmp.Compare(b.BlockedSaving, a.BlockedSaving),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	r := &Report{
		Time: now.UTC().Truncate(time.Second), Prices: prices, PricesNote: prices.Sentence(), Total: totalOf(vms),
		Faults: append([]*fault.Fault{}, faults...), VMs: vms,
	}
	byNamespace := map[string][]VM{}
	for _, vm := range vms {
		byNamespace[vm.Namespace] = append(byNamespace[vm.Namespace], vm)
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		total := totalOf(byNamespace[namespace])
		total.Namespace = namespace
		r.Namespaces = append(r.Namespaces, total)
	}
	slices.SortStableFunc(r.Namespaces, func(a, b Total) int { return cmp.Compare(b.MonthlySaving, a.MonthlySaving) })
	return r
}

// Unread reports whether Prometheus was asked about some VMs, and failed for each.
func (r *Report) Unread() bool {
	return slices.ContainsFunc(r.VMs, func(vm VM) bool { return vm.unread != nil }) &&
		!slices.ContainsFunc(r.VMs, func(vm VM) bool { return vm.HistoryHours > 0 })
}
