package policy

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// Freeze is an entry of spec.freezes.
type Freeze struct {
	v1alpha1.Freeze

	// Least is its minimum size, with zero for a resource that it does not raise.
	Least         resources.Size
	LeastReplicas int64
	// GrowFrom is when VMs begin to grow to the minimum. RestartFrom is when those that need a restart for it do:
	// at the opening of the last restart window before the start. It is never the later one.
	GrowFrom, RestartFrom time.Time

	vms sets.Set[string]
	// stray is a name in VMs that the cluster lacks.
	stray string
}

// String is for messages.
func (f *Freeze) String() string {
	return fmt.Sprintf("freeze %s, until %s", f.Name, calendar.WithYear(f.End.UTC()))
}

func (c *Cluster) resolveFreezes() {
	// lead leaves time for many migrations to take turns, and for new replicas to boot.
	lead := 2*time.Hour + 2*c.Interval
	for _, spec := range c.Spec.Freezes {
		freeze := Freeze{Freeze: spec, GrowFrom: spec.Start.Add(-lead), vms: sets.New(spec.VMs...)}
		strays := freeze.vms.Clone()
		for _, vm := range c.Spec.VMs {
			strays.Delete(vm.Name)
		}
		if len(strays) > 0 {
			freeze.stray = sets.List(strays)[0]
		}
		freeze.RestartFrom = freeze.GrowFrom
		if minimum := spec.Minimum; minimum != nil {
			freeze.Least, freeze.LeastReplicas = leastSize(minimum), int64(minimum.Replicas)
			// A window that opens only just before the start would leave no time for the restart.
			usable := spec.Start.Add(-min(lead, c.Restarts.Length))
			if opening := c.Restarts.Last(usable); !opening.IsZero() && opening.Before(freeze.GrowFrom) {
				freeze.RestartFrom = opening
			}
		}
		c.freezes = append(c.freezes, freeze)
	}
}

func leastSize(minimum *v1alpha1.Minimum) (least resources.Size) {
	if minimum.CPU != nil {
		least.CPU = minimum.CPU.MilliValue()
	}
	if minimum.Memory != nil {
		least.Memory = (minimum.Memory.Value() + resources.MiB - 1) / resources.MiB
	}
	return least
}

// Freezes returns those that concern a VM and have not ended.
func (c *Cluster) Freezes(vm string, now time.Time) (freezes []*Freeze) {
	for i := range c.freezes {
		if f := &c.freezes[i]; now.Before(f.End.Time) && (len(f.VMs) == 0 || f.vms.Has(vm)) {
			freezes = append(freezes, f)
		}
	}
	return freezes
}

// FreezeOn returns the freeze that a VM is in, or nil. Of several it is the one that ends last.
func (c *Cluster) FreezeOn(vm string, now time.Time) (latest *Freeze) {
	for _, f := range c.Freezes(vm, now) {
		if !now.Before(f.Start.Time) && (latest == nil || f.End.After(latest.End.Time)) {
			latest = f
		}
	}
	return latest
}

// FreezeFault names a VM that a freeze lists and the cluster lacks, or is nil. That stops nothing, as VMs come and go.
func (c *Cluster) FreezeFault(now time.Time) *fault.Fault {
	for _, f := range c.freezes {
		if f.stray != "" && now.Before(f.End.Time) {
			return fault.New("FreezeNamesNoVM", "freeze %s lists %q, which stands for no VM here", f.Name, f.stray)
		}
	}
	return nil
}

// selectInFreezes puts the VMs that each selector has got in the place of its entry's name.
func selectInFreezes(freezes []v1alpha1.Freeze, selected map[string][]string) {
	for i, f := range freezes {
		freezes[i].VMs = nil
		for _, name := range f.VMs {
			names := selected[name]
			if len(names) == 0 {
				names = []string{name}
			}
			freezes[i].VMs = append(freezes[i].VMs, names...)
		}
	}
}
