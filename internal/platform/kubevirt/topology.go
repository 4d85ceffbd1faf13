package kubevirt

import (
	"cmp"

	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// A running VM gains whole sockets. A restart may also change the cores of each, so it has finer steps.
// Threads always stay as they are.

// layout confines the ways to lay out a VM's CPUs. A number of sockets is zero where there is no such limit.
type layout struct {
	// step divides every amount of CPU that a restart can give.
	step int64
	// usable is the most sockets that the guest is known to use, and allowed the most that someone else has set.
	usable, allowed uint32
	// safe is the most sockets to have after changing the cores, in a guest that may use only a few.
	safe uint32
}

func (s *state) findLayout() layout {
	cpu := cpuOf(&s.template.Domain)
	found := layout{step: socket(cpu)}
	if most, known := s.windowsSockets(); most > 0 {
		// More than that are not taken away, as the edition may be a larger one.
		found.safe = max(most, uint32(s.requested.CPU/socket(cpu)))
		if known {
			found.usable = found.safe
		}
	}
	if s.vm.Spec.Instancetype != nil {
		return found
	}
	if cpu.MaxSockets > 0 && !s.movesCPUCeiling() || cpu.MaxSockets == 0 && s.config().LiveUpdateConfiguration != nil {
		stated, _ := s.ceilings()
		found.allowed = uint32(stated.limit() / socket(cpu))
	}
	if !s.kept.cores {
		found.step = core * int64(max(cpu.Threads, 1))
		// Between a least and a greatest number of sockets, not every amount has a layout.
		if most := fewest(found.safe, found.allowed); most > 0 && int64(most)*found.step < s.bounds().Ceiling.CPU {
			found.step *= int64(s.preference.leastSockets())
		}
	}
	return found
}

// fewest is the stricter of two limits.
func fewest(a, b uint32) uint32 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func within(sockets, limit uint32) bool { return limit == 0 || sockets <= limit }

// topologyFor lays out an amount of CPU, with the sockets of from if they can make it up, and says whether the VM may
// have that layout. Otherwise it takes the smallest sockets that let the VM grow live to its bounds.
func (s *state) topologyFor(from virtv1.CPU, amount int64) (virtv1.CPUTopology, bool) {
	threads, limits := max(from.Threads, 1), s.layout
	with := func(cores uint32, mostSockets uint32) (virtv1.CPUTopology, bool) {
		each := core * int64(cores*threads)
		topology := virtv1.CPUTopology{Sockets: uint32(amount / each), Cores: cores, Threads: threads}
		return topology, amount > 0 && amount%each == 0 && s.preference.allows(topology) &&
			within(topology.Sockets, fewest(mostSockets, limits.allowed))
	}
	best, found := with(max(from.Cores, 1), limits.usable)
	if found || s.kept.cores {
		return best, found
	}
	pluggable := int64(fewest(limits.usable, limits.allowed))
	for cores := uint32(1); core*int64(cores*threads) <= amount; cores++ {
		topology, suits := with(cores, limits.safe)
		if !suits {
			continue
		}
		best, found = topology, true
		reachesBounds := pluggable == 0 || pluggable*core*int64(cores*threads) >= s.bounds().Ceiling.CPU
		if reachesBounds && !s.preference.prefersCores() {
			break
		}
	}
	return best, found
}

// leastCPU is the least that has a layout, or the present amount.
func (s *state) leastCPU() int64 {
	if s.vm.Spec.Instancetype != nil {
		return min(s.preference.least().CPU, s.size.CPU)
	}
	for amount := s.layout.step; amount < s.size.CPU; amount += s.layout.step {
		if _, found := s.topologyFor(cpuOf(&s.template.Domain), amount); found {
			return amount
		}
	}
	return s.size.CPU
}

// growsByCores reports whether a ceiling on sockets leaves a restart free to add cores. That is so if there may be
// only one, or if it is CoTuner that has made the sockets smaller.
func (s *state) growsByCores() bool {
	return s.layout.allowed > 0 && !s.kept.cores && (s.layout.allowed == 1 || s.wrote(coresField))
}

// liveStep is like step, for a change without a restart.
func (s *state) liveStep() resources.Size {
	step, each := s.step(), socket(cpuOf(&s.template.Domain))
	for step.CPU%each != 0 {
		step.CPU += s.layout.step
	}
	return step
}

// sockets returns the amounts of CPU that can be added live, if they are further apart than those of a restart.
// It ignores what passes, such as a lack of room, so that advice does not change with it.
func (s *state) sockets() resources.Stretch {
	step := s.liveStep().CPU
	if step == s.layout.step || s.vmi == nil || !s.vmi.IsMigratable() {
		return resources.Stretch{}
	}
	var stated rules
	s.addStatedRules(&stated)
	most := min(stated.reach(live, s.size, s.liveStep()).Ceiling.CPU, ceilingsOf(&s.vmi.Spec.Domain).CPU)
	return resources.Stretch{From: s.size.CPU, To: max(most/step*step, s.size.CPU), Step: step}
}

// addTopologyRules covers what the layout in the VM's spec allows.
func (s *state) addTopologyRules(r *rules) {
	cpu, present := cpuOf(&s.template.Domain), cpuWithin(0, s.size.CPU)
	switch {
	case s.vm.Spec.Instancetype == nil && cpu.Sockets == 0:
		r.add(live, present, fault.New("CPUTopology", "only sockets can be added live, and the VM states none; "+
			"CoTuner's next restart states them, or set domain.cpu.sockets and restart it"))
	case s.vm.Spec.Instancetype != nil && !s.preference.addsSockets():
		r.add(live, present, fault.New("CPUTopology",
			"the VM's preference turns CPUs into cores or threads, and only sockets can be added live; prefer sockets"))
	}
	if usable := s.layout.usable; usable > 0 {
		ways := live
		if s.kept.cores || s.vm.Spec.Instancetype != nil && s.preference.addsSockets() {
			ways |= restart
		}
		r.add(ways, cpuWithin(0, max(int64(usable)*socket(cpu), s.size.CPU)), fault.New("WindowsSockets",
			"desktop Windows would ignore more than %d sockets, so further CPUs must be cores; those take a restart, "+
				"and with an instancetype a preference for cores", usable))
	}
	// The sizes between the last socket and the top of the bounds are left to a restart.
	if step, top := s.liveStep().CPU, s.bounds().Ceiling.CPU; top%step >= s.layout.step {
		r.addInherent(live, cpuWithin(0, max(top/step*step, s.size.CPU)), fault.New("Misaligned",
			"a running VM gains %d CPUs at a time, which would pass its bounds; allow restarts with restartWindow",
			step/core))
	}
}
