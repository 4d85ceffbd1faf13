package export

import (
	"context"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// effect is when a size that Git applies reaches the guest.
type effect string

const (
	atOnce    effect = ""
	atRestart effect = "This size takes effect only after a restart"
	unknown   effect = "This size may take effect only after a restart"
)

// effectOf judges a size by the machines that run now.
func (e *exporter) effectOf(ctx context.Context, vm v1alpha1.VM, size resources.Size) effect {
	current := e.statuses[vm.Name].Current
	if current == nil {
		return atOnce
	}
	switch running := resources.SizeOf(*current); {
	case size == running:
		return atOnce
	// The patch of a shrink restates the ceilings, which KubeVirt never changes live.
	case size.Max(running) != size:
		return atRestart
	case e.uninspectable:
		return unknown
	}
	machines, err := e.platforms.Of(vm).Inspect(ctx, e.cluster.Namespace, vm)
	// Inspecting takes the right to read nodes, which an export does not.
	if e.uninspectable = err != nil; e.uninspectable {
		return unknown
	}
	for _, m := range machines {
		if m.Progress != platform.Stopped && !m.TakesLive(size) {
			return atRestart
		}
	}
	return atOnce
}

// noteEffect returns the comment for a VM's patch, and names the VM in the notes if it may need a restart.
func (e *exporter) noteEffect(ctx context.Context, vm v1alpha1.VM, name string, size resources.Size) string {
	effect := e.effectOf(ctx, vm, size)
	switch effect {
	case atOnce:
		return ""
	case atRestart:
		e.noteFor(name, "Once this is applied, restart %s: until then the size stays, and nothing is saved")
	case unknown:
		e.noteFor(name, "Whether %s can grow without a restart could not be read; "+
			"once this is applied, look for the condition RestartRequired")
	}
	return "# " + string(effect) + ".\n"
}
