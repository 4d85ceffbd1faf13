package kubevirt

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

const (
	// maxOvercommit bounds a guest's memory, as a multiple of a request that its next boot would return to.
	maxOvercommit = 2
	// minMemory is the least that any VM is given.
	minMemory = 64
)

// rules returns all that confines the VM's size. Of the nodes, it counts on the one that comes closest to the desired
// size.
func (s *state) rules(desiredSize resources.Size) rules {
	var r rules
	progress, detail := s.power()
	if s.vmi == nil || progress == platform.Stopped || progress == platform.Unreachable {
		r.addInherent(live|restart, noSize,
			fault.New(fault.NotRunning, "%s; CoTuner changes only VMs that run", detail))
		return r
	}
	s.addClusterRules(&r)
	s.addStateRules(&r)
	s.addCPURules(&r)
	s.addMemoryRules(&r)
	s.addResourceRules(&r)
	s.addCeilingRules(&r)
	s.addBootRules(&r)
	if s.vmi.Status.NodeName == "" {
		r.addInherent(restart, atMost(s.size),
			fault.New(fault.NoRoom, "no node has taken the VM yet; it can only be made smaller"))
		return r
	}
	s.addRoomRules(&r, desiredSize)
	s.addQuotaRules(&r, desiredSize)
	s.addLimitRangeRules(&r, desiredSize)
	return r
}

func (s *state) migratesOnUpdate() bool {
	return slices.Contains(s.installation.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods,
		virtv1.WorkloadUpdateMethodLiveMigrate)
}

func (s *state) updatesLive() bool {
	strategy := virtv1.VMRolloutStrategyLiveUpdate
	if s.before16() {
		strategy = virtv1.VMRolloutStrategyStage
	}
	return ptr.Deref(s.config().VMRolloutStrategy, strategy) == virtv1.VMRolloutStrategyLiveUpdate
}

func (s *state) addClusterRules(r *rules) {
	if !s.updatesLive() {
		r.add(live, noSize, fault.New("RolloutStrategy",
			"KubeVirt stages every change until the next boot; set spec.configuration.vmRolloutStrategy to "+
				"LiveUpdate in the KubeVirt resource, then restart the VM once"))
	}
	if !s.migratesOnUpdate() {
		r.add(live, noSize, fault.New("NoLiveMigrate",
			"KubeVirt does not start the migration that a resize needs; "+
				"add LiveMigrate to spec.workloadUpdateStrategy.workloadUpdateMethods in the KubeVirt resource"))
	}
}

func (s *state) addStateRules(r *rules) {
	if condition := s.vmCondition(virtv1.VirtualMachineRestartRequired); condition != nil {
		r.add(live, noSize, fault.New("RestartRequired",
			"the VM has the condition RestartRequired (%s), which blocks live changes; restart it", condition.Message))
	}
	if detail := s.transition(); detail != "" {
		r.addInherent(live, noSize, fault.New("ChangeInProgress", "%s; wait for that to finish", detail))
	}
	condition := s.vmiCondition(virtv1.VirtualMachineInstanceIsMigratable)
	if s.vmi.IsRunning() && condition.Status != corev1.ConditionTrue {
		r.add(live, noSize, fault.New("NotMigratable",
			"a live resize is a migration, and the VM is not migratable (%s); "+
				"give it shared disks and no passed-through devices, or allow restarts with restartWindow",
			cmp.Or(condition.Message, condition.Reason, "no reason given")))
	}
	if s.target.CPU == nil && s.requested.CPU != s.accepted.CPU ||
		s.target.Memory == nil && s.requested.Memory != s.accepted.Memory {
		r.add(restart, noSize,
			fault.New("StagedChange", "a resource that CoTuner leaves alone is to change at the next boot; "+
				"restart the VM yourself, or give the resource bounds"))
	}
	if s.runStrategy() == virtv1.RunStrategyOnce {
		r.add(restart, noSize, fault.New("RunsOnce",
			"a VM with run strategy Once would not come back from a restart; use Always or RerunOnFailure"))
	}
}

