package published

import (
	"fmt"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner/simplex"
)

const (
	// simplexMoves is how many intervals a search gets beyond scoring its first vertices.
	simplexMoves = 4
	// learningMoves is how many intervals an agent learns before the other one has its turn.
	learningMoves = 6
	// simplexAxes bounds a simplex, whose size is the square of its dimensions.
	simplexAxes = 16
)

// turn is one agent's work in one phase.
type turn struct {
	Axes []string `json:"axes"`
	// Left is how many intervals remain. It is negative once the turn is over.
	Left int `json:"left"`
	// Best is the best configuration that ran in this turn.
	Best       []int64 `json:"best"`
	BestReward float64 `json:"bestReward"`
	// Undone means that the interval now running does not have the agent's choice, which was undone or never made.
	Undone bool `json:"undone,omitempty"`

	Search *simplex.Search `json:"search,omitempty"`
	// Cells has the reward of each combination of regions that has been tried.
	Cells map[string]float64 `json:"cells,omitempty"`

	// Regions confines learning, and Moves are the actions that await their reward.
	Regions []int  `json:"regions,omitempty"`
	Moves   []move `json:"moves,omitempty"`
}

// agent is a VM agent or an application agent during one interval.
type agent struct {
	*appSet
	*turn
	axes     []axis
	reward   float64
	evidence string
	undoing  bool
}

// act takes the agent's next step, and reports whether its turn uses the coming interval.
func (a *agent) act(searching bool) bool {
	if searching {
		a.axes = a.axes[:min(len(a.axes), simplexAxes)]
	}
	names := make([]string, len(a.axes))
	values := make([]int64, len(a.axes))
	for i, ax := range a.axes {
		names[i], values[i] = ax.name(), ax.value
	}
	if a.turn == nil || !slices.Equal(a.Axes, names) {
		a.turn = &turn{Axes: names, Left: learningMoves, Best: values, BestReward: a.reward}
	}
	if a.Left < 0 && !a.Undone {
		return false
	}
	if a.reward > a.BestReward || slices.Equal(a.Best, values) {
		a.Best, a.BestReward = values, a.reward
	}
	for i, ax := range a.axes {
		reason := "the best configuration that this search has tried; now " + a.evidence
		ax.write(a.proposal.Best, a.Best[i], reason)
	}

	if a.Left >= 0 && (searching && a.search() || !searching && a.learn()) {
		a.Left--
		return true
	}
	a.Left, a.Search, a.Cells, a.Moves, a.Undone = -1, nil, nil, nil, false
	if !searching && a.reward > 0 {
		return false
	}
	for i, ax := range a.axes {
		reason := "back to the best configuration that this search has tried, from " + a.evidence
		ax.write(a.proposal.Next, a.Best[i], reason)
	}
	return !slices.Equal(a.Best, values)
}

// search is one interval of Algorithm 2. The vertices stay continuous, and only what is tried is rounded
// to the median of a region.
func (a *agent) search() bool {
	switch {
	case a.Search == nil:
		start := make([]float64, len(a.axes))
		for i, ax := range a.axes {
			start[i] = ax.position(ax.value)
		}
		a.Search = simplex.New(simplex.Vertex{Point: start, Value: -a.reward}, 1.0/regions)
		a.Cells = map[string]float64{cell(start): a.reward}
		a.Left = len(a.axes) + simplexMoves
	case !a.Undone:
		a.Cells[cell(a.Search.Next())] = a.reward
	}
	a.Undone = a.undoing
	if a.Undone {
		a.Left++
		return true
	}
	// Known cells cost no interval, but a simplex inside one cell would go on for ever.
	for range 4 * (len(a.axes) + simplexMoves) {
		if a.Left == 0 || a.Search.Converged(a.options.Tolerance*max(math.Abs(a.BestReward), 1)) {
			break
		}
		point := a.Search.Next()
		reward, known := a.Cells[cell(point)]
		if !known {
			for i, ax := range a.axes {
				region := part(point[i], regions)
				name := [regions]string{"low", "medium", "high"}[region]
				reason := fmt.Sprintf("the search tries a value in the %s range; %s", name, a.evidence)
				ax.write(a.proposal.Next, ax.median(region), reason)
			}
			return true
		}
		a.Search.Tell(-reward)
	}
	return false
}

func cell(point []float64) string {
	key := make([]byte, len(point))
	for i, position := range point {
		key[i] = '0' + byte(part(position, regions))
	}
	return string(key)
}
