package published

import (
	"maps"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/strategy/utilization"
)

// State is what the loop remembers.
type State struct {
	// Interval seeds the random draws, so it only has to rise.
	Interval int `json:"interval,omitempty"`
	// Rounds is keyed by the first application of each appSet.
	Rounds tuner.ByName[round]     `json:"rounds,omitempty"`
	Apps   tuner.ByName[appRecord] `json:"apps,omitempty"`
	// Values has a table for each axis, from its last turn at learning.
	Values tuner.ByName[table] `json:"values,omitempty"`
	Bands  utilization.State   `json:"bands,omitempty"`
}

type appRecord struct {
	// Healthy is the recent throughput within the SLO.
	Healthy float64 `json:"healthy,omitempty"`
	// Quiet counts the intervals in a row without a measurement.
	Quiet int `json:"quiet,omitempty"`
	// With names the other applications of its last appSet.
	With []string `json:"with,omitempty"`
	// Apart counts down the intervals for which it is not put in an appSet with those that only share a pool with it.
	Apart int `json:"apart,omitempty"`
}

// Part is what is remembered of some VMs and applications. An appSet's round goes with its first application.
func (s *State) Part(vms, apps []string) State {
	part := State{Rounds: tuner.Pick(s.Rounds, apps), Apps: tuner.Pick(s.Apps, apps), Bands: tuner.Pick(s.Bands, vms)}
	if len(part.Apps) > 0 {
		part.Interval = s.Interval
	}
	for name, values := range s.Values {
		knob := knobOf(name)
		if slices.Contains(apps, knob.App) || knob.App == "" && slices.Contains(vms, knob.Name) {
			tuner.Put(&part.Values, name, values)
		}
	}
	return part
}

// Add takes in what is remembered of other VMs and applications.
func (s *State) Add(part State) {
	s.Interval = max(s.Interval, part.Interval)
	tuner.PutAll(&s.Rounds, part.Rounds)
	tuner.PutAll(&s.Apps, part.Apps)
	tuner.PutAll(&s.Values, part.Values)
	tuner.PutAll(&s.Bands, part.Bands)
}

// begin starts an interval.
func (s *State) begin(problem tuner.Problem, seen tuner.Observation) {
	if len(problem.Apps) > 0 {
		s.Interval++
	}
	apps := make(map[string]tuner.App, len(problem.Apps))
	for _, app := range problem.Apps {
		apps[app.Name] = app
	}
	absent := func(name string) bool { return apps[name].Name == "" }
	for _, app := range problem.Apps {
		// A search starts again whenever its appSet changes, so one whose members come and go would never end.
		const apart = 200
		past := s.Apps.Recall(app.Name)
		past.Apart = max(past.Apart-1, 0)
		if slices.ContainsFunc(past.With, absent) {
			past.With, past.Apart = nil, apart
		}
		if s.Rounds[app.Name] != nil {
			s.Rounds.Recall(app.Name).repeat(seen.Unmade)
		}
	}
	maps.DeleteFunc(s.Values, func(name string, _ *tuner.Named[table]) bool {
		knob := knobOf(name)
		_, tuned := apps[knob.App].Parameter(knob.Name)
		return !absent(knob.App) && !tuned
	})
}

// roundOf notes who is in an appSet, and returns its round.
func (s *State) roundOf(apps []tuner.App) *round {
	for i, app := range apps {
		past := s.Apps.Recall(app.Name)
		past.With = nil
		for _, other := range apps[:min(len(apps), mostAppsInSet)] {
			if other.Name != app.Name {
				past.With = append(past.With, other.Name)
			}
		}
		if i > 0 {
			delete(s.Rounds, app.Name)
		}
	}
	return s.Rounds.Recall(apps[0].Name)
}
