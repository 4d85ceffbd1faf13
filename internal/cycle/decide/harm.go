package decide

import (
	"slices"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner"
)

// callOffSavings stops the shrinks of some VMs. During an undo they would hold the memory that former values need.
func callOffSavings(g *observe.Group, vms ...string) {
	saving := func(op *record.Operation) bool {
		return op.Sizes() && !op.Undo && op.Shrinks() && slices.Contains(vms, op.Target.VM)
	}
	operation.Drop(g, saving)
	for _, op := range g.Record.Operations {
		if saving(op) && op.Kind == record.Resize {
			op.Phase = record.Cancelled
		}
	}
}

// stopHarmfulShrink takes back a live shrink that has reached some of a VM's machines, if an application suffers.
// The tuner would judge it only once it has reached them all.
func stopHarmfulShrink(vm *observe.VM) {
	g, state := vm.Group, vm.State
	hurt := slices.IndexFunc(vm.Apps, func(app *observe.App) bool {
		return app.State.Trial != nil && app.State.Report.Verdict == tuner.Missed
	})
	waits := vm.Has(func(op *record.Operation) bool { return op.Kind == record.Resize && op.Begun() && !op.Grows() })
	if hurt < 0 || !waits || state.Tuned == nil || state.Former == nil {
		return
	}
	back := state.Tuned.Max(*state.Former)
	landed := slices.DeleteFunc(slices.Clone(vm.Machines), func(m platform.Machine) bool {
		busy := vm.Has(func(op *record.Operation) bool { return op.Target.Machine == m.Name })
		return busy || m.Size != *state.Tuned || m.Size == back
	})
	if len(landed) == 0 {
		return
	}
	app := vm.Apps[hurt]
	why := fault.New(fault.Unhealthy, "%s missed its SLO once %s had shrunk", app.Name, landed[0].Name)
	callOffSavings(g, vm.Name)
	state.Tuned, state.Former, state.Unmade = &back, nil, false
	state.Hold.BackOffResize(why, g.Now, g.Cluster.Interval, operation.HoldAfterHarm, false)
	for _, m := range landed {
		operation.PlanSize(vm, m, record.Resize, m.Size, back, "undo: "+why.Message)
	}
}
