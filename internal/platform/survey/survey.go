// Package survey is for one look at all VMs, with no policy and with whatever rights the user has.
package survey

import (
	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

// VM is a VM, pool or domain that a platform has found.
type VM struct {
	types.NamespacedName

	Kind string
	// Entry is what a VMCluster would list, and Machines or Fault what the platform's Inspect gives for that.
	Entry    v1alpha1.VM
	Machines []platform.Machine
	Fault    *fault.Fault
	// Controlled says which other controller would set its size back, if any would.
	Controlled *fault.Fault
	// Size is what the VM has, or would start with. It is zero if that is unknown.
	Size resources.Size

	// Obstacle says what keeps a machine from a size, or else from taking it live. It is nil if nothing can be fixed.
	Obstacle func(m platform.Machine, size resources.Size) *fault.Fault
}

// Bound gives an entry the bounds of a selector that states none.
func Bound(entry v1alpha1.VM, size resources.Size) v1alpha1.VM {
	entry.Relative = policy.WidestBounds()
	entry = policy.WithBounds(entry, size)
	entry.Relative = nil
	return entry
}
