package published

import (
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/tuner/simplex"
)

const (
	// simplexMoves is how many intervals a search gets beyond scoring its first vertices.
	simplexMoves = 4
	// simplexAxes bounds a simplex, whose size is the square of its dimensions.
	simplexAxes = 16
)

// search is one interval of Algorithm 2. The vertices stay continuous, and only what is tried is rounded
// to the median of a region.
func (a *agent) search() bool {
	if a.Search == nil {
		start := make([]float64, len(a.axes))
		for i, ax := range a.axes {
			start[i] = ax.position(ax.value)
		}
		a.Search = simplex.New(simplex.Vertex{Point: start, Value: -a.reward}, 1.0/regions)
		a.Cells = map[string]float64{cell(start): a.reward}
		a.Left = len(a.axes) + simplexMoves
	} else if !a.Undone {
		a.Cells[cell(a.Search.Next())] = a.reward
	}
	a.Undone = a.undoing
	if a.Undone {
		a.Left++
		return true
	}
	// Known cells cost no interval, but a simplex inside one cell would go on for ever.
	for range 4 * (len(a.axes) + simplexMoves) {
		if a.Left == 0 || a.Search.Converged(a.tolerance()) {
			break
		}
		point := a.Search.Next()
		reward, known := a.Cells[cell(point)]
		if !known {
			a.try(point)
			return true
		}
		a.Search.Tell(-reward)
	}
	return false
}

// try proposes the medians of a point's regions.
func (a *agent) try(point []float64) {
	values := make([]int64, len(a.axes))
	for i, ax := range a.axes {
		values[i] = ax.median(part(point[i], regions))
	}
	for pool := range a.guard.Problem.Pools {
		a.fit(values, pool, CPU)
		a.fit(values, pool, Memory)
	}
	for i, ax := range a.axes {
		name := [regions]string{"low", "medium", "high"}[ax.region(values[i])]
		reason := fmt.Sprintf("the search tries a value in the %s range; %s", name, a.evidence)
		ax.write(a.proposal.Next, values[i], reason)
	}
}

// fit cuts the values of one resource in proportion, where a pool cannot hold them. Left to the guard, whoever holds
// the resource would keep it, and a high range would never be tried beside a medium one.
func (a *agent) fit(values []int64, pool int, kind Kind) {
	var members []int
	var asked int64
	room := kind.of(a.guard.Ledger().Free(pool))
	for i, ax := range a.axes {
		if ax.Kind == kind && slices.Contains(a.guard.Pools(ax.knob.Name), pool) {
			members = append(members, i)
			asked += values[i] * ax.machines
			room += ax.value * ax.machines
		}
	}
	if asked <= room {
		return
	}
	for _, i := range members {
		values[i] = a.axes[i].grid.Floor(values[i] * room / asked)
	}
}

func cell(point []float64) string {
	key := make([]byte, len(point))
	for i, position := range point {
		key[i] = '0' + byte(part(position, regions))
	}
	return string(key)
}
