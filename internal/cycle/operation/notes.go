package operation

import (
	"context"
	"slices"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner"
)

// lacksNote reports whether one of a VM's machines has yet to get the note that it should have.
func lacksNote(vm *observe.VM) bool {
	return slices.ContainsFunc(vm.Machines, func(m platform.Machine) bool { return vm.NotesFor(m) != m.Notes })
}

// keepNotes writes the notes that machines lack, and returns what went wrong, by VM.
func keepNotes(ctx context.Context, g *observe.Group) (faults map[string]*fault.Fault) {
	for _, vm := range g.VMs {
		keeper, keeps := vm.Platform.(platform.NoteKeeper)
		if !keeps || !vm.Writable() {
			continue
		}
		for i, m := range vm.Machines {
			note := vm.NotesFor(m)
			if note == m.Notes {
				continue
			}
			if err := keeper.SetNotes(ctx, m, note); err != nil {
				tuner.Put(&faults, vm.Name, fault.From(err, "NoteFailed").About("annotating "+m.Name))
				continue
			}
			vm.Machines[i].Notes = note
		}
	}
	return faults
}
