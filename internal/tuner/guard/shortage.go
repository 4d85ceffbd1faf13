package guard

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// This file grows a VM that is short of something now, whatever the strategy proposes and whatever is known of its
// past.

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

func (g *Guard) findShortage(vm tuner.VM, record *vmRecord) shortage {
	memory, memoryReason := g.memoryShortage(vm, record)
	s := shortage{resources.Size{Memory: memory}, memoryReason}
	// Without a plan the strategy sizes the CPU, but one that follows an SLO skips a disturbed interval.
	if g.week == nil && (!g.Disturbed(vm.Name) || g.Problem.Goal == tuner.Utilization) {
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
	s.size.CPU = cpu
	s.reason = joined(cpuReason, memoryReason)
	return s
}

// longestMiss is the longest run of misses among a VM's applications, and whether any of them loses requests.
func (g *Guard) longestMiss(vm string) (run int, failing bool) {
	for _, app := range g.appsOn[vm] {
		if g.verdicts[app.Name] == tuner.Missed {
			run = max(run, g.state.Apps.Recall(app.Name).Misses.inARow())
			failing = failing || app.SLO.FailureStrain(g.Seen.Apps[app.Name]) > 1
		}
	}
	return run, failing
}

func (g *Guard) suffers(vm string) bool {
	return slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool { return g.Suffers(app.Name) })
}

func joined(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "; " + b
}
