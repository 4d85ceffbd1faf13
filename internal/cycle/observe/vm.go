package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
)

// VM is one entry of spec.vms and the machines behind it.
type VM struct {
	v1alpha1.VM

	Group    *Group
	Platform platform.Platform
	State    *record.VM
	// Revision is that of the entry as it was written, before its bounds were worked out.
	Revision string

	// Machines are those that serve, or did before a restart. There are none if and only if Fault is set.
	Machines []platform.Machine
	Fault    *fault.Fault
	// Booting holds the replicas that do not serve yet, and Joined is set when one has just begun to.
	Booting, Stopped []platform.Machine
	Joined           bool
	// Fleet is read only for a decision, and only for a VM with replicas. FleetFault says why it is unknown.
	Fleet      *platform.Fleet
	FleetFault *fault.Fault

	Apps       []*App
	Parameters []*Parameter

	// newMemberMemory is the least that a machine which is added or started would have, or zero.
	newMemberMemory int64
	// unclaimed is the MiB that servers start with for settings that no parameter stands for any more.
	unclaimed int64
}

// Machine returns one of the VM's machines, running or not, or nil.
func (vm *VM) Machine(name string) *platform.Machine {
	for _, machines := range [][]platform.Machine{vm.Machines, vm.Booting, vm.Stopped} {
		if i := slices.IndexFunc(machines, func(m platform.Machine) bool { return m.Name == name }); i >= 0 {
			return &machines[i]
		}
	}
	return nil
}

// Edited reports whether the record has yet to take in an edit that concerns the VM.
func (vm *VM) Edited() bool { return vm.State.Revision != vm.Revision }

// Has reports whether any operation on the VM, its machines or its parameters matches.
func (vm *VM) Has(match func(*record.Operation) bool) bool {
	return vm.Group.Has(func(op *record.Operation) bool { return op.Target.VM == vm.Name && match(op) })
}

// Restarting reports whether an operation has taken one of the machines down, or may have.
func (vm *VM) Restarting() bool {
	return vm.Has(func(op *record.Operation) bool {
		return op.Kind == record.Restart && (op.Phase == record.Admitted || op.UnderWay())
	})
}

// Size is the one size that stands for all machines: the least of those that CoTuner has resized, if it has any.
// New members of a pool still have the template's size, which does not count.
func (vm *VM) Size() resources.Size {
	counted := slices.DeleteFunc(slices.Clone(vm.Machines), func(m platform.Machine) bool { return !vm.Sized(m) })
	if len(counted) == 0 {
		counted = vm.Machines
	}
	size := counted[0].Size
	for _, m := range counted {
		size = size.Min(m.Size)
	}
	return size
}

// Point is the VM's size with the number of its machines.
func (vm *VM) Point() record.VMPoint {
	return record.VMPoint{Size: vm.Size(), Replicas: len(vm.Machines)}
}

// Sized reports whether CoTuner has given a machine its size.
func (vm *VM) Sized(m platform.Machine) bool {
	_, found := vm.State.Sized[m.Name]
	return found
}

// HasNewcomer reports whether a machine has joined a tuned pool at another size.
func (vm *VM) HasNewcomer() bool {
	return len(vm.State.Sized) > 0 && slices.ContainsFunc(vm.Machines, func(m platform.Machine) bool {
		return !vm.Sized(m) && m.Size != vm.Size()
	})
}

// Steady reports whether a machine runs at a size that is known and not changing.
func Steady(m platform.Machine) bool {
	return m.Progress == platform.Settled || m.Progress == platform.Refused
}

// Resizable includes a guest that fails its readiness check, which a shrink may have caused.
func Resizable(m platform.Machine) bool { return Steady(m) || m.Unready }

// Unsteady says why the VM cannot be measured now, or is nil.
func (vm *VM) Unsteady() *fault.Fault { return vm.unlessAll(Steady) }

func (vm *VM) unlessAll(good func(platform.Machine) bool) *fault.Fault {
	for _, m := range vm.Machines {
		if !good(m) {
			return Trouble(m)
		}
	}
	return vm.Fault
}

// Trouble states a machine's progress as a fault.
func Trouble(m platform.Machine) *fault.Fault {
	return fault.New(fault.Reason("VM"+m.Progress), "%s: %s", m.Name, m.Detail)
}

// fingerprint changes with anything that spoils a sample. It is empty while the VM is not steady.
func (vm *VM) fingerprint() string {
	if vm.Unsteady() != nil {
		return ""
	}
	return checksum(vm.each(func(m platform.Machine) string {
		return fmt.Sprintf("%s %s %s{%d %d}", m.Name, m.Boot, m.Host, m.Size.CPU, m.Size.Memory)
	}))
}

func (vm *VM) boots() string { return vm.each(func(m platform.Machine) string { return m.Boot }) }

func (vm *VM) sizes() string {
	return checksum(vm.each(func(m platform.Machine) string { return m.Size.Exact() }))
}

func (vm *VM) hosts() string { return vm.each(func(m platform.Machine) string { return m.Host }) }

func (vm *VM) each(describe func(platform.Machine) string) string {
	parts := make([]string, len(vm.Machines))
	for i, m := range vm.Machines {
		parts[i] = describe(m)
	}
	return strings.Join(parts, ";")
}

// Managed says which GitOps tool would revert a new size, or is nil.
func (vm *VM) Managed() *fault.Fault {
	var why *fault.Fault
	for _, m := range vm.Machines {
		why = cmp.Or(why, vm.ManagedIn(m.Shared))
	}
	return why
}

// ManagedIn is Managed for the fields of one object.
func (vm *VM) ManagedIn(shared gitops.Shared) *fault.Fault {
	if vm.IgnoredByGitOps {
		return nil
	}
	return shared.Managed("ignoredByGitOps on " + vm.Name)
}

// Total is the size of all machines that run or boot.
func (vm *VM) Total() (total resources.Size) {
	for _, m := range slices.Concat(vm.Machines, vm.Booting) {
		total = total.Plus(m.Size)
	}
	return total
}

// Committed is what machines hold or have been promised. Stopped ones hold nothing.
func Committed(machines ...platform.Machine) (total resources.Size) {
	for _, m := range machines {
		if m.Progress != platform.Stopped {
			total = total.Plus(m.Size.Max(m.Requested))
		}
	}
	return total
}

// OptedOutOfAdvice reports whether the VM's owner has ruled out the change that is advised.
func (vm *VM) OptedOutOfAdvice() bool {
	return vm.OptedOut() != nil || vm.OptOut() == platform.NoRestarts && vm.State.Method == v1alpha1.MethodRestart
}
