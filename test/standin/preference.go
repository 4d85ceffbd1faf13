package standin

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Preference is a VM's preference. Of the ways to spread CPUs, only that over sockets and cores is played.
type Preference instancetypev1.VirtualMachinePreferenceSpec

func (k *KubeVirt) preference(ctx context.Context, vm *virtv1.VirtualMachine) (Preference, error) {
	switch matcher := vm.Spec.Preference; {
	case matcher == nil:
		return Preference{}, nil
	case strings.EqualFold(matcher.Kind, instancetype.SingularPreferenceResourceName):
		var found instancetypev1.VirtualMachinePreference
		err := k.self.Get(ctx, client.ObjectKey{Namespace: vm.Namespace, Name: matcher.Name}, &found)
		return Preference(found.Spec), err
	default:
		var found instancetypev1.VirtualMachineClusterPreference
		err := k.self.Get(ctx, client.ObjectKey{Name: matcher.Name}, &found)
		return Preference(found.Spec), err
	}
}

func (p Preference) preferred() instancetypev1.PreferredCPUTopology {
	return ptr.Deref(ptr.Deref(p.CPU, instancetypev1.CPUPreferences{}).PreferredCPUTopology, instancetypev1.Sockets)
}

// topology lays out the CPUs of an instancetype.
func (p Preference) topology(cpus uint32) (virtv1.CPUTopology, error) {
	switch p.preferred() {
	case instancetypev1.Cores, instancetypev1.DeprecatedPreferCores:
		return virtv1.CPUTopology{Sockets: 1, Cores: cpus, Threads: 1}, nil
	case instancetypev1.Threads, instancetypev1.DeprecatedPreferThreads:
		return virtv1.CPUTopology{Sockets: 1, Cores: 1, Threads: cpus}, nil
	case instancetypev1.Spread, instancetypev1.DeprecatedPreferSpread:
		options := ptr.Deref(p.CPU.SpreadOptions, instancetypev1.SpreadOptions{})
		cores := ptr.Deref(options.Ratio, cmp.Or(p.PreferSpreadSocketToCoreRatio, 2))
		if cpus%cores != 0 {
			return virtv1.CPUTopology{}, fmt.Errorf("%d CPUs cannot be spread over sockets of %d cores", cpus, cores)
		}
		return virtv1.CPUTopology{Sockets: cpus / cores, Cores: cores, Threads: 1}, nil
	default:
		return virtv1.CPUTopology{Sockets: cpus, Cores: 1, Threads: 1}, nil
	}
}

// Check says why a spec is below the preference's requirements. Without an instancetype, only the preferred
// dimension of its CPUs counts.
func (p Preference) Check(spec *virtv1.VirtualMachineInstanceSpec, hasInstancetype bool) error {
	if p.Requirements == nil {
		return nil
	}
	domain := Boot(spec, &virtv1.KubeVirtConfiguration{}).Spec.Domain
	if needs := p.Requirements.Memory; needs != nil && domain.Memory.Guest.Cmp(needs.Guest) < 0 {
		return fmt.Errorf("the preference requires %s of memory", &needs.Guest)
	}
	cpu := domain.CPU
	counted := cpu.Sockets
	switch preferred := p.preferred(); {
	case hasInstancetype, preferred == instancetypev1.Any:
		counted = cpu.Sockets * cpu.Cores * cpu.Threads
	case preferred == instancetypev1.Cores:
		counted = cpu.Cores
	case preferred == instancetypev1.Threads:
		counted = cpu.Threads
	case preferred == instancetypev1.Spread:
		counted = cpu.Sockets * cpu.Cores
	}
	if needs := p.Requirements.CPU; needs != nil && counted < needs.Guest {
		return fmt.Errorf("the preference requires %d CPUs as %s", needs.Guest, p.preferred())
	}
	return nil
}
