package standin

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// run is what the stand-in remembers of one VM. Only that VM's passes touch it.
type run struct {
	revisions revisions
	// booted is the spec that the VMI was created from.
	booted *virtv1.VirtualMachineInstanceSpec
	// launcher and target are the VMI's pod and that of its migration.
	launcher, target *corev1.Pod
	failedMigrations int
	// deadlines holds the delays that have begun.
	deadlines map[string]time.Time
}

// pass is one look at a VM.
type pass struct {
	*KubeVirt
	*run

	key          types.NamespacedName
	installation virtv1.KubeVirt
	vm           *virtv1.VirtualMachine
	// vmi is nil if there is none; savedVMI is what the API server has of it.
	vmi, savedVMI *virtv1.VirtualMachineInstance
	outcome       Outcome
	// again is how soon the next pass is due, or zero if only a change calls for one.
	again time.Duration
}

func (k *KubeVirt) reconcileVM(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	k.mutex.Lock()
	if k.runs[key] == nil {
		k.runs[key] = &run{revisions: revisions{}, deadlines: map[string]time.Time{}}
	}
	p := &pass{
		KubeVirt: k,
		run:      k.runs[key],
		key:      key,
		vm:       &virtv1.VirtualMachine{},
		vmi:      &virtv1.VirtualMachineInstance{},
	}
	k.mutex.Unlock()

	vmErr := k.self.Get(ctx, key, p.vm)
	vmiErr := k.self.Get(ctx, key, p.vmi)
	if err := errors.Join(
		client.IgnoreNotFound(vmErr), client.IgnoreNotFound(vmiErr), k.self.Get(ctx, Installation, &p.installation),
	); err != nil {
		return 0, err
	}
	if apierrors.IsNotFound(vmiErr) {
		p.vmi = nil
	}
	p.savedVMI = p.vmi.DeepCopy()
	if apierrors.IsNotFound(vmErr) || p.vm.DeletionTimestamp != nil ||
		p.vmi != nil && !metav1.IsControlledBy(p.vmi, p.vm) {
		clear(p.revisions)
		return 0, p.deleteVMI(ctx)
	}

	before := p.vm.Status.DeepCopy()
	p.outcome.RestartRequired = vmCondition(p.vm, virtv1.VirtualMachineRestartRequired).Message
	if err := p.advance(ctx); err != nil {
		return 0, err
	}
	if err := p.saveVMI(ctx); err != nil {
		return 0, err
	}
	p.report()
	if equality.Semantic.DeepEqual(before, &p.vm.Status) {
		return p.again, nil
	}
	return p.again, client.IgnoreNotFound(k.self.Status().Update(ctx, p.vm))
}

func (p *pass) advance(ctx context.Context) error {
	if err := p.power(ctx); err != nil || p.vmi == nil || p.vmi.IsFinal() {
		return err
	}
	if !isTrue(p.vmi, virtv1.VirtualMachineInstanceReady) {
		return p.boot(ctx)
	}
	if err := p.update(ctx); err != nil {
		return err
	}
	if err := p.migrate(ctx); err != nil {
		return err
	}
	return p.plugMemory(ctx)
}

// update plays the VM controller on a running VMI.
func (p *pass) update(ctx context.Context) error {
	if p.outcome.RestartRequired != "" && p.playing() == V16 {
		return nil
	}
	wanted, err := p.expand(ctx, p.vm, p.revisions)
	if err != nil {
		return err
	}
	p.outcome = Update(p.vmi, p.booted, wanted, &p.installation.Spec.Configuration)
	domain, status := p.vmi.Spec.Domain, p.vmi.Status
	if domain.CPU.Sockets != status.CurrentCPUTopology.Sockets {
		setCondition(p.vmi, virtv1.VirtualMachineInstanceVCPUChange, corev1.ConditionTrue, "")
	}
	if !domain.Memory.Guest.Equal(*status.Memory.GuestRequested) &&
		condition(p.vmi, virtv1.VirtualMachineInstanceMemoryChange).Status == "" {
		setCondition(p.vmi, virtv1.VirtualMachineInstanceMemoryChange, corev1.ConditionTrue, "")
	}
	return p.saveVMI(ctx)
}

// saveVMI uses a plain update, as the VMI has no status subresource.
func (p *pass) saveVMI(ctx context.Context) error {
	if p.vmi == nil || equality.Semantic.DeepEqual(p.savedVMI, p.vmi) {
		return nil
	}
	// The reply is decoded into a copy, because the VMI shares quantities between its fields.
	p.vmi = p.vmi.DeepCopy()
	err := p.self.Update(ctx, p.vmi)
	p.savedVMI = p.vmi.DeepCopy()
	return err
}

// waited reports whether a delay has passed since the first call with its name.
func (p *pass) waited(name string, delay time.Duration) bool {
	if _, begun := p.deadlines[name]; !begun {
		p.deadlines[name] = time.Now().Add(delay)
	}
	if left := time.Until(p.deadlines[name]); left > 0 {
		p.lookAgain(left)
		return false
	}
	delete(p.deadlines, name)
	return true
}

func (p *pass) lookAgain(after time.Duration) {
	if p.again == 0 || after < p.again {
		p.again = after
	}
}

// report fills in the VM's status.
func (p *pass) report() {
	status := &p.vm.Status
	status.RunStrategy, _ = p.vm.RunStrategy()
	status.DesiredGeneration = p.vm.Generation
	status.Created = p.vmi != nil
	status.Ready = p.vmi != nil && isTrue(p.vmi, virtv1.VirtualMachineInstanceReady)
	status.Conditions = nil
	add := func(kind virtv1.VirtualMachineConditionType, state corev1.ConditionStatus, reason, message string) {
		status.Conditions = append(status.Conditions,
			virtv1.VirtualMachineCondition{Type: kind, Status: state, Reason: reason, Message: message})
	}
	if p.outcome.RestartRequired != "" {
		add(virtv1.VirtualMachineRestartRequired, corev1.ConditionTrue, "", p.outcome.RestartRequired)
	}
	if p.outcome.Failure != "" {
		add(virtv1.VirtualMachineFailure, corev1.ConditionTrue, p.outcome.Failure, "the change cannot be applied yet")
	}
	if p.vmi != nil {
		for _, mirrored := range p.vmi.Status.Conditions {
			add(virtv1.VirtualMachineConditionType(mirrored.Type), mirrored.Status, mirrored.Reason, mirrored.Message)
		}
	}
	switch {
	case p.vmi == nil || p.vmi.IsFinal():
		status.PrintableStatus = virtv1.VirtualMachineStatusStopped
	case p.vmi.Status.Phase == virtv1.Scheduling:
		status.PrintableStatus = virtv1.VirtualMachineStatusUnschedulable
	case !status.Ready:
		status.PrintableStatus = virtv1.VirtualMachineStatusStarting
	case inTransit(p.vmi):
		status.PrintableStatus = virtv1.VirtualMachineStatusMigrating
	default:
		status.PrintableStatus = virtv1.VirtualMachineStatusRunning
	}
}

func vmCondition(vm *virtv1.VirtualMachine, kind virtv1.VirtualMachineConditionType) virtv1.VirtualMachineCondition {
	if i := slices.IndexFunc(
		vm.Status.Conditions, func(found virtv1.VirtualMachineCondition) bool { return found.Type == kind },
	); i >= 0 {
		return vm.Status.Conditions[i]
	}
	return virtv1.VirtualMachineCondition{}
}
