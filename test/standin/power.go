package standin

import (
	"cmp"
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/internal/resources"
)

// power creates and deletes the VMI, as the run strategy and the start and stop requests say.
func (p *pass) power(ctx context.Context) error {
	strategy, err := p.vm.RunStrategy()
	if err != nil {
		return err
	}
	if p.vmi == nil || p.vmi.IsFinal() {
		if err := p.release(ctx); err != nil {
			return err
		}
	}
	requests := &p.vm.Status.StateChangeRequests
	if len(*requests) > 0 && (*requests)[0].Action == virtv1.StopRequest {
		if p.vmi != nil && p.vmi.UID == *(*requests)[0].UID {
			return p.deleteVMI(ctx)
		}
		*requests = (*requests)[1:]
	}
	if strategy == virtv1.RunStrategyHalted {
		*requests = nil
		return p.deleteVMI(ctx)
	}
	if !p.shouldStart(strategy) {
		return nil
	}
	if err := p.deleteVMI(ctx); err != nil {
		return err
	}
	return p.createVMI(ctx)
}

func (p *pass) shouldStart(strategy virtv1.VirtualMachineRunStrategy) bool {
	requested := len(p.vm.Status.StateChangeRequests) > 0
	switch {
	case p.vmi == nil:
		switchedTo := p.vm.Status.RunStrategy != strategy && strategy != virtv1.RunStrategyManual
		return requested || switchedTo || strategy == virtv1.RunStrategyAlways
	case !p.vmi.IsFinal():
		p.vm.Status.StateChangeRequests = nil
		return false
	}
	reruns := strategy == virtv1.RunStrategyAlways ||
		strategy == virtv1.RunStrategyRerunOnFailure && p.vmi.Status.Phase == virtv1.Failed
	return requested || reruns && p.waited("rerun", p.options.Delays.Retry)
}

func (p *pass) createVMI(ctx context.Context) error {
	spec, err := p.expand(ctx, p.vm, p.revisions)
	if err != nil {
		return err
	}
	// RestartRequired goes first: were it to outlive a lost race for the status, it would stick to the new VMI.
	p.outcome = Outcome{}
	if vmCondition(p.vm, virtv1.VirtualMachineRestartRequired).Status != "" {
		p.vm.Status.Conditions = nil
		if err := p.self.Status().Update(ctx, p.vm); err != nil {
			return err
		}
	}
	vmi := Boot(spec, &p.installation.Spec.Configuration).DeepCopy()
	vmi.ObjectMeta = *p.vm.Spec.Template.ObjectMeta.DeepCopy()
	vmi.Namespace, vmi.Name = p.key.Namespace, p.key.Name
	vmi.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(p.vm, virtv1.VirtualMachineGroupVersionKind)}
	vmi.Status.Phase = virtv1.Pending
	if err := p.self.Create(ctx, vmi); err != nil {
		return err
	}
	p.vmi, p.savedVMI, p.booted = vmi, vmi.DeepCopy(), spec
	p.vm.Status.ObservedGeneration = p.vm.Generation
	p.failedMigrations = 0
	clear(p.deadlines)
	return nil
}

func (p *pass) deleteVMI(ctx context.Context) error {
	if err := p.release(ctx); err != nil || p.vmi == nil {
		return err
	}
	err := p.self.Delete(ctx, p.vmi)
	p.vmi = nil
	return client.IgnoreNotFound(err)
}

// release ends the guest and frees all that it held.
func (p *pass) release(ctx context.Context) error {
	if p.launcher == nil {
		return nil
	}
	if err := p.stopGuest(ctx, p.key); err != nil {
		return err
	}
	p.leaveSource()
	return errors.Join(
		p.self.DeleteAllOf(ctx, &virtv1.VirtualMachineInstanceMigration{}, client.InNamespace(p.key.Namespace),
			p.ownMigrations()),
		p.deletePod(ctx, &p.target),
		p.deletePod(ctx, &p.launcher),
	)
}

// boot takes a new VMI one step towards readiness.
func (p *pass) boot(ctx context.Context) error {
	if p.vmi.Status.Phase != virtv1.Running {
		if p.launcher == nil {
			var err error
			if p.launcher, err = p.launch(ctx, p.vmi, nil, ""); unplaced(err) {
				p.vmi.Status.Phase = virtv1.Scheduling
				p.lookAgain(poll)
				return nil
			} else if err != nil {
				return err
			}
		}
		p.vmi.Status.Phase, p.vmi.Status.NodeName = virtv1.Running, p.launcher.Spec.NodeName
		p.vmi.Status.Interfaces = []virtv1.VirtualMachineInstanceNetworkInterface{{Name: "default", IP: p.address()}}
		setCondition(p.vmi, virtv1.VirtualMachineInstanceReady, corev1.ConditionFalse, virtv1.GuestNotRunningReason)
		return nil
	}
	if !p.waited("boot", p.options.Delays.Boot) {
		return nil
	}
	if err := p.setGuest(ctx, p.options.Hooks.Boot, p.guest()); err != nil {
		log.FromContext(ctx).Error(err, "The guest did not boot")
		p.vmi.Status.Phase = virtv1.Failed
		return nil
	}
	setCondition(p.vmi, virtv1.VirtualMachineInstanceReady, corev1.ConditionTrue, "")
	return nil
}

func (p *pass) address() string {
	addresses := strings.Split(cmp.Or(p.vmi.Annotations[AddressAnnotation], "127.0.0.1"), ",")
	return addresses[memberIndex(p.vm)%len(addresses)]
}

// guest describes the guest by the VMI's status.
func (p *pass) guest() Guest {
	status, cpu := p.vmi.Status, p.vmi.Status.CurrentCPUTopology
	guest := Guest{
		NamespacedName: p.key,
		Boot:           p.vmi.UID,
		Node:           status.NodeName,
		Address:        p.address(),
		Size: resources.Size{
			CPU:    1000 * vCPUs(cpu.Sockets, cpu.Cores, cpu.Threads),
			Memory: status.Memory.GuestCurrent.Value() / resources.MiB,
		},
	}
	if owner := metav1.GetControllerOf(p.vm); owner != nil {
		guest.Pool = owner.Name
	}
	return guest
}
