package hybrid

import (
	"maps"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
)

// rollback is where the search stood before it asked for a change of parameters that may never be begun.
type rollback struct {
	// Parameters names those that were to change, and have not yet.
	Parameters []string         `json:"parameters"`
	Dwelt      int              `json:"dwelt,omitempty"`
	Moves      int              `json:"moves,omitempty"`
	Raised     []string         `json:"raised,omitempty"`
	Before     map[string]int64 `json:"before,omitempty"`
	Leaps      map[string]leap  `json:"leaps,omitempty"`
}

func (l *learning) checkpoint() rollback {
	return rollback{
		Dwelt: l.Schedule.Dwelt, Moves: l.Schedule.Moves,
		Raised: slices.Clone(l.Week.Raised), Before: maps.Clone(l.Week.Before), Leaps: maps.Clone(l.Leaps),
	}
}

// forgetUnmade keeps a change that was never begun from counting as tried.
func (l *learning) forgetUnmade(app tuner.App, seen tuner.Observation) {
	back := l.Rollback
	if back == nil {
		return
	}
	back.Parameters = slices.DeleteFunc(back.Parameters, func(name string) bool {
		return seen.Unmade[tuner.Knob{App: app.Name, Name: name}]
	})
	made := func(name string) bool { return !seen.Pending[tuner.Knob{App: app.Name, Name: name}] }
	switch {
	case len(back.Parameters) == 0:
		l.Schedule.Dwelt = back.Dwelt
		l.Schedule.Moves = back.Moves
		l.Week.Raised, l.Week.Before = back.Raised, back.Before
		l.Leaps = back.Leaps
		l.Rollback = nil
	case slices.ContainsFunc(back.Parameters, made):
		l.Rollback = nil
	}
}
