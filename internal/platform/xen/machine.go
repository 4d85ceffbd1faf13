package xen

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	// resizeCost is low: a cap takes effect at once and a balloon within seconds, with no migration.
	resizeCost  = 0.03
	restartCost = 2
	// memoryStep is more than a balloon at rest may be off its target, so that a step can be seen to land.
	memoryStep = 16
	// deadline gives the agent time to see a request and to give up on it first, with its reason.
	deadline = protocol.ResizeTimeout + time.Minute
)

// report is what the API server holds on one domain.
type report struct {
	domain *v1alpha1.XenDomain
	host   *v1alpha1.XenHost
	// address comes from the grant, so that tenants cannot steer the operator's connections.
	address string
	// silence says why the report cannot be trusted, if it cannot.
	silence string
}

func evidence(vm v1alpha1.VM) v1alpha1.XenMemoryEvidence {
	if vm.Usage != nil && vm.Usage.Memory != "" {
		return v1alpha1.XenEvidenceQuery
	}
	return v1alpha1.XenEvidenceGuestReport
}

func (r *report) machine(vm v1alpha1.VM) platform.Machine {
	status := r.domain.Status
	size := protocol.Size(status.Size)
	machine := platform.Machine{
		NamespacedName:  client.ObjectKeyFromObject(r.domain),
		Target:          vm,
		Boot:            status.Boot,
		Host:            status.Host,
		Address:         r.address,
		AddressGranted:  true,
		Size:            size,
		Requested:       r.requested(),
		Step:            resources.Size{CPU: protocol.CapStep, Memory: memoryStep},
		Limits:          tuner.Limits{Live: resources.Span{Floor: size, Ceiling: size}},
		OptOut:          platform.OptOutOf(r.domain),
		Notes:           platform.NotesOf(r.domain),
		MoveChangesBoot: true,
		ResizeCost:      resizeCost,
		RestartCost:     restartCost,
		Deadline:        deadline,
		Usage:           usage,
		PastSize:        pastSize,
		Bulk:            bulk,
	}
	machine.Progress, machine.Detail = r.progress()
	if r.silence == "" {
		machine.Spare = new(protocol.Size(r.host.Status.Spare).Max(resources.Size{}))
		if status.State == v1alpha1.XenDomainRunning {
			r.limit(&machine)
		}
	}
	// maxmem and maxvcpus come from the config file, which a reboot does not even read.
	machine.Limits.Restart = machine.Limits.Live
	return machine
}

// standing reports whether the domain's request is open, or was refused and is not yet withdrawn.
func (r *report) standing() bool {
	if boot := r.domain.Spec.Boot; boot != "" && boot != r.domain.Status.Boot {
		return false
	}
	answer := protocol.Answer(r.domain)
	return answer == nil || answer.Status == metav1.ConditionFalse
}

func (r *report) requested() resources.Size {
	size := protocol.Size(r.domain.Status.Size)
	// A balloon follows its target, whoever set it. A vCPU that stays offline never comes by itself.
	if target := r.domain.Status.Target; target != nil {
		size.Memory = protocol.Size(target).Memory
	}
	if r.standing() {
		return protocol.Wanted(r.domain.Spec, size)
	}
	return size
}

func (r *report) progress() (platform.Progress, string) {
	status, answer := r.domain.Status, protocol.Answer(r.domain)
	switch {
	case r.silence != "":
		return platform.Unreachable, r.silence
	case status.Operation != nil:
		return platform.Pending, fmt.Sprintf("operation %s is in progress on host %s", status.Operation.Kind,
			status.Host)
	case status.State == v1alpha1.XenDomainTransitioning:
		return platform.Pending, "the domain is being built, rebooted, moved or shut down; " +
			"if that lasts, see xl list on host " + status.Host
	case answer == nil:
		return platform.Pending, fmt.Sprintf("the agent of host %s has not answered the request yet", status.Host)
	case status.State != v1alpha1.XenDomainRunning:
		return platform.Stopped, fmt.Sprintf("the domain is %s", status.State)
	case r.standing():
		return platform.Refused, answer.Message
	case r.requested() != protocol.Size(status.Size):
		return platform.Pending, fmt.Sprintf("the guest has not reached its memory target of %s; "+
			"if that lasts, check its balloon driver", resources.Gi(resources.Mebibytes(status.Target.Memory)))
	}
	return platform.Settled, ""
}

func (r *report) limit(machine *platform.Machine) {
	obstruct := func(reason fault.Reason, format string, args ...any) {
		machine.Obstacles = append(machine.Obstacles,
			platform.Refusal{Reason: reason, Message: fmt.Sprintf(format, args...)})
	}
	status, vm := r.domain.Status, machine.Target
	live := protocol.Span(status, evidence(vm))
	for _, obstacle := range status.Obstacles {
		obstruct(fault.Reason(obstacle.Reason), "%s", obstacle.Message)
	}
	ceiling := protocol.Quantities(live.Ceiling)
	if vm.Memory != nil && vm.Memory.Max.Cmp(ceiling.Memory) > 0 {
		obstruct("MaxMemory", "memory ends at %s; raise maxmem in the domain's config file and start it anew",
			resources.Gi(live.Ceiling.Memory))
	}
	if vm.CPU != nil && vm.CPU.Max.Cmp(ceiling.CPU) > 0 && len(status.Obstacles) == 0 {
		obstruct("MaxVCPUs", "CPU ends at %s; if the host has more, raise maxvcpus in the domain's config file and "+
			"start it anew", resources.Cores(live.Ceiling.CPU))
	}

	// What a host in debt gets back it keeps, so a shrink there could not be undone.
	spare := protocol.Size(r.host.Status.Spare)
	if spare.CPU < 0 {
		live.Floor.CPU = machine.Size.CPU
		obstruct("HostOvercommitted", "the guests of host %s have more CPU than its XenHost allows, "+
			"so a shrink could not be undone; raise cpuOvercommit", status.Host)
	}
	if spare.Memory < 0 {
		live.Floor.Memory = machine.Size.Memory
		obstruct("HostIntoReserve", "host %s has less memory free than its reserve, so a shrink could not be undone; "+
			"free some, or lower reserve.memory", status.Host)
	}
	machine.Limits.Live = live
}
