// Package engine is the entry to the tuner: one call turns an observation into a safe decision.
package engine

import (
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/bands"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// Strategy is a way of searching for the best configuration.
type Strategy string

// The strategies.
const (
	// Hybrid is the paper's loop, guided by a model of each application.
	Hybrid Strategy = "Hybrid"
	// Published is the loop and the constants of the paper.
	Published Strategy = "Published"
)

// State is all that the tuner remembers. Its zero value is a fresh start, and it survives encoding/json exactly.
type State struct {
	Guard guard.State `json:"guard"`
	Bands bands.State `json:"bands,omitempty"`
}

// Step learns from one interval and decides the next configuration.
func Step(_ Strategy, problem tuner.Problem, state *State, seen tuner.Observation) tuner.Decision {
	g := guard.Review(problem, &state.Guard, seen)
	return g.Decide(bands.Propose(g, &state.Bands))
}
