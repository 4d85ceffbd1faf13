// Package guard holds the safety rules. They bind every strategy: a strategy only proposes, and the
// guard turns its proposal into the nearest decision that is safe.
package guard

import (
	"maps"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/week"
	"cotuner.io/cotuner/internal/tuner/week/season"
)

// State is what the rules remember.
type State struct {
	Apps tuner.ByName[appRecord] `json:"apps,omitempty"`
	VMs  tuner.ByName[vmRecord]  `json:"vms,omitempty"`
	Week week.State              `json:"week,omitempty"`
	// Seasons is keyed by application.
	Seasons map[string]*season.Model `json:"seasons,omitempty"`
}

// Part is what is remembered of some VMs and applications.
func (s *State) Part(vms, apps []string) State {
	return State{
		Apps: tuner.Pick(s.Apps, apps), VMs: tuner.Pick(s.VMs, vms),
		Week: tuner.Pick(s.Week, vms), Seasons: tuner.Pick(s.Seasons, apps),
	}
}

// Add takes in what is remembered of other VMs and applications.
func (s *State) Add(part State) {
	tuner.PutAll(&s.Apps, part.Apps)
	tuner.PutAll(&s.VMs, part.VMs)
	tuner.PutAll(&s.Week, part.Week)
	tuner.PutAll(&s.Seasons, part.Seasons)
}

// Guard applies the rules to one interval.
type Guard struct {
	Problem tuner.Problem
	// Seen is the observation without the measurements that cannot be true.
	Seen tuner.Observation

	state    *State
	vms      map[string]tuner.VM
	appsOn   map[string][]tuner.App
	pools    map[string][]int
	needs    map[string]int64
	verdicts map[string]tuner.Verdict
	undo     map[string]*undo
	// holds says why an interval teaches nothing, and elsewhere marks the misses that are no fault of the VMs.
	holds     map[string]string
	elsewhere map[string]bool
	forced    map[tuner.Knob]forcedValue
	week      week.Plan
	forecasts map[string]*season.Forecast
	shortages map[string]shortage
	// waits says what keeps a VM from its advice.
	waits    map[string]string
	observed *Ledger
}

// Review judges an interval and records it in state and in the history.
func Review(problem tuner.Problem, state *State, past *history.State, seen tuner.Observation) *Guard {
	return ReviewWith(season.Options{}, problem, state, past, seen)
}

// ReviewWith is Review for a variant of the forecast.
func ReviewWith(
	options season.Options, problem tuner.Problem, state *State, past *history.State, seen tuner.Observation,
) *Guard {
	g := &Guard{
		Problem:   problem,
		Seen:      plausible(seen),
		state:     state,
		vms:       make(map[string]tuner.VM, len(problem.VMs)),
		appsOn:    problem.AppsByVM(),
		pools:     make(map[string][]int, len(problem.VMs)),
		needs:     problem.MemoryNeeds(seen.Config),
		verdicts:  make(map[string]tuner.Verdict, len(problem.Apps)),
		undo:      map[string]*undo{},
		holds:     map[string]string{},
		elsewhere: map[string]bool{},
		forced:    map[tuner.Knob]forcedValue{},
		shortages: map[string]shortage{},
		waits:     map[string]string{},
	}
	tasks := g.tasks()
	for _, app := range problem.Apps {
		_, wanted := tasks[app.Name]
		if wanted || past.Apps[app.Name] != nil {
			past.App(app.Name).KeepDetail(wanted)
		}
	}
	g.week = week.Review(problem, &state.Week, past, g.untested())
	g.forecast(tasks, past, options)
	for _, vm := range problem.VMs {
		g.vms[vm.Name] = vm
	}
	for i, pool := range problem.Pools {
		for _, name := range pool.VMs {
			g.pools[name] = append(g.pools[name], i)
		}
	}
	for _, app := range problem.Apps {
		g.judge(app)
	}
	g.observed = g.Ledger()
	for _, vm := range problem.VMs {
		g.watch(vm)
	}
	return g
}

// untested is the observation without the memory use of VMs whose parameters a test has raised, as the history
// would take that for a job and keep room for it.
func (g *Guard) untested() tuner.Observation {
	seen := g.Seen
	for _, app := range g.Problem.Apps {
		// A test waits for as long as nothing can judge it, and the history must go on meanwhile.
		sample, known := seen.Apps[app.Name]
		waits := !known || sample.Silent || seen.Disturbed[app.Name] || g.Problem.Goal == tuner.Utilization
		if waits || g.state.Apps.Recall(app.Name).Misses.Test == nil {
			continue
		}
		seen.Usage = maps.Clone(seen.Usage)
		for _, name := range app.VMs {
			seen.Usage[name] = tuner.Usage{CPU: seen.Usage[name].CPU}
		}
	}
	return seen
}

// VM looks a VM of the problem up by name.
func (g *Guard) VM(name string) (tuner.VM, bool) {
	vm, found := g.vms[name]
	return vm, found
}

// AppsOn are the applications that run on a VM.
func (g *Guard) AppsOn(vm string) []tuner.App { return g.appsOn[vm] }

// Verdict is how an application fared.
func (g *Guard) Verdict(app string) tuner.Verdict { return g.verdicts[app] }

// Measured reports whether the application had traffic and a sample that no restart or change under way spoilt,
// so that the interval can teach something.
func (g *Guard) Measured(app string) bool { return g.judged(app) && !g.Seen.Disturbed[app] }

// Disturbed reports whether one of a VM's applications was measured while a change was under way.
func (g *Guard) Disturbed(vm string) bool {
	return slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool { return g.Seen.Disturbed[app.Name] })
}

// judged reports whether the application had traffic and a verdict that may be acted on.
func (g *Guard) judged(app string) bool {
	return g.verdicts[app] == tuner.Met && g.holds[app] == "" || g.Suffers(app)
}

// total is the size of all of a VM's machines together.
func (g *Guard) total(vm string) resources.Size {
	return g.Seen.Config.VMs[vm].Times(g.vms[vm].Count())
}

// plausible drops what no working monitor reports, so that it counts as unknown and never reaches the state.
func plausible(seen tuner.Observation) tuner.Observation {
	share := func(v *float64) *float64 {
		if v == nil || !(*v >= 0 && *v < math.MaxFloat32) {
			return nil
		}
		return new(math.Min(*v, 1))
	}
	apps := make(map[string]tuner.Sample, len(seen.Apps))
	usage := make(map[string]tuner.Usage, len(seen.Usage))
	for name, s := range seen.Apps {
		if !s.Plausible() {
			continue
		}
		s.ErrorRatio = min(s.ErrorRatio, 1)
		if s.Silent || s.ResponseTime == 0 && s.Throughput == 0 {
			s = tuner.Sample{Silent: true, Offered: s.Offered, ErrorRatio: s.ErrorRatio}
		}
		apps[name] = s
	}
	for name, u := range seen.Usage {
		usage[name] = tuner.Usage{CPU: share(u.CPU), Memory: share(u.Memory), Cache: share(u.Cache)}
	}
	seen.Apps, seen.Usage = apps, usage
	return seen
}
