package guard

import (
	"slices"

	"cotuner.io/cotuner/internal/tuner"
)

// This file says how much memory a VM needs beside, and with, its parameters.

// undeclared is the MiB that a VM uses, now or at the week's peak, beyond what its parameters and overhead declare.
// A test is over before that peak comes, and the peak includes the value that an undo, or an attempt that failed,
// returns to. Without a plan it is zero, and a raise need only stop short of filling the VM.
func (g *Guard) undeclared(vm string) int64 {
	tested := slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool {
		m := &g.state.Apps.Recall(app.Name).Misses
		return m.Test != nil || m.Attempt != nil && m.Attempt.Failed
	})
	switch {
	case g.week[vm] == nil:
		return 0
	case g.state.VMs.Recall(vm).Cached || tested || g.undoingOn(vm):
		return g.undeclaredNow(vm)
	}
	return max(g.undeclaredNow(vm), g.week[vm].PeakMemory-g.needs[vm])
}

func (g *Guard) undeclaredNow(vm string) int64 { return max(g.usedMemory(vm)-g.needs[vm], 0) }

// usedMemory is zero where the use is unknown, or says nothing of the need.
func (g *Guard) usedMemory(vm string) int64 {
	share := g.Seen.Usage[vm].Memory
	if g.state.VMs.Recall(vm).Cached || share == nil {
		return 0
	}
	return int64(*share * float64(g.Seen.Config.VMs[vm].Memory))
}

// plannedNeeds is MemoryNeeds, except where undeclared use has filled the room that is kept for a boot value.
// A raise toward that value then takes more memory too.
func (g *Guard) plannedNeeds(next tuner.Config) map[string]int64 {
	reserved, added := map[string]float64{}, g.Problem.MemoryAdded(g.Seen.Config, next)
	for _, app := range g.Problem.Apps {
		for _, p := range app.Parameters {
			value := g.Seen.Config.Parameters[app.Name][p.Name]
			reserved[p.VM] += p.Memory(value) - p.MemoryPerUnit*float64(value)
		}
	}
	needs := g.Problem.MemoryNeeds(next)
	for vm, need := range needs {
		free := min(int64(reserved[vm]), max(g.needs[vm]-g.usedMemory(vm), 0))
		if beyond := int64(added[vm]) - free; beyond > 0 {
			needs[vm] = max(need, g.needs[vm]+beyond)
		}
	}
	return needs
}
