// Package hybrid is the default strategy: the paper's loop, guided by a model of each application.
//
// In each interval the application agent searches the model for promising parameter values, and the VM agent
// then sizes the VMs for them. Both minimise one loss: the bill, plus the risk of a miss, plus the cost of
// change spread over the time for which it will pay.
package hybrid

import (
	"encoding/json"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
	"cotuner.io/cotuner/internal/tuner/model"
)

// Options remove parts of the strategy, to measure what each one earns. The zero value has them all.
type Options struct {
	// NoSimplex searches the model one parameter at a time.
	NoSimplex bool
}

// State is what the strategy remembers of each application.
type State = tuner.ByName[learning]

type learning struct {
	Demand demand.Tracker `json:"demand,omitzero"`
	// Forecast is for the status and for placement. The search does not use it.
	Forecast forecast.Series `json:"forecast,omitzero"`
	Model    model.State     `json:"model,omitzero"`
	// Aftermath is the price of a change that 0.1.0 learnt. Nothing reads it; it keeps those records whole.
	Aftermath json.RawMessage  `json:"aftermath,omitempty"`
	Schedule  searchSchedule   `json:"pace,omitzero"`
	Rejected  []rejectedChange `json:"setbacks,omitempty"`
	Week      weekSearch       `json:"week,omitzero"`
	Leaps     map[string]leap  `json:"leaps,omitempty"`
	// Bill is the usual price of what the application needs: the unit of every cost.
	Bill float64 `json:"bill,omitempty"`
	// Advice is the last recommendation, which stands until a clearly better one is found.
	Advice   *advice   `json:"advice,omitempty"`
	Rollback *rollback `json:"rollback,omitempty"`
}

// Propose learns from one interval and plans the next.
func Propose(g *guard.Guard, state *State, options Options) guard.Proposal {
	proposal := g.Hold()
	needs := g.Problem.MemoryNeeds(g.Seen.Config)
	pools := newAllocator(g, needs)
	var planners []*planner
	for _, app := range g.Problem.Apps {
		past := state.Recall(app.Name)
		past.forgetVetoed(app, g.Seen)
		past.forgetUnmade(app, g.Seen)
		if !g.Measured(app.Name) {
			past.Demand.Skip()
			past.Forecast.Skip()
			past.Advice.repeat(proposal.Best, app, g.Seen.Config)
			continue
		}
		if g.Planned() && past.skipsModel(g, app) {
			proposal.Reports[app.Name] = past.followLoad(g, app)
			past.Advice.repeat(proposal.Best, app, g.Seen.Config)
			continue
		}
		p := newPlanner(g, app, past, options, needs)
		if !g.Seen.Passive {
			p.plan(pools)
		}
		planners = append(planners, p)
	}
	if !g.Seen.Passive {
		pools.allocate(planners)
	}
	for _, p := range planners {
		p.advise(pools)
		p.propose(proposal)
	}
	if g.Planned() && g.Seen.Passive {
		for _, app := range g.Problem.Apps {
			adviseTrim(g, app, proposal.Best)
		}
	}
	return proposal
}
