package platform

import (
	"context"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// Set holds the platforms by name. One that also implements Scaler or Mover can scale or move.
type Set map[string]Platform

// Of returns the platform of a VM.
func (s Set) Of(vm v1alpha1.VM) Platform { return s[vm.Target().Platform] }

// PreviewRestart asks the machine's platform, if that is a Previewer.
func (s Set) PreviewRestart(ctx context.Context, machine Machine, size resources.Size) ([]string, error) {
	if previewer, restates := s.Of(machine.Target).(Previewer); restates {
		return previewer.PreviewRestart(ctx, machine, size)
	}
	return nil, nil
}
