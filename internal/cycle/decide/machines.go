package decide

import (
	"slices"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// This file turns a VM's size, and the values that need a restart, into an operation for each machine.

func planSize(vm *observe.VM, size resources.Size, reason string, mayRestart bool) {
	vm.State.Tuned, vm.State.Former = &size, new(vm.Size())
	planMachines(vm, &size, reason, mayRestart)
}

// evenOut brings machines to the size of the others: those that have just joined, and those that a change
// did not reach.
func evenOut(vm *observe.VM, mayRestart bool) {
	cpu, memory, _ := vm.Ranges()
	tuned := vm.State.Tuned
	reached := tuned != nil && slices.ContainsFunc(vm.Machines, func(m platform.Machine) bool {
		return vm.Sized(m) && m.Size == *tuned
	})
	allowed := reached && (vm.CPU == nil || cpu.Holds(tuned.CPU)) && (vm.Memory == nil || memory.Holds(tuned.Memory))
	switch {
	case allowed:
	case vm.HasNewcomer():
		tuned = new(vm.Size())
	default:
		tuned = nil
	}
	planMachines(vm, tuned, "a replica is brought to the size and parameters of the others", mayRestart)
}

// planMachines plans what each machine needs to have a size, unless that is nil, and the VM's tuned values.
func planMachines(vm *observe.VM, size *resources.Size, reason string, mayRestart bool) {
	if size == nil || size.Memory <= vm.Size().Memory {
		putCutsFirst(vm)
	}
	for _, m := range vm.Machines {
		from, to := m.Size, m.Size
		if size != nil {
			to = goal(vm, m, keepUsedMemory(vm, m, *size), mayRestart)
		}
		kind := record.Resize
		if !m.TakesLive(to) {
			kind = record.Restart
		}
		forValues, fit := needsRestart(vm, m)
		forValues = forValues && mayRestart
		if waiting := awaitsValues(vm, m); waiting != nil {
			forValues = kind == record.Restart && waiting.KeepsSize()
			if forValues {
				operation.Remove(vm.Group, waiting)
			}
		}
		// One restart does for both, unless the values can only be stored once the machine has grown.
		if to != from && (!forValues || !fit && to.Memory > from.Memory) {
			operation.PlanSize(vm, m, kind, from, to, reason)
			from = to
		}
		if forValues {
			op := operation.PlanSize(vm, m, record.Restart, from, to, reason)
			op.ForParameters = true
			if from == to {
				op.Reason = ""
			}
		}
	}
}

// putCutsFirst leaves to a later decision the raises that need the memory of a cut, if both take a restart.
// That memory is only free after the restart, which would wait for the raise to be stored.
func putCutsFirst(vm *observe.VM) {
	cuts := slices.ContainsFunc(vm.Parameters, func(p *observe.Parameter) bool {
		op := p.Operation()
		return op != nil && p.NeedsRestart && p.MemoryPerUnit > 0 && op.To.Parameter < op.From.Parameter
	})
	if !cuts {
		return
	}
	for _, p := range vm.Parameters {
		op := p.Operation()
		raises := op != nil && !op.Undo && op.To.Parameter > op.From.Parameter
		if !raises || !p.NeedsRestart || p.Fits(op.To.Parameter) {
			continue
		}
		// The restart takes whatever the file holds, so only a value that is still there can stay as it is.
		if p.Stored.Value == nil || p.Stored.Has(op.From.Parameter) {
			operation.Drop(vm.Group, func(other *record.Operation) bool { return other == op })
		}
	}
}

// awaitsValues is the restart that is to give a machine its values, or nil.
func awaitsValues(vm *observe.VM, m platform.Machine) *record.Operation {
	for _, op := range vm.Group.Record.Operations {
		if op.ForParameters && op.Phase != record.Verifying && op.Target == (record.Target{VM: vm.Name, Machine: m.Name}) {
			return op
		}
	}
	return nil
}

// goal is as much of a size as one machine is to get now.
func goal(vm *observe.VM, m platform.Machine, size resources.Size, mayRestart bool) resources.Size {
	if vm.CPU == nil && len(m.Shapes) == 0 {
		size.CPU = m.Requested.CPU
	}
	if vm.Memory == nil && len(m.Shapes) == 0 {
		size.Memory = m.Requested.Memory
	}
	if len(vm.Machines) == 1 {
		return size
	}
	if vm.GrowsOnly() || vm.Freeze() != nil {
		size = size.Max(m.Size)
	}
	// A replica that differs from the others by more than can change live stays so until it may restart.
	if !mayRestart {
		size = size.Max(m.Limits.Live.Floor).Min(m.Limits.Live.Ceiling.Max(m.Size))
		size.CPU = m.Sockets.Floor(size.CPU)
	}
	if !m.HasShape(size) {
		return m.Size
	}
	return size
}

// keepUsedMemory puts off the shrink of a machine that is larger than its VM's size, while it may use more memory
// than that: the tuner sees use only up to that size. Its CPU waits too, so that one restart does for both.
// Unknown use holds back only a machine that CoTuner has sized, as any other is taken to be new.
func keepUsedMemory(vm *observe.VM, m platform.Machine, size resources.Size) resources.Size {
	used := vm.State.Usage.Memory
	mayBeFull := used == nil && vm.Sized(m) || used != nil && *used >= guard.Full
	if mayBeFull && m.Size.Memory > max(vm.Size().Memory, size.Memory) {
		return size.Max(vm.WithinMax(m.Size))
	}
	return size
}

// needsRestart reports whether a machine lacks a value that only a restart puts into effect: a new one, or one that
// other machines have already. It also says whether those values fit in the memory that the VM has now.
func needsRestart(vm *observe.VM, m platform.Machine) (needs, fit bool) {
	fit = true
	for _, p := range vm.Parameters {
		if !p.NeedsRestart || p.State.Tuned == nil {
			continue
		}
		tuned, op := *p.State.Tuned, p.Operation()
		running, known := p.Running[m.Name]
		planned := op != nil && op.From != op.To && !op.Begun()
		uneven := op == nil && known && p.HalfRestarted() && p.Stored.Has(tuned) && !p.State.Hold.Lasting()
		if (planned || uneven) && (!known || running.Value != tuned) {
			needs, fit = true, fit && p.Fits(tuned)
		}
	}
	return needs, fit
}
