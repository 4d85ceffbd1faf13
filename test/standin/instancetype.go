package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// revisions holds the copy of its instancetype that a VM keeps until it names another, by that name.
type revisions map[string]instancetypev1.VirtualMachineInstancetypeSpec

// expand returns a VM's template with its instancetype applied.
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
	shape, found := known[vm.Spec.Instancetype.Name]
	if !found {
		var err error
		if shape, err = k.instancetype(ctx, vm); err != nil {
			return nil, err
		}
		clear(known)
		known[vm.Spec.Instancetype.Name] = shape
	}
	if k.conflicts(&spec.Domain, shape) {
		return nil, errors.New("CPU or memory in the template conflicts with the instancetype")
	}
	preference, err := k.preference(ctx, vm)
	if err != nil {
		return nil, err
	}
	return spec, applyInstancetype(&spec.Domain, shape, preference)
}

func (k *KubeVirt) conflicts(domain *virtv1.DomainSpec, shape instancetypev1.VirtualMachineInstancetypeSpec) bool {
	cpu, memory := ptr.Deref(domain.CPU, virtv1.CPU{}), domain.Memory
	switch {
	case cpu.Sockets+cpu.Cores+cpu.Threads > 0, len(domain.Resources.Requests)+len(domain.Resources.Limits) > 0:
		return true
	case memory == nil:
		return false
	}
	return k.playing() == V16 || memory.Guest != nil || memory.MaxGuest != nil && shape.Memory.MaxGuest != nil ||
		memory.Hugepages != nil && shape.Memory.Hugepages != nil
}

func applyInstancetype(
	domain *virtv1.DomainSpec, shape instancetypev1.VirtualMachineInstancetypeSpec, preference Preference,
) error {
	topology, err := preference.topology(shape.CPU.Guest)
	if err != nil {
		return err
	}
	domain.CPU = &virtv1.CPU{
		Sockets: topology.Sockets, Cores: topology.Cores, Threads: topology.Threads, NUMA: shape.CPU.NUMA,
		MaxSockets:            ptr.Deref(shape.CPU.MaxSockets, ptr.Deref(domain.CPU, virtv1.CPU{}).MaxSockets),
		DedicatedCPUPlacement: ptr.Deref(shape.CPU.DedicatedCPUPlacement, false),
	}
	own := ptr.Deref(domain.Memory, virtv1.Memory{})
	domain.Memory = &virtv1.Memory{
		Guest:     &shape.Memory.Guest,
		MaxGuest:  cmp.Or(shape.Memory.MaxGuest, own.MaxGuest),
		Hugepages: cmp.Or(shape.Memory.Hugepages, own.Hugepages),
	}
	if percent := int64(shape.Memory.OvercommitPercent); percent > 0 {
		request := resource.NewQuantity(shape.Memory.Guest.Value()*(100-percent)/100, resource.BinarySI)
		domain.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: *request}
	}
	return nil
}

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

// infer writes into a VM the instancetype and preference that the labels of its volume name.
func (k *KubeVirt) infer(ctx context.Context, vm *virtv1.VirtualMachine) error {
	if matcher := vm.Spec.Instancetype; matcher != nil && matcher.InferFromVolume != "" {
		name, err := k.volumeLabel(ctx, vm, matcher.InferFromVolume, instancetype.DefaultInstancetypeLabel)
		if err != nil {
			return err
		}
		vm.Spec.Instancetype = &virtv1.InstancetypeMatcher{Name: name}
	}
	if matcher := vm.Spec.Preference; matcher != nil && matcher.InferFromVolume != "" {
		name, err := k.volumeLabel(ctx, vm, matcher.InferFromVolume, instancetype.DefaultPreferenceLabel)
		if err != nil {
			return err
		}
		vm.Spec.Preference = &virtv1.PreferenceMatcher{Name: name}
	}
	return nil
}

func (k *KubeVirt) volumeLabel(ctx context.Context, vm *virtv1.VirtualMachine, volume, label string) (string, error) {
	volumes := vm.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(v virtv1.Volume) bool { return v.Name == volume })
	if i < 0 || volumes[i].PersistentVolumeClaim == nil {
		return "", fmt.Errorf("the VM has no claim as volume %s", volume)
	}
	var claim corev1.PersistentVolumeClaim
	key := client.ObjectKey{Namespace: vm.Namespace, Name: volumes[i].PersistentVolumeClaim.ClaimName}
	err := k.self.Get(ctx, key, &claim)
	return claim.Labels[label], err
}
