package standin

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/resources"
)

const (
	maxVCPUs = 512
	// milliPerVCPU is what a pod asks for each vCPU, at KubeVirt's default allocation ratio.
	milliPerVCPU = 100

	memoryHotplugFailed = "Memory Hotplug Failed"
)

// Boot returns the VMI that a spec boots as, with KubeVirt's defaults and hotplug ceilings.
func Boot(
	spec *virtv1.VirtualMachineInstanceSpec, config *virtv1.KubeVirtConfiguration,
) *virtv1.VirtualMachineInstance {
	vmi := &virtv1.VirtualMachineInstance{Spec: *spec.DeepCopy()}
	vmi.Spec.Architecture = cmp.Or(vmi.Spec.Architecture, "amd64")
	domain := &vmi.Spec.Domain
	domain.CPU, domain.Memory = cmp.Or(domain.CPU, &virtv1.CPU{}), cmp.Or(domain.Memory, &virtv1.Memory{})
	cpu, memory := domain.CPU, domain.Memory
	// A topology that is stated in part stays so. Without sockets it gets no ceiling, so no hotplug.
	if cpu.Sockets+cpu.Cores+cpu.Threads == 0 {
		cpu.Sockets = uint32(cmp.Or(domain.Resources.Limits.Cpu().Value(), domain.Resources.Requests.Cpu().Value(), 1))
		cpu.Cores, cpu.Threads = 1, 1
	}
	if memory.Guest == nil {
		memory.Guest = resource.NewQuantity(
			cmp.Or(domain.Resources.Requests.Memory().Value(), domain.Resources.Limits.Memory().Value()),
			resource.BinarySI)
	}
	if updatesLive(config) {
		setCeilings(&vmi.Spec, ptr.Deref(config.LiveUpdateConfiguration, virtv1.LiveUpdateConfiguration{}))
	}

	vmi.Status.CurrentCPUTopology = &virtv1.CPUTopology{Sockets: cpu.Sockets, Cores: cpu.Cores, Threads: cpu.Threads}
	vmi.Status.Memory = &virtv1.MemoryStatus{
		GuestAtBoot:    memory.Guest,
		GuestCurrent:   memory.Guest,
		GuestRequested: memory.Guest,
	}
	unshared := func(volume virtv1.Volume) bool {
		return volume.HostDisk != nil && !ptr.Deref(volume.HostDisk.Shared, false)
	}
	switch {
	case slices.ContainsFunc(spec.Volumes, unshared):
		setCondition(vmi, virtv1.VirtualMachineInstanceIsMigratable, corev1.ConditionFalse,
			virtv1.VirtualMachineInstanceReasonDisksNotMigratable)
	case len(domain.Devices.GPUs)+len(domain.Devices.HostDevices) > 0:
		setCondition(vmi, virtv1.VirtualMachineInstanceIsMigratable, corev1.ConditionFalse,
			virtv1.VirtualMachineInstanceReasonHostDeviceNotMigratable)
	case domain.LaunchSecurity != nil:
		setCondition(vmi, virtv1.VirtualMachineInstanceIsMigratable, corev1.ConditionFalse,
			virtv1.VirtualMachineInstanceReasonSEVNotMigratable)
	default:
		setCondition(vmi, virtv1.VirtualMachineInstanceIsMigratable, corev1.ConditionTrue, "")
	}
	return vmi
}

// vCPUs takes a dimension that is not stated for one.
func vCPUs(sockets, cores, threads uint32) int64 {
	return int64(max(sockets, 1) * max(cores, 1) * max(threads, 1))
}

func updatesLive(config *virtv1.KubeVirtConfiguration) bool {
	return ptr.Deref(config.VMRolloutStrategy, virtv1.VMRolloutStrategyLiveUpdate) == virtv1.VMRolloutStrategyLiveUpdate
}

func setCeilings(spec *virtv1.VirtualMachineInstanceSpec, config virtv1.LiveUpdateConfiguration) {
	cpu, memory := spec.Domain.CPU, spec.Domain.Memory
	ratio := cmp.Or(config.MaxHotplugRatio, 4)
	if spec.Architecture != "arm64" {
		cpu.MaxSockets = cmp.Or(cpu.MaxSockets, ptr.Deref(config.MaxCpuSockets, 0),
			min(cpu.Sockets*ratio, maxVCPUs/uint32(vCPUs(1, cpu.Cores, cpu.Threads))))
	}
	if suitsMemoryHotplug(spec) && pluggable(memory) == nil {
		memory.MaxGuest = cmp.Or(memory.MaxGuest, config.MaxGuest,
			resource.NewQuantity(memory.Guest.Value()*int64(ratio), resource.BinarySI))
	}
}

