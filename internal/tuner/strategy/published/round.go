package published

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// phase is a line of Algorithm 3.
type phase int

const (
	vmSimplex phase = iota
	appSimplex
	vmLearning
	appLearning
	stable
)

func (p phase) String() string {
	return [...]string{
		"Simplex search of VM sizes", "Simplex search of parameters",
		"learning VM sizes", "learning parameters", "holding what the search has found",
	}[p]
}

const (
	// steady is how many intervals within the SLO make performance stable, and upset how many outside it start
	// another round.
	steady = 4
	upset  = 2
	// shifted is the change in the logarithm of the load that starts the loop again.
	shifted = 0.3
)

// round is one appSet's place in Algorithm 3.
type round struct {
	Phase phase `json:"phase,omitempty"`
	// Turns has the agents at work in this phase: the VM agent under "", or one for each application.
	Turns map[string]*turn `json:"turns,omitempty"`
	// Streak counts the intervals in a row that met every SLO or, below zero, that did not.
	Streak int `json:"streak,omitempty"`
	// Load is what the appSet served when it became stable.
	Load float64 `json:"load,omitempty"`
}

// repeat gives another go to each agent whose last step was never begun, and keeps it from being scored for that step.
func (r *round) repeat(unmade map[tuner.Knob]bool) {
	for _, t := range r.Turns {
		if t == nil || !slices.ContainsFunc(t.Axes, func(axis string) bool { return unmade[knobOf(axis)] }) {
			continue
		}
		t.Undone, t.Moves = true, nil
		if t.Left >= 0 {
			t.Left++
		}
	}
}

// appSet is a set of applications whose VMs one agent tunes together: what the paper calls a virtual cluster.
type appSet struct {
	guard    *guard.Guard
	state    *State
	options  Options
	apps     []tuner.App
	proposal guard.Proposal
	starved  starved
}

func (c *appSet) advance(r *round) {
	g := c.guard
	if slices.ContainsFunc(c.apps, func(app tuner.App) bool { return !g.Measured(app.Name) }) {
		return
	}
	rewards, load := c.rewards(), 0.0
	met := true
	for _, app := range c.apps {
		load += g.Seen.Apps[app.Name].Load()
		met = met && g.Verdict(app.Name) == tuner.Met
	}
	if met {
		r.Streak = min(max(r.Streak, 0)+1, steady)
	} else {
		r.Streak = max(min(r.Streak, 0)-1, -upset)
	}
	if r.Phase == stable && (r.Streak == -upset || math.Abs(math.Log((load+1)/(r.Load+1))) > shifted) {
		r.Phase = vmSimplex
	}

	// A phase with nothing to do takes no interval.
	for range stable {
		if r.Phase == stable || c.work(r, rewards) {
			break
		}
		r.Phase, r.Turns, r.Load = r.Phase+1, nil, load
		if r.Phase == stable {
			// What the round has found is judged alone, not by the misses that it took to find it.
			r.Streak = max(r.Streak, 0)
		}
	}
	for _, app := range c.apps {
		c.proposal.Reports[app.Name] = tuner.AppReport{
			Summary: fmt.Sprintf("%s: %s", r.Phase, guard.Describe(app.SLO, g.Seen.Apps[app.Name])),
			Settled: r.Phase == stable && r.Streak == steady,
		}
	}
}

// rewards has each application's reward and, under "", their weighted mean.
func (c *appSet) rewards() map[string]float64 {
	rewards, weights := map[string]float64{}, 0.0
	for _, app := range c.apps {
		sample := c.guard.Seen.Apps[app.Name]
		rewards[app.Name] = c.options.Objective(app.SLO, sample, c.state.Apps.Recall(app.Name).due(app.SLO, sample))
		rewards[""] += app.Priority() * rewards[app.Name]
		weights += app.Priority()
	}
	rewards[""] /= weights
	return rewards
}

// work lets the agents of the phase act, and reports whether any of them still had something to do.
func (c *appSet) work(r *round, rewards map[string]float64) (busy bool) {
	searching := r.Phase == vmSimplex || r.Phase == appSimplex
	if searching && c.options.NoSimplex || !searching && c.options.NoLearning {
		return false
	}
	turns := map[string]*turn{}
	act := func(name string, axes []axis, apps ...tuner.App) {
		if len(axes) == 0 {
			return
		}
		a := agent{appSet: c, axes: axes, reward: rewards[name], turn: r.Turns[name], met: true}
		var samples []string
		for _, app := range apps {
			a.undoing = a.undoing || c.guard.Undoing(app.Name)
			a.met = a.met && c.guard.Verdict(app.Name) == tuner.Met
			samples = append(samples, guard.Describe(app.SLO, c.guard.Seen.Apps[app.Name]))
		}
		a.evidence = strings.Join(samples, "; ")
		busy = a.act(searching) || busy
		turns[name] = a.turn
	}
	if r.Phase == vmSimplex || r.Phase == vmLearning {
		act("", c.vmAxes(), c.apps...)
	} else {
		for _, app := range c.apps {
			act(app.Name, c.parameterAxes(app), app)
		}
	}
	r.Turns = turns
	return busy
}
