package operation

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// The functions in this file only edit the record. Run acts on it once it is saved.

func plan(g *observe.Group, op *record.Operation) *record.Operation {
	op.Phase, op.Since, op.Deadline = record.Planned, g.Now, g.Now.Add(g.Cluster.Patience())
	vm := g.VM(op.Target.VM)
	followsRequest := op.Undo && vm.Has(func(other *record.Operation) bool { return other.Requested })
	op.Requested = vm.Request() != nil || followsRequest
	g.Record.Operations = append(g.Record.Operations, op)
	return op
}

// Remove takes an operation out of the record, whatever its phase. It may be nil.
func Remove(g *observe.Group, op *record.Operation) {
	g.Record.Operations = slices.DeleteFunc(g.Record.Operations, func(other *record.Operation) bool {
		return other == op
	})
}

// PlanSize gives a machine a size, by a Resize or a Restart. It need not wait for a restart to be verified.
func PlanSize(
	vm *observe.VM, m platform.Machine, kind record.Kind, from, to resources.Size, reason string,
) *record.Operation {
	target := record.Target{VM: vm.Name, Machine: m.Name}
	keepOriginal(vm)
	return plan(vm.Group, &record.Operation{
		Kind: kind, Target: target, From: record.Value{Size: from}, To: record.Value{Size: to}, Reason: reason,
	})
}

// PlanValue gives a parameter a new tuned value, in place of any that it was on its way to.
func PlanValue(p *observe.Parameter, to int64, reason string) *record.Operation {
	state, from := p.State, *p.Value()
	Remove(p.App.Group, p.Operation())
	op := plan(p.App.Group, &record.Operation{
		Kind: record.SetParameter, Target: p.Target(), Reason: reason,
		From: record.Value{Parameter: from}, To: record.Value{Parameter: to},
		Undo: ptr.Equal(state.Former, &to) || ptr.Equal(state.Original, &to),
	})
	state.Original, state.Tuned, state.Former = cmp.Or(state.Original, &from), &to, &from
	return op
}

// PlanLagging sets the tuned values again that a VM's servers or files lack.
func PlanLagging(vm *observe.VM) {
	for _, p := range vm.Parameters {
		// One failure may be the server's being down. After more, the value does not stay.
		resting := p.State.Hold.Failures > 1 && p.State.Hold.Active(vm.Group.Now) != nil
		if vm.Fault == nil && vm.OptedOut() == nil && p.Lagging() && p.Unwritable() == nil && !resting {
			planReturn(p, *p.State.Tuned, "a server or the file lacks this value, so it is set again")
		}
	}
}

// planReturn leads from a value back to the tuned one.
func planReturn(p *observe.Parameter, from int64, reason string) {
	plan(p.App.Group, &record.Operation{
		Kind: record.SetParameter, Target: p.Target(), Reason: reason, Undo: true,
		From: record.Value{Parameter: from}, To: record.Value{Parameter: *p.State.Tuned},
	})
}

// PlanScale gives a VM a number of replicas.
func PlanScale(vm *observe.VM, from, to int64, reason string) {
	keepOriginal(vm)
	vm.State.Scale.Count = 0
	plan(vm.Group, &record.Operation{
		Kind: record.Scale, Target: record.Target{VM: vm.Name}, Reason: reason,
		From: record.Value{Replicas: from}, To: record.Value{Replicas: to},
	})
}

// PlanMove takes a machine to a host that has room for it at a size.
func PlanMove(vm *observe.VM, m platform.Machine, host string, size resources.Size, reason string) {
	plan(vm.Group, &record.Operation{
		Kind: record.Move, Target: record.Target{VM: vm.Name, Machine: m.Name}, Reason: reason,
		From: record.Value{Host: m.Host, Size: m.Size}, To: record.Value{Host: host, Size: size},
	})
}

func keepOriginal(vm *observe.VM) {
	vm.State.Original = cmp.Or(vm.State.Original, &record.VMPoint{Size: vm.Size(), Replicas: len(vm.Machines)})
}

// Drop removes the matching operations that have not begun, and reports whether there were any.
func Drop(g *observe.Group, match func(*record.Operation) bool) (some bool) {
	for _, op := range slices.Clone(g.Record.Operations) {
		if !op.Begun() && match(op) {
			forget(g, op, true)
			Remove(g, op)
			some = true
		}
	}
	return some
}

// forget takes back what planning an operation noted. If it was unmade, the tuner may ask for it again at once.
func forget(g *observe.Group, op *record.Operation, unmade bool) {
	switch op.Kind {
	case record.SetParameter:
		state := g.Parameter(op.Target).State
		state.Unmade = unmade && op.From != op.To
		takeBack(state, op)
	case record.Resize, record.Restart:
		g.VM(op.Target.VM).State.Unmade = unmade && op.From != op.To
	case record.Move:
		g.Record.Relocation.Unfinished = true
	case record.Scale:
	}
}

// takeBack makes the former value the tuned one, unless the operation was itself a return.
func takeBack(state *record.Parameter, op *record.Operation) {
	if !op.Undo {
		state.Tuned, state.Former = new(op.From.Parameter), nil
	}
}