func suitsMemoryHotplug(spec *virtv1.VirtualMachineInstanceSpec) bool {
	cpu := ptr.Deref(spec.Domain.CPU, virtv1.CPU{})
	passthrough := cpu.NUMA != nil && cpu.NUMA.GuestMappingPassthrough != nil
	amd64 := cmp.Or(spec.Architecture, "amd64") == "amd64"
	return amd64 && cpu.Realtime == nil && !passthrough && spec.Domain.LaunchSecurity == nil
}

// pluggable says why a guest size does not suit memory hotplug.
func pluggable(memory *virtv1.Memory) error {
	block := int64(2 * resources.MiB)
	if memory.Hugepages != nil && memory.Hugepages.PageSize == "1Gi" {
		block = 1024 * resources.MiB
	}
	switch guest := memory.Guest; {
	case guest.Value() < 1024*resources.MiB:
		return errors.New("memory hotplug needs at least 1Gi of guest memory")
	case guest.Value()%block != 0:
		return errors.New("guest memory is not aligned for hotplug")
	case memory.MaxGuest != nil && guest.Cmp(*memory.MaxGuest) > 0:
		return errors.New("guest memory is above maxGuest")
	case memory.MaxGuest != nil && memory.MaxGuest.Value()%block != 0:
		return errors.New("maxGuest is not aligned for hotplug")
	}
	return nil
}

// Outcome is what KubeVirt makes of a VM's spec while the VM runs.
type Outcome struct {
	// RestartRequired, if not empty, is the message of that condition.
	RestartRequired string
	// Failure, if not empty, is the reason of that condition: the change is tried again later.
	Failure string
}

// Update copies into a running VMI what can change live between the spec that it booted from and the wanted one.
func Update(
	vmi *virtv1.VirtualMachineInstance, booted, wanted *virtv1.VirtualMachineInstanceSpec,
	config *virtv1.KubeVirtConfiguration,
) Outcome {
	live := updatesLive(config)
	if live && !equality.Semantic.DeepEqual(withoutLiveFields(booted), withoutLiveFields(wanted)) ||
		!live && !equality.Semantic.DeepEqual(booted, wanted) {
		return Outcome{RestartRequired: "a field of the template that cannot change live was changed"}
	}
	vmi.Spec.NodeSelector, vmi.Spec.Affinity = wanted.NodeSelector, wanted.Affinity
	vmi.Spec.Tolerations = wanted.Tolerations
	// The halves are judged apart, so a legal one is applied even if the other is not.
	cpu, memory := updateCPU(vmi, wanted.Domain.CPU), updateMemory(vmi, wanted.Domain.Memory)
	return Outcome{
		RestartRequired: cmp.Or(cpu.RestartRequired, memory.RestartRequired),
		Failure:         cmp.Or(cpu.Failure, memory.Failure),
	}
}

func withoutLiveFields(spec *virtv1.VirtualMachineInstanceSpec) *virtv1.VirtualMachineInstanceSpec {
	spec = spec.DeepCopy()
	spec.NodeSelector, spec.Affinity, spec.Tolerations = nil, nil, nil
	if cpu := spec.Domain.CPU; cpu != nil {
		// Only whether sockets are stated matters.
		cpu.Sockets = min(cpu.Sockets, 1)
	}
	spec.Domain.Memory = cmp.Or(spec.Domain.Memory, &virtv1.Memory{})
	spec.Domain.Memory.Guest = nil
	return spec
}

