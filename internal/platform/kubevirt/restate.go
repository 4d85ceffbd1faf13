package kubevirt

import (
	"cmp"
	"context"

	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

var _ platform.Previewer = (*Platform)(nil)

// rebooted is like resized, for a change that a restart applies. That also restates the topology, alignment, ceilings,
// requests and limits, so that a saving is real and later changes can be live.
func (s *state) rebooted(size resources.Size) (*virtv1.VirtualMachine, error) {
	if !s.mayRestate() {
		return s.resized(size), nil
	}
	vm := s.vm.DeepCopy()
	domain := &vm.Spec.Template.Spec.Domain
	this := lastBoot{Size: s.requested, ReservedFor: s.reservedFor(), Before: sizingOf(domain)}
	last, intact := s.lastBoot()
	returns := intact && last.Size == size
	if returns && (s.vmi == nil || !s.vmi.IsRunning()) {
		// The VM has not come up and returns to its old size. What was restated may be what stopped it.
		return vm, last.takeBack(vm)
	}

	// A second try, and a return to the former size, start from what the VM stated then.
	from := this
	_, staged := s.staged()
	if staged || returns && size != s.requested {
		from = last
		from.Before.applyTo(domain)
	}
	s.restate(domain, from, size)
	if staged {
		this = last
	}
	this.After = sizingOf(domain)
	if !staged && !this.restates() {
		return vm, nil
	}
	if s.vmi != nil {
		this.UID = s.vmi.UID
	}
	this.DroppedRequest = this.After.MemoryRequest == nil && (last.DroppedRequest || this.Before.MemoryRequest != nil)
	return vm, this.noteOn(vm)
}

// restate gives a size to a domain that is as it was in some boot. A resource without bounds stays as it is.
func (s *state) restate(domain *virtv1.DomainSpec, from lastBoot, size resources.Size) {
	if s.target.CPU != nil || size.CPU != from.Size.CPU {
		reserved := cpuReservation(domain)
		s.restateTopology(domain, size.CPU)
		if !s.kept.cpu {
			s.followCPU(domain, reserved, from.ReservedFor.CPU, size.CPU)
		}
	}
	if s.target.Memory != nil || size.Memory != from.Size.Memory {
		domain.Memory = cmp.Or(domain.Memory, &virtv1.Memory{})
		if guest := domain.Memory.Guest; guest == nil || guest.Value() != size.Memory*resources.MiB {
			domain.Memory.Guest = quantity(size.Memory)
		}
		if !s.kept.memory {
			s.followMemory(domain, from.ReservedFor.Memory, size.Memory)
		}
	}
	setCeilings(domain, s.nextCeilings(domain))
}

func (s *state) restateTopology(domain *virtv1.DomainSpec, amount int64) {
	domain.CPU = cmp.Or(domain.CPU, &virtv1.CPU{})
	cpu, ceiling := domain.CPU, ceilingsOf(domain).CPU
	topology, _ := s.topologyFor(*cpu, amount)
	// KubeVirt fills in only a topology that is wholly absent, and a requirement counts what is absent as none.
	if cpu.Sockets+cpu.Cores+cpu.Threads == 0 && s.preference.least().CPU > 0 {
		cpu.Cores, cpu.Threads = 1, 1
	}
	cpu.Sockets = topology.Sockets
	if topology.Cores == max(cpu.Cores, 1) {
		return
	}
	cpu.Cores = topology.Cores
	if ceiling > 0 && s.layout.allowed == 0 && s.owns(maxSocketsField) {
		cpu.MaxSockets = max(uint32(ceiling/socket(*cpu)), cpu.Sockets)
	}
}

// mayRestate is false for a VM whose size is not CoTuner's to write, though it may be restarted.
func (s *state) mayRestate() bool {
	return s.vm.Spec.Instancetype == nil && (s.exporting || s.target.IgnoredByGitOps || s.shared().Managed("") == nil)
}

// PreviewRestart implements platform.Previewer. For a VM that Git manages, it shows what an export would write.
func (p *Platform) PreviewRestart(ctx context.Context, m platform.Machine, size resources.Size) ([]string, error) {
	s, err := p.load(ctx, p.fresh, m.NamespacedName, m.Target)
	if err != nil {
		return nil, explain(err)
	}
	s.exporting = !s.mayRestate()
	vm, err := s.rebooted(size)
	return sizingOf(&s.vm.Spec.Template.Spec.Domain).changesTo(sizingOf(&vm.Spec.Template.Spec.Domain)), err
}
