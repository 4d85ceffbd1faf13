package decide

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// noticeOtherWriters finds tuned values that someone else has changed. CoTuner does not fight back: it leaves
// that knob alone until the policy is edited. A change that comes with an edit is simply the new starting point.
func noticeOtherWriters(g *observe.Group, edited bool) {
	for _, vm := range g.VMs {
		if why := resizedByOthers(vm); why != nil && !edited {
			yield(g, &vm.State.Hold, vm.Name, why)
		}
		for _, p := range vm.Parameters {
			if storedByOthers(p) && !edited {
				yield(g, &p.State.Hold, p.Key(), operation.ChangedByOthers(p.Stored.Shared, p.File.String()))
			}
		}
	}
}

func resizedByOthers(vm *observe.VM) (changed *fault.Fault) {
	state := vm.State
	if !vm.Writable() {
		state.Sized, state.Tuned, state.Former = nil, nil, nil
	}
	if len(vm.Machines) == 0 || vm.Has(func(op *record.Operation) bool { return op.Sizes() && op.UnderWay() }) {
		return nil
	}
	maps.DeleteFunc(state.Sized, func(name string, _ record.Sized) bool {
		return !slices.ContainsFunc(vm.Machines, func(m platform.Machine) bool { return m.Name == name })
	})
	for _, m := range vm.Machines {
		switch left, found := state.Sized[m.Name]; {
		case !found || !observe.Steady(m) && left.Boot != m.Boot:
		case left == record.Sized{} && m.Progress != platform.Settled:
			// What a failure has left is not known until the platform shows it.
		case left.Size == m.Requested || m.Aligned(left.Size) == m.Requested || left == record.Sized{}:
			state.Sized[m.Name] = record.Sized{Boot: m.Boot, Size: m.Requested}
		default:
			// With another boot it may be a new VM of the same name.
			if left.Boot == m.Boot {
				changed = operation.ChangedByOthers(m.Shared, "the size of "+m.Name)
			}
			delete(state.Sized, m.Name)
		}
	}
	if changed != nil {
		state.Tuned, state.Former = nil, nil
		operation.Drop(vm.Group, func(op *record.Operation) bool { return op.Sizes() && op.Target.VM == vm.Name })
	}
	return changed
}

func storedByOthers(p *observe.Parameter) (changed bool) {
	state := p.State
	if !p.On.Writable() {
		state.Tuned = nil
	}
	if p.Stored.Fault != nil {
		return false
	}
	now := p.Stored.Value
	ours := ptr.Equal(now, state.Stored) || ptr.Equal(now, state.Tuned) || now == nil && p.File.Own
	state.Stored = now
	if state.Tuned == nil || ours {
		return false
	}
	state.Tuned, state.Former = nil, nil
	operation.Remove(p.App.Group, p.Operation())
	return true
}

func yield(g *observe.Group, hold *record.Hold, target string, why *fault.Fault) {
	*hold = record.Hold{Fault: why}
	g.Log(v1alpha1.Decision{Action: v1alpha1.ActionHold, Target: target, Reason: why.Message})
}

// resumeYielded ends the holds that only an edit ends. An edit of any member of the group does.
func resumeYielded(g *observe.Group) {
	for _, vm := range g.VMs {
		holds := []*record.Hold{&vm.State.Hold, &vm.State.Scale.Hold}
		for _, p := range vm.Parameters {
			holds = append(holds, &p.State.Hold)
		}
		for _, hold := range holds {
			if hold.Lasting() {
				*hold = record.Hold{}
			}
		}
	}
}
