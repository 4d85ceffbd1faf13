package guard

import (
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// This file finds the memory for parameters that are below the minimum of their policy.

// grownForMinimums is the memory that a VM got for its parameters' minimums. A pool may take days to fill,
// and until then the history would have the memory given back.
type grownForMinimums struct {
	kept

	// Need is the MiB that its parameters and overhead declared at those minimums.
	Need int64 `json:"need"`
}

// withMinimums adds the growth that brings parameters up into their bounds, if all of it can be had below ceiling.
// A part would be a migration or a restart for nothing.
func (g *Guard) withMinimums(r request, ceiling resources.Size) request {
	name := r.vm.Name
	next, lifted := g.atMinimums(name, Now)
	if !lifted {
		return r
	}
	need := g.plannedNeeds(next)[name]
	if need <= g.parameterRoom(name, r.now.Memory) {
		return r
	}
	grown := r
	g.growFor(&grown, need)
	memory := g.grant(grown, ceiling).Memory
	if need > g.parameterRoom(name, memory) {
		return r
	}
	if g.week != nil && !g.Seen.Passive {
		g.state.VMs.Recall(name).Minimums = grownForMinimums{
			kept: kept{memory, g.Seen.Time.Add(history.Kept)}, Need: g.Problem.MemoryNeeds(next)[name],
		}
	}
	return grown
}

// keptForMinimums is the memory that a VM got for its parameters' minimums, or zero once they ask for less.
func (g *Guard) keptForMinimums(vm string) int64 {
	grown := g.state.VMs.Recall(vm).Minimums
	memory := grown.at(g.Seen.Time)
	if memory == 0 {
		return 0
	}
	if next, _ := g.atMinimums(vm, Eventually); g.Problem.MemoryNeeds(next)[vm] < grown.Need {
		return 0
	}
	return memory
}

// atMinimums is the present configuration, with a VM's parameters lifted to their minimums as far as the rules allow.
func (g *Guard) atMinimums(vm string, reach Reach) (next tuner.Config, lifted bool) {
	next = g.Seen.Config
	for _, app := range g.appsOn[vm] {
		for _, p := range app.Parameters {
			value := next.Parameters[app.Name][p.Name]
			if p.VM != vm || p.MemoryPerUnit == 0 || value >= p.Range.Min {
				continue
			}
			if _, high := g.Interval(app.Name, p, reach); high > value {
				next, lifted = next.Clone(), true
				next.Parameters[app.Name][p.Name] = p.Range.Min
			}
		}
	}
	return next, lifted
}
