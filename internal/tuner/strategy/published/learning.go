package published

import (
	"math"
	"math/rand/v2"
)

// The paper's learning rate and discount.
const (
	alpha = 0.1
	gamma = 0.9
)

// action is a change of direction action-keep along one axis.
type action int

const (
	decrease action = iota
	keep
	increase
	actions
)

// table holds one axis's action values by level. One table for all axes would need 3^n actions.
type table map[int]*[actions]float64

// move is an action taken at a level.
type move struct {
	Level  int    `json:"level"`
	Action action `json:"action"`
}

// row starts from the value of receiving reward for ever, so that updates rank actions by their effect.
func (t *table) row(level int, reward float64) *[actions]float64 {
	if *t == nil {
		*t = table{}
	}
	if (*t)[level] == nil {
		value := reward / (1 - gamma)
		(*t)[level] = &[actions]float64{value, value, value}
	}
	return (*t)[level]
}

// learn is one interval of Algorithm 1.
func (a *agent) learn() bool {
	a.Undone = false
	if a.Regions == nil {
		for _, ax := range a.axes {
			a.Regions = append(a.Regions, part(ax.position(ax.value), regions))
		}
	}
	random := a.guard.Problem.Random(a.Axes[0], a.state.Interval)
	moves := make([]move, len(a.axes))
	for i, ax := range a.axes {
		values := a.state.Values.Recall(a.Axes[i])
		level := part(ax.position(ax.value), levels)
		row := values.row(level, a.reward)
		choice, why := a.choose(i, row, random)
		moves[i] = move{Level: level, Action: choice}
		if a.Moves != nil {
			q := &values.row(a.Moves[i].Level, a.reward)[a.Moves[i].Action]
			*q += alpha * (a.reward + gamma*row[choice] - *q)
		}
		if choice != keep && a.Left > 0 && !a.undoing {
			ax.write(a.proposal.Next, ax.moved(int(choice-keep)), why+"; "+a.evidence)
		}
	}
	a.Moves = moves
	if a.undoing {
		a.Moves = nil
	}
	return a.Left > 0
}

// choose picks among the actions that the guide allows and that stay in the region.
func (a *agent) choose(i int, row *[actions]float64, random *rand.Rand) (action, string) {
	ax := a.axes[i]
	advice := a.options.Guide(ax.Situation)
	inside := func(act action) bool {
		value := ax.moved(int(act - keep))
		return value != ax.value && (a.options.NoSimplex || part(ax.position(value), regions) == a.Regions[i])
	}
	// The first of equal values wins: an increase where the guide points that way during a miss, else no change.
	allowed := []action{keep}
	if !advice.NoIncrease && inside(increase) {
		allowed = append(allowed, increase)
		if advice.NoDecrease && ax.Missed {
			allowed = []action{increase, keep}
		}
	}
	if !advice.NoDecrease && inside(decrease) {
		allowed = append(allowed, decrease)
	}
	if random.Float64() < a.options.Exploration {
		return allowed[random.IntN(len(allowed))], "a random step, to learn its effect"
	}
	best, highest := keep, math.Inf(-1)
	for _, act := range allowed {
		if row[act] > highest {
			best, highest = act, row[act]
		}
	}
	return best, "the step that has worked best so far"
}
