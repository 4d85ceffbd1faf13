// Package engine is the entry to the tuner: one call turns an observation into a safe decision.
package engine

import (
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/replicas"
	"cotuner.io/cotuner/internal/tuner/strategy/hybrid"
	"cotuner.io/cotuner/internal/tuner/strategy/published"
	"cotuner.io/cotuner/internal/tuner/strategy/utilization"
	"cotuner.io/cotuner/internal/tuner/week/season"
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
	Learning Learning       `json:"engine"`
	Replicas replicas.State `json:"replicas,omitempty"`
	// Past is the one part that the caller adds to, from Prometheus.
	Past history.State `json:"past,omitzero"`
}

// Learning is what the guard and the strategies remember.
type Learning struct {
	Guard     guard.State       `json:"guard,omitzero"`
	Bands     utilization.State `json:"bands,omitempty"`
	Hybrid    hybrid.State      `json:"hybrid,omitempty"`
	Published published.State   `json:"published,omitzero"`
}

// Options vary the strategies for comparison. The operator uses the zero value.
type Options struct {
	Hybrid    hybrid.Options
	Published published.Options
	Season    season.Options
}

// Step learns from one interval and decides the next configuration.
func Step(strategy Strategy, problem tuner.Problem, state *State, seen tuner.Observation) tuner.Decision {
	return StepWith(strategy, Options{}, problem, state, seen)
}

// StepWith is Step for a variant of a strategy.
func StepWith(
	strategy Strategy, options Options, problem tuner.Problem, state *State, seen tuner.Observation,
) tuner.Decision {
	g := guard.ReviewWith(options.Season, problem, &state.Learning.Guard, &state.Past, seen)
	scalable := replicas.Review(g, &state.Replicas)
	decision := g.Decide(propose(strategy, options, g, &state.Learning))
	scalable.Decide(&decision)
	return decision
}

func propose(strategy Strategy, options Options, g *guard.Guard, state *Learning) guard.Proposal {
	switch {
	case g.Problem.Goal == tuner.Utilization:
		return utilization.Propose(g, &state.Bands)
	case strategy == Published:
		return published.Propose(g, &state.Published, options.Published)
	}
	return hybrid.Propose(g, &state.Hybrid, options.Hybrid)
}
