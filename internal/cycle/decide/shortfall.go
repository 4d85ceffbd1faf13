package decide

import (
	"cmp"
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// relieveShortfall lowers parameters at once when someone else has taken away the memory that they fill.
// Waiting for the tuner, or shrinking in gentle steps, would end in an OOM kill.
func relieveShortfall(vm *observe.VM) {
	if !vm.Group.Cluster.Auto() || vm.Has(func(op *record.Operation) bool {
		return op.Kind == record.Restart && (op.Undo || op.Phase != record.Planned) && op.Phase != record.Verifying
	}) {
		return
	}
	for _, m := range vm.Machines {
		memory := min(m.Size.Memory, m.Requested.Memory)
		held := func(p *observe.Parameter) int64 { return heldOn(p, m) }
		if memory == 0 || vm.Need(held) <= memory {
			continue
		}
		reason := fmt.Sprintf("%s was cut to %s, but its parameters and overhead need %s",
			m.Name, resources.Gi(memory), resources.Gi(vm.Need(held)))
		largestFirst := slices.SortedStableFunc(slices.Values(vm.Parameters), func(a, b *observe.Parameter) int {
			return cmp.Compare(b.Memory(held(b)), a.Memory(held(a)))
		})
		for _, p := range largestFirst {
			lower(p, held(p), float64(vm.Need(held))-guard.MemoryFill*float64(memory), reason)
		}
	}
}

// lower takes some MiB off a parameter.
func lower(p *observe.Parameter, from int64, excess float64, reason string) {
	// A value that CoTuner did not raise is left to the tuner, which may rather grow the VM.
	if p.State.Original == nil || p.MemoryPerUnit == 0 || p.Value() == nil || p.Unwritable() != nil {
		return
	}
	open := p.OpenRange()
	to := open.Floor(from - int64(excess/p.MemoryPerUnit))
	if to >= from {
		return
	}
	// A file that was reverted with the VM is not written again if its value will do.
	if stored := p.Stored.Value; stored != nil && *stored >= open.Min {
		to = min(to, *stored)
	}
	// The old value does not fit, so the new one stands even if it cannot be confirmed.
	operation.PlanValue(p, to, reason).Undo = true
}

// heldOn is what the parameter has on a machine, or the lower value that it is on its way to.
// A server that does not answer may be failing to start with the stored value.
func heldOn(p *observe.Parameter, m platform.Machine) int64 {
	running, known := p.Running[m.Name]
	switch {
	case p.State.Tuned == nil:
		return running.Value
	case !known && p.ReadAtStart():
		return min(p.AtStart(), *p.State.Tuned)
	}
	return min(running.Value, *p.State.Tuned)
}
