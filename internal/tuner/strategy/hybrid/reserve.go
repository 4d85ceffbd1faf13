package hybrid

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/model"
)

// Under the Performance goal the bill hardly counts, so the least hope of speed would fill every host's memory with
// caches. Those are given back only in steps, and a neighbour whose load surges is killed meanwhile. So unused
// memory has a value of its own. The week's plan has its own room for surges.

const (
	// surge is the multiple of the present load that memory is kept for.
	surge = 3
	// shortfallCost is the loss of having e times too little memory for that.
	shortfallCost = 0.5
)

func keepsReserve(g *guard.Guard) bool { return g.Problem.Goal == tuner.Performance && !g.Planned() }

// forSurge is the memory that a VM needs in a surge. All that it uses beyond its declared need may grow with the load.
func forSurge(used, need float64) float64 { return (used + (surge-1)*max(used-need, 0)) / guard.Full }

// reserve is the memory that the goal would like a VM to have, or zero.
func (o *objective) reserve(used, need float64) float64 {
	if !o.reserves {
		return 0
	}
	return forSurge(used, need)
}

// ofShortfall is the loss of having less memory than the reserve.
func ofShortfall(reserve, size float64) float64 {
	if size >= reserve {
		return 0
	}
	return shortfallCost * math.Log(reserve/max(size, 1))
}

// outgrowsReserve reports whether a rescue could use up the memory that a VM has now. A jam hides how memory follows
// the load, so all that is not declared is put down to each undeclared parameter that rises.
func (s *search) outgrowsReserve(values []int64) bool {
	if !s.objective.reserves || !s.missed {
		return false
	}
	for k, a := range s.model.Scales() {
		v := slices.Index(s.app.VMs, a.VM)
		if v < 0 || !undeclared(a) || values[k] <= s.now.Values[k] || s.model.Cached(v) {
			continue
		}
		rise := math.Exp(a.Position(values[k]) - a.Position(s.now.Values[k]))
		if s.model.Need(v, values)+rise*s.undeclaredMemory(v) > guard.MemoryFill*float64(s.now.Sizes[v].Memory) {
			return true
		}
	}
	return false
}

// undeclared reports whether more of a parameter may take memory that nobody has stated.
func undeclared(a model.Scale) bool { return !a.Unordered && a.MemoryPerUnit == 0 }
