package agent

import (
	"context"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

func (t *task) resize(ctx context.Context) error {
	spec, domain := t.object.Spec, t.guest.Domain
	if refusal := protocol.Admit(t.object.Status, spec, t.spare); refusal != nil {
		return refusal
	}
	size := sizeOf(domain)
	want := protocol.Wanted(spec, size)
	err := t.record(ctx, v1alpha1.XenOperation{Kind: v1alpha1.XenResize, From: protocol.Quantities(size)})
	if err != nil {
		return err
	}
	t.spare = t.spare.Minus(want.Minus(size.Max(targetOf(domain))).Max(resources.Size{}))

	if spec.CPU != nil && domain.CanCap() {
		if err := t.setCPU(ctx, want.CPU); err != nil {
			return failed(err)
		}
	}
	if spec.Memory != nil && want.Memory != domain.TargetMemory {
		return failed(t.Driver.SetMemory(ctx, domain, want.Memory))
	}
	return nil
}

// setCPU sets the cap, which holds whatever the guest does, and then the fewest vCPUs that can use it.
func (t *task) setCPU(ctx context.Context, millicores int64) error {
	domain := t.guest.Domain
	if percent := millicores / protocol.CapStep; percent != domain.Cap {
		if err := t.Driver.SetCap(ctx, domain, percent); err != nil {
			return err
		}
	}
	vcpus := (millicores + core - 1) / core
	// A vCPU is taken away only from a guest whose reporter can bring it back online.
	mayLose := t.guest.memoryUsed != nil && !domain.HVM
	if vcpus > domain.VCPUs || vcpus < domain.VCPUs && mayLose {
		return t.Driver.SetVCPUs(ctx, domain, vcpus)
	}
	return nil
}

func (t *task) followResize(ctx context.Context, operation v1alpha1.XenOperation, late bool) error {
	spec, guest := t.object.Spec, t.guest
	size, target := sizeOf(guest.Domain), targetOf(guest.Domain)
	switch {
	case guest.handsOff != nil:
		return guest.handsOff
	case guest.state == v1alpha1.XenDomainTransitioning && !late:
		return nil
	case guest.boot != operation.Boot:
		return bootEnded
	case operation.Generation != t.object.Generation:
		if err := t.takeBack(ctx, operation); err != nil {
			return err
		}
		t.object.Status.Operation = nil
		return nil
	case protocol.Wanted(spec, target) != target:
		return fault.New("Overridden",
			"the domain's settings are not as asked: they were changed on the host, or the agent was interrupted")
	case protocol.Wanted(spec, size) == size && spec.RunState == v1alpha1.XenRunStateRestarted:
		return t.restart(ctx)
	case protocol.Wanted(spec, size) == size:
		t.done(operation.Generation)
		return nil
	case !late:
		return nil
	}
	if err := t.takeBack(ctx, operation); err != nil {
		return err
	}
	return fault.New("GuestDidNotFollow",
		"the guest did not take the size within %s, so the request was taken back; "+
			"check its balloon driver and that cotuner-guest-reporter runs",
		protocol.ResizeTimeout)
}

// takeBack ends the part of a resize that the guest has not followed, so that it cannot land later.
// A guest that could not give up memory is short of it, and gets back what it gave if there is room.
func (t *task) takeBack(ctx context.Context, operation v1alpha1.XenOperation) error {
	domain, from := t.guest.Domain, protocol.Size(operation.From)
	size, target := sizeOf(domain), targetOf(domain)
	if target.Memory != size.Memory && target.Memory != from.Memory {
		regained := max(0, min(from.Memory-size.Memory, t.spare.Memory))
		if err := t.Driver.SetMemory(ctx, domain, size.Memory+regained); err != nil {
			return err
		}
		t.spare.Memory -= regained
	}
	if target.CPU <= size.CPU || !domain.CanCap() {
		return nil
	}
	if err := t.Driver.SetCap(ctx, domain, size.CPU/protocol.CapStep); err != nil || domain.HVM {
		return err
	}
	return t.Driver.SetVCPUs(ctx, domain, domain.OnlineVCPUs)
}
