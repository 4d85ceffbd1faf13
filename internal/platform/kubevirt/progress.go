package kubevirt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

const detailUnready = "the guest is not ready"

// deadline adds up KubeVirt's timeouts for scheduling and completing one migration.
// KubeVirt itself never gives up on a resize: after a failed migration it starts another.
func (s *state) deadline() time.Duration {
	migrations := ptr.Deref(s.config().MigrationConfiguration, virtv1.MigrationConfiguration{})
	perGiB := ptr.Deref(migrations.CompletionTimeoutPerGiB, 150)
	return 5*time.Minute + time.Duration(perGiB*max(s.size.Memory, s.requested.Memory)/gibibyte)*time.Second
}

func (s *state) overdue(since time.Time) bool {
	return !since.IsZero() && s.now.Sub(since) > s.deadline()
}

// progress reads completion from the VMI, as the VM's own status can mislead.
func (s *state) progress() (platform.Progress, string) {
	if progress, detail := s.power(); progress != platform.Settled {
		return progress, detail
	}
	if cause := s.stuck(); cause != "" {
		return platform.Refused, cause
	}
	if detail := s.transition(); detail != "" {
		return platform.Pending, detail
	}
	if s.requested != s.accepted {
		return platform.Refused, "KubeVirt applies the requested size only after a restart: " +
			s.vmCondition(virtv1.VirtualMachineRestartRequired).Message
	}
	if _, staged := s.staged(); staged {
		return platform.Refused, "what was restated in the VM waits for a restart that has not happened"
	}
	if s.tookNoMemory() {
		return platform.Refused, noVirtioMem.Message
	}
	if s.size != s.requested {
		detail := fmt.Sprintf("the guest has %s of the %s requested", resources.Gi(s.size.Memory),
			resources.Gi(s.requested.Memory))
		last := s.vmi.Status.MigrationState
		if last != nil && last.EndTimestamp != nil && s.overdue(last.EndTimestamp.Time) {
			return platform.Refused, detail +
				"; it needs virtio-mem (Linux 5.8 or later), and releases only memory that is free"
		}
		return platform.Pending, detail
	}
	if s.vmiCondition(virtv1.VirtualMachineInstanceReady).Status != corev1.ConditionTrue {
		return platform.Pending, detailUnready
	}
	return platform.Settled, ""
}

// power is Settled if the guest runs and nobody has asked it to stop.
func (s *state) power() (platform.Progress, string) {
	strategy, requests := s.runStrategy(), s.vm.Status.StateChangeRequests
	starting := slices.ContainsFunc(requests, func(r virtv1.VirtualMachineStateChangeRequest) bool {
		return r.Action == virtv1.StartRequest
	})
	switch {
	case s.vm.DeletionTimestamp != nil:
		return platform.Stopped, "the VM is being deleted"
	case strategy == virtv1.RunStrategyHalted:
		return platform.Stopped, "the VM is halted"
	case starting:
		return platform.Pending, "the VM is restarting"
	case len(requests) > 0:
		return platform.Stopped, "the VM is being stopped"
	case s.vmi == nil || s.vmi.DeletionTimestamp != nil:
		if strategy == virtv1.RunStrategyAlways || strategy == virtv1.RunStrategyRerunOnFailure && s.crashed {
			return platform.Pending, "the VM is about to start"
		}
		return platform.Stopped, fmt.Sprintf("the VM is not running, and its run strategy is %s", strategy)
	case s.vmi.Status.Phase == virtv1.Unknown:
		return platform.Unreachable, "KubeVirt has lost contact with the VM's node"
	case s.vmi.Status.Phase != virtv1.Running:
		return platform.Pending, fmt.Sprintf("the VM is starting (%s)",
			cmp.Or(s.vm.Status.PrintableStatus, virtv1.VirtualMachineStatusStarting))
	case s.vmiCondition(virtv1.VirtualMachineInstancePaused).Status == corev1.ConditionTrue:
		return platform.Stopped, "the VM is paused"
	}
	return platform.Settled, ""
}

// hotplug returns the condition that asks for a migration, if there is one.
func (s *state) hotplug() (virtv1.VirtualMachineInstanceCondition, bool) {
	condition := s.vmiCondition(virtv1.VirtualMachineInstanceVCPUChange)
	if condition.Status != corev1.ConditionTrue {
		condition = s.vmiCondition(virtv1.VirtualMachineInstanceMemoryChange)
	}
	return condition, condition.Status == corev1.ConditionTrue
}

// stuck says why the hotplug of a running VM will not finish, if it will not.
func (s *state) stuck() string {
	if s.vmiCondition(virtv1.VirtualMachineInstanceMemoryChange).Status == corev1.ConditionFalse {
		return "KubeVirt failed to plug the memory; only a restart clears that"
	}
	condition, waiting := s.hotplug()
	switch {
	case !waiting || s.migration != nil && s.migration.Status.Phase == virtv1.MigrationRunning:
		return ""
	case s.migration == nil && !s.vmi.IsMigratable():
		return "the resize needs a migration, and the VM is not migratable; restart it"
	case s.migration == nil && !s.migratesOnUpdate():
		return "the resize needs a migration; add LiveMigrate to workloadUpdateMethods in the KubeVirt resource, " +
			"or migrate the VM"
	case s.migration == nil && s.upgrading() != nil:
		return ""
	case s.overdue(condition.LastTransitionTime.Time):
		return fmt.Sprintf("no migration has completed the resize within %s; "+
			"see the VM's VirtualMachineInstanceMigrations", s.deadline())
	}
	return ""
}

// transition says what KubeVirt is doing to the VM, if anything. A resize must wait for it: one that
// arrives while a migration is being scheduled lands in a pod of the old size.
func (s *state) transition() string {
	if progress, detail := s.power(); progress == platform.Pending {
		return detail
	} else if s.vmi == nil {
		return ""
	}
	_, waiting := s.hotplug()
	memory := ptr.Deref(s.vmi.Status.Memory, virtv1.MemoryStatus{})
	unplugged := memoryOf(&s.vmi.Spec.Domain).MaxGuest != nil && memory.GuestRequested != nil &&
		mebibytes(memory.GuestRequested) != s.accepted.Memory
	switch failure := s.vmCondition(virtv1.VirtualMachineFailure); {
	case s.migration != nil:
		return s.migrationDetail()
	case waiting && s.upgrading() != nil:
		return "the resize is waiting for KubeVirt to finish its upgrade"
	case waiting || unplugged || s.size.CPU != s.accepted.CPU:
		return "the resize is waiting for its migration"
	case s.restartRequired():
		return ""
	case failure != nil && s.requested != s.accepted:
		return fmt.Sprintf("KubeVirt has deferred the resize (%s): %s", failure.Reason, failure.Message)
	case !s.seen() || s.requested != s.accepted:
		return "KubeVirt has not yet acted on the VM's latest spec"
	}
	return ""
}

func (s *state) migrationDetail() string {
	detail := fmt.Sprintf("migration %s is %s", s.migration.Name,
		cmp.Or(s.migration.Status.Phase, virtv1.MigrationPending))
	for _, condition := range s.migration.Status.Conditions {
		if condition.Type == virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota {
			return detail + ", as a ResourceQuota rejects its pod"
		}
	}
	return detail
}
