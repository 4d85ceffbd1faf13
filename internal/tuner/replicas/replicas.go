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

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Group makes a VM of the problem scalable. The VM's Replicas and usage cover only the machines that serve.
type Group struct {
	Min, Max int64
	// Booting counts the machines that have been asked for and do not serve yet. The capacity of the
	// problem's pools leaves out what they hold.
	Booting int64
	// NewSize is what a new machine starts with.
	NewSize resources.Size
	// Boot is how many intervals a new machine misses. After Patience intervals, if set, it is given up.
	Boot, Patience int
	// Outside names the VM's pools that a new machine need not draw on, such as the host of the others.
	Outside []string
	// Frozen means that the count will only be shown, while sizes and parameters may still change.
	Frozen bool
}

// Count is the decision for one group.
type Count struct {
	// Count includes the machines that are booting. If the observation is passive or the group frozen, it is a recommendation.
	Count   int64
	Changed bool
	// Reason explains a change, or why one that is called for is not made.
	Reason string
}

// Decision is the tuner's, with a count for each group. Sizes are to be applied before counts.
type Decision struct {
	tuner.Decision

	Replicas map[string]Count
}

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

// Step learns from one interval and decides counts, sizes and parameters. groups is keyed by VM;
// without any, the decision is tune's own.
func Step(tune Tuner, problem tuner.Problem, groups map[string]Group, state *State, seen tuner.Observation) Decision {
	return StepWith(tune, Options{}, problem, groups, state, seen)
}

// StepWith is Step for a variant.
func StepWith(tune Tuner, options Options, problem tuner.Problem, groups map[string]Group, state *State, seen tuner.Observation) Decision {
	state.Age()
	var entries []*entry
	for _, vm := range problem.VMs {
		if group, scalable := groups[vm.Name]; scalable {
			entries = append(entries, newEntry(problem, vm, group, state.Recall(vm.Name), seen))
		}
	}
	if len(entries) == 0 {
		return Decision{Decision: tune(problem, seen)}
	}

	narrowed, before := seen, newLedger(problem, seen.Config)
	narrowed.Limits = map[string]tuner.Limits{}
	maps.Copy(narrowed.Limits, seen.Limits)
	for _, e := range entries {
		e.narrow(narrowed.Limits, before)
	}
	decision := Decision{Decision: tune(problem, narrowed), Replicas: make(map[string]Count, len(entries))}

	after := newLedger(problem, decision.Config)
	for _, e := range byWeight(entries) {
		e.learn(&decision.Decision, options)
		decision.Replicas[e.vm.Name] = e.decide(after)
	}
	return decision
}
