package kubevirt

import (
	"cmp"
	"context"

	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
)

// preference binds a VM whether or not it has an instancetype. It is empty for a VM without one.
type preference instancetypev1.VirtualMachinePreferenceSpec

func (from source) preference(ctx context.Context, vm *virtv1.VirtualMachine) (preference, error) {
	switch matcher := vm.Spec.Preference; {
	case matcher == nil:
		return preference{}, nil
	case isKind(matcher.Kind, instancetype.SingularPreferenceResourceName):
		var found instancetypev1.VirtualMachinePreference
		err := from.tenants.Get(ctx, client.ObjectKey{Namespace: vm.Namespace, Name: matcher.Name}, &found)
		return preference(found.Spec), err
	default:
		var found instancetypev1.VirtualMachineClusterPreference
		err := from.cluster.Get(ctx, client.ObjectKey{Name: matcher.Name}, &found)
		return preference(found.Spec), err
	}
}

// least is what its requirements ask for.
func (p *preference) least() resources.Size {
	needs := ptr.Deref(p.Requirements, instancetypev1.PreferenceRequirements{})
	return resources.Size{
		CPU:    core * int64(ptr.Deref(needs.CPU, instancetypev1.CPUPreferenceRequirement{}).Guest),
		Memory: mebibytes(new(ptr.Deref(needs.Memory, instancetypev1.MemoryPreferenceRequirement{}).Guest)),
	}
}

var renamedTopologies = map[instancetypev1.PreferredCPUTopology]instancetypev1.PreferredCPUTopology{
	instancetypev1.DeprecatedPreferSockets: instancetypev1.Sockets,
	instancetypev1.DeprecatedPreferCores:   instancetypev1.Cores,
	instancetypev1.DeprecatedPreferThreads: instancetypev1.Threads,
	instancetypev1.DeprecatedPreferSpread:  instancetypev1.Spread,
	instancetypev1.DeprecatedPreferAny:     instancetypev1.Any,
}

func (p *preference) topology() instancetypev1.PreferredCPUTopology {
	stated := ptr.Deref(ptr.Deref(p.CPU, instancetypev1.CPUPreferences{}).PreferredCPUTopology, instancetypev1.Sockets)
	return cmp.Or(renamedTopologies[stated], stated)
}

// spread says over which dimensions CPUs are spread, and by what ratio. Both are zero for another topology.
func (p *preference) spread() (instancetypev1.SpreadAcross, uint32) {
	if p.topology() != instancetypev1.Spread {
		return "", 0
	}
	options := ptr.Deref(p.CPU.SpreadOptions, instancetypev1.SpreadOptions{})
	return ptr.Deref(options.Across, instancetypev1.SpreadAcrossSocketsCores),
		cmp.Or(ptr.Deref(options.Ratio, 0), p.PreferSpreadSocketToCoreRatio, 2)
}

func (p *preference) prefersCores() bool {
	across, _ := p.spread()
	return p.topology() == instancetypev1.Cores || across == instancetypev1.SpreadAcrossCoresThreads
}

// addsSockets reports whether a larger instancetype has more sockets, which alone can be plugged.
func (p *preference) addsSockets() bool {
	return !p.prefersCores() && p.topology() != instancetypev1.Threads
}

// unit is the number of CPUs that those of an instancetype must be a multiple of.
func (p *preference) unit() uint32 {
	across, ratio := p.spread()
	if across == instancetypev1.SpreadAcrossSocketsCoresThreads {
		return 2 * ratio
	}
	return max(ratio, 1)
}

// leastSockets is for a VM without an instancetype.
func (p *preference) leastSockets() uint32 {
	if p.topology() != instancetypev1.Sockets {
		return 1
	}
	return uint32(max(p.least().CPU/core, 1))
}

// allows is KubeVirt's check of a VM without an instancetype, which counts only the preferred dimensions.
func (p *preference) allows(cpu virtv1.CPUTopology) bool {
	counted := cpu.Sockets * cpu.Cores * cpu.Threads
	across, _ := p.spread()
	switch topology := p.topology(); {
	case topology == instancetypev1.Sockets:
		counted = cpu.Sockets
	case topology == instancetypev1.Cores:
		counted = cpu.Cores
	case topology == instancetypev1.Threads:
		counted = cpu.Threads
	case across == instancetypev1.SpreadAcrossSocketsCores:
		counted = cpu.Sockets * cpu.Cores
	case across == instancetypev1.SpreadAcrossCoresThreads:
		counted = cpu.Cores * cpu.Threads
	}
	return core*int64(counted) >= p.least().CPU
}
