package kubevirt

import (
	"cmp"

	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/platform"
)

// overcommit follows the requests of the VM's pod. KubeVirt asks for a share of each vCPU, and a request that the VM
// states stays as it is.
func (s *state) overcommit() platform.Overcommit {
	stated := s.template.Domain.Resources
	unseen := platform.Overcommit{CPU: 1, Memory: 1}
	if stated.Requests.Cpu().IsZero() && stated.Limits.Cpu().IsZero() {
		unseen.CPU = float64(core-s.requestPerVCPU()) / core
	}
	developer := ptr.Deref(s.config().DeveloperConfiguration, virtv1.DeveloperConfiguration{})
	switch {
	case s.requestFollowsGuest():
		unseen.Memory = 0
	case !stated.Requests.Memory().IsZero() || !stated.Limits.Memory().IsZero():
	case s.overcommitted && s.vmi != nil:
		requested := mebibytes(s.vmi.Spec.Domain.Resources.Requests.Memory())
		unseen.Memory = max(1-float64(requested)/float64(max(s.size.Memory, 1)), 0)
	default:
		unseen.Memory = max(1-100/float64(cmp.Or(developer.MemoryOvercommit, 100)), 0)
	}
	return unseen
}

// requestPerVCPU is in millicores.
func (s *state) requestPerVCPU() int64 {
	if cpuOf(&s.template.Domain).DedicatedCPUPlacement {
		return core
	}
	developer := ptr.Deref(s.config().DeveloperConfiguration, virtv1.DeveloperConfiguration{})
	return core / int64(cmp.Or(developer.CPUAllocationRatio, 10))
}