func (s *state) addCPURules(r *rules) {
	running, present := cpuOf(&s.vmi.Spec.Domain), cpuWithin(0, s.size.CPU)
	r.addInherent(live, cpuWithin(s.size.CPU, unbounded),
		fault.New("CPUShrink", "KubeVirt cannot take CPUs from a running VM; allow restarts with restartWindow"))
	switch ceiling := int64(running.MaxSockets) * socket(running); {
	case ceiling == 0:
		r.add(live, present,
			fault.New("NoCPUHotplug", "the VM booted without CPU hotplug; "+
				"restart it once under the rollout strategy LiveUpdate (arm64 has none)"))
	case s.vm.Spec.Instancetype != nil && !s.prefersSockets():
		r.add(live, present, fault.New("CPUTopology",
			"the VM's preference turns CPUs into cores or threads, and only sockets can be added live; prefer sockets"))
	case s.vm.Spec.Instancetype == nil && cpuOf(&s.template.Domain).Sockets == 0:
		r.add(live, present, fault.New("CPUTopology",
			"only sockets can be added live, and the VM states none; set domain.cpu.sockets and restart it"))
	case s.owns(maxSocketsField):
		r.addInherent(live, cpuWithin(0, ceiling), fault.New("CPUCeiling",
			"only a restart takes the VM beyond %d sockets; allow restarts with restartWindow", running.MaxSockets))
	default:
		r.add(live, cpuWithin(0, ceiling), fault.New("CPUCeiling",
			"the VM booted with a ceiling of %d sockets; raise domain.cpu.maxSockets and restart it",
			running.MaxSockets))
	}
}

func (s *state) addMemoryRules(r *rules) {
	present := memoryWithin(s.size.Memory, s.size.Memory)
	switch ceiling := memoryOf(&s.vmi.Spec.Domain).MaxGuest; {
	case ceiling == nil:
		r.add(live, present, fault.New("NoMemoryHotplug",
			"the VM booted without memory hotplug; that needs amd64, at least 1Gi in multiples of %s, no realtime, "+
				"NUMA passthrough or encryption, and a boot under the rollout strategy LiveUpdate",
			quantity(s.step().Memory)))
	case s.overcommitted:
		r.add(live, present,
			fault.New("MemoryRequest", "the instancetype's overcommitPercent sets a request, "+
				"which cannot change live; use instancetypes without it"))
	default:
		r.addInherent(live, memoryWithin(s.bootMemory(), unbounded), fault.New("BelowBootMemory",
			"KubeVirt cannot take a running VM below the %s that it booted with; allow restarts with restartWindow",
			resources.Gi(s.bootMemory())))
		s.addMemoryCeilingRule(r, mebibytes(ceiling))
	}
}

func (s *state) addMemoryCeilingRule(r *rules, ceiling int64) {
	if s.owns(maxGuestField) {
		r.addInherent(live, memoryWithin(0, ceiling), fault.New("MemoryCeiling",
			"only a restart takes the VM beyond %s; allow restarts with restartWindow", resources.Gi(ceiling)))
		return
	}
	r.add(live, memoryWithin(0, ceiling), fault.New("MemoryCeiling",
		"the VM booted with a ceiling of %s; raise domain.memory.maxGuest and restart it", resources.Gi(ceiling)))
}

