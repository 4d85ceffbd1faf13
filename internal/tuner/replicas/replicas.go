// Package replicas extends the tuner's decision with how many machines of each entry run.
//
// The count follows from the entry's total CPU work and from the largest size that a machine can take and give
// back. Neither depends on the size that the tuner picks, so the two cannot chase each other. Where added CPU
// cannot be given back, replicas take the load first, and machines grow only once no more can be added.
//
// Like the tuner, the package is pure.
package replicas

import (
	"maps"

	"cotuner.io/cotuner/internal/tuner"
)

// State is what is remembered of each group. Its zero value is a fresh start, and it survives encoding/json exactly.
type State = tuner.Roster[learning]

type learning struct {
	Work      work      `json:"work,omitzero"`
	Capacity  capacity  `json:"capacity,omitzero"`
	Footprint footprint `json:"footprint,omitzero"`
	Arrival   arrival   `json:"arrival,omitzero"`
	Probe     probe     `json:"probe,omitzero"`
	Lead      int       `json:"lead,omitempty"`
	// Calm counts the intervals in a row in which fewer machines would have done.
	Calm int `json:"calm,omitempty"`
	// Trial is the last scale-in, until a sample has judged it.
	Trial *trial `json:"trial,omitempty"`
}

// Tuner decides sizes and parameters: it is engine.Step, bound to a strategy and a state.
type Tuner func(tuner.Problem, tuner.Observation) tuner.Decision

// Options vary the decision for comparison. The operator uses the zero value.
type Options struct {
	// NoForecast plans without the SVR forecast.
	NoForecast bool
}

// Step learns from one interval and decides counts, sizes and parameters.
func Step(tune Tuner, options Options, problem tuner.Problem, state *State, seen tuner.Observation) tuner.Decision {
	state.Age()
	var entries []*entry
	for _, vm := range problem.VMs {
		if vm.Scaling != nil {
			entries = append(entries, newEntry(problem, vm, *vm.Scaling, state.Recall(vm.Name), seen))
		}
	}
	if len(entries) == 0 {
		return tune(problem, seen)
	}

	narrowed, before := seen, newLedger(problem, seen.Config)
	narrowed.Limits = map[string]tuner.Limits{}
	maps.Copy(narrowed.Limits, seen.Limits)
	for _, e := range entries {
		e.narrow(narrowed.Limits, before)
	}
	decision := tune(problem, narrowed)
	decision.Replicas = make(map[string]tuner.Count, len(entries))

	after := newLedger(problem, decision.Config)
	for _, e := range byWeight(entries) {
		e.learn(&decision, options)
		decision.Replicas[e.vm.Name] = e.decide(after)
	}
	return decision
}
