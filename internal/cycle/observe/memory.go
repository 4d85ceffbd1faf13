package observe

import (
	"cmp"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// The tuner only decides configurations whose parameters fit in their VMs. This file keeps that true
// on the way from one to the next, from what files and servers really hold.

// Values gives a value for each parameter of a VM.
type Values func(*Parameter) int64

// Overhead is the MiB that the guests need beside their parameters. What settings that are no longer tuned start
// with counts only as far as the VM has room for it, so it stops a shrink but never causes growth.
func (vm *VM) Overhead() int64 {
	overhead := int64(tuner.DefaultMemoryOverhead)
	if vm.MemoryOverhead != nil {
		overhead = resources.Mebibytes(*vm.MemoryOverhead)
	}
	if vm.unclaimed == 0 {
		return overhead
	}
	room := vm.Size().Memory - overhead - vm.parametersTake((*Parameter).AtWorst)
	return overhead + min(vm.unclaimed, max(room, 0))
}

func (vm *VM) parametersTake(values Values) int64 {
	var memory float64
	for _, p := range vm.Parameters {
		memory += p.Memory(values(p))
	}
	return int64(math.Ceil(memory))
}

// Need is the memory that the guests must have for the given values.
func (vm *VM) Need(values Values) int64 { return vm.Overhead() + vm.parametersTake(values) }

// needAt is the VM's need with this parameter at value.
func (p *Parameter) needAt(value int64, others Values) int64 {
	return p.On.Need(func(other *Parameter) int64 {
		if other == p {
			return value
		}
		return others(other)
	})
}

// AtStart is the most that the parameter can be when its server starts.
func (p *Parameter) AtStart() int64 {
	if p.startsFromFile() {
		return *p.Stored.Value
	}
	return max(p.State.BootValue, ptr.Deref(cmp.Or(p.Stored.Value, p.State.Stored), 0))
}

func (p *Parameter) startsFromFile() bool { return p.Stored.Value != nil && p.ReadAtStart() }

// OnNewMachine is what a server that has never been tuned starts with.
func (p *Parameter) OnNewMachine() int64 {
	if p.ReadAtStart() {
		return p.AtStart()
	}
	return p.State.BootValue
}

// AtWorst is the most that the parameter can be, now or after a crash.
func (p *Parameter) AtWorst() int64 { return max(p.AtStart(), ptr.Deref(p.State.Running, 0)) }

// inEffect is the value that takes memory now. Room that is kept for a higher one at the next start is not in use.
func (p *Parameter) inEffect() int64 { return ptr.Deref(p.State.Running, p.AtStart()) }

// beside is the part of a machine's use that its parameters do not declare.
func (vm *VM) beside(used int64) int64 {
	if len(vm.Parameters) == 0 {
		return used - vm.State.Coupled
	}
	return used - vm.parametersTake((*Parameter).inEffect)
}

// OutOfReach is the value that memory must cover whatever the tuner picks.
func (p *Parameter) OutOfReach() int64 {
	switch {
	case p.State.Tuned == nil && p.AtStart() > ptr.Deref(p.State.Running, 0):
		return p.AtStart()
	case p.startsFromFile():
		return 0
	}
	return p.State.BootValue
}

// withDue raises the others to the values that come into effect by the same restart as this parameter.
// A live parameter does not wait for those, as their restart may never come.
func (p *Parameter) withDue(others Values) Values {
	return func(other *Parameter) int64 {
		tuned := other.State.Tuned
		together := p.NeedsRestart && other.NeedsRestart
		if together && tuned != nil && (other.Operation() != nil || other.Stored.Has(*tuned)) {
			return max(others(other), *tuned)
		}
		return others(other)
	}
}

// Fits reports whether every machine can take the parameter at value now, beside the others at their worst.
func (p *Parameter) Fits(value int64) bool {
	if p.MemoryPerUnit == 0 {
		return true
	}
	need := p.needAt(value, p.withDue((*Parameter).AtWorst))
	// The guests may use far more beside their parameters than the stated overhead, and a little more than was measured.
	if unstated := ptr.Deref(p.On.State.Beside, 0) - p.On.Overhead(); unstated > 0 && !p.On.State.Cached {
		need = max(need, int64(float64(p.needAt(value, p.withDue((*Parameter).inEffect))+unstated)/guard.Full))
	}
	for _, m := range p.On.Machines {
		running, known := p.Running[m.Name]
		if !known {
			running.Value = ptr.Deref(p.State.Running, 0)
		}
		if value > running.Value && (!Resizable(m) || need > min(m.Size.Memory, m.Requested.Memory)) {
			return false
		}
	}
	return true
}

// FitsAtStart reports whether every machine could start with the parameter stored at value.
func (p *Parameter) FitsAtStart(value int64) bool {
	need := p.needAt(value, (*Parameter).AtStart)
	tooSmall := func(m platform.Machine) bool { return need > m.Requested.Memory }
	return p.MemoryPerUnit == 0 || value <= p.AtStart() ||
		!slices.ContainsFunc(slices.Concat(p.On.Machines, p.On.Booting, p.On.Stopped), tooSmall)
}

// newMemberCeiling is the highest value that a new member of a pool could start with.
func (p *Parameter) newMemberCeiling() int64 {
	memory := p.On.newMemberMemory
	if memory == 0 || p.MemoryPerUnit == 0 || !p.ReadAtStart() {
		return math.MaxInt64
	}
	return int64(float64(memory-p.needAt(0, (*Parameter).AtWorst)) / p.MemoryPerUnit)
}

// MayShrink reports whether a running machine can give up memory now.
func (vm *VM) MayShrink(m platform.Machine, memory int64) bool {
	return memory >= m.Size.Memory || !vm.memoryUnknown() && vm.Need((*Parameter).AtWorst) <= memory
}

// MayBoot reports whether a machine can start with that much memory: it is enough, or no less for what it has to hold
// than the machine has now.
func (vm *VM) MayBoot(m platform.Machine, memory int64) bool {
	need, has := vm.Need((*Parameter).AtStart), max(m.Size.Memory, m.Requested.Memory)
	now := vm.Need(func(p *Parameter) int64 {
		if p.startsFromFile() {
			return p.inEffect()
		}
		return p.AtWorst()
	})
	return need <= memory || memory >= has && memory-has >= need-now
}

// memoryUnknown reports whether something that consumes memory could not be read.
func (vm *VM) memoryUnknown() bool {
	return slices.ContainsFunc(vm.Parameters, func(p *Parameter) bool {
		return p.MemoryPerUnit > 0 && p.ServerFault != nil
	})
}
