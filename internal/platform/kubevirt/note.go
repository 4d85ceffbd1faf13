package kubevirt

import (
	"context"

	"cotuner.io/cotuner/internal/platform"
)

var _ platform.NoteKeeper = (*Platform)(nil)

// SetNotes implements platform.NoteKeeper. They stay out of the template, where they would call for a restart.
func (p *Platform) SetNotes(ctx context.Context, machine platform.Machine, notes platform.Notes) error {
	return p.change(ctx, machine, func(s *state) error {
		if platform.NotesOf(s.vm) == notes {
			// The cache may still show another.
			p.distrustCache(s)
			return nil
		}
		vm := s.vm.DeepCopy()
		notes.WriteTo(&vm.ObjectMeta)
		return p.send(ctx, s, vm)
	})
}
