package kubevirt

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// A VM's own requests and limits decide what its pod takes, so a restart moves them with the size. A live change
// cannot: KubeVirt adjusts only the VMI's copy, and the VM's return at the next boot, whatever the size is by then.

// maxOvercommit bounds a guest's memory, as a multiple of a request that its next boot would return to.
const maxOvercommit = 2

// reservation is what a VM states of one resource beside its size, in millicores or MiB. Zero is not stated.
type reservation struct{ request, limit, ceiling int64 }

func cpuReservation(domain *virtv1.DomainSpec) reservation {
	stated := domain.Resources
	r := reservation{request: stated.Requests.Cpu().MilliValue(), limit: stated.Limits.Cpu().MilliValue()}
	// A ceiling of one socket only turns hotplug off.
	if cpuOf(domain).MaxSockets > 1 {
		r.ceiling = ceilingsOf(domain).CPU
	}
	return r
}

func memoryReservation(domain *virtv1.DomainSpec) reservation {
	return reservation{
		request: blocks(domain.Resources.Requests.Memory()), limit: blocks(domain.Resources.Limits.Memory()),
		ceiling: ceilingsOf(domain).Memory,
	}
}

func (r reservation) stated() bool { return r.request > 0 || r.limit > 0 }

// limitIsCeiling is how Harvester allows hotplug. Its requests are a share of the limits, so only a lower ceiling
// frees anything.
func (r reservation) limitIsCeiling() bool { return r.limit > 0 && r.limit == r.ceiling }

// reserved is what the pod asks for, or zero if KubeVirt works that out from the size.
func (r reservation) reserved() int64 { return cmp.Or(r.request, r.limit) }

// following is the reservation for a boot with size, if this one is for base. No ceiling is raised above most.
func (r reservation) following(base, size, most, step int64, scale func(amount int64) int64) reservation {
	switch {
	case !r.limitIsCeiling():
		return reservation{request: scale(r.request), limit: scale(r.limit), ceiling: r.ceiling}
	case base <= size && size <= r.ceiling:
		return r
	}
	ceiling := r.ceiling * size / base
	if size > r.ceiling {
		ceiling = min(ceiling, most)
	}
	ceiling = max(ceiling/step*step, size)
	return reservation{request: inProportion(r.request, r.ceiling, ceiling), limit: ceiling, ceiling: ceiling}
}

// inProportion never turns a stated amount into none.
func inProportion(amount, from, to int64) int64 { return max(amount*to/max(from, 1), min(amount, 1)) }

// followCPU moves the CPU request and limit of a domain that has its new topology. They were r, and were for base.
func (s *state) followCPU(domain *virtv1.DomainSpec, r reservation, base, size int64) {
	// CPUs that were added live took less than their share, so to give them back the old amounts are enough.
	returnsAdded := base <= size && size <= s.size.CPU && (r.limit == 0 || r.limit >= size)
	each := socket(*domain.CPU)
	next := r.following(base, size, s.bounds().Ceiling.CPU, each, func(amount int64) int64 {
		if returnsAdded {
			return amount
		}
		return inProportion(amount, base, size)
	})
	if r.limitIsCeiling() {
		domain.CPU.MaxSockets = uint32(next.ceiling / each)
		next.limit = next.ceiling / each * each
		next.request = min(next.request, next.limit)
	}
	restateAmounts(domain, corev1.ResourceCPU, r, next, func(amount int64) *resource.Quantity {
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	})
}

// followMemory moves the memory request and limit of a domain. What they hold above the guest's size is for the
// hypervisor, and stays. What they lack of it is overcommit, and keeps its share.
func (s *state) followMemory(domain *virtv1.DomainSpec, base, size int64) {
	r, step := memoryReservation(domain), s.step().Memory
	next := r.following(base, size, s.bounds().Ceiling.Memory, step, func(amount int64) int64 {
		if amount >= base {
			return amount - base + size
		}
		// With hugepages a request must be whole pages.
		return (inProportion(amount, base, size) + step - 1) / step * step
	})
	if next.limit > 0 {
		next.limit = max(next.limit, size)
	}
	if next.ceiling != r.ceiling {
		domain.Memory.MaxGuest = quantity(next.ceiling)
	}
	if next.limit == 0 && next.request == size && s.mayDropRequest() {
		next.request = 0
	}
	restateAmounts(domain, corev1.ResourceMemory, r, next, quantity)
}

// mayDropRequest reports whether a memory request that equals the guest's size can go. KubeVirt then asks for the
// same, and it also follows live growth. A field that Git declares would come back.
func (s *state) mayDropRequest() bool {
	return s.memoryOvercommit() == 100 && !s.target.IgnoredByGitOps && !s.exporting
}

// memoryOvercommit is the cluster's, in percent.
func (s *state) memoryOvercommit() int64 {
	developer := ptr.Deref(s.config().DeveloperConfiguration, virtv1.DeveloperConfiguration{})
	return int64(cmp.Or(developer.MemoryOvercommit, 100))
}

