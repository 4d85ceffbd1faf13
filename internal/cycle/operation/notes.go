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
	return slices.ContainsFunc(vm.Machines, func(m platform.Machine) bool { return vm.NoteFor(m) != m.Note })
}

// keepNotes writes the notes that machines lack, and returns what went wrong, by VM.
func keepNotes(ctx context.Context, g *observe.Group) (faults map[string]*fault.Fault) {
	for _, vm := range g.VMs {
		keeper, keeps := vm.Platform.(platform.NoteKeeper)
		if !keeps || !vm.Writable() {
			continue
		}
		for i, m := range vm.Machines {
			note := vm.NoteFor(m)
			if note == m.Note {
				continue
			}
			if err := keeper.SetNote(ctx, m, note); err != nil {
				tuner.Put(&faults, vm.Name, fault.From(err, "NoteFailed").About("noting what "+m.Name+" starts with"))
				continue
			}
			vm.Machines[i].Note = note
		}
	}
	return faults
}
