package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The names of the platforms, which are those of their fields in VM.
const (
	PlatformKubeVirt = "kubevirt"
	PlatformXen      = "xen"
)

// Target is what a VM entry names, on whichever platform. Exactly one of Machine, Pool and Selector is set.
// +kubebuilder:object:generate=false
type Target struct {
	Platform, Machine, Pool string
	Selector                *metav1.LabelSelector
}

// Target reads the one platform field that is set.
func (vm VM) Target() Target {
	if vm.Xen != nil {
		return Target{Platform: PlatformXen, Machine: vm.Xen.Domain}
	}
	given := vm.KubeVirt
	return Target{Platform: PlatformKubeVirt, Machine: given.VirtualMachine, Pool: given.Pool, Selector: given.Selector}
}
