// Package guard holds the safety rules. They bind every strategy: a strategy only proposes, and the
// guard turns its proposal into the nearest decision that is safe.
package guard

import (
	"math"

	"cotuner.io/cotuner/internal/tuner"
)

// State is what the rules remember.
type State struct {
	Apps tuner.Roster[appRecord] `json:"apps,omitempty"`
	VMs  tuner.Roster[vmRecord]  `json:"vms,omitempty"`
}

// Guard applies the rules to one interval.
type Guard struct {
	Problem tuner.Problem
	// Seen is the observation without the measurements that cannot be true.
	Seen tuner.Observation

	state    *State
	vms      map[string]tuner.VM
	tenants  map[string][]tuner.App
	pools    map[string][]int
	needs    map[string]int64
	verdicts map[string]tuner.Verdict
	undo     map[string]*undo
	// holds says why a missed interval teaches nothing.
	holds    map[string]string
	observed *Ledger
}

// Review judges an interval and records it in state.
func Review(problem tuner.Problem, state *State, seen tuner.Observation) *Guard {
	g := &Guard{
		Problem:  problem,
		Seen:     plausible(seen),
		state:    state,
		vms:      make(map[string]tuner.VM, len(problem.VMs)),
		tenants:  make(map[string][]tuner.App, len(problem.VMs)),
		pools:    make(map[string][]int, len(problem.VMs)),
		needs:    problem.MemoryNeeds(seen.Config),
		verdicts: make(map[string]tuner.Verdict, len(problem.Apps)),
		undo:     map[string]*undo{},
		holds:    map[string]string{},
	}
	state.Apps.Age()
	state.VMs.Age()
	for _, vm := range problem.VMs {
		g.vms[vm.Name] = vm
	}
	for i, pool := range problem.Pools {
		for _, name := range pool.VMs {
			g.pools[name] = append(g.pools[name], i)
		}
	}
	for _, app := range problem.Apps {
		for _, name := range app.VMs {
			g.tenants[name] = append(g.tenants[name], app)
		}
		g.judge(app)
	}
	for _, vm := range problem.VMs {
		g.watch(vm)
	}
	g.observed = g.Ledger()
	return g
}

// VM looks a VM of the problem up by name.
func (g *Guard) VM(name string) (tuner.VM, bool) {
	vm, found := g.vms[name]
	return vm, found
}

// Tenants are the applications that run on a VM.
func (g *Guard) Tenants(vm string) []tuner.App { return g.tenants[vm] }

// Verdict is how an application fared.
func (g *Guard) Verdict(app string) tuner.Verdict { return g.verdicts[app] }

// Measured reports whether the application had traffic and a sample that a restart did not spoil,
// so that the interval can teach something.
func (g *Guard) Measured(app string) bool {
	return g.verdicts[app] == tuner.Met || g.verdicts[app] == tuner.Missed && g.holds[app] == ""
}

// plausible drops what no working monitor reports, so that it counts as unknown and never reaches the state.
func plausible(seen tuner.Observation) tuner.Observation {
	const largest = 1e12
	valid := func(v float64) bool { return v >= 0 && v < largest }
	share := func(v *float64) *float64 {
		if v == nil || !valid(*v) {
			return nil
		}
		return new(math.Min(*v, 1))
	}
	apps, usage := make(map[string]tuner.Sample, len(seen.Apps)), make(map[string]tuner.Usage, len(seen.Usage))
	for name, s := range seen.Apps {
		if !valid(s.ResponseTime) || !valid(s.Throughput) || !valid(s.ErrorRatio) || !valid(s.Offered) {
			continue
		}
		s.ErrorRatio = min(s.ErrorRatio, 1)
		if s.Silent || s.ResponseTime == 0 && s.Throughput == 0 {
			s = tuner.Sample{Silent: true, Offered: s.Offered, ErrorRatio: s.ErrorRatio}
		}
		apps[name] = s
	}
	for name, u := range seen.Usage {
		usage[name] = tuner.Usage{CPU: share(u.CPU), Memory: share(u.Memory)}
	}
	seen.Apps, seen.Usage = apps, usage
	return seen
}
