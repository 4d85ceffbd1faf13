package kubevirt

import (
	"cmp"

	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/platform"
)

// overcommit follows the requests of the VM's pod. Those that the VM states keep their share of its size.
func (s *state) overcommit() platform.Overcommit {
	unseen := func(reserved, size int64) float64 { return max(1-float64(reserved)/float64(max(size, 1)), 0) }
	found := platform.Overcommit{CPU: unseen(s.requestPerVCPU(), core), Memory: unseen(100, s.memoryOvercommit())}
	if cpu := cpuReservation(&s.template.Domain); s.kept.cpu {
		found.CPU = 1
	} else if cpu.stated() {
		found.CPU = unseen(cpu.reserved(), s.reservedFor().CPU)
	}
	switch memory := memoryReservation(&s.template.Domain); {
	case s.kept.memory:
		found.Memory = 1
	case memory.stated():
		found.Memory = unseen(memory.reserved(), s.reservedFor().Memory)
	case s.overcommitted && s.vmi != nil:
		found.Memory = unseen(memoryReservation(&s.vmi.Spec.Domain).request, s.size.Memory)
	}
	return found
}

// requestPerVCPU is in millicores.
func (s *state) requestPerVCPU() int64 {
	if cpuOf(&s.template.Domain).DedicatedCPUPlacement {
		return core
	}
	developer := ptr.Deref(s.config().DeveloperConfiguration, virtv1.DeveloperConfiguration{})
	return max(core/int64(cmp.Or(developer.CPUAllocationRatio, 10)), 1)
}