// restateAmounts leaves alone the amounts that do not change, however they are spelt.
func restateAmounts(
	domain *virtv1.DomainSpec, name corev1.ResourceName, from, to reservation, spell func(int64) *resource.Quantity,
) {
	switch to.request {
	case from.request:
	case 0:
		delete(domain.Resources.Requests, name)
	default:
		domain.Resources.Requests[name] = *spell(to.request)
	}
	if to.limit != from.limit {
		domain.Resources.Limits[name] = *spell(to.limit)
	}
}

// reservedFor is the size that the VM's requests and limits go with: the one that it booted with, unless its owner
// has edited it since.
func (s *state) reservedFor() resources.Size {
	base, memory := s.requested, memoryReservation(&s.template.Domain)
	if s.vmi == nil {
		return base
	}
	edited := s.restartRequired() || s.requested != s.accepted
	if boot := s.bootMemory(); !edited || memory.request == boot || memory.limit == boot {
		base.Memory = boot
	}
	// No status has the CPUs at boot, but each one that was added has raised the VMI's request.
	if stated := cpuReservation(&s.template.Domain).reserved(); !edited && stated > 0 {
		added := (cpuReservation(&s.vmi.Spec.Domain).reserved() - stated) / s.requestPerVCPU()
		base.CPU = max(base.CPU-max(added, 0)*core, core)
	}
	return base
}

// requestFollowsGuest reports whether the VM's memory request only restates its size.
func (s *state) requestFollowsGuest() bool {
	r := memoryReservation(&s.template.Domain)
	return r.request > 0 && r.limit == 0 && (r.request == s.bootMemory() || r.request == s.requested.Memory)
}

// movesCPUCeiling reports whether a restart moves maxSockets with the CPU limit.
func (s *state) movesCPUCeiling() bool {
	return cpuReservation(&s.template.Domain).limitIsCeiling() && !s.kept.cpu
}

func (s *state) addCPUReservationRules(r *rules) {
	stated, span := cpuReservation(&s.template.Domain), anySize
	switch {
	case cpuOf(&s.template.Domain).DedicatedCPUPlacement && stated.stated():
		span = cpuWithin(0, s.size.CPU)
		r.add(live, span, fault.New("CPULimit", "dedicated CPUs must match the VM's CPU request and limit, "+
			"which only a restart moves; remove both from domain.resources"))
	case stated.limitIsCeiling():
		span = cpuWithin(0, stated.limit)
	case stated.limit > 0:
		span = cpuWithin(0, max(stated.limit, s.size.CPU))
		r.add(live, span, fault.New("CPULimit", "CPUs beyond the VM's limit of %s would be throttled, and only a "+
			"restart moves it; allow restarts with restartWindow, or remove domain.resources.limits.cpu",
			s.template.Domain.Resources.Limits.Cpu()))
	}
	if s.kept.cpu {
		span.Floor.CPU = min(s.reservedFor().CPU, s.size.CPU)
		r.add(restart, span, declaredInGit("CPU request or limit"))
	}
}

func (s *state) addMemoryReservationRules(r *rules) {
	stated, most := memoryReservation(&s.template.Domain), int64(unbounded)
	if stated.limit > 0 && (stated.ceiling == 0 || stated.ceiling > stated.limit) {
		r.add(live, memoryWithin(s.size.Memory, s.size.Memory), fault.New("MemoryLimit",
			"the VM's memory limit of %s returns at each boot, and only a restart moves it; "+
				"allow restarts with restartWindow, or remove domain.resources.limits.memory",
			resources.Gi(stated.limit)))
	}
	if stated.request > 0 {
		most = max(stated.request*maxOvercommit, s.size.Memory)
		if pageSize(&s.template.Domain) != "" {
			// Hugepages cannot be overcommitted.
			most = max(stated.request, s.size.Memory)
		}
		r.add(live, memoryWithin(0, most), fault.New("MemoryRequest",
			"the VM would reserve only %s after an unplanned boot, so it grows live only to %s; "+
				"allow a restart with restartWindow, or remove domain.resources.requests.memory",
			resources.Gi(stated.request), resources.Gi(most)))
	}
	if s.kept.memory {
		floor := min(s.reservedFor().Memory, s.size.Memory)
		r.add(restart, memoryWithin(floor, min(most, cmp.Or(stated.limit, most))),
			declaredInGit("memory request or limit"))
	} else if stated.limit > 0 && stated.limit < s.size.Memory && (s.target.Memory == nil || !s.mayRestate()) {
		r.add(restart, memoryWithin(0, stated.limit), fault.New("MemoryLimit",
			"a guest above the VM's memory limit of %s can be killed; remove domain.resources.limits.memory",
			resources.Gi(stated.limit)))
	}
}
