package v1alpha1

// The names of the platforms, which are those of their fields in VM.
const (
	PlatformKubeVirt = "kubevirt"
	PlatformXen      = "xen"
)

// Target is what a VM entry names, on whichever platform. Exactly one of Machine and Pool is set.
// +kubebuilder:object:generate=false
type Target struct{ Platform, Machine, Pool string }

// Target reads the one platform field that is set.
func (vm VM) Target() Target {
	if vm.Xen != nil {
		return Target{Platform: PlatformXen, Machine: vm.Xen.Domain}
	}
	return Target{Platform: PlatformKubeVirt, Machine: vm.KubeVirt.VirtualMachine, Pool: vm.KubeVirt.Pool}
}
