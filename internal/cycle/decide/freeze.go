package decide

import (
	"cmp"
	"fmt"
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// stateFreezes tells the tuner what freezes ask of a VM. Its advice ignores all but their minimums.
func stateFreezes(vm *observe.VM, stated *tuner.VM, seen *tuner.Observation) {
	least, frozen := vm.Minimum(), vm.Freeze() != nil && vm.Group.Cluster.Auto()
	stated.CPU.Min, stated.Memory.Min = stated.CPU.Ceil(least.Size.CPU), stated.Memory.Ceil(least.Size.Memory)
	if frozen {
		tuner.Put(&seen.GrowOnly, vm.Name, true)
		least.Replicas = max(least.Replicas, int64(len(vm.Machines)))
	}
	if !vm.Limits().Live.Holds(least.Size.Max(vm.Size())) {
		tuner.Put(&seen.Urgent, vm.Name, true)
	}
	if scaling := stated.Scaling; scaling != nil {
		scaling.Min = min(max(scaling.Min, least.Replicas), scaling.Max)
	}
}

// reasonToGrow names the freeze that a VM grows for, if there is one, in place of the tuner's word on bounds.
func reasonToGrow(f *policy.Freeze, reason string) string {
	if f != nil {
		return fmt.Sprintf("freeze %s raises its minimum from %s", f.Name, calendar.WithYear(f.Start.UTC()))
	}
	return reason
}

// dropFrozen drops what a VM's freeze rules out, and was planned before it.
func dropFrozen(vm *observe.VM) {
	freeze := vm.Freeze()
	if freeze != nil && operation.Drop(vm.Group, func(op *record.Operation) bool {
		return op.Target.VM == vm.Name && !op.Undo && canWait(vm, op)
	}) {
		vm.Group.Log(v1alpha1.Decision{
			Action: v1alpha1.ActionHold, Target: vm.Name,
			Reason: "a change that had not begun waits for " + freeze.String(),
		})
	}
}

// freezeAgainst returns the freeze that a change has to wait for, or nil: the VM's own, or one to come whose minimum
// the change would give up.
func freezeAgainst(vm *observe.VM, op *record.Operation) *policy.Freeze {
	if f := vm.Freeze(); f != nil && canWait(vm, op) {
		return f
	}
	for _, f := range vm.Group.Cluster.Freezes(vm.Name, vm.Group.Now) {
		kept := f.Least.Min(op.From.Size)
		givesUp := op.To.Size.Max(kept) != op.To.Size || op.To.Replicas < min(f.LeastReplicas, op.From.Replicas)
		if givesUp && !vm.Group.Now.Before(f.RestartFrom) {
			return f
		}
	}
	return nil
}

// canWait reports whether a change is neither growth nor a rescue.
func canWait(vm *observe.VM, op *record.Operation) bool {
	switch {
	case op.Kind == record.Move:
		return true
	case op.Kind == record.Scale:
		return op.To.Replicas < int64(len(vm.Machines))
	case op.Shrinks():
		return true
	case op.Grows(), vm.Request() != nil && vm.Request().Restores():
		return false
	case op.Kind == record.Restart && vm.Has(func(other *record.Operation) bool {
		return other.Kind == record.SetParameter && other.Undo
	}):
		return false
	}
	full := vm.State.Usage.Memory != nil && *vm.State.Usage.Memory >= guard.Full
	return !full && !slices.ContainsFunc(vm.Apps, func(app *observe.App) bool {
		concerned := op.Target.App == "" || op.Target.App == app.Name
		return concerned && (app.State.Report.Verdict == tuner.Missed || app.State.Report.Undoing)
	})
}

// checkMinimums says why a VM will not have the minimum of one of its freezes, or is nil. It follows fresh advice.
func checkMinimums(vm *observe.VM) (first *fault.Fault) {
	for _, f := range vm.Group.Cluster.Freezes(vm.Name, vm.Group.Now) {
		if why := cmp.Or(sizeFallsShort(vm, f), countFallsShort(vm, f)); why != "" && first == nil {
			first = fault.New("MinimumOutOfReach", "it will not have the minimum of freeze %s: %s", f.Name, why)
		}
	}
	return first
}

func sizeFallsShort(vm *observe.VM, f *policy.Freeze) string {
	cluster, now, want := vm.Group.Cluster, vm.Group.Now, f.Least.Max(vm.Size())
	covers := func(size resources.Size) bool { return size.Max(f.Least) == size }
	switch limits := vm.Limits(); {
	case covers(vm.Size()):
		return ""
	case !covers(vm.WithinMax(want)):
		return "that is above its max, or it has no bounds for that resource; raise the max"
	case !limits.Restart.Holds(want):
		return "its platform can give it at most " + limits.Restart.Ceiling.String()
	case covers(vm.Minimum().Size) && !covers(*vm.State.Recommended):
		return "the budget or its host has no room, or none of its sizes is that large"
	case limits.Live.Holds(want) || !cluster.Auto():
		return ""
	case !cluster.Restarts.Exists() || !vm.MayEverRestart():
		return "that needs a restart, which takes spec.restartWindow and no opt-out"
	case !cluster.Restarts.Open(now) && cluster.Restarts.Next(now).After(f.Start.Time):
		return "that needs a restart, and no restart window opens before the start"
	}
	return ""
}

func countFallsShort(vm *observe.VM, f *policy.Freeze) string {
	switch {
	case vm.Fleet == nil || int64(len(vm.Machines)) >= f.LeastReplicas:
		return ""
	case f.LeastReplicas > min(int64(vm.Replicas.Max), vm.Fleet.Most):
		return "that is above replicas.max, or more machines than there are"
	case vm.Minimum().Replicas >= f.LeastReplicas && vm.State.Scale.Recommended < f.LeastReplicas:
		return "the budget has no room for more replicas"
	}
	return ""
}