func updateCPU(vmi *virtv1.VirtualMachineInstance, wanted *virtv1.CPU) Outcome {
	cpu := vmi.Spec.Domain.CPU
	switch {
	case wanted == nil || wanted.Sockets == 0 || wanted.Sockets == cpu.Sockets:
		return Outcome{}
	case isTrue(vmi, virtv1.VirtualMachineInstanceVCPUChange) || inTransit(vmi):
		return Outcome{Failure: "HotPlugCPUError"}
	case wanted.Sockets < cpu.Sockets:
		return Outcome{RestartRequired: "sockets cannot be reduced live"}
	case wanted.Sockets > cpu.MaxSockets:
		return Outcome{RestartRequired: "sockets are above the ceiling fixed at boot"}
	}
	added := resource.NewMilliQuantity(vCPUs(wanted.Sockets-cpu.Sockets, cpu.Cores, cpu.Threads)*milliPerVCPU,
		resource.DecimalSI)
	addIfSet(vmi.Spec.Domain.Resources.Requests, corev1.ResourceCPU, *added)
	addIfSet(vmi.Spec.Domain.Resources.Limits, corev1.ResourceCPU, *added)
	cpu.Sockets = wanted.Sockets
	return Outcome{}
}

func updateMemory(vmi *virtv1.VirtualMachineInstance, wanted *virtv1.Memory) Outcome {
	memory := vmi.Spec.Domain.Memory
	switch {
	case condition(vmi, virtv1.VirtualMachineInstanceMemoryChange).Reason == memoryHotplugFailed:
		return Outcome{RestartRequired: "memory hotplug failed"}
	case wanted == nil || wanted.Guest == nil || wanted.Guest.Equal(*memory.Guest):
		return Outcome{}
	case !vmi.IsMigratable() || memory.MaxGuest == nil:
		return Outcome{RestartRequired: "this VM has no memory hotplug"}
	case isTrue(vmi, virtv1.VirtualMachineInstanceMemoryChange) || inTransit(vmi):
		return Outcome{Failure: "HotPlugMemoryError"}
	case wanted.Guest.Cmp(*vmi.Status.Memory.GuestAtBoot) < 0:
		return Outcome{RestartRequired: "memory is below what the guest booted with"}
	}
	if err := pluggable(
		&virtv1.Memory{Guest: wanted.Guest, MaxGuest: memory.MaxGuest, Hugepages: memory.Hugepages},
	); err != nil {
		return Outcome{RestartRequired: err.Error()}
	}

	asked := vmi.Spec.Domain.Resources.DeepCopy()
	added := wanted.Guest.DeepCopy()
	added.Sub(*vmi.Status.Memory.GuestCurrent)
	addIfSet(asked.Requests, corev1.ResourceMemory, added)
	addIfSet(asked.Limits, corev1.ResourceMemory, added)
	if request, set := asked.Requests[corev1.ResourceMemory]; set && request.Cmp(*wanted.Guest) < 0 {
		// The request is lifted to the guest's size, and the limit then stays as it was.
		asked = vmi.Spec.Domain.Resources.DeepCopy()
		asked.Requests[corev1.ResourceMemory] = *wanted.Guest
		if limit, limited := asked.Limits[corev1.ResourceMemory]; limited && limit.Cmp(*wanted.Guest) < 0 {
			return Outcome{Failure: "HotPlugMemoryError"}
		}
	}
	vmi.Spec.Domain.Resources, memory.Guest = *asked, wanted.Guest
	return Outcome{}
}

func addIfSet(asked corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) {
	if value, set := asked[name]; set {
		value.Add(amount)
		asked[name] = value
	}
}

// inTransit is false while a migration is still being scheduled, when KubeVirt accepts a resize too.
func inTransit(vmi *virtv1.VirtualMachineInstance) bool {
	return vmi.Status.MigrationState != nil && vmi.Status.MigrationState.EndTimestamp == nil
}

func condition(
	vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType,
) virtv1.VirtualMachineInstanceCondition {
	for _, found := range vmi.Status.Conditions {
		if found.Type == kind {
			return found
		}
	}
	return virtv1.VirtualMachineInstanceCondition{}
}

func isTrue(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType) bool {
	return condition(vmi, kind).Status == corev1.ConditionTrue
}

// setCondition removes the condition if status is empty.
func setCondition(
	vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType, status corev1.ConditionStatus,
	reason string,
) {
	if old := condition(vmi, kind); old.Status == status && old.Reason == reason {
		return
	}
	vmi.Status.Conditions = slices.DeleteFunc(vmi.Status.Conditions,
		func(old virtv1.VirtualMachineInstanceCondition) bool { return old.Type == kind })
	if status != "" {
		vmi.Status.Conditions = append(vmi.Status.Conditions, virtv1.VirtualMachineInstanceCondition{
			Type: kind, Status: status, Reason: reason, LastTransitionTime: metav1.Now(),
		})
	}
}
