package observe

import (
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

// Freeze is the freeze that the VM is in, or nil.
func (vm *VM) Freeze() *policy.Freeze { return vm.Group.Cluster.FreezeOn(vm.Name, vm.Group.Now) }

// Minimum is the least that a VM is to have for its freezes.
type Minimum struct {
	Size     resources.Size
	Replicas int64
	// SizeFor and ReplicasFor are freezes that the VM has yet to grow for, or nil.
	SizeFor, ReplicasFor *policy.Freeze
}

// Minimum is what freezes ask of the VM now. Once growth for one may have begun, nothing that it needs is given up.
func (vm *VM) Minimum() (least Minimum) {
	now := vm.Group.Now
	for _, f := range vm.Group.Cluster.Freezes(vm.Name, now) {
		if now.Before(f.RestartFrom) {
			continue
		}
		size, due := vm.WithinMax(f.Least), !now.Before(f.GrowFrom)
		if !due && vm.Limits().Live.Holds(size.Max(vm.Size())) {
			size = size.Min(vm.Size())
		}
		if size.Max(vm.Size()) != vm.Size() {
			least.SizeFor = f
		}
		var replicas int64
		if due && vm.Replicas != nil {
			replicas = min(f.LeastReplicas, int64(vm.Replicas.Max))
		}
		if replicas > int64(len(vm.Machines)) {
			least.ReplicasFor = f
		}
		least.Size, least.Replicas = least.Size.Max(size), max(least.Replicas, replicas)
	}
	return least
}

// WithinMax is as much of a size as the VM's bounds allow.
func (vm *VM) WithinMax(size resources.Size) resources.Size {
	cpu, memory, _ := vm.Ranges()
	return size.Min(resources.Size{CPU: cpu.Top(), Memory: memory.Top()})
}
