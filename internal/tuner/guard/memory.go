package guard

import (
	"fmt"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/week"
)

// This file finds out how much memory a VM is short of.

// OutOfMemory reports whether a VM's memory is full while one of its applications misses its SLO.
func (g *Guard) OutOfMemory(vm string) bool { return g.AnyApp(vm, tuner.Missed) && g.memoryFull(vm) }

// memoryFull reports whether a VM's memory is full, unless a cache keeps it so in good times too.
func (g *Guard) memoryFull(vm string) bool {
	share := g.Seen.Usage[vm].Memory
	return share != nil && *share >= Full && !g.state.VMs.Recall(vm).Cached
}

// watchCache notices a memory figure that includes a cache: it is full from the start, or right after growth, and
// does no harm. Memory that fills up bit by bit is a leak or a load. A figure that should have no cache in it
// is believed until growth shows otherwise.
func (g *Guard) watchCache(vm string, record *vmRecord) {
	share := g.Seen.Usage[vm].Memory
	if g.Seen.Config.VMs[vm].Memory > record.Size.Memory {
		record.Roomy = false
	}
	if share == nil {
		return
	}
	record.Roomy = record.Roomy || *share < MemoryFill
	grown := g.Seen.Config.VMs[vm].Memory > record.First.Memory
	if record.Roomy || g.vms[vm].ExcludesCache && !grown {
		record.Cached = false
	} else if g.AnyApp(vm, tuner.Met) && !g.AnyApp(vm, tuner.Missed) && *share >= Brimming {
		record.Cached = true
	}
}

func (g *Guard) memoryShortage(vm tuner.VM, record *vmRecord) (memory int64, reason string) {
	now, share := g.Seen.Config.VMs[vm.Name].Memory, g.Seen.Usage[vm.Name].Memory
	if share == nil {
		return 0, ""
	}
	if *share < Full {
		record.Exhausted = 0
	} else if g.AnyApp(vm.Name, tuner.Missed) || !record.Cached {
		record.Exhausted++
	}
	run, failing := g.longestMiss(vm.Name)
	atShare := fmt.Sprintf("memory is at %.0f%%", 100**share)
	switch {
	case g.memoryFull(vm.Name) && (run > 0 || g.week != nil || g.Problem.Goal == tuner.Utilization):
		return g.rescue(record, now, failing, atShare)
	case *share >= Full && (failing || g.suffers(vm.Name)) && g.cacheGrows(vm.Name, run, failing):
		return now + now/2, atShare + " and the SLO is missed; page cache may fill it, so it grows in rare steps"
	case g.week == nil:
		return 0, ""
	case g.Problem.Goal == tuner.Utilization:
		return g.tightMemory(vm)
	}
	return g.cacheShortage(vm, record, run)
}

// cacheGrows reports whether memory that is always full is grown at this point of a run of misses. The cause may lie
// elsewhere, so that is twice, and then every two hours while requests fail.
func (g *Guard) cacheGrows(vm string, run int, failing bool) bool {
	pause := max(int(2*time.Hour/g.Problem.Interval), 3*sustained)
	if g.Seen.Unmade[tuner.Knob{Name: vm}] {
		return run >= sustained
	}
	return run == sustained || run == 2*sustained || failing && run%pause == 0
}

// rescue is the memory for a VM that has run out. That does not show how much is missing, so the steps get longer.
func (g *Guard) rescue(record *vmRecord, now int64, failing bool, atShare string) (memory int64, reason string) {
	g.keepMemory(record, now+now/4)
	if g.Seen.Passive {
		g.keepMemory(record, now+now/2)
	}
	if record.Exhausted > 1 && failing {
		return 2 * now, atShare + " again, and requests fail"
	}
	return now + now/2, atShare + ", so it grows at once, before a process is killed"
}

// tightMemory is the memory for a VM whose use is above what its goal allows, or zero.
func (g *Guard) tightMemory(vm tuner.VM) (memory int64, reason string) {
	share, band := g.Seen.Usage[vm.Name].Memory, g.Problem.Bands.Memory
	if g.Problem.Goal != tuner.Utilization {
		band = tuner.Band{Low: comfortable, High: MemoryFill}
	}
	if share == nil || *share <= band.High || g.state.VMs.Recall(vm.Name).Cached {
		return 0, ""
	}
	used := *share * float64(g.Seen.Config.VMs[vm.Name].Memory)
	return int64(used / band.Middle()), fmt.Sprintf("memory is at %.0f%%, above %.0f%%", 100**share, 100*band.High)
}

// cacheShortage tries more memory against a lasting miss that nothing else explains, as a guest with little
// memory free has little page cache. If the miss then ends, the memory is kept. Otherwise it is tried once a week.
func (g *Guard) cacheShortage(vm tuner.VM, record *vmRecord, run int) (memory int64, reason string) {
	const lasting, effect = 6, 3
	now := g.Seen.Config.VMs[vm.Name].Memory
	since := g.Seen.Time.Sub(record.TriedMemory)
	justTried := since < effect*g.Problem.Interval+5*time.Minute
	if run == 0 && justTried && g.AnyApp(vm.Name, tuner.Met) && !g.Seen.Passive {
		g.keepMemory(record, now)
		record.TriedMemory = time.Time{}
	}
	queued := slices.ContainsFunc(g.appsOn[vm.Name], func(app tuner.App) bool {
		return slices.ContainsFunc(app.VMs, func(name string) bool { return g.queues(app, name) || g.memoryFull(name) })
	})
	hadMore := float64(g.week[vm.Name].MostMemory) > 1.1*float64(now)
	unexplained := run >= lasting && g.suffers(vm.Name) && !queued && !g.Disturbed(vm.Name)
	if !unexplained || !hadMore || !g.cacheMayBeShort(vm.Name) || since < week.Length || g.Seen.Passive {
		return 0, ""
	}
	record.TriedMemory = g.Seen.Time
	return min(2*now, g.week[vm.Name].MostMemory),
		"the SLO is missed with CPU to spare, and the VM has less room for page cache than it had"
}

// cacheMayBeShort reports whether a VM has no memory that lies idle or, if its cache is not measured, not much.
func (g *Guard) cacheMayBeShort(vm string) bool {
	const filled, used = 0.85, 0.3
	usage := g.Seen.Usage[vm]
	if usage.Cache == nil {
		return *usage.Memory > used
	}
	return *usage.Memory+*usage.Cache > filled
}

func (g *Guard) keepMemory(record *vmRecord, memory int64) {
	if g.week != nil {
		record.KeptMemory = kept{max(memory, record.KeptMemory.at(g.Seen.Time)), g.Seen.Time.Add(history.Kept)}
	}
}