// addResourceRules covers the VM's own requests and limits. A hotplug adjusts only the VMI's copy of them,
// so the old ones return at the next boot, whatever the size is by then.
func (s *state) addResourceRules(r *rules) {
	requests, limits := s.template.Domain.Resources.Requests, s.template.Domain.Resources.Limits
	request, limit := requests.Cpu().MilliValue(), limits.Cpu().MilliValue()
	switch {
	case cpuOf(&s.template.Domain).DedicatedCPUPlacement && request+limit > 0:
		r.add(live|restart, cpuWithin(s.size.CPU, s.size.CPU), fault.New("CPULimit",
			"dedicated CPUs must match the VM's CPU request and limit; remove both from domain.resources"))
	case limit > 0:
		why := fault.New("CPULimit", "added CPUs would be throttled by the VM's CPU limit of %s; "+
			"remove domain.resources.limits.cpu", limits.Cpu())
		r.add(live, cpuWithin(0, s.size.CPU), why)
		r.add(restart, cpuWithin(0, max(limit, s.size.CPU)), why)
	}
	if request > 0 {
		r.add(restart, cpuWithin(min(request, s.size.CPU), unbounded), fault.New("CPURequest",
			"the VM reserves %s CPUs however few it has; remove domain.resources.requests.cpu", requests.Cpu()))
	}

	request, limit = mebibytes(requests.Memory()), mebibytes(limits.Memory())
	if limit > 0 {
		why := fault.New("MemoryLimit", "a guest above the VM's memory limit of %s can be killed; "+
			"remove domain.resources.limits.memory", limits.Memory())
		r.add(live, memoryWithin(s.size.Memory, s.size.Memory), why)
		r.add(restart, memoryWithin(0, limit), why)
	}
	if request > 0 {
		ways := live
		if !s.requestFollowsGuest() {
			ways |= restart
		}
		ceiling := max(request*maxOvercommit, s.size.Memory)
		if pageSize(&s.template.Domain) != "" {
			// Hugepages cannot be overcommitted.
			ceiling = max(request, s.size.Memory)
		}
		r.add(ways, memoryWithin(min(request, s.size.Memory), ceiling), fault.New("MemoryRequest",
			"the VM reserves %[1]s at each boot, so its memory stays between %[1]s and %[2]s; "+
				"remove domain.resources.requests.memory and set domain.memory.guest",
			requests.Memory(), quantity(ceiling)))
	}
}

// requestFollowsGuest reports whether the VM's memory request only restates its size, so that a restart moves both.
func (s *state) requestFollowsGuest() bool {
	resources := s.template.Domain.Resources
	request := mebibytes(resources.Requests.Memory())
	return request > 0 && resources.Limits.Memory().IsZero() &&
		(request == s.bootMemory() || request == s.requested.Memory)
}

// addBootRules covers the sizes that the VM could not boot with, or would regret.
func (s *state) addBootRules(r *rules) {
	step, memory := s.step(), memoryOf(&s.template.Domain)
	r.addInherent(live|restart,
		resources.Span{Floor: s.size.Min(resources.Size{CPU: step.CPU, Memory: minMemory}), Ceiling: anySize.Ceiling},
		fault.New("TooSmall", "a VM needs at least one socket and %s; raise its minimum", quantity(minMemory)))

	if memory.MaxGuest != nil || memoryOf(&s.vmi.Spec.Domain).MaxGuest != nil {
		r.addInherent(restart, memoryWithin(min(gibibyte, s.size.Memory), unbounded), fault.New("TooSmall",
			"a VM that boots below 1Gi has no memory hotplug, so it could not grow back; raise its minimum"))
	}

	if needs := s.preference.Requirements; needs != nil {
		floor := resources.Size{
			CPU:    core * int64(ptr.Deref(needs.CPU, instancetypev1.CPUPreferenceRequirement{}).Guest),
			Memory: mebibytes(new(ptr.Deref(needs.Memory, instancetypev1.MemoryPreferenceRequirement{}).Guest)),
		}
		r.add(live|restart, resources.Span{Floor: floor.Min(s.size), Ceiling: anySize.Ceiling},
			fault.New("PreferenceMinimum",
				"the VM's preference needs at least %d CPUs and %s; raise the VM's minimum to that", floor.CPU/core,
				quantity(floor.Memory)))
	}
}

// checkGrid refuses a size that the VM's spec cannot state. A resource that stays as requested may be off the grid.
func (s *state) checkGrid(size resources.Size) error {
	step := s.step()
	if _, listed := s.shapeOf(size); s.vm.Spec.Instancetype != nil && !listed {
		return fault.New("InstancetypeNotFound", "no usable instancetype has %d CPUs and %s; "+
			"add one to kubevirt.instancetypes", size.CPU/core, resources.Gi(size.Memory))
	}
	if size.CPU != s.requested.CPU && size.CPU%step.CPU != 0 ||
		size.Memory != s.requested.Memory && size.Memory%step.Memory != 0 {
		return fault.New("Misaligned", "the VM's size must be a multiple of %d CPUs and %s; choose such a size",
			step.CPU/core, quantity(step.Memory))
	}
	return nil
}
