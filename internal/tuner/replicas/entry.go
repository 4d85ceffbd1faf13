package replicas

import (
	"cmp"
	"maps"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
)

// entry is one group during one interval.
type entry struct {
	tuner.Scaling

	guard   *guard.Guard
	problem tuner.Problem
	vm      tuner.VM
	tenants []tuner.App
	seen    tuner.Observation
	past    *learning

	size    resources.Size
	serving int64
	// cpu and memory are utilisations, or nil.
	cpu, memory *float64

	// The rest is known once the tuner has decided.
	decision *tuner.Decision
	// measured means that the interval shows the work, and healthy that it also shows no tenant in trouble.
	measured, healthy bool
	// suffering is the tenant that misses its SLO by most, or nil. strain is the highest of all tenants.
	suffering *tuner.App
	strain    float64
	// work is the cores that the entry was asked for.
	work    float64
	outlook outlook
	// wantsFewer means that a scale-in is called for, even if it is not yet due.
	wantsFewer bool
}

func newEntry(g *guard.Guard, vm tuner.VM, past *learning) *entry {
	scaling := *vm.Scaling
	scaling.Max = max(scaling.Max, 1)
	scaling.Min = min(max(scaling.Min, 1), scaling.Max)
	scaling.Frozen = scaling.Frozen || g.Seen.Passive
	usage := g.Seen.Usage[vm.Name]
	return &entry{
		Scaling: scaling, guard: g, problem: g.Problem, vm: vm, tenants: g.Tenants(vm.Name), seen: g.Seen, past: past,
		size: g.Seen.Config.VMs[vm.Name], serving: vm.Count(), cpu: usage.CPU, memory: usage.Memory,
	}
}

// byWeight gives the most important applications the first claim on the pools.
func byWeight(entries []*entry) []*entry {
	weight := func(e *entry) float64 { return e.guard.Weight(e.vm.Name) }
	return slices.SortedStableFunc(slices.Values(entries), func(a, b *entry) int { return cmp.Compare(weight(b), weight(a)) })
}

// forgetUnmade keeps a change of the count that was never begun from counting as tried, or as failed.
func (e *entry) forgetUnmade() {
	if !e.seen.Unmade[tuner.Knob{Name: e.vm.Name}] {
		return
	}
	past := e.past
	past.Arrival.Asked = min(past.Arrival.Asked, e.present())
	if past.Trial != nil && past.Trial.From <= e.serving {
		past.Trial, past.Calm = nil, calm
	}
	if past.Probe.From >= e.present() {
		past.Probe.From = 0
	}
	if past.Probe.First >= e.present() {
		past.Probe.First = 0
	}
}

func (e *entry) pending() bool { return e.seen.Pending[tuner.Knob{Name: e.vm.Name}] }

func (e *entry) present() int64 { return e.serving + e.Booting }

// lead is how far ahead to look. A forecast is trusted for one lead only, so it does not follow every quicker boot.
func (e *entry) lead() int {
	if lead := min(max(e.Boot, 0)+1, forecast.MaxLead); lead > e.past.Lead || lead < e.past.Lead-1 {
		e.past.Lead = lead
	}
	return e.past.Lead
}

func (e *entry) followsBands() bool { return e.problem.Goal == tuner.Utilization }

func cores(millicores int64) float64 { return float64(max(millicores, 1)) / 1000 }

// learn reads the interval, with the tuner's verdicts on it.
func (e *entry) learn(decision *tuner.Decision, options Options) {
	e.decision = decision
	unserved := e.judge()
	if !e.measured {
		e.past.Work.skip(e.lead())
		return
	}
	// A saturated CPU hides how much more is asked of it.
	const hidden, mostUnserved = 1.25, 3
	if *e.cpu >= saturated && unserved <= 1 {
		unserved = hidden
	}
	e.work = *e.cpu * cores(e.size.CPU) * float64(e.serving) * min(max(unserved, 1), mostUnserved)
	if e.guard.Disturbed(e.vm.Name) {
		e.past.Work.skip(e.lead())
		e.outlook = outlook{plan: plan{Expected: e.work, High: e.work}, source: "present load"}
		return
	}
	e.outlook = e.past.Work.observe(e.work, e.lead(), options)
	e.past.Capacity.observe(e)
	e.learnFootprint()
}

