package guard

import (
	"fmt"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/week"
)

// This file grows a VM that is short of something now, whatever the strategy proposes and whatever is known of its past.

const (
	// Full is the utilisation at which a CPU or a memory no longer shows how much is asked of it.
	Full = 0.95
	// saturated is the CPU utilisation that counts toward one-way growth even while the SLO is met.
	saturated = 0.85
	// sustained is how many intervals in a row make saturation more than a burst.
	sustained = 3
	// comfortable is the CPU utilisation that growth under an SLO aims at.
	comfortable = 0.75
)

// shortage is the least size that a VM should have at once. It is zero for a resource that is not short.
type shortage struct {
	size   resources.Size
	reason string
}

// Shortage is the least size that the guard will give a VM, as far as its bounds and pools allow.
func (g *Guard) Shortage(vm string) resources.Size { return g.shortages[vm].size }

// Grows reports whether a VM is short of something that it can be given now.
func (g *Guard) Grows(vm string) bool {
	now, short := g.Seen.Config.VMs[vm], g.shortages[vm].size
	most := resources.Size{CPU: g.vms[vm].CPU.Top(), Memory: g.vms[vm].Memory.Top()}
	return short.Min(most).Min(g.Span(vm, Now).Ceiling).Min(g.observed.Ceiling(vm)).Max(now) != now
}

// OutOfMemory reports whether a VM's memory is full while one of its applications misses its SLO.
func (g *Guard) OutOfMemory(vm string) bool { return g.anyTenant(vm, tuner.Missed) && g.ranOut(vm) }

// ranOut reports whether a VM's memory is full, unless a cache keeps it so in good times too.
func (g *Guard) ranOut(vm string) bool {
	share := g.Seen.Usage[vm].Memory
	return share != nil && *share >= Full && !g.state.VMs.Recall(vm).Cached
}

// watchCache notices a memory figure that includes a cache: it is full from the start, or right after growth, and
// does no harm. Memory that fills up bit by bit is a leak or a load.
func (g *Guard) watchCache(vm string, record *vmRecord) {
	const brimming = 0.96
	share := g.Seen.Usage[vm].Memory
	if g.Seen.Config.VMs[vm].Memory > record.Size.Memory {
		record.Roomy = false
	}
	if share == nil {
		return
	}
	if record.Roomy = record.Roomy || *share < MemoryFill; record.Roomy {
		record.Cached = false
	} else if g.anyTenant(vm, tuner.Met) && !g.anyTenant(vm, tuner.Missed) && *share >= brimming {
		record.Cached = true
	}
}

func (g *Guard) findShortage(vm tuner.VM, record *vmRecord) shortage {
	memory, memoryReason := g.memoryShortage(vm, record)
	s := shortage{resources.Size{Memory: memory}, memoryReason}
	if g.week == nil {
		return s
	}
	// A migration or a restart is made once, for both resources.
	cpu, cpuReason := g.cpuShortage(vm, record, memory > 0)
	if cpu == 0 {
		return s
	}
	if memory == 0 {
		s.size.Memory, memoryReason = g.tightMemory(vm)
	}
	s.size.CPU, s.reason = cpu, joined(cpuReason, memoryReason)
	return s
}

