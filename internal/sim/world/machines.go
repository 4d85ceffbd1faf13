package world

import (
	"cmp"
	"math"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// entry is one of spec.vms, with the machines behind it.
type entry struct {
	v1alpha1.VM

	guest    Guest
	platform sim.Platform
	// machines run or boot. They have the first of the names that the platform would give them.
	machines []*machine
	names    []string
	// template is the size that a new machine has, and most the policy's max. That is zero without bounds.
	template, most resources.Size
	// tiers has one for each application.
	tiers []*tier

	use         use
	outOfMemory bool
	leakFreed   time.Duration
	shown       entrySeries
}

type machine struct {
	name            string
	size, requested resources.Size
	boot            sim.Boot
	boots           int
	// landing is when the change under way ends, or never.
	landing time.Duration
	// down is set while it boots.
	down bool
}

const never = time.Duration(math.MaxInt64)

func (w *World) addEntry(vm v1alpha1.VM) {
	e := &entry{VM: vm, guest: w.options.Guests[vm.Name], platform: sim.KubeVirt}
	w.watch(e)
	if vm.Xen != nil {
		e.platform = sim.Xen
	}
	between := func(low, high, step int64) int64 {
		return max((low+int64(w.options.Start*float64(high-low)))/step, (low+step-1)/step) * step
	}
	first := resources.Size{CPU: 2000, Memory: 4096}
	if vm.CPU != nil {
		e.most.CPU = vm.CPU.Max.MilliValue()
		first.CPU = between(vm.CPU.Min.MilliValue(), e.most.CPU, e.platform.Step.CPU)
	}
	if vm.Memory != nil {
		e.most.Memory = vm.Memory.Max.Value() >> 20
		first.Memory = between(vm.Memory.Min.Value()>>20, e.most.Memory, 64)
	}
	e.template = cmp.Or(e.guest.Size, first)

	count, most := 1, 0
	pooled := vm.KubeVirt != nil && vm.KubeVirt.Pool != ""
	if vm.Replicas != nil {
		count, most = int(vm.Replicas.Min), int(vm.Replicas.Max)
	} else if pooled {
		count = 2
	}
	count, e.names = cmp.Or(e.guest.Count, count), platform.Listed(vm)
	if pooled {
		e.names = nil
		for index := range max(count, most) {
			e.names = append(e.names, platform.MemberName(vm.KubeVirt.Pool, index))
		}
	}
	for range count {
		e.add()
	}
	w.entries, w.byName[vm.Name] = append(w.entries, e), e
}

func (e *entry) add() *machine {
	m := &machine{
		name: e.names[len(e.machines)],
		size: e.template, requested: e.template, boot: sim.Boot{Size: e.template}, landing: never,
	}
	e.machines = append(e.machines, m)
	return m
}

func (e *entry) bootTime() time.Duration { return cmp.Or(e.guest.BootTime, time.Minute) }

// serving counts the machines that are up. The first one's size stands for them all.
func (e *entry) serving() (count int, size resources.Size) {
	for _, m := range e.machines {
		if !m.down {
			count, size = count+1, cmp.Or(size, m.size)
		}
	}
	return count, size
}

// land ends the changes that are due, and returns when the next one will be.
func (w *World) land() (next time.Duration) {
	next = never
	for _, e := range w.entries {
		for i, m := range e.machines {
			if m.landing > w.now {
				next = min(next, m.landing)
				continue
			}
			if m.down {
				m.boot.Size = m.requested
				m.boots++
			}
			if m.down && i == 0 {
				e.startAnew(w.now)
				w.files.due = true
			}
			m.size, m.landing, m.down, w.changed = m.requested, never, false, true
		}
	}
	return next
}

// startAnew frees the leak and empties the caches.
func (e *entry) startAnew(now time.Duration) {
	e.leakFreed = now
	for _, t := range e.tiers {
		t.cache = new(0.0)
	}
}
