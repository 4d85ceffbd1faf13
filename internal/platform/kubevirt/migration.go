package kubevirt

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// This file has what keeps a VM from migrating, which both a live resize and a move take.

// migrateSRIOVAnnotation is the owner's leave to migrate a VM that has an SR-IOV interface.
const migrateSRIOVAnnotation = "cotuner.io/migrate-sriov"

// unmigratable says why the VM is not to be migrated, or is nil.
func (s *state) unmigratable() *platform.Refusal {
	condition := s.vmiCondition(virtv1.VirtualMachineInstanceIsMigratable)
	interfaces := s.vmi.Spec.Domain.Devices.Interfaces
	switch i := slices.IndexFunc(interfaces, isSRIOV); {
	case condition.Status != corev1.ConditionTrue:
		return fault.New("NotMigratable", "a live resize or a move is a migration, and the VM is not migratable (%s); "+
			"give it shared disks and no passed-through devices, or allow restarts with restartWindow",
			cmp.Or(condition.Message, condition.Reason, "no reason given"))
	case i >= 0 && !strings.EqualFold(s.vm.Annotations[migrateSRIOVAnnotation], "true"):
		return fault.New("SRIOV", "a live resize or a move is a migration, which unplugs the VM's SR-IOV interface %s "+
			"until it is over; if the guest can bear that, annotate the VM with %s=true",
			interfaces[i].Name, migrateSRIOVAnnotation)
	}
	return nil
}

func isSRIOV(nic virtv1.Interface) bool { return nic.SRIOV != nil }

// upgrading is not nil while KubeVirt would accept a resize and start no migration for it.
func (s *state) upgrading() *platform.Refusal {
	status := s.installation.Status
	deployed := status.Phase == "" || status.Phase == virtv1.KubeVirtPhaseDeployed
	if deployed && status.ObservedDeploymentID == status.TargetDeploymentID {
		return nil
	}
	return fault.New("KubeVirtUpgrading", "KubeVirt is being deployed or upgraded, and starts no migration until that "+
		"is done, so live resizes and moves wait; if it lasts, see the status of the KubeVirt resource")
}
