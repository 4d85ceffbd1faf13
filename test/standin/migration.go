package standin

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	keptMigrations = 5
	maxDoublings   = 6
)

func (p *pass) ownMigrations() client.MatchingLabels {
	return client.MatchingLabels{virtv1.MigrationSelectorLabel: p.key.Name}
}

// migrate starts the migration that a hotplug needs, and takes any migration one step on.
func (p *pass) migrate(ctx context.Context) error {
	var migrations virtv1.VirtualMachineInstanceMigrationList
	if err := p.self.List(ctx, &migrations, client.InNamespace(p.key.Namespace), p.ownMigrations()); err != nil {
		return err
	}
	if i := slices.IndexFunc(migrations.Items, unfinished); i >= 0 {
		return p.advanceMigration(ctx, &migrations.Items[i])
	}
	// A target pod without a migration means that someone deleted it.
	if err := p.abortMigration(ctx); err != nil {
		return err
	}
	if len(migrations.Items) > keptMigrations {
		oldest := slices.MinFunc(migrations.Items, func(a, b virtv1.VirtualMachineInstanceMigration) int {
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		})
		return p.self.Delete(ctx, &oldest)
	}

	hotplug := isTrue(p.vmi, virtv1.VirtualMachineInstanceVCPUChange) ||
		isTrue(p.vmi, virtv1.VirtualMachineInstanceMemoryChange)
	if !hotplug {
		return nil
	}
	methods := p.installation.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods
	if !slices.Contains(methods, virtv1.WorkloadUpdateMethodLiveMigrate) || !p.vmi.IsMigratable() {
		if slices.Contains(methods, virtv1.WorkloadUpdateMethodEvict) {
			p.vmi.Status.Phase = virtv1.Failed
			setCondition(p.vmi, virtv1.VirtualMachineInstanceReady, corev1.ConditionFalse, virtv1.PodTerminatingReason)
		}
		p.lookAgain(poll)
		return nil
	}
	if p.fault(p.key) == LateNotice || p.upgrading() {
		p.lookAgain(poll)
		return nil
	}
	delay := p.options.Delays.Notice
	if p.failedMigrations > 0 {
		delay += p.options.Delays.Retry << min(p.failedMigrations-1, maxDoublings)
	}
	if !p.waited("notice", delay) {
		return nil
	}
	return p.self.Create(ctx, &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:    p.key.Namespace,
			GenerateName: "kubevirt-workload-update-",
			Labels:       p.ownMigrations(),
			Annotations:  map[string]string{virtv1.WorkloadUpdateMigrationAnnotation: ""},
		},
		Spec: virtv1.VirtualMachineInstanceMigrationSpec{VMIName: p.key.Name},
	})
}

func unfinished(migration virtv1.VirtualMachineInstanceMigration) bool { return !migration.IsFinal() }

func (p *pass) advanceMigration(ctx context.Context, migration *virtv1.VirtualMachineInstanceMigration) error {
	conditions := len(migration.Status.Conditions)
	next, err := p.nextPhase(ctx, migration)
	if err != nil {
		return err
	}
	if next == virtv1.MigrationFailed {
		p.failedMigrations++
		if err := p.abortMigration(ctx); err != nil {
			return err
		}
	}
	if next == migration.Status.Phase && conditions == len(migration.Status.Conditions) {
		p.lookAgain(poll)
		return nil
	}
	if err := p.saveVMI(ctx); err != nil {
		return err
	}
	migration.Status.Phase = next
	return client.IgnoreNotFound(p.self.Status().Update(ctx, migration))
}

func (p *pass) nextPhase(
	ctx context.Context, migration *virtv1.VirtualMachineInstanceMigration,
) (virtv1.VirtualMachineInstanceMigrationPhase, error) {
	switch phase := migration.Status.Phase; phase {
	case virtv1.MigrationPhaseUnset:
		delete(p.deadlines, "unschedulable")
		return virtv1.MigrationPending, nil
	case virtv1.MigrationPending, virtv1.MigrationScheduling:
		return p.scheduleTarget(ctx, migration)
	case virtv1.MigrationScheduled:
		p.vmi.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
			MigrationUID: migration.UID, StartTimestamp: new(metav1.Now()),
			SourceNode: p.vmi.Status.NodeName, TargetNode: p.target.Spec.NodeName, TargetPod: p.target.Name,
		}
		return virtv1.MigrationPreparingTarget, nil
	case virtv1.MigrationPreparingTarget:
		return virtv1.MigrationTargetReady, nil
	case virtv1.MigrationTargetReady:
		return virtv1.MigrationRunning, nil
	default:
		switch {
		case p.vmi.Status.MigrationState.Completed:
			// The source pod goes only once the VMI has recorded the move.
			return virtv1.MigrationSucceeded, p.dropSource(ctx)
		case !p.waited("migration", p.options.Delays.Migration):
			return phase, nil
		case p.fault(p.key) == FailedMigration || p.target == nil:
			return virtv1.MigrationFailed, nil
		}
		return phase, p.arrive(ctx)
	}
}

