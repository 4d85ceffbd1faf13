package kubevirt

import (
	"cmp"

	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
)

// A VM grows live only up to two ceilings, maxSockets and maxGuest, which are fixed at each boot. Unless they are
// stated they are a multiple of the size at that boot, so a shrink by restart would take away the way back.
// Here they are held as a resources.Size, in which zero means not stated.

const (
	defaultHotplugRatio = 4
	// highestCPUCeiling starts everywhere. KubeVirt goes up to 512 CPUs, but s390x takes 248, and x86 takes more
	// than 255 only from libvirt 11. CPUs that are not plugged count too.
	highestCPUCeiling = 248 * core
)

// ceiling is what bears on the ceiling of one resource, in millicores or MiB.
type ceiling struct {
	// stated is the VM's or its instancetype's, and cluster the KubeVirt resource's.
	stated, cluster int64
	// ours means that CoTuner alone has stated it.
	ours bool
	// ratio times the size at boot is the ceiling if none is stated.
	ratio int64
}

func (s *state) ceilings() (cpu, memory ceiling) { return s.ceilingsWith(&s.template.Domain) }

func (s *state) ceilingsWith(domain *virtv1.DomainSpec) (cpu, memory ceiling) {
	config := ptr.Deref(s.config().LiveUpdateConfiguration, virtv1.LiveUpdateConfiguration{})
	stated, ratio := ceilingsOf(domain), int64(cmp.Or(config.MaxHotplugRatio, defaultHotplugRatio))
	clusterCPU := int64(ptr.Deref(config.MaxCpuSockets, 0)) * socket(cpuOf(domain))
	cpu = ceiling{stated: stated.CPU, cluster: clusterCPU, ratio: ratio}
	memory = ceiling{stated: stated.Memory, cluster: mebibytes(config.MaxGuest), ratio: ratio}
	// The domain may be that of an earlier boot, before CoTuner stated a ceiling.
	cpu.ours, memory.ours = cpu.stated > 0 && s.owns(maxSocketsField), memory.stated > 0 && s.owns(maxGuestField)
	return cpu, memory
}

// limit is the most that even a restart may give, or zero if there is no such limit. A ceiling that someone else
// has stated is a decision of theirs, and may be what lets the VM start at all.
func (c ceiling) limit() int64 {
	switch {
	case !c.ours:
		return cmp.Or(c.stated, c.cluster)
	case c.cluster > 0:
		return max(c.stated, c.cluster)
	}
	return 0
}

// next returns the ceiling to state for a boot with size, so that the VM can then grow to wanted. It is never
// lower than what the VM would get without it.
func (c ceiling) next(size, wanted int64) int64 {
	switch {
	case c.ours:
		return max(c.stated, size, min(wanted, cmp.Or(c.limit(), wanted)))
	case c.limit() > 0 || size*c.ratio > wanted:
		return c.stated
	}
	return wanted
}

// leastBoot is the smallest size at boot from which the VM can grow to wanted, if no ceiling is stated for it.
func (c ceiling) leastBoot(wanted int64) int64 {
	if c.limit() > 0 {
		return 0
	}
	return (wanted + c.ratio - 1) / c.ratio
}

// nextCeilings returns the ceilings for a boot with domain, which is the VM's own with a new size.
func (s *state) nextCeilings(domain *virtv1.DomainSpec) resources.Size {
	// The present size counts even above the bounds, or KubeVirt would reject its owner's return to it.
	wanted := s.bounds().Ceiling.Max(s.size)
	each := socket(cpuOf(domain))
	wanted.CPU = min(wanted.CPU, cmp.Or(int64(s.layout.usable)*each, highestCPUCeiling))
	wanted = onGrid(atMost(wanted), resources.Size{CPU: each, Memory: s.step().Memory}).Ceiling

	// Under a limit nothing grows far live, so a higher ceiling is of no use. One that equals the limit moves with it.
	needed := func(of ceiling, stated reservation, plugs bool) bool {
		return of.ours && !stated.limitIsCeiling() || plugs && stated.limit == 0
	}
	cpu, memory := s.ceilingsWith(domain)
	size, next := sizeOf(domain), ceilingsOf(domain)
	if s.target.CPU != nil && needed(cpu, cpuReservation(domain), s.plugsCPU(domain)) {
		next.CPU = cpu.next(size.CPU, wanted.CPU)
	}
	if s.target.Memory != nil && needed(memory, memoryReservation(domain), s.plugsMemory(domain)) {
		next.Memory = memory.next(size.Memory, wanted.Memory)
	}
	return next
}

