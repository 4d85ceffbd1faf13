package standin

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"

	"cotuner.io/cotuner/internal/resources"
)

// AddressAnnotation on a VM's spec.template sets the guest's address, which is otherwise 127.0.0.1.
// Of a comma-separated list, each member of a pool takes the entry at its index.
const AddressAnnotation = "standin.cotuner.io/address"

// Option changes a VM, or the VMs of a pool.
type Option func(*virtv1.VirtualMachineSpec)

// NewVM returns a VM that always runs and can be resized live, with one socket for each core of size.
func NewVM(namespace, name string, size resources.Size, options ...Option) *virtv1.VirtualMachine {
	vm := &virtv1.VirtualMachine{ObjectMeta: objectMeta(namespace, name)}
	vm.Spec.RunStrategy = new(virtv1.RunStrategyAlways)
	vm.Spec.Template = &virtv1.VirtualMachineInstanceTemplateSpec{}
	vm.Spec.Template.Spec.Domain.CPU = &virtv1.CPU{Sockets: uint32(size.CPU / 1000)}
	vm.Spec.Template.Spec.Domain.Memory = &virtv1.Memory{Guest: mebibytes(size.Memory)}
	for _, option := range options {
		option(&vm.Spec)
	}
	return vm
}

// NewPool returns a pool of VMs like those of NewVM.
func NewPool(
	namespace, name string, replicas int32, size resources.Size, options ...Option,
) *poolv1.VirtualMachinePool {
	labels := map[string]string{"kubevirt.io/vmpool": name}
	return &poolv1.VirtualMachinePool{
		ObjectMeta: objectMeta(namespace, name),
		Spec: poolv1.VirtualMachinePoolSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			VirtualMachineTemplate: &poolv1.VirtualMachineTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       NewVM(namespace, name, size, options...).Spec,
			},
		},
	}
}

// NewInstancetype returns an instancetype of a namespace.
func NewInstancetype(namespace, name string, size resources.Size) *instancetypev1.VirtualMachineInstancetype {
	return &instancetypev1.VirtualMachineInstancetype{
		ObjectMeta: objectMeta(namespace, name),
		Spec: instancetypev1.VirtualMachineInstancetypeSpec{
			CPU:    instancetypev1.CPUInstancetype{Guest: uint32(size.CPU / 1000)},
			Memory: instancetypev1.MemoryInstancetype{Guest: *mebibytes(size.Memory)},
		},
	}
}

// WithInstancetype takes the size from an instancetype of the VM's namespace instead.
func WithInstancetype(name string) Option {
	return func(vm *virtv1.VirtualMachineSpec) {
		vm.Instancetype = &virtv1.InstancetypeMatcher{Name: name, Kind: "VirtualMachineInstancetype"}
		vm.Template.Spec.Domain.CPU, vm.Template.Spec.Domain.Memory = nil, nil
	}
}

// WithAddress sets the guest's address; for a pool, one for each member.
func WithAddress(addresses ...string) Option {
	return func(vm *virtv1.VirtualMachineSpec) {
		metav1.SetMetaDataAnnotation(&vm.Template.ObjectMeta, AddressAnnotation, strings.Join(addresses, ","))
	}
}

// WithRunStrategy replaces the run strategy Always.
func WithRunStrategy(strategy virtv1.VirtualMachineRunStrategy) Option {
	return func(vm *virtv1.VirtualMachineSpec) { vm.RunStrategy = &strategy }
}

// WithHostDisk adds a disk that is not shared, so that the VM cannot migrate.
func WithHostDisk() Option {
	return func(vm *virtv1.VirtualMachineSpec) {
		disk := &virtv1.HostDisk{Path: "/data/disk.img", Type: virtv1.HostDiskExists}
		vm.Template.Spec.Volumes = append(vm.Template.Spec.Volumes,
			virtv1.Volume{Name: "local", VolumeSource: virtv1.VolumeSource{HostDisk: disk}})
	}
}

// Resources returns size as Kubernetes resources, without those that are zero.
func Resources(size resources.Size) corev1.ResourceList {
	list := corev1.ResourceList{}
	if size.CPU != 0 {
		list[corev1.ResourceCPU] = *resource.NewMilliQuantity(size.CPU, resource.DecimalSI)
	}
	if size.Memory != 0 {
		list[corev1.ResourceMemory] = *mebibytes(size.Memory)
	}
	return list
}

func mebibytes(n int64) *resource.Quantity {
	return resource.NewQuantity(n*resources.MiB, resource.BinarySI)
}
