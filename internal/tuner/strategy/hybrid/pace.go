package hybrid

import (
	"cmp"
	"math"

	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// dwell is how many intervals new parameter values run before others are tried without need.
	dwell = 3
	// curiosity is how many intervals of unchanging conditions the search goes on for before it rests.
	curiosity = 70
	// diagnosis is for how many intervals of a miss the parameters may change in every one.
	diagnosis = 10
	// quiet is how many intervals without a change count as settled.
	quiet = 8
	// newLoad is the change in the logarithm of the load that makes conditions new.
	newLoad = 0.2
)

// pace decides how eager the search is.
type pace struct {
	// Load is the level at which the present conditions began, and Calm how many intervals ago that was.
	Load float64 `json:"load,omitempty"`
	Calm int     `json:"calm,omitempty"`
	// Away means that the last level was far from Load.
	Away bool `json:"away,omitempty"`
	// Moves counts the changes of parameters since then.
	Moves int `json:"moves,omitempty"`
	// Dwelt and Still count the intervals since a parameter, and since anything, was changed.
	Dwelt int `json:"dwelt,omitempty"`
	Still int `json:"still,omitempty"`
	// Missing counts the intervals in a row that missed the SLO.
	Missing int `json:"missing,omitempty"`
	// Guesses counts the blind changes in this run of misses.
	Guesses int `json:"guesses,omitempty"`
	// Pressed counts down from when another application last lacked memory that this one holds.
	Pressed int `json:"pressed,omitempty"`
	// Troubled counts down from the last run of misses.
	Troubled int `json:"troubled,omitempty"`
}

// tick counts an interval, and reports whether it ends a lasting miss.
func (p *pace) tick(missed bool) (recovered bool) {
	p.Calm, p.Dwelt, p.Still = min(p.Calm+1, curiosity), min(p.Dwelt+1, curiosity), min(p.Still+1, quiet)
	p.Missing = min(p.Missing+1, curiosity)
	if !missed {
		recovered, p.Missing, p.Guesses = p.Missing > 2, 0, 0
	}
	p.Pressed, p.Troubled = max(p.Pressed-1, 0), max(p.Troubled-1, 0)
	if p.Missing > 1 {
		p.Troubled = 2 * diagnosis
	}
	return recovered
}

// observeWeek leaves the search alone when the load moves, as it is for the week's peak. A miss wakes it.
func (p *pace) observeWeek(missed bool) {
	if p.tick(missed); missed && p.Missing <= diagnosis {
		p.Calm = min(p.Calm, curiosity-diagnosis)
	}
}

func (p *pace) observe(load float64, missed bool) {
	if p.tick(missed) {
		p.Calm, p.Moves = 0, 0
	}
	// One odd sample does not end a rest, unless it is far off.
	moved := math.Abs(math.Log(load / cmp.Or(p.Load, load)))
	if p.Load == 0 || p.Missing <= dwell && moved > newLoad && (p.Away || moved > 2*newLoad || p.Calm < quiet) {
		p.Calm, p.Moves = 0, 0
	}
	if p.Away = moved > newLoad; p.Calm < quiet && (p.Calm == 0 || moved < newLoad/2) {
		p.Load, p.Away = noise.Round(load), false
	}
}

// due reports whether parameters may change without need. The more they have, the longer the next one waits.
func (p *pace) due() bool { return p.Dwelt >= dwell+p.Moves*p.Moves/12 }

func (p *pace) moved() { p.Still, p.Dwelt, p.Moves = 0, 0, min(p.Moves+1, 2*diagnosis) }

func (p *pace) press() {
	if p.Pressed == 0 {
		p.Calm, p.Moves = 0, 0
	}
	p.Pressed = diagnosis
}

func (p *pace) resting() bool { return p.Calm == curiosity }

// inertia is the gain for each interval that any change must promise. It keeps noise from causing changes.
func (p *planner) inertia() float64 {
	const searching, resting = 0.001, 0.04
	// Response time is noisier than the bill, and weighs most in a lasting miss.
	scale := 1 + 2*p.objective.speed
	if p.past.Pace.Missing > 2*diagnosis {
		scale += missCost
	}
	if p.past.Pace.resting() {
		return scale * resting
	}
	calm := float64(p.past.Pace.Calm) / curiosity
	return scale * (searching + calm*calm*resting/4)
}
