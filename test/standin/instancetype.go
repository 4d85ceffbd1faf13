package standin

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// expand returns a VM's template with its instancetype applied. Like KubeVirt with its revisions, it keeps
// to the known copy of the instancetype until the VM names another; known is keyed by that name.
func (k *KubeVirt) expand(
	ctx context.Context, vm *virtv1.VirtualMachine, known revisions,
) (*virtv1.VirtualMachineInstanceSpec, error) {
	if vm.Spec.Template == nil {
		return nil, errors.New("the VM has no template")
	}
	spec := vm.Spec.Template.Spec.DeepCopy()
	if vm.Spec.Instancetype == nil {
		return spec, nil
	}
	domain := &spec.Domain
	if cpu := ptr.Deref(domain.CPU, virtv1.CPU{}); cpu.Sockets+cpu.Cores+cpu.Threads > 0 || domain.Memory != nil ||
		len(domain.Resources.Requests)+len(domain.Resources.Limits) > 0 {
		return nil, errors.New("CPU or memory in the template conflicts with the instancetype")
	}
	shape, found := known[vm.Spec.Instancetype.Name]
	if !found {
		var err error
		if shape, err = k.instancetype(ctx, vm); err != nil {
			return nil, err
		}
		clear(known)
		known[vm.Spec.Instancetype.Name] = shape
	}
	topology, err := k.preferredTopology(ctx, vm)
	if err != nil {
		return nil, err
	}

	domain.CPU = &virtv1.CPU{
		Sockets: 1, Cores: 1, Threads: 1,
		MaxSockets:            ptr.Deref(shape.CPU.MaxSockets, ptr.Deref(domain.CPU, virtv1.CPU{}).MaxSockets),
		DedicatedCPUPlacement: ptr.Deref(shape.CPU.DedicatedCPUPlacement, false),
	}
	switch topology {
	case instancetypev1.Cores, instancetypev1.DeprecatedPreferCores:
		domain.CPU.Cores = shape.CPU.Guest
	case instancetypev1.Threads, instancetypev1.DeprecatedPreferThreads:
		domain.CPU.Threads = shape.CPU.Guest
	default:
		domain.CPU.Sockets = shape.CPU.Guest
	}
	domain.Memory = &virtv1.Memory{
		Guest:     &shape.Memory.Guest,
		MaxGuest:  shape.Memory.MaxGuest,
		Hugepages: shape.Memory.Hugepages,
	}
	if percent := int64(shape.Memory.OvercommitPercent); percent > 0 {
		request := resource.NewQuantity(shape.Memory.Guest.Value()*(100-percent)/100, resource.BinarySI)
		domain.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: *request}
	}
	return spec, nil
}

type revisions map[string]instancetypev1.VirtualMachineInstancetypeSpec

func (k *KubeVirt) instancetype(
	ctx context.Context, vm *virtv1.VirtualMachine,
) (instancetypev1.VirtualMachineInstancetypeSpec, error) {
	matcher := vm.Spec.Instancetype
	if strings.EqualFold(matcher.Kind, instancetype.SingularResourceName) {
		var found instancetypev1.VirtualMachineInstancetype
		err := k.self.Get(ctx, client.ObjectKey{Namespace: vm.Namespace, Name: matcher.Name}, &found)
		return found.Spec, err
	}
	var found instancetypev1.VirtualMachineClusterInstancetype
	err := k.self.Get(ctx, client.ObjectKey{Name: matcher.Name}, &found)
	return found.Spec, err
}

func (k *KubeVirt) preferredTopology(
	ctx context.Context, vm *virtv1.VirtualMachine,
) (instancetypev1.PreferredCPUTopology, error) {
	var preferences *instancetypev1.CPUPreferences
	var err error
	switch matcher := vm.Spec.Preference; {
	case matcher == nil:
	case strings.EqualFold(matcher.Kind, instancetype.SingularPreferenceResourceName):
		var found instancetypev1.VirtualMachinePreference
		err = k.self.Get(ctx, client.ObjectKey{Namespace: vm.Namespace, Name: matcher.Name}, &found)
		preferences = found.Spec.CPU
	default:
		var found instancetypev1.VirtualMachineClusterPreference
		err = k.self.Get(ctx, client.ObjectKey{Name: matcher.Name}, &found)
		preferences = found.Spec.CPU
	}
	if preferences == nil {
		return instancetypev1.Sockets, err
	}
	return ptr.Deref(preferences.PreferredCPUTopology, instancetypev1.Sockets), nil
}
