package published

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner/simplex"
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
	// Calm counts the updates in a row that hardly changed the values.
	Calm int `json:"calm,omitempty"`
}

// agent is a VM agent or an application agent during one interval.
type agent struct {
	*appSet
	*turn
	axes     []axis
	reward   float64
	evidence string
	undoing  bool
	// met means that all of its applications meet their SLO.
	met bool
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
	a.turn = &turn{Axes: names, Left: -1, Best: a.Best, BestReward: a.BestReward}
	if !searching && a.met {
		return false
	}
	for i, ax := range a.axes {
		reason := "back to the best configuration that this search has tried, from " + a.evidence
		ax.write(a.proposal.Next, a.Best[i], reason)
	}
	return !slices.Equal(a.Best, values)
}

// tolerance is the least difference between rewards that counts.
func (a *agent) tolerance() float64 { return a.options.Tolerance * max(math.Abs(a.BestReward), 1) }
