package demand

import "math"

// discount weighs each later interval against the one before.
const discount = 0.99

// Stay is how many intervals, discounted, the load is expected to stay below ceiling: the time for which
// giving resources back will pay. It is the value of the present load level, learnt by temporal
// differences over a replay of the history, with a reward of 1 for each interval below the ceiling.
func (t *Tracker) Stay(ceiling float64) float64 {
	const levels, width, rate, trace, prior = 12, 0.15, 0.1, 0.9, 30
	state := func(load float64) int { return min(int(math.Log(ceiling/load)/width), levels-1) }
	if t.Level >= ceiling {
		return 1
	}
	var values [levels]float64
	for i := range values {
		values[i] = prior
	}
	// Going backward, each lambda-return is built from the one after it.
	next := values[0]
	for i := len(t.History) - 2; i >= 0; i-- {
		if t.History[i] >= ceiling {
			continue
		}
		target := 1.0
		if after := t.History[i+1]; after < ceiling {
			target += discount * (trace*next + (1-trace)*values[state(after)])
		}
		values[state(t.History[i])] += rate * (target - values[state(t.History[i])])
		next = target
	}
	return values[state(t.Level)]
}
