// Package replicas proposes how many machines of each VM run. The guard has the last word.
//
// The count follows from the VM's total CPU work and from the largest size that a machine can take and give
// back. Neither depends on the size that the tuner picks, so the two cannot chase each other. Where added CPU
// cannot be given back, replicas take the load first, and machines grow only once no more can be added.
//
// Like the tuner, the package is pure.
package replicas

import (
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// State is what is remembered of each VM. Its zero value is a fresh start, and it survives encoding/json exactly.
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

// Scalable is the VMs whose number of machines is to be decided in one interval.
type Scalable struct {
	guard   *guard.Guard
	scalers []*scaler
}

// Review finds the scalable VMs, and keeps the strategy from doing with their sizes what their count is about to do.
func Review(g *guard.Guard, state *State) Scalable {
	s := Scalable{guard: g}
	for _, vm := range g.Problem.VMs {
		if vm.Scaling != nil {
			s.scalers = append(s.scalers, newScaler(g, vm, state.Recall(vm.Name)))
		}
	}
	if len(s.scalers) > 0 {
		ledger := g.Ledger()
		for _, e := range s.scalers {
			e.forgetUnmade()
			e.narrow(ledger)
		}
	}
	return s
}

// Decide learns from the interval, and adds to a decision the counts that the guard grants.
func (s Scalable) Decide(decision *tuner.Decision) {
	if len(s.scalers) == 0 {
		return
	}
	ledger := s.guard.LedgerOf(decision.Config)
	for _, e := range byWeight(s.scalers) {
		e.learn(decision)
		e.decide(ledger)
	}
}
