package hybrid

import (
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// change is a kind of change that can disturb an application for a while.
type change int

const (
	resize change = iota
	restart
	changes
)

// afterEffect is how many intervals a change is held responsible for.
const afterEffect = 3

// changePenalty learns by temporal differences what a kind of change costs beyond its stated price: the misses
// while a VM migrates, or while a restarted server warms up. The state is the kind of the last change and its age.
type changePenalty struct {
	Values [changes][afterEffect]float64 `json:"values,omitzero"`
	Kind   change                        `json:"kind,omitempty"`
	// Left is how many intervals of the last change are still to come.
	Left int `json:"left,omitempty"`
}

func (a *changePenalty) begin(kind change) { a.Kind, a.Left = kind, afterEffect }

// observe takes the loss of an interval that neither the load nor the new configuration explains.
func (a *changePenalty) observe(loss float64) {
	// Restarts are rare, so each one has to teach more.
	const discount = 0.9
	rate := [changes]float64{resize: 0.15, restart: 0.6}[a.Kind]
	if a.Left == 0 {
		return
	}
	values := &a.Values[a.Kind]
	age := afterEffect - a.Left
	if age+1 < afterEffect {
		loss += discount * values[age+1]
	}
	values[age] = noise.Round(values[age] + rate*(loss-values[age]))
	a.Left--
}

// skip passes an interval that teaches the model nothing. A miss in one is the warm-up after a restart.
func (a *changePenalty) skip(g *guard.Guard, app tuner.App) {
	if g.Verdict(app.Name) == tuner.Missed && !g.Seen.Disturbed[app.Name] {
		a.observe(2 * missCost)
	}
}

func (p *planner) changePenalty(kind change) float64 {
	if p.options.NoTD {
		return 0
	}
	return p.past.Penalty.Values[kind][0]
}
