// Package replicas proposes how many machines of each entry run. The guard has the last word.
//
// The count follows from the entry's total CPU work and from the largest size that a machine can take and give
// back. Neither depends on the size that the tuner picks, so the two cannot chase each other. Where added CPU
// cannot be given back, replicas take the load first, and machines grow only once no more can be added.
//
// Like the tuner, the package is pure.
package replicas

import (
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// State is what is remembered of each group. Its zero value is a fresh start, and it survives encoding/json exactly.
type State = tuner.ByName[learning]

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

// Options vary the decision for comparison. The operator uses the zero value.
type Options struct {
	// NoForecast plans without the SVR forecast.
	NoForecast bool
}

// Scalable is the VMs whose number of machines is to be decided in one interval.
type Scalable struct {
	guard   *guard.Guard
	entries []*entry
}

// Review finds the scalable VMs, and keeps the strategy from doing with their sizes what their count is about to do.
func Review(g *guard.Guard, state *State) Scalable {
	s := Scalable{guard: g}
	for _, vm := range g.Problem.VMs {
		if vm.Scaling != nil {
			s.entries = append(s.entries, newEntry(g, vm, state.Recall(vm.Name)))
		}
	}
	if len(s.entries) > 0 {
		pools := g.Ledger()
		for _, e := range s.entries {
			e.forgetUnmade()
			e.narrow(pools)
		}
	}
	return s
}

// Decide learns from the interval, and adds to a decision the counts that the guard grants.
func (s Scalable) Decide(decision *tuner.Decision, options Options) {
	if len(s.entries) == 0 {
		return
	}
	pools := s.guard.LedgerOf(decision.Config)
	for _, e := range byWeight(s.entries) {
		e.learn(decision, options)
		e.decide(pools)
	}
}
