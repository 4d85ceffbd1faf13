package kubevirt

import (
	"slices"

	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// minMemory is the least that any VM is given.
const minMemory = 64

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
	s.addStatedRules(&r)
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

// addStatedRules adds those that follow from the VM's spec alone.
func (s *state) addStatedRules(r *rules) {
	s.addTopologyRules(r)
	s.addCPUReservationRules(r)
	s.addMemoryReservationRules(r)
	if s.ceilingsDiffer {
		r.add(live, resources.Span{Floor: s.size, Ceiling: s.size}, fault.New("InstancetypeCeilings",
			"each listed instancetype has ceilings of its own, so only a restart changes between them; "+
				"allow restarts with restartWindow"))
	}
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
	if why := s.unmigratable(); why != nil && s.vmi.IsRunning() {
		r.add(live, noSize, why)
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
	case s.architecture() == "arm64":
		r.add(live, present, fault.New("NoCPUHotplug",
			"KubeVirt has no CPU hotplug on arm64; allow restarts with restartWindow"))
	case running.Sockets == 0 || s.ceilingsDiffer:
		// The rules of the VM's spec name the cause.
		r.addInherent(live, present, fault.New("CPUTopology", "the VM booted with no sockets to add; "+
			"allow restarts with restartWindow"))
	case ceiling == 0:
		r.add(live, present, fault.New("NoCPUHotplug",
			"the VM booted without CPU hotplug; restart it once under the rollout strategy LiveUpdate"))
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
	case ceiling == nil && misaligned(memoryOf(&s.template.Domain).Guest):
		r.add(live, present, fault.New("NoMemoryHotplug", "the VM's memory of %s is no multiple of 2Mi, so it booted "+
			"without memory hotplug; CoTuner's next restart aligns it", new(s.template.Domain.Memory.Guest.DeepCopy())))
	case ceiling == nil:
		r.add(live, present, fault.New("NoMemoryHotplug",
			"the VM booted without memory hotplug; that needs amd64, at least 1Gi in multiples of %s, no realtime, "+
				"NUMA passthrough or encryption, and a boot under the rollout strategy LiveUpdate",
			quantity(s.step().Memory)))
	case s.lacksVirtioMem():
		r.add(live, present, noVirtioMem)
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

// addBootRules covers the sizes that the VM could not boot with, or would regret.
func (s *state) addBootRules(r *rules) {
	step, memory := s.step(), memoryOf(&s.template.Domain)
	r.addInherent(live|restart,
		resources.Span{Floor: s.size.Min(resources.Size{CPU: step.CPU, Memory: minMemory}), Ceiling: anySize.Ceiling},
		fault.New("TooSmall", "the VM needs at least %d CPUs and %s; raise its minimum", step.CPU/core,
			quantity(minMemory)))

	if memory.MaxGuest != nil || memoryOf(&s.vmi.Spec.Domain).MaxGuest != nil {
		r.addInherent(restart, memoryWithin(min(gibibyte, s.size.Memory), unbounded), fault.New("TooSmall",
			"a VM that boots below 1Gi has no memory hotplug, so it could not grow back; raise its minimum"))
	}

	if least := s.preference.least(); least != (resources.Size{}) {
		floor := resources.Size{CPU: s.leastCPU(), Memory: min(least.Memory, s.size.Memory)}
		r.add(live|restart, resources.Span{Floor: floor, Ceiling: anySize.Ceiling}, fault.New("PreferenceMinimum",
			"the VM's preference needs at least %d CPUs and %s; raise the VM's minimum to that",
			max(floor.CPU, least.CPU)/core, quantity(least.Memory)))
	}
}

// checkGrid refuses a size that the VM's spec cannot state. A resource that stays as requested may be off the grid.
func (s *state) checkGrid(by way, size resources.Size) error {
	if _, listed := s.shapeOf(size); s.vm.Spec.Instancetype != nil && !listed {
		return fault.New("InstancetypeNotFound", "no usable instancetype has %d CPUs and %s; "+
			"add one to kubevirt.instancetypes", size.CPU/core, resources.Gi(size.Memory))
	}
	step, each := s.step(), socket(cpuOf(&s.template.Domain))
	laidOut := size.CPU%each == 0
	if by == live || !s.mayRestate() {
		step.CPU = each
	} else if last, intact := s.lastBoot(); intact && last.Size == size {
		return nil
	} else {
		_, laidOut = s.topologyFor(cpuOf(&s.template.Domain), size.CPU)
	}
	if size.CPU != s.requested.CPU && !laidOut || size.Memory != s.requested.Memory && size.Memory%step.Memory != 0 {
		return fault.New("Misaligned", "the VM's size must be a multiple of %d CPUs and %s; choose such a size",
			step.CPU/core, quantity(step.Memory))
	}
	return nil
}
