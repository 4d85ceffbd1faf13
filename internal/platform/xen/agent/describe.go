package agent

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

// describe puts what was found on the host into the status.
func (t *task) describe() {
	status, guest := &t.object.Status, t.guest
	status.ObservedGeneration = t.object.Generation
	status.Host, status.State, status.UUID = t.Host, guest.state, guest.uuid
	status.ID, status.Boot, status.VCPUs = int32(guest.ID), guest.boot, int32(guest.OnlineVCPUs)

	published := protocol.Size(status.Floor).Memory
	status.Target, status.Floor, status.Ceiling, status.Obstacles = nil, nil, nil, nil
	if guest.Configured {
		status.Size = protocol.Quantities(sizeOf(guest.Domain))
		status.Target = protocol.Quantities(targetOf(guest.Domain))
		t.describeLimits(published)
	}

	ready, reason := metav1.ConditionTrue, fault.Reason("Reporting")
	message := fmt.Sprintf("the domain is %s on host %s", guest.state, t.Host)
	if guest.handsOff != nil {
		ready, reason, message = metav1.ConditionFalse, guest.handsOff.Reason, guest.handsOff.Message
	}
	setCondition(&status.Conditions, t.object.Generation, t.now, protocol.Ready, ready, reason, message)
}

func (t *task) describeLimits(publishedFloor int64) {
	status, guest := &t.object.Status, t.guest
	obstruct := func(reason fault.Reason, message string) {
		status.Obstacles = append(status.Obstacles, v1alpha1.XenObstacle{Reason: string(reason), Message: message})
	}
	floor := resources.Size{CPU: protocol.CapStep, Memory: protocol.MiB(*guest.grant.MinMemory)}
	// xl adds no vCPU beyond the host's CPUs.
	ceiling := resources.Size{CPU: min(guest.MaxVCPUs, max(t.xen.CPUs, guest.VCPUs)) * core, Memory: guest.MaxMemory}

	if guest.memoryUsed != nil {
		floor.Memory = max(floor.Memory, memoryFloor(*guest.memoryUsed, publishedFloor))
	} else {
		// Without the reporter, nothing is known to bring an added vCPU online.
		ceiling.CPU = guest.OnlineVCPUs * core
		obstruct(fault.NoGuestReport,
			"the guest sends no fresh report, so its vCPU count stays, and its memory shrinks "+
				"only on a usage.memory query; run cotuner-guest-reporter in it")
	}
	if !guest.CanCap() {
		floor.CPU = sizeOf(guest.Domain).CPU
		ceiling.CPU = floor.CPU
		obstruct("SchedulerHasNoCap", fmt.Sprintf(
			"scheduler %q has no cap, so CPU stays; run the domain under credit2 or credit", guest.Scheduler))
	}
	status.Floor, status.Ceiling = protocol.Quantities(floor), protocol.Quantities(ceiling)
}

// memoryFloor leaves a guest a tenth more than it uses, and 32 MiB. It keeps the published floor
// while that is a little higher, so that the status is not rewritten with every report.
func memoryFloor(used, published int64) int64 {
	least := used + used/10 + 32
	if least <= published && published <= least+least/10 {
		return published
	}
	return least + least/20
}
