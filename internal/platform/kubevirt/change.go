package kubevirt

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Resize implements platform.Platform. CPU and memory go in one patch, so that they share one migration.
func (p *Platform) Resize(ctx context.Context, machine platform.Machine, size resources.Size) error {
	return p.change(ctx, machine, func(s *state) error {
		if progress, _ := s.progress(); size == s.requested && progress != platform.Refused {
			return nil
		}
		if err := cmp.Or(s.lookAround(ctx, newNeighbourhood(p)), s.allows(live, machine, size)); err != nil {
			return err
		}
		return p.patch(ctx, s, s.resized(size))
	})
}

// Restart implements platform.Platform. It uses the restart subresource, which leaves the run strategy alone
// and fails on a VM that has been stopped meanwhile. A VM that no node has taken can be restarted smaller.
func (p *Platform) Restart(ctx context.Context, machine platform.Machine, size resources.Size) error {
	return p.change(ctx, machine, func(s *state) error {
		if machine.Boot == "" && s.vmi == nil {
			return p.resizeNextBoot(ctx, s, machine, size)
		}
		if s.ending() || string(s.vmi.UID) != machine.Boot {
			return nil
		}
		if err := s.allows(restart, machine, size); err != nil {
			return err
		}
		// The patch can set RestartRequired, so it is made only once the restart is known to be possible.
		if err := p.restart(ctx, s, metav1.DryRunAll); err != nil {
			return err
		}
		vm, err := s.rebooted(size)
		if err != nil {
			return err
		}
		if err := p.patch(ctx, s, vm); err != nil {
			return err
		}
		return p.restart(ctx, s)
	})
}

// resizeNextBoot gives a size to a VM that has no VMI, and leaves starting it to KubeVirt or its owner.
func (p *Platform) resizeNextBoot(ctx context.Context, s *state, seen platform.Machine, size resources.Size) error {
	if err := cmp.Or(s.checkUnchanged(seen, size), s.checkGrid(restart, size)); err != nil {
		return err
	}
	vm, err := s.rebooted(size)
	if err != nil {
		return err
	}
	return p.patch(ctx, s, vm)
}

// Withdraw implements platform.Platform. It takes back only fields that CoTuner wrote last. Sockets that KubeVirt
// is plugging stay: it would finish adding them all the same, and then set RestartRequired.
func (p *Platform) Withdraw(ctx context.Context, machine platform.Machine) error {
	return p.change(ctx, machine, func(s *state) error {
		if s.ending() {
			return nil
		}
		vm := s.vm.DeepCopy()
		if last, staged := s.staged(); staged {
			if err := last.takeBack(vm); err != nil {
				return err
			}
		} else if size := s.withdrawn(); s.checkGrid(live, size) == nil {
			// Otherwise no listed instancetype has that size, say, so the request stands.
			vm = s.resized(size)
		}
		s.rememberGuest(vm)
		return p.patch(ctx, s, vm)
	})
}

// change runs write on fresh state, and again if the VM changed under it.
func (p *Platform) change(ctx context.Context, machine platform.Machine, write func(*state) error) error {
	return explain(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		s, err := p.load(ctx, p.fresh, machine.NamespacedName, machine.Target)
		if err != nil {
			return err
		}
		return write(s)
	}))
}

// ending reports whether the VM has no boot that goes on.
func (s *state) ending() bool {
	return s.vmi == nil || s.vmi.DeletionTimestamp != nil || s.vm.DeletionTimestamp != nil ||
		len(s.vm.Status.StateChangeRequests) > 0 || s.runStrategy() == virtv1.RunStrategyHalted
}

func (s *state) allows(by way, seen platform.Machine, size resources.Size) error {
	if why := s.upgrading(); why != nil && by == live {
		return why
	}
	return cmp.Or(s.checkUnchanged(seen, size), s.rules(size).check(by, size), s.checkGrid(by, size))
}

func (s *state) checkUnchanged(seen platform.Machine, size resources.Size) error {
	if s.requested != seen.Requested && s.requested != size {
		return fault.New("Changed",
			"the VM's size was changed after CoTuner looked at it; the next decision starts from the new size")
	}
	return nil
}

// withdrawn is the size that the VM's spec can safely return to.
func (s *state) withdrawn() resources.Size {
	sockets, guest := socketsField, guestField
	if s.vm.Spec.Instancetype != nil {
		sockets, guest = instancetypeField, instancetypeField
	}
	size, blocked := s.requested, s.restartRequired()
	if blocked && s.wrote(sockets) {
		size.CPU = s.accepted.CPU
	}
	if (blocked || s.vmi.IsMigratable()) && s.wrote(guest) {
		size.Memory = s.size.Memory
	}
	return size
}

// resized returns a copy of the VM that asks for a size on its grid.
func (s *state) resized(size resources.Size) *virtv1.VirtualMachine {
	vm := s.vm.DeepCopy()
	if matcher := vm.Spec.Instancetype; matcher != nil {
		if shape, _ := s.shapeOf(size); shape.name != matcher.Name {
			// The revision is a copy of the old instancetype.
			matcher.Name, matcher.RevisionName = shape.name, ""
		}
		return vm
	}
	domain := &vm.Spec.Template.Spec.Domain
	if size.CPU != s.requested.CPU {
		domain.CPU = cmp.Or(domain.CPU, &virtv1.CPU{})
		domain.CPU.Sockets = uint32(size.CPU / socket(*domain.CPU))
	}
	if size.Memory != s.requested.Memory {
		domain.Memory = cmp.Or(domain.Memory, &virtv1.Memory{})
		domain.Memory.Guest = quantity(size.Memory)
	}
	return vm
}

// patch writes vm if its spec or annotations have changed.
func (p *Platform) patch(ctx context.Context, s *state, vm *virtv1.VirtualMachine) error {
	if equality.Semantic.DeepEqual(s.vm.Spec, vm.Spec) && maps.Equal(s.vm.Annotations, vm.Annotations) {
		return nil
	}
	return p.send(ctx, s, vm)
}

// send writes only the difference, and fails if the VM has changed since it was checked.
func (p *Platform) send(ctx context.Context, s *state, vm *virtv1.VirtualMachine) error {
	defer p.distrustCache(s)
	err := p.api.Patch(ctx, vm, client.MergeFromWithOptions(s.vm, client.MergeFromWithOptimisticLock{}))
	if err != nil {
		return fmt.Errorf("patching VirtualMachine %s: %w", vm.Name, err)
	}
	return nil
}

func (p *Platform) restart(ctx context.Context, s *state, dryRun ...string) error {
	defer p.distrustCache(s)
	options := &virtv1.RestartOptions{DryRun: dryRun}
	err := p.subresources.VirtualMachines(s.vm.Namespace).Restart(ctx, s.vm.Name, options)
	switch {
	case err == nil:
		return nil
	case apierrors.IsConflict(err) && len(dryRun) > 0:
		return fault.New("RestartRejected",
			"KubeVirt will not restart the VM now: %v; resolve that, and the restart is tried again", err)
	}
	return fmt.Errorf("restarting VirtualMachine %s: %w", s.vm.Name, err)
}

// distrustCache follows failed writes too, which may have landed all the same.
func (p *Platform) distrustCache(s *state) {
	p.written.Store(client.ObjectKeyFromObject(s.vm), new(byte))
}
