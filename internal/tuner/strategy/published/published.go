// Package published is the loop of Bu, Rao and Xu's CoTuner paper (Algorithms 1 to 3) with its constants.
package published

import (
	"cmp"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/strategy/utilization"
)

// Options replace or remove parts of the loop. The zero value is the paper's algorithm.
type Options struct {
	// NoSimplex learns in the whole space, and NoLearning stops after the Simplex search.
	NoSimplex, NoLearning bool
	// NoValues takes the learner's steps, but learns nothing from their rewards.
	NoValues bool
	// Unguided explores without a guide, which is the epsilon-greedy policy.
	Unguided bool
	// Exploration is the chance of a random action, and Tolerance the threshold that stops the Simplex search.
	Exploration, Tolerance float64
	Guide                  Guide
	Objective              Objective
}

func (o Options) withDefaults() Options {
	o.Exploration = cmp.Or(o.Exploration, 0.3)
	o.Tolerance = cmp.Or(o.Tolerance, 0.05)
	if o.Guide == nil {
		o.Guide = UtilizationGuide
	}
	if o.Unguided {
		o.Guide = func(Situation) Advice { return Advice{} }
	}
	if o.Objective == nil {
		o.Objective = Reward
	}
	return o
}

const (
	// awaited is how many intervals an appSet waits for an application's sample before going on without it.
	awaited = 2
	// mostAppsInSet bounds an appSet, because a simplex needs an interval for each of its dimensions.
	mostAppsInSet = 4
)

// Propose advances every appSet's loop by one interval.
func Propose(g *guard.Guard, state *State, options Options) guard.Proposal {
	state.begin(g.Problem, g.Seen)
	proposal := g.Hold()
	options = options.withDefaults()

	var active []tuner.App
	for _, app := range g.Problem.Apps {
		past := state.Apps.Recall(app.Name)
		past.Quiet = min(past.Quiet+1, awaited+1)
		if g.Measured(app.Name) {
			past.Quiet = 0
		}
		if past.Quiet <= awaited && !g.Seen.Passive {
			active = append(active, app)
		}
	}
	starved := findStarved(g)
	for _, apps := range appSets(g.Problem, state, active) {
		c := appSet{guard: g, state: state, options: options, apps: apps, proposal: proposal, starved: starved}
		c.advance(state.roundOf(apps))
	}
	proposal.Explores = true
	if g.Planned() {
		utilization.Forget(g.Problem, &state.Bands)
	} else {
		followBands(g, state, proposal)
		starved.reclaim(g, proposal.Next)
	}
	return proposal
}

// appSets puts together the applications that share a VM, and then those that share a pool while the sets stay small.
func appSets(problem tuner.Problem, state *State, apps []tuner.App) [][]tuner.App {
	sets := make([][]tuner.App, len(apps))
	parent := make([]int, len(apps))
	root := func(i int) int {
		for parent[i] != i {
			i = parent[i]
		}
		return i
	}
	join := func(a, b int) {
		if first, second := min(root(a), root(b)), max(root(a), root(b)); first != second {
			sets[first] = append(sets[first], sets[second]...)
			sets[second], parent[second] = nil, first
		}
	}
	owner := map[string]int{}
	for i, app := range apps {
		sets[i], parent[i] = []tuner.App{app}, i
		for _, vm := range app.VMs {
			if other, shared := owner[vm]; shared {
				join(other, i)
			}
			owner[vm] = i
		}
	}
	for _, pool := range problem.Pools {
		previous := -1
		for _, vm := range pool.VMs {
			if i, owned := owner[vm]; owned && state.Apps.Recall(apps[i].Name).Apart == 0 {
				if previous >= 0 && len(sets[root(previous)])+len(sets[root(i)]) <= mostAppsInSet {
					join(previous, i)
				}
				previous = i
			}
		}
	}
	return slices.DeleteFunc(sets, func(set []tuner.App) bool { return set == nil })
}
