package record

import (
	"cmp"

	"cotuner.io/cotuner/internal/resources"
)

// Saving is what guests give up, and what the scheduler gets back for that. It is negative for growth.
type Saving struct{ Guests, Scheduler resources.Size }

// Plus is the sum of two savings.
func (s Saving) Plus(other Saving) Saving {
	return Saving{Guests: s.Guests.Plus(other.Guests), Scheduler: s.Scheduler.Plus(other.Scheduler)}
}

// Total is the size of all replicas.
func (p VMPoint) Total() resources.Size { return p.Times(int64(p.Replicas)) }

// Made is what a VM has less than at first, when its machines have total in all. A shrink counts whoever made it.
// Growth alone, and a change in the number of machines, count only once CoTuner has changed the VM.
func (vm *VM) Made(now VMPoint, total resources.Size) Saving {
	before := now
	if vm.Original == nil {
		total = now.Total()
	} else {
		before = *vm.Original
	}
	if first := vm.Baseline; first != nil && first.Max(before.Size) != before.Size {
		before.Size = *first
	}
	return vm.saving(before.Total().Minus(total))
}

// Advised is the recommended size and number of machines, or else the present ones.
func (vm *VM) Advised(now VMPoint) VMPoint {
	return VMPoint{Size: *cmp.Or(vm.Recommended, &now.Size), Replicas: cmp.Or(int(vm.Scale.Recommended), now.Replicas)}
}

// Possible is what the advice would save on top of Made.
func (vm *VM) Possible(now VMPoint) Saving {
	return vm.saving(now.Total().Minus(vm.Advised(now).Total()))
}

func (vm *VM) saving(guests resources.Size) Saving {
	return Saving{Guests: guests, Scheduler: vm.Overcommit.Freed(guests)}
}
