package observe

import "cotuner.io/cotuner/internal/cycle/record"

// Request is the approval or revert that the VM is under, or nil.
func (vm *VM) Request() *record.Request { return vm.Group.Record.RequestOn(vm.Name) }

// Writable reports whether the VM and its parameters are CoTuner's to change: in mode Auto, or for a request.
func (vm *VM) Writable() bool {
	request := vm.Request()
	return vm.Group.Cluster.Auto() || request != nil && request.Begun() ||
		vm.Has(func(op *record.Operation) bool { return op.Requested })
}