func (s *state) architecture() string {
	return cmp.Or(s.template.Architecture, s.installation.Status.DefaultArchitecture, "amd64")
}

func (s *state) plugsCPU(domain *virtv1.DomainSpec) bool {
	return s.updatesLive() && s.architecture() != "arm64" && cpuOf(domain).Sockets > 0
}

// plugsMemory is false where KubeVirt rejects a VM that states maxGuest.
func (s *state) plugsMemory(domain *virtv1.DomainSpec) bool {
	cpu, guest := cpuOf(domain), memoryOf(domain).Guest
	passesNUMA := cpu.NUMA != nil && cpu.NUMA.GuestMappingPassthrough != nil
	if !s.updatesLive() || s.architecture() != "amd64" || cpu.Realtime != nil || passesNUMA {
		return false
	}
	return domain.LaunchSecurity == nil && mebibytes(guest) >= gibibyte &&
		guest.Value()%(s.step().Memory*resources.MiB) == 0
}

// owns reports whether CoTuner has set a field that nobody else declares.
func (s *state) owns(field gitops.Field) bool {
	return s.wrote(field) && len(gitops.Narrow(s.vm.ManagedFields, field)) == 1
}

// addCeilingRules covers the ceilings of the next boot.
func (s *state) addCeilingRules(r *rules) {
	if s.ceilingsDiffer {
		return
	}
	cpu, memory := s.ceilings()
	if limit := cpu.limit(); limit > 0 && !s.growsByCores() {
		r.add(live|restart, cpuWithin(0, max(limit, s.size.CPU)), fault.New("CPUCeiling",
			"the VM may have at most %d sockets; raise domain.cpu.maxSockets, or else maxCpuSockets in the KubeVirt "+
				"resource, and restart it", limit/socket(cpuOf(&s.template.Domain))))
	}
	if limit := memory.limit(); limit > 0 {
		r.add(live|restart, memoryWithin(0, max(limit, s.size.Memory)), fault.New("MemoryCeiling",
			"the VM may have at most %s; raise domain.memory.maxGuest, or else maxGuest in the KubeVirt resource, "+
				"and restart it", resources.Gi(limit)))
	}
	if s.vm.Spec.Instancetype != nil && s.vmi.IsMigratable() {
		s.addWayBackRule(r)
	}
}

// addWayBackRule keeps a VM with an instancetype large enough to grow live to its largest one. KubeVirt v1.6
// rejects maxGuest in the template of such a VM, so its ceilings follow its size.
func (s *state) addWayBackRule(r *rules) {
	var largest, floor resources.Size
	for _, shape := range s.shapes {
		if s.bounds().Holds(shape.size) {
			largest = largest.Max(shape.size)
		}
	}
	cpu, memory := s.ceilings()
	running := ceilingsOf(&s.vmi.Spec.Domain)
	if running.CPU > 0 && s.preference.addsSockets() {
		floor.CPU = cpu.leastBoot(largest.CPU)
	}
	if running.Memory > 0 && !s.overcommitted {
		floor.Memory = memory.leastBoot(largest.Memory)
	}
	span := resources.Span{Floor: floor.Min(s.size), Ceiling: anySize.Ceiling}
	for _, shape := range s.shapes {
		if s.bounds().Holds(shape.size) && !span.Holds(shape.size) {
			r.addInherent(restart, span, fault.New("NoWayBack",
				"from instancetype %s the VM could not grow back live to %d CPUs and %s, so it stays larger; "+
					"narrow its bounds, or state cpu.maxSockets and memory.maxGuest in its instancetypes",
				shape.name, largest.CPU/core, resources.Gi(largest.Memory)))
			return
		}
	}
}

func ceilingsOf(domain *virtv1.DomainSpec) resources.Size {
	cpu := cpuOf(domain)
	return resources.Size{CPU: int64(cpu.MaxSockets) * socket(cpu), Memory: mebibytes(memoryOf(domain).MaxGuest)}
}

// setCeilings leaves alone the fields that have those values already.
func setCeilings(domain *virtv1.DomainSpec, to resources.Size) {
	from := ceilingsOf(domain)
	if to.CPU != from.CPU {
		domain.CPU.MaxSockets = uint32(to.CPU / socket(*domain.CPU))
	}
	switch to.Memory {
	case from.Memory:
	case 0:
		domain.Memory.MaxGuest = nil
	default:
		domain.Memory.MaxGuest = quantity(to.Memory)
	}
}
