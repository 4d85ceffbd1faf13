package published

import (
	"math"
	"math/rand/v2"
	"slices"
)

// The paper's learning rate and discount.
const (
	alpha = 0.1
	gamma = 0.9
)

const (
	// learningMoves is the most intervals that an agent learns before the other one has its turn.
	learningMoves = 6
	// converged is how many updates in a row must leave the values as they were.
	converged = 3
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
		for i, ax := range a.axes {
			// Values that were learnt under another load, or beside other sizes, would mislead.
			*a.values(i) = nil
			a.Regions = append(a.Regions, ax.region(ax.value))
		}
	}
	random := a.guard.Problem.Random(a.Axes[0], a.state.Interval)
	// The paper's action is one for all axes together, so they explore together.
	explores := random.Float64() < a.options.Exploration
	moves := make([]move, len(a.axes))
	for i, ax := range a.axes {
		level := part(ax.position(ax.value), levels)
		row, allowed := a.values(i).row(level, a.reward), a.allowed(i)
		choice := allowed[random.IntN(len(allowed))]
		if !explores {
			choice = greediest(ax, allowed, row, a.options.Guide(ax.Situation), random)
		}
		moves[i] = move{Level: level, Action: choice}
	}
	a.makeRoom(moves)
	a.update(moves)
	if a.Left == 0 || a.Calm >= converged {
		return false
	}
	a.Moves = nil
	if a.undoing {
		return true
	}

	a.Moves = moves
	why := "the step that has worked best so far; "
	if explores {
		why = "a random step, to learn its effect; "
	}
	for i, ax := range a.axes {
		ax.write(a.proposal.Next, ax.moved(moves[i].Action), why+a.evidence)
	}
	return true
}

func (a *agent) values(i int) *table { return a.state.Values.Recall(a.Axes[i]) }

// update is line 9 of Algorithm 1, for the moves that have just had their reward.
func (a *agent) update(next []move) {
	var largest float64
	for i, made := range a.Moves {
		ahead := a.values(i).row(next[i].Level, a.reward)[next[i].Action]
		q := &a.values(i).row(made.Level, a.reward)[made.Action]
		change := alpha * (a.reward + gamma*ahead - *q)
		if !a.options.NoValues {
			*q += change
		}
		largest = max(largest, math.Abs(change))
	}
	a.Calm++
	if a.Moves == nil || largest > a.tolerance() {
		a.Calm = 0
	}
}

// allowed are the actions that the guide leaves to an axis, and that stay in its region.
func (a *agent) allowed(i int) []action {
	ax := a.axes[i]
	advice := a.options.Guide(ax.Situation)
	// A full pool can keep the search from the region that a VM needs, so it and its neighbours may leave theirs.
	released := [actions]bool{increase: advice.NoDecrease && ax.Missed, decrease: ax.Crowds}
	inside := func(act action) bool {
		value := ax.moved(act)
		free := a.options.NoSimplex || ax.Kind != Parameter && released[act]
		return value != ax.value && (free || ax.region(value) == a.Regions[i])
	}
	allowed := []action{keep}
	if !advice.NoIncrease && inside(increase) {
		allowed = append(allowed, increase)
	}
	if !advice.NoDecrease && inside(decrease) {
		allowed = append(allowed, decrease)
	}
	return allowed
}

// greediest is the action of the highest value. Among equals, an axis that crowds a neighbour gives way, and one
// whose SLO is met stays. During a miss it rises if the guide points that way, and with no guidance takes any.
func greediest(ax axis, allowed []action, row *[actions]float64, advice Advice, random *rand.Rand) action {
	highest := math.Inf(-1)
	for _, act := range allowed {
		highest = max(highest, row[act])
	}
	best := slices.DeleteFunc(allowed, func(act action) bool { return row[act] < highest })
	switch {
	case advice.NoIncrease && ax.Crowds && slices.Contains(best, decrease):
		return decrease
	case !ax.Missed:
		return best[0]
	case advice.NoDecrease && slices.Contains(best, increase):
		return increase
	case advice.NoIncrease:
		return best[0]
	}
	return best[random.IntN(len(best))]
}

// makeRoom pairs each increase that a full pool has no room for with a decrease by a neighbour that may take one.
// An action that overfills a host is none, and tables that are kept apart would seldom find the pair.
func (a *agent) makeRoom(moves []move) {
	ledger := a.guard.Ledger()
	for i, ax := range a.axes {
		if ax.Kind == Parameter || moves[i].Action != increase {
			continue
		}
		if ax.moved(increase) <= ax.Kind.of(ledger.Ceiling(ax.knob.Name)) {
			continue
		}
		for j, other := range a.axes {
			neighbour := other.Kind == ax.Kind && sharePool(a.guard, ax.knob.Name, other.knob.Name)
			if neighbour && moves[j].Action == keep && slices.Contains(a.allowed(j), decrease) {
				moves[j].Action = decrease
				break
			}
		}
	}
}