func (p *pass) scheduleTarget(
	ctx context.Context, migration *virtv1.VirtualMachineInstanceMigration,
) (virtv1.VirtualMachineInstanceMigrationPhase, error) {
	phase := migration.Status.Phase
	if !p.takeSource() {
		return phase, nil
	}
	var err error
	if p.target == nil {
		p.target, err = p.launch(ctx, p.vmi, migration.Spec.AddedNodeSelector, p.vmi.Status.NodeName)
	}
	switch {
	case err != nil && !unplaced(err):
		return phase, err
	case err == nil && phase == virtv1.MigrationPending:
		return virtv1.MigrationScheduling, nil
	case err == nil && p.fault(p.key) != StuckMigration:
		return virtv1.MigrationScheduled, nil
	}
	p.leaveSource()
	switch {
	case p.waited("unschedulable", p.options.Delays.Unschedulable):
		return virtv1.MigrationFailed, nil
	case err != nil && !errors.Is(err, errNoNode):
		migration.Status.Conditions = []virtv1.VirtualMachineInstanceMigrationCondition{
			{Type: virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota, Status: corev1.ConditionTrue},
		}
		return phase, nil
	}
	return virtv1.MigrationScheduling, nil
}

// arrive plays virt-handler on the target node.
func (p *pass) arrive(ctx context.Context) error {
	domain, status := p.vmi.Spec.Domain, &p.vmi.Status
	status.NodeName = p.target.Spec.NodeName
	status.MigrationState.Completed, status.MigrationState.EndTimestamp = true, new(metav1.Now())
	status.CurrentCPUTopology.Sockets = domain.CPU.Sockets
	setCondition(p.vmi, virtv1.VirtualMachineInstanceVCPUChange, "", "")
	if isTrue(p.vmi, virtv1.VirtualMachineInstanceMemoryChange) {
		if p.fault(p.key) == FailedMemoryHotplug {
			setCondition(p.vmi, virtv1.VirtualMachineInstanceMemoryChange, corev1.ConditionFalse, memoryHotplugFailed)
		} else {
			status.Memory.GuestRequested = domain.Memory.Guest
			setCondition(p.vmi, virtv1.VirtualMachineInstanceMemoryChange, "", "")
		}
	}
	return p.setGuest(ctx, p.options.Hooks.Resize, p.guest())
}

func (p *pass) dropSource(ctx context.Context) error {
	if p.target == nil {
		return nil
	}
	if err := p.deletePod(ctx, &p.launcher); err != nil {
		return err
	}
	p.launcher, p.target, p.failedMigrations = p.target, nil, 0
	p.leaveSource()
	return nil
}

func (p *pass) abortMigration(ctx context.Context) error {
	if p.target != nil && p.target.Spec.NodeName == p.vmi.Status.NodeName {
		return p.dropSource(ctx)
	}
	if inTransit(p.vmi) {
		p.vmi.Status.MigrationState.Failed, p.vmi.Status.MigrationState.EndTimestamp = true, new(metav1.Now())
	}
	p.leaveSource()
	return p.deletePod(ctx, &p.target)
}

// plugMemory plays the guest, which takes or releases memory some time after it was asked to.
func (p *pass) plugMemory(ctx context.Context) error {
	memory := p.vmi.Status.Memory
	if memory.GuestCurrent.Equal(*memory.GuestRequested) {
		return nil
	}
	if p.fault(p.key) == GuestKeepsMemory {
		p.lookAgain(poll)
		return nil
	}
	if !p.waited("guest", p.options.Delays.Guest) {
		return nil
	}
	memory.GuestCurrent = memory.GuestRequested
	return p.setGuest(ctx, p.options.Hooks.Resize, p.guest())
}

// takeSource reports whether the limits on parallel migrations let this one run.
func (p *pass) takeSource() bool {
	limits := ptr.Deref(p.installation.Spec.Configuration.MigrationConfiguration, virtv1.MigrationConfiguration{})
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var running, outbound uint32
	for vm, node := range p.sources {
		if vm == p.key {
			return true
		}
		running++
		if node == p.vmi.Status.NodeName {
			outbound++
		}
	}
	if running >= ptr.Deref(limits.ParallelMigrationsPerCluster, 5) ||
		outbound >= ptr.Deref(limits.ParallelOutboundMigrationsPerNode, 2) {
		return false
	}
	p.sources[p.key] = p.vmi.Status.NodeName
	return true
}

func (p *pass) leaveSource() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.sources, p.key)
}
