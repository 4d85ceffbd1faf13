package kubevirt

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/internal/platform"
)

var _ platform.NoteKeeper = (*Platform)(nil)

// SetNote implements platform.NoteKeeper. The note stays out of the template, where it would call for a restart.
func (p *Platform) SetNote(ctx context.Context, machine platform.Machine, note string) error {
	return p.change(ctx, machine, func(s *state) error {
		if s.vm.Annotations[platform.NoteAnnotation] == note {
			// The cache may still show another.
			p.distrustCache(s)
			return nil
		}
		vm := s.vm.DeepCopy()
		if note == "" {
			delete(vm.Annotations, platform.NoteAnnotation)
		} else {
			metav1.SetMetaDataAnnotation(&vm.ObjectMeta, platform.NoteAnnotation, note)
		}
		return p.send(ctx, s, vm)
	})
}
