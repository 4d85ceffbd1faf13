package guard

import (
	"fmt"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

// This file moves each VM toward its advice. A strategy can add to that during a miss.

const (
	// RestartShare is the share of its bill that a VM must save by a restart. A restart harms about as much
	// as a day's bill, and must repay that in a week.
	RestartShare = 1.0 / 7
	// leastSaving, in cores, keeps a small VM from being restarted for a trifle.
	leastSaving = 0.3
	// liveShare is the least of CPU or memory that is worth giving back where that costs nothing.
	liveShare = 0.1
)

// Planned reports whether sizes follow the week's plan. Otherwise the strategy chooses them, for the next few
// intervals.
func (g *Guard) Planned() bool { return g.week != nil }

// Loads is what an application is to be ready for in the coming week. It is zero without a plan.
func (g *Guard) Loads(app tuner.App) week.Loads { return g.week.Loads(app) }

// LoadShare is the part of a VM's undeclared memory that the history puts down to the load, at that load.
func (g *Guard) LoadShare(vm string, load float64) float64 {
	usual := g.week[vm].Usual
	loaded := usual.MemoryPerLoad * load / float64(g.vms[vm].Count())
	return min(loaded/max(usual.Memory+loaded-float64(g.needs[vm]), 1), 1)
}

// WorthTrimming reports whether a VM would save that share of its bill if its parameters gave up some MiB.
// Memory that a parameter declares but has never filled saves nothing.
func (g *Guard) WorthTrimming(vm string, memory, share float64) bool {
	need := g.week[vm]
	if need == nil || g.missingEvidence(vm) != "" || need.Usual.Memory < MemoryFill*float64(g.needs[vm]) {
		return false
	}
	return g.Problem.Price(resources.Size{Memory: int64(memory)}) >= share*g.Problem.Price(need.Size)
}

func slow(vm tuner.VM, seen tuner.Observation) bool { return week.Slow(vm, seen) }

// follow replaces the proposal's sizes.
func (g *Guard) follow(proposal Proposal) {
	needs := g.needs
	if g.Seen.Passive {
		needs = g.Problem.MemoryNeeds(proposal.Best.Config)
	}
	for _, vm := range g.Problem.VMs {
		best, evidence := g.advise(vm, max(g.needs[vm.Name]-needs[vm.Name], 0))
		next, reason := g.approach(vm, best, evidence)
		next, reason = g.takeProposed(proposal, vm, next, reason)
		proposal.Best.Resize(vm.Name, best, evidence)
		proposal.Next.Resize(vm.Name, next, reason)
		if g.Seen.Restarts(vm.Name, next) && next.Max(g.Seen.Config.VMs[vm.Name]) != next {
			g.holdParameters(proposal.Next, vm.Name)
		}
	}
}

// holdParameters lets a restart for a saving be judged alone, as undoing a parameter would undo the saving too.
func (g *Guard) holdParameters(plan Plan, vm string) {
	for _, app := range g.appsOn[vm] {
		for _, p := range app.Parameters {
			if !p.NeedsRestart {
				plan.Config.Parameters[app.Name][p.Name] = g.Seen.Config.Parameters[app.Name][p.Name]
			}
		}
	}
}

// approach is the next size on the way to the advice.
func (g *Guard) approach(vm tuner.VM, best resources.Size, evidence string) (resources.Size, string) {
	now := g.Seen.Config.VMs[vm.Name]
	next := now.Max(best)
	if len(vm.Shapes) > 0 && next != best {
		next = g.fit(vm, next)
	}
	if !g.savesEnough(vm, now, best) || best.Max(now) == best {
		return g.quickCPU(vm, next, evidence)
	}
	// Growth that only rounds off a saving comes with it, not before it.
	next = g.grown(vm, best)
	if g.Seen.Restarts(vm.Name, best) {
		g.waits[vm.Name] = g.whyNoSaving(vm.Name)
		if g.waits[vm.Name] == "" && g.Seen.MayRestart {
			return best, evidence
		}
		// Memory that was added live can go the same way, but is not worth a migration if a restart is near.
		best = g.fit(vm, best.Max(g.Seen.Limits[vm.Name].Live.Floor).Min(next))
		restartNear := g.Problem.Restarts && g.nextSaving(vm.Name).Before(g.Seen.Time.Add(24*time.Hour))
		if restartNear || !g.savesEnough(vm, now, best) {
			best = next
		}
	}
	if g.whyNoRestart(vm.Name) == "" {
		next = best
	}
	return g.quickCPU(vm, next, evidence)
}

// quickCPU lets the CPU of a VM that changes quickly follow the forecast, or else the time of day.
func (g *Guard) quickCPU(vm tuner.VM, next resources.Size, reason string) (resources.Size, string) {
	if slow(vm, g.Seen) || len(vm.Shapes) > 0 {
		return next, reason
	}
	now := g.Seen.Config.VMs[vm.Name]
	cpu, why := g.comingCPU(vm, now.CPU)
	next.CPU = cpu
	if cpu < now.CPU && g.whyNoShrink(vm.Name) != "" {
		next.CPU = now.CPU
	}
	if next.CPU != g.state.VMs.Recall(vm.Name).Advised.CPU && g.waits[vm.Name] == "" && !g.Seen.Passive {
		g.waits[vm.Name] = "its CPU follows the load, and the recommended size is for the week's peak"
	}
	if next.Memory == now.Memory {
		reason = why
	}
	return next, reason
}

// comingCPU is the CPU to have next, for a VM that has some now.
func (g *Guard) comingCPU(vm tuner.VM, now int64) (cpu int64, reason string) {
	record := g.state.VMs.Recall(vm.Name)
	least := record.KeptCPU.at(g.Seen.Time)
	if share := g.Seen.Usage[vm.Name].CPU; share != nil {
		least = max(least, min(int64(*share*float64(now)/g.busiestAfterShrink()), now))
	}
	if g.missingEvidence(vm.Name) != "" {
		least = max(least, min(record.First.CPU, now))
	}

	if forecast, need := g.Forecast(vm.Name); forecast != nil && vm.Scaling == nil {
		if least != now {
			least = vm.CPU.Ceil(least)
		}
		cpu = forecast.Choose(now, least, func(load float64) int64 {
			return vm.CPU.Ceil(need.CPUFor(load, vm.Count()))
		})
		return cpu, fmt.Sprintf("CPU is set for a forecast of up to %s requests/s", Figure(forecast.Load))
	}
	want := max(g.week[vm.Name].HourCPU, least)
	cpu = vm.CPU.Ceil(want)
	if cpu < now && !clearlyLess(cpu, now) || want == now {
		cpu = now
	}
	return cpu, "CPU is set for the highest use that this time of day has had"
}

// busiestAfterShrink is the CPU utilisation that a shrink may lead to at once.
func (g *Guard) busiestAfterShrink() float64 {
	if g.Problem.Goal == tuner.Utilization {
		return g.Problem.Bands.CPU.Middle()
	}
	return comfortable
}

// takeProposed takes from a strategy's size what the week's plan leaves to strategies: CPU that changes at no
// cost, and memory for parameters that are raised against a miss.
func (g *Guard) takeProposed(
	proposal Proposal, vm tuner.VM, next resources.Size, reason string,
) (resources.Size, string) {
	now := g.Seen.Config.VMs[vm.Name]
	desired := proposal.Next.Config.VMs[vm.Name]
	before := next
	if !slow(vm, g.Seen) {
		switch {
		case g.Contested(vm.Name):
			next.CPU = desired.CPU
		case proposal.Explores && g.missingEvidence(vm.Name) != "":
			next.CPU = max(desired.CPU, min(g.state.VMs.Recall(vm.Name).First.CPU, now.CPU))
		case proposal.Explores:
			next.CPU = desired.CPU
		}
	}
	if why := proposal.Next.Reasons[tuner.Knob{Name: vm.Name}]; next != before && why != "" {
		reason = why
	}
	grows := desired.Memory > max(next.Memory, now.Memory)
	if grows && g.MayGrowForParameters(vm.Name) && g.raisesParameter(proposal.Next, vm.Name) {
		next.Memory = week.RoundMemory(float64(desired.Memory))
		reason = "parameters are raised to meet the SLO, and they need more memory"
		// A CPU that is busy already will be busier once more is served, and can come with the same migration.
		if share := g.Seen.Usage[vm.Name].CPU; share != nil && *share > comfortable && desired.CPU > next.CPU {
			next.CPU = desired.CPU
			reason = fmt.Sprintf("%s, and CPU is at %.0f%%", reason, 100**share)
		}
		next = g.fit(vm, next)
	}
	return next, reason
}

func (g *Guard) raisesParameter(plan Plan, vm string) bool {
	return slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool {
		return slices.ContainsFunc(app.Parameters, func(p tuner.Parameter) bool {
			return p.VM == vm && plan.Config.Parameters[app.Name][p.Name] > g.Seen.Config.Parameters[app.Name][p.Name]
		})
	})
}

// Contested reports whether a VM is in a pool that cannot give another, or itself, the CPU that a miss calls for.
func (g *Guard) Contested(vm string) bool {
	return slices.ContainsFunc(g.pools[vm], func(pool int) bool {
		return slices.ContainsFunc(g.Problem.Pools[pool].VMs, func(name string) bool {
			missing := (g.shortages[name].size.CPU - g.Seen.Config.VMs[name].CPU) * g.vms[name].Count()
			return missing > max(g.observed.Free(pool).CPU, 0) && g.suffers(name)
		})
	})
}
