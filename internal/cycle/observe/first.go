package observe

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

// This file keeps track of a VM's first size, which its bounds may follow from, and of its original size.

// inspectWithinBounds works out the VM's bounds, which the platform needs too, and reads its machines.
func (vm *VM) inspectWithinBounds(ctx context.Context) ([]platform.Machine, error) {
	declared, state := vm.VM, vm.State
	inspect := func() ([]platform.Machine, error) {
		if state.First != nil {
			vm.VM = policy.WithBounds(declared, *state.First)
		}
		return vm.Platform.Inspect(ctx, vm.Group.Cluster.Namespace, vm.VM)
	}
	machines, err := inspect()
	if err != nil || len(machines) == 0 || machines[0].Requested.Memory == 0 {
		return machines, err
	}
	vm.readOriginal(machines[0])
	if !policy.FollowsFirstSize(declared) {
		return machines, nil
	}
	first := vm.firstSize(machines[0])
	if state.First != nil && *state.First == first {
		return machines, nil
	}
	state.First = &first
	return inspect()
}

// firstSize moves where the owner has taken a resource outside its bounds, as CoTuner would otherwise take it back.
func (vm *VM) firstSize(m platform.Machine) resources.Size {
	state := vm.State
	switch {
	case state.First == nil && state.Original != nil:
		return state.Original.Size
	case state.First == nil:
		return m.Requested
	case vm.gave(m):
		return *state.First
	}
	// A size that CoTuner may once have given must not become the base of lower bounds still.
	owners := state.Original == nil || state.Sized[m.Name].Size != resources.Size{}
	outside := func(amount resource.Quantity, bounds *v1alpha1.Bounds) bool {
		return bounds != nil && (amount.Cmp(bounds.Max) > 0 || owners && amount.Cmp(bounds.Min) < 0)
	}
	first, asked := *state.First, m.Requested.Quantities()
	if outside(asked.CPU, vm.CPU) {
		first.CPU = m.Requested.CPU
	}
	if outside(asked.Memory, vm.Memory) {
		first.Memory = m.Requested.Memory
	}
	return first
}

// gave reports whether a machine's size is known to be CoTuner's doing.
func (vm *VM) gave(m platform.Machine) bool {
	return vm.State.Sized[m.Name].Size == m.Requested || vm.Has((*record.Operation).Sizes)
}

// notesOriginal is false for pools and replicas, whose machines come and go.
func (vm *VM) notesOriginal(m platform.Machine) bool {
	return vm.Replicas == nil && m.NewMemberMemory == 0
}

// originalNote lets the original size follow a machine to another policy, and outlast its record.
// It names the machine, as a copy has the same annotations.
func (vm *VM) originalNote(m platform.Machine) string {
	if vm.State.Original == nil || !vm.notesOriginal(m) {
		return m.Notes.OriginalSize
	}
	return m.Name + ": " + vm.State.Original.Exact()
}

// readOriginal takes the original size from the machine if the record has none.
func (vm *VM) readOriginal(m platform.Machine) {
	state := vm.State
	text, own := strings.CutPrefix(m.Notes.OriginalSize, m.Name+": ")
	size, valid := resources.ParseExact(text)
	noted := own && valid && size.CPU > 0 && size.Memory > 0 && vm.notesOriginal(m)
	switch {
	case noted && state.Original == nil:
		state.Original = &record.VMPoint{Size: size, Replicas: 1}
		if state.First != nil {
			// The policy has watched the machine before, but another one has changed it since.
			state.First = &size
		}
	case !noted && state.OriginalNoted && vm.notesOriginal(m) && !vm.gave(m):
		// It is another machine of the same name.
		state.Original, state.First, state.Baseline = nil, nil, nil
	}
	state.OriginalNoted = noted
}
