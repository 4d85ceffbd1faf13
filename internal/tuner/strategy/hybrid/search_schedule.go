package hybrid

import (
	"cmp"
	"math"

	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// dwellIntervals is how many intervals new parameter values run before others are tried without need.
	dwellIntervals = 3
	// searchIntervals is how many intervals of unchanging conditions the search goes on for before it rests.
	searchIntervals = 70
	// urgentIntervals is for how many intervals of a miss the parameters may change in every one.
	urgentIntervals = 10
	// settledIntervals is how many intervals without a change count as settled.
	settledIntervals = 8
	// newLoad is the change in the logarithm of the load that makes conditions new.
	newLoad = 0.2
)

// searchSchedule decides how eager the search is.
type searchSchedule struct {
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
	// Pressed counts down from when another application last lacked memory that this one holds.
	Pressed int `json:"pressed,omitempty"`
	// Troubled counts down from the last run of misses.
	Troubled int `json:"troubled,omitempty"`
	// Guesses was counted by 0.1.0. Nothing reads it; it keeps those records whole.
	Guesses int `json:"guesses,omitempty"`
}

// tick counts an interval, and reports whether it ends a lasting miss.
func (s *searchSchedule) tick(missed bool) (recovered bool) {
	s.Calm = min(s.Calm+1, searchIntervals)
	s.Dwelt = min(s.Dwelt+1, searchIntervals)
	s.Still = min(s.Still+1, settledIntervals)
	s.Missing = min(s.Missing+1, searchIntervals)
	if !missed {
		recovered = s.Missing > 2
		s.Missing = 0
	}
	s.Pressed = max(s.Pressed-1, 0)
	s.Troubled = max(s.Troubled-1, 0)
	if s.Missing > 1 {
		s.Troubled = 2 * urgentIntervals
	}
	return recovered
}

// observeWeek leaves the search alone when the load moves, as it is for the week's peak. A miss wakes it.
func (s *searchSchedule) observeWeek(missed bool) {
	s.tick(missed)
	if missed && s.Missing <= urgentIntervals {
		s.Calm = min(s.Calm, searchIntervals-urgentIntervals)
	}
}

func (s *searchSchedule) observe(load float64, missed bool) {
	if s.tick(missed) {
		s.Calm, s.Moves = 0, 0
	}
	// One odd sample does not end a rest, unless it is far off.
	moved := math.Abs(math.Log(load / cmp.Or(s.Load, load)))
	confirmed := s.Away || moved > 2*newLoad || s.Calm < settledIntervals
	if s.Load == 0 || s.Missing <= dwellIntervals && moved > newLoad && confirmed {
		s.Calm, s.Moves = 0, 0
	}
	s.Away = moved > newLoad
	if s.Calm < settledIntervals && (s.Calm == 0 || moved < newLoad/2) {
		s.Load, s.Away = noise.Round(load), false
	}
}

// due reports whether parameters may change without need. The more they have, the longer the next one waits.
func (s *searchSchedule) due() bool { return s.Dwelt >= dwellIntervals+s.Moves*s.Moves/12 }

func (s *searchSchedule) moved() {
	s.Still = 0
	s.Dwelt = 0
	s.Moves = min(s.Moves+1, 2*urgentIntervals)
}

func (s *searchSchedule) press() {
	if s.Pressed == 0 {
		s.Calm, s.Moves = 0, 0
	}
	s.Pressed = urgentIntervals
}

func (s *searchSchedule) resting() bool { return s.Calm == searchIntervals }

// requiredGain is the gain for each interval that any change must promise. It keeps noise from causing changes.
func (p *planner) requiredGain() float64 {
	const searching, resting = 0.001, 0.04
	// Response time is noisier than the bill, and weighs most in a lasting miss.
	scale := 1 + 2*p.objective.speed
	if p.past.Schedule.Missing > 2*urgentIntervals {
		scale += missCost
	}
	if p.past.Schedule.resting() {
		return scale * resting
	}
	calm := float64(p.past.Schedule.Calm) / searchIntervals
	return scale * (searching + calm*calm*resting/4)
}