func (g *Guard) memoryShortage(vm tuner.VM, record *vmRecord) (memory int64, reason string) {
	now, share := g.Seen.Config.VMs[vm.Name].Memory, g.Seen.Usage[vm.Name].Memory
	if share == nil {
		return 0, ""
	}
	if *share < Full {
		record.Exhausted = 0
	} else if g.anyTenant(vm.Name, tuner.Missed) || !record.Cached {
		record.Exhausted++
	}
	run, failing := g.longestMiss(vm.Name)
	atShare := fmt.Sprintf("memory is at %.0f%%", 100**share)
	switch {
	case g.ranOut(vm.Name) && (run > 0 || g.week != nil || g.Problem.Goal == tuner.Utilization):
		// Full memory does not show how much is missing, so the steps get longer.
		g.keepMemory(record, now+now/4)
		if record.Exhausted > 1 && failing {
			return 2 * now, atShare + " again, and requests fail"
		}
		return now + now/2, atShare + ", and nothing can wait for memory"
	case *share >= Full && (failing || g.suffers(vm.Name)) && (run == sustained || run == 2*sustained):
		return now + now/2, atShare + " and the SLO is missed; a cache may fill it, so it grows only twice"
	case g.week == nil:
		return 0, ""
	case g.Problem.Goal == tuner.Utilization:
		return g.tightMemory(vm)
	}
	return g.cacheShortage(vm, record, run)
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
	now, since := g.Seen.Config.VMs[vm.Name].Memory, g.Seen.Time.Sub(record.TriedMemory)
	if run == 0 && since < effect*g.Problem.Interval+5*time.Minute && g.anyTenant(vm.Name, tuner.Met) && !g.Seen.Passive {
		g.keepMemory(record, now)
		record.TriedMemory = time.Time{}
	}
	queued := slices.ContainsFunc(g.tenants[vm.Name], func(app tuner.App) bool {
		return slices.ContainsFunc(app.VMs, func(name string) bool { return g.queues(app, name) || g.ranOut(name) })
	})
	hadMore := float64(g.week[vm.Name].MostMemory) > 1.1*float64(now)
	if run < lasting || !g.suffers(vm.Name) || queued || !hadMore || !g.cacheMayBeShort(vm.Name) || since < week.Length || g.Seen.Passive {
		return 0, ""
	}
	record.TriedMemory = g.Seen.Time
	return min(2*now, g.week[vm.Name].MostMemory), "the SLO is missed with CPU to spare, and the VM has less room for page cache than it had"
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

// cpuShortage is the CPU for a VM that is too busy, or zero. Where growth is a migration, a burst does not count
// unless the VM is migrated anyway.
func (g *Guard) cpuShortage(vm tuner.VM, record *vmRecord, anyway bool) (cpu int64, reason string) {
	share := g.Seen.Usage[vm.Name].CPU
	if share == nil {
		return 0, ""
	}
	now := float64(g.Seen.Config.VMs[vm.Name].CPU)
	used, band, prompt := *share*now, g.Problem.Bands.CPU, anyway || !slow(vm, g.Seen)
	reason = fmt.Sprintf("CPU is at %.0f%%", 100**share)

	var want float64
	queued := slices.IndexFunc(g.tenants[vm.Name], func(app tuner.App) bool { return g.Suffers(app.Name) && g.queues(app, vm.Name) })
	switch {
	case vm.Scaling != nil && !vm.Scaling.Frozen && vm.Count() < vm.Scaling.Max && slow(vm, g.Seen):
		// Another machine can be given back, and CPU cannot.
		return 0, ""
	case g.Problem.Goal == tuner.Utilization:
		if *share <= band.High || slow(vm, g.Seen) && !g.outgrown(vm, record, anyway) {
			return 0, ""
		}
		want, reason = used/band.Middle(), fmt.Sprintf("%s, above %.0f%%", reason, 100*band.High)
		if slow(vm, g.Seen) {
			want = used / band.High
		}
	case queued >= 0:
		app := g.tenants[vm.Name][queued]
		want, reason = max(g.asked(app, used, record)/comfortable, now+1), reason+" and "+Describe(app.SLO, g.Seen.Apps[app.Name])
	case prompt && *share >= saturated:
		want = max(used/comfortable, now+1)
		if *share >= Full {
			want = 1.5 * now
		}
	default:
		return 0, ""
	}

	if !slow(vm, g.Seen) {
		record.KeptCPU = kept{int64(want), g.Seen.Time.Add(time.Hour)}
	} else if queued >= 0 && g.Problem.Goal != tuner.Utilization {
		record.KeptCPU = kept{int64(now) + 1, g.Seen.Time.Add(history.Kept)}
	}
	return int64(math.Ceil(want)), reason
}

// outgrown reports whether a CPU that is above its band is so for longer, or by more, than the week's plan counted on.
func (g *Guard) outgrown(vm tuner.VM, record *vmRecord, anyway bool) bool {
	const unplanned = 1.05
	share := *g.Seen.Usage[vm.Name].CPU
	if share < Full && share*float64(g.Seen.Config.VMs[vm.Name].CPU) < unplanned*g.week[vm.Name].PeakCPU {
		return false
	}
	if share >= saturated {
		return anyway || record.Hot >= sustained
	}
	return g.Seen.Time.Sub(record.Cool) > time.Hour
}

// asked estimates the millicores that a VM would use if nothing held it back.
func (g *Guard) asked(app tuner.App, used float64, record *vmRecord) float64 {
	const most = 2
	sample := g.Seen.Apps[app.Name]
	switch {
	case sample.Throughput > 0 && sample.Offered > busier*sample.Throughput:
		return used * min(sample.Offered/sample.Throughput, most)
	case record.Grown.After(g.state.Apps.Recall(app.Name).Misses.Since):
		// It has grown once for this miss already.
		return 1.5 * used
	}
	return used
}

// longestMiss is the longest run of misses among a VM's applications, and whether any of them loses requests.
func (g *Guard) longestMiss(vm string) (run int, failing bool) {
	for _, app := range g.tenants[vm] {
		if g.verdicts[app.Name] == tuner.Missed {
			run = max(run, g.state.Apps.Recall(app.Name).Misses.Run)
			failing = failing || app.SLO.FailureStrain(g.Seen.Apps[app.Name]) > 1
		}
	}
	return run, failing
}

func (g *Guard) suffers(vm string) bool {
	return slices.ContainsFunc(g.tenants[vm], func(app tuner.App) bool { return g.Suffers(app.Name) })
}

// kept is an amount that a VM does not go below for a time, because less was too little.
type kept struct {
	Amount int64     `json:"amount"`
	Until  time.Time `json:"until"`
}

func (k kept) at(now time.Time) int64 {
	if now.Before(k.Until) {
		return k.Amount
	}
	return 0
}

func (g *Guard) keepMemory(record *vmRecord, memory int64) {
	if g.week != nil {
		record.KeptMemory = kept{max(memory, record.KeptMemory.at(g.Seen.Time)), g.Seen.Time.Add(history.Kept)}
	}
}

func joined(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}