// judge sums up the tenants' verdicts. It returns the largest ratio of a suffering tenant's load to its throughput.
func (e *entry) judge() (unserved float64) {
	met, answering := 0, 0
	for i, app := range e.tenants {
		verdict, sample := e.decision.Apps[app.Name].Verdict, e.seen.Apps[app.Name]
		if verdict == tuner.Idle || verdict == tuner.Met {
			met++
		}
		if verdict != tuner.Met && verdict != tuner.Missed || e.followsBands() && !sample.Silent {
			continue
		}
		strain := app.SLO.Strain(sample)
		if verdict == tuner.Missed && strain > e.strain {
			e.suffering = &e.tenants[i]
		}
		if e.strain = max(e.strain, strain); sample.Silent {
			continue
		}
		if answering++; e.guard.Suffers(app.Name) && sample.Throughput > 0 {
			unserved = max(unserved, sample.Load()/sample.Throughput)
		}
	}
	e.measured = e.showsWork(answering > 0)
	allMet := e.suffering == nil && (met == len(e.tenants) || e.followsBands())
	e.healthy = e.measured && allMet && !e.guard.Disturbed(e.vm.Name)
	return unserved
}

// showsWork reports whether the CPU in use tells the work. An application that is being killed shows none that is
// true, and one that answers nothing looks idle, unless it is drowning.
func (e *entry) showsWork(answering bool) bool {
	switch {
	case e.cpu == nil || e.outOfMemory():
		return false
	case e.suffering != nil:
		return answering || *e.cpu >= saturated
	}
	return answering || e.followsBands()
}

// planned is the size that the tuner has chosen.
func (e *entry) planned() resources.Size {
	if e.seen.Passive {
		return e.decision.Recommended.VMs[e.vm.Name]
	}
	return e.decision.Config.VMs[e.vm.Name]
}

// tunerActs reports whether the tuner is changing anything of the suffering application.
func (e *entry) tunerActs() bool {
	now, next, app := e.seen.Config, e.decision.Config, e.suffering
	return !maps.Equal(now.Parameters[app.Name], next.Parameters[app.Name]) ||
		slices.ContainsFunc(app.VMs, func(vm string) bool { return now.VMs[vm] != next.VMs[vm] })
}

// narrow keeps the tuner from doing with sizes what the count is about to do.
func (e *entry) narrow(pools *guard.Ledger) {
	// The week's plan allows for the count by itself.
	if e.past.Arrival.observe(e); e.Frozen || e.guard.Planned() {
		return
	}
	limits, limited := e.seen.Limits[e.vm.Name]
	if !limited {
		anySize := resources.Span{Ceiling: resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded}}
		limits = tuner.Limits{Live: anySize, Restart: anySize}
	}
	given := limits
	room, _ := pools.Room(e.vm, e.size.Max(e.NewSize))
	canAdd := e.past.Arrival.Pause == 0 && (e.Booting > 0 || e.serving < e.Max && room > 0)
	// A shape with more memory mostly has more CPU too.
	needsShape := len(e.vm.Shapes) > 0 && (e.memory == nil || *e.memory > e.problem.Bands.Memory.High)
	for _, span := range []*resources.Span{&limits.Live, &limits.Restart} {
		if limits.OneWayCPU && canAdd && !needsShape && e.size.CPU >= e.vm.CPU.Min {
			span.Ceiling.CPU = e.size.CPU
		}
		if limits.OneWayCPU && e.serving > e.Min && e.size.CPU <= e.vm.CPU.Max {
			span.Floor.CPU = e.size.CPU
		}
		if e.past.Calm+1 >= calm {
			span.Floor = e.size
		}
	}
	if limits != given {
		e.guard.Narrow(e.vm.Name, limits)
	}
}

// ceiling is the largest size that the machines can be given at once. It has no CPU that they could not give back.
func (e *entry) ceiling(pools *guard.Ledger) resources.Size {
	planned := e.planned()
	if len(e.vm.Shapes) > 0 || e.guard.Planned() || e.seen.Frozen[tuner.Knob{Name: e.vm.Name}] {
		return planned
	}
	most := pools.Ceiling(e.vm.Name)
	limits, limited := e.seen.Limits[e.vm.Name]
	if limited {
		most = most.Min(limits.Live.Ceiling)
	}
	onGrid := func(grid resources.Range, has, most int64) int64 {
		if most < grid.Min {
			return has
		}
		return max(has, grid.Floor(most))
	}
	if !limits.OneWayCPU {
		planned.CPU = onGrid(e.vm.CPU, planned.CPU, most.CPU)
	}
	planned.Memory = onGrid(e.vm.Memory, planned.Memory, most.Memory)
	return planned
}
