package engine_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history"
)

// chaos makes up problems and measurements that no real system would keep to.
type chaos struct{ *rand.Rand }

func (c chaos) oneIn(n int) bool { return c.IntN(n) == 0 }

func (c chaos) grid(unit int64) resources.Range {
	step := unit * (1 + c.Int64N(4))
	low := unit * (1 + c.Int64N(6))
	if c.oneIn(8) {
		return resources.Fixed(low)
	}
	return resources.Range{Min: low, Max: low + step*c.Int64N(30) + c.Int64N(step), Step: step}
}

// value is usually inside the range, and now and then off its grid or outside it.
func (c chaos) value(r resources.Range) int64 {
	if c.oneIn(5) {
		return 1 + c.Int64N(2*max(r.Max, 1))
	}
	return r.Floor(r.Min + c.Int64N(r.Max-r.Min+1))
}

func (c chaos) problem(seed uint64) (tuner.Problem, tuner.Config) {
	problem, config := tuner.NewProblem(seed), tuner.Config{}.Clone()
	problem.Goal = []tuner.Goal{tuner.Efficiency, tuner.Efficiency, tuner.Performance, tuner.Utilization}[c.IntN(4)]
	var names []string
	for i := range 1 + c.IntN(4) {
		vm := tuner.VM{
			Name: fmt.Sprint("vm", i), Replicas: c.Int64N(3), CPU: c.grid(100), Memory: c.grid(128),
			MemoryOverhead: 128, ResizeCost: c.Float64() / 4,
		}
		size := resources.Size{CPU: c.value(vm.CPU), Memory: c.value(vm.Memory)}
		for c.oneIn(4) || len(vm.Shapes) == 1 {
			vm.Shapes = append(vm.Shapes, resources.Size{CPU: c.value(vm.CPU), Memory: c.value(vm.Memory)})
		}
		problem.VMs, config.VMs[vm.Name], names = append(problem.VMs, vm), size, append(names, vm.Name)
	}
	for i := range c.IntN(3) {
		pool := tuner.Pool{Name: fmt.Sprint("pool", i), VMs: names[c.IntN(len(names)):]}
		used := total(problem, config, pool)
		pool.Capacity = resources.Size{CPU: used.CPU * c.Int64N(8) / 4, Memory: used.Memory * c.Int64N(8) / 4}
		problem.Pools = append(problem.Pools, pool)
	}
	for i := range 1 + c.IntN(3) {
		app := c.app(fmt.Sprint("app", i), names[c.IntN(len(names)):])
		problem.Apps, config.Parameters[app.Name] = append(problem.Apps, app), map[string]int64{}
		for _, p := range app.Parameters {
			config.Parameters[app.Name][p.Name] = c.value(p.Range)
		}
	}
	return problem, config
}

func (c chaos) app(name string, vms []string) tuner.App {
	app := tuner.App{
		Name: name, VMs: vms, Weight: float64(c.IntN(4)), Lead: c.IntN(4),
		SLO: tuner.SLO{ResponseTime: 0.1, MaxErrorRatio: 0.01},
	}
	for k := range c.IntN(4) {
		p := tuner.Parameter{
			Name: fmt.Sprint("p", k), VM: vms[c.IntN(len(vms))], Range: c.grid(8), NeedsRestart: c.oneIn(5),
		}
		switch c.IntN(4) {
		case 0:
			p.Range, p.MemoryPerUnit, p.MaxShrink = c.grid(16*mib), 1.0/mib, tuner.DefaultMaxShrink
			p.BootValue = p.Range.Min * c.Int64N(3)
		case 1:
			p.Range, p.Unordered = resources.Range{Max: c.Int64N(4), Step: 1}, true
		case 2:
			p.Range.Min -= p.Range.Step * c.Int64N(8)
		}
		app.Parameters = append(app.Parameters, p)
	}
	return app
}

func (c chaos) measurement(usual float64) float64 {
	if c.oneIn(25) {
		return []float64{0, 1e-9, 1e9, -1, math.NaN(), math.Inf(1)}[c.IntN(6)]
	}
	return usual * math.Exp(0.5*c.NormFloat64())
}

func (c chaos) observe(problem tuner.Problem, config tuner.Config) tuner.Observation {
	seen := tuner.Observation{
		Config: config, MayRestart: c.oneIn(4), Passive: c.oneIn(15), Frozen: map[tuner.Knob]bool{},
		Apps: map[string]tuner.Sample{}, Usage: map[string]tuner.Usage{}, Limits: map[string]tuner.Limits{},
	}
	for _, app := range problem.Apps {
		sample := tuner.Sample{ResponseTime: c.measurement(0.06), Throughput: c.measurement(100)}
		switch c.IntN(12) {
		case 0:
			continue
		case 1:
			sample = tuner.Sample{Silent: true, Offered: float64(100 * c.IntN(2))}
		case 2:
			sample.ErrorRatio = c.measurement(0.2)
		case 3:
			sample.Offered = c.measurement(100)
		}
		seen.Apps[app.Name] = sample
		for _, p := range app.Parameters {
			seen.Frozen[tuner.Knob{App: app.Name, Name: p.Name}] = c.oneIn(15)
		}
	}
	for i, vm := range problem.VMs {
		seen.Frozen[tuner.Knob{Name: vm.Name}] = c.oneIn(15)
		if !c.oneIn(10) {
			seen.Usage[vm.Name] = tuner.Usage{CPU: new(c.measurement(0.5)), Memory: new(c.measurement(0.5))}
		}
		if size := config.VMs[vm.Name]; (uint64(i)+problem.Seed)%2 == 0 {
			seen.Limits[vm.Name] = tuner.Limits{
				Live: resources.Span{
					Floor:   resources.Size{CPU: size.CPU, Memory: size.Memory - c.Int64N(size.Memory)},
					Ceiling: size.Times(2),
				},
				Restart:   resources.Span{Ceiling: size.Times(3)},
				OneWayCPU: true,
			}
		}
	}
	c.underWay(problem, &seen)
	return seen
}

func total(problem tuner.Problem, config tuner.Config, pool tuner.Pool) (sum resources.Size) {
	for _, vm := range problem.VMs {
		if slices.Contains(pool.VMs, vm.Name) {
			sum = sum.Plus(config.VMs[vm.Name].Times(vm.Count()))
		}
	}
	return sum
}

// audit states the safety rules apart from the code that enforces them.
type audit struct {
	problem  tuner.Problem
	seen     tuner.Observation
	decision tuner.Decision
	broken   []string
}

func (a *audit) require(holds bool, format string, args ...any) {
	if !holds {
		a.broken = append(a.broken, fmt.Sprintf(format, args...))
	}
}

// acceptable means unchanged, on the grid, or closer to the bounds from outside them.
func acceptable(r resources.Range, from, to int64) bool {
	return to == from || r.Floor(to) == to || r.Top() < to && to < from || from < to && to < r.Min
}

func (a *audit) vm(vm tuner.VM, needBefore, need int64) {
	from, to := a.seen.Config.VMs[vm.Name], a.decision.Config.VMs[vm.Name]
	a.require(need <= to.Memory || need-to.Memory <= needBefore-from.Memory, "%s has %d MiB for a need of %d",
		vm.Name, to.Memory, need)
	if to == from {
		return
	}
	what := fmt.Sprintf("%s from %v to %v", vm.Name, from, to)
	a.reasoned(tuner.Knob{Name: vm.Name})
	if len(vm.Shapes) > 0 {
		a.require(slices.Contains(vm.Shapes, to), "%s: not a shape", what)
	} else {
		a.require(acceptable(vm.CPU, from.CPU, to.CPU) && acceptable(vm.Memory, from.Memory, to.Memory),
			"%s: off the grid", what)
	}
	limits, limited := a.seen.Limits[vm.Name]
	a.require(!limited || limits.Live.Holds(to) || a.seen.MayRestart && limits.Restart.Holds(to), "%s: outside %v",
		what, limits)
	if to.Max(from) != to {
		a.shrink(vm, from, to, what)
		a.require(to.Memory >= from.Memory || float64(need) <= guard.MemoryFill*float64(to.Memory)+1,
			"%s: no headroom over a need of %d", what, need)
	}
}

func (a *audit) shrink(vm tuner.VM, from, to resources.Size, what string) {
	usage := a.seen.Usage[vm.Name]
	known := func(share *float64) bool { return share != nil && *share >= 0 && !math.IsInf(*share, 0) }
	a.require(to.CPU >= from.CPU || known(usage.CPU), "%s: CPU use is unknown", what)
	fits := known(usage.Memory) && *usage.Memory*float64(from.Memory) <= guard.MemoryFill*float64(to.Memory)+1
	a.require(to.Memory >= from.Memory || fits,
		"%s: memory use is unknown or leaves no headroom", what)
	for _, app := range a.problem.Apps {
		blind := slices.Contains(app.VMs, vm.Name) && a.decision.Apps[app.Name].Verdict == tuner.Unknown
		a.require(!blind || a.problem.Goal == tuner.Utilization, "%s: %s is unknown", what, app.Name)
	}
}

func (a *audit) parameter(app tuner.App, p tuner.Parameter, overcommitted bool) {
	from, to := a.seen.Config.Parameters[app.Name][p.Name], a.decision.Config.Parameters[app.Name][p.Name]
	if to == from {
		return
	}
	what := fmt.Sprintf("%s/%s from %d to %d", app.Name, p.Name, from, to)
	a.reasoned(tuner.Knob{App: app.Name, Name: p.Name})
	a.require(acceptable(p.Range, from, to), "%s: off the grid %v", what, p.Range)
	a.require(!p.NeedsRestart || a.seen.MayRestart, "%s: needs a restart", what)
	sample, verdict := a.seen.Apps[app.Name], a.decision.Apps[app.Name].Verdict
	failing := sample.Silent || sample.ErrorRatio > app.SLO.MaxErrorRatio || sample.Throughput == 0
	a.require(p.MaxShrink == 0 || failing || float64(to) >= (1-p.MaxShrink)*float64(from) || to >= from-p.Range.Step,
		"%s: too deep a cut", what)
	a.require(verdict == tuner.Met || verdict == tuner.Missed || overcommitted || !p.Range.Holds(from), "%s: while %s",
		what, verdict)
}

func (a *audit) reasoned(knob tuner.Knob) {
	reason := a.decision.Reasons[knob]
	a.require(!a.seen.Frozen[knob], "%v is frozen", knob)
	finite := !strings.Contains(reason, "NaN") && !strings.Contains(reason, "Inf")
	a.require(reason != "" && !strings.ContainsAny(reason, "\n") && finite, "%v has the reason %q", knob, reason)
}

func (a *audit) run() []string {
	before, after := a.problem.MemoryNeeds(a.seen.Config), a.problem.MemoryNeeds(a.decision.Config)
	for _, vm := range a.problem.VMs {
		a.vm(vm, before[vm.Name], after[vm.Name])
		if a.decision.Recommended.VMs[vm.Name] != a.seen.Config.VMs[vm.Name] {
			a.require(a.decision.Reasons[tuner.Knob{Name: vm.Name}] != "",
				"%s is recommended another size for no reason", vm.Name)
		}
	}
	for _, app := range a.problem.Apps {
		a.require(a.decision.Apps[app.Name].Summary != "", "%s has no summary", app.Name)
		for _, p := range app.Parameters {
			a.parameter(app, p, before[p.VM] > a.seen.Config.VMs[p.VM].Memory)
		}
	}
	for _, pool := range a.problem.Pools {
		most := pool.Limit().Max(total(a.problem, a.seen.Config, pool))
		for _, config := range []tuner.Config{a.decision.Config, a.decision.Recommended} {
			a.require(total(a.problem, config, pool).Max(most) == most, "%s holds %v, above %v",
				pool.Name, total(a.problem, config, pool), most)
		}
	}
	_, err := json.Marshal(a.decision.Apps)
	a.require(err == nil, "the reports cannot be stored: %v", err)
	return a.broken
}

// evidence checks that nothing is saved by a restart or from memory while there is no history.
func (a *audit) evidence() {
	for _, vm := range a.problem.VMs {
		from, to := a.seen.Config.VMs[vm.Name], a.decision.Config.VMs[vm.Name]
		advised := a.decision.Recommended.VMs[vm.Name]
		undone := strings.HasPrefix(a.decision.Reasons[tuner.Knob{Name: vm.Name}], "undo")
		if vm.CPU.Holds(from.CPU) && vm.Memory.Holds(from.Memory) && !undone {
			a.require(to.Memory >= from.Memory, "%s goes from %v to %v with no history", vm.Name, from, to)
			a.require(advised.Max(from) == advised, "%s has %v and is advised %v with no history",
				vm.Name, from, advised)
		}
	}
}

// past is how much a tuner knows at its first interval.
type past string

const (
	noPast   past = "no past"
	inALab   past = "no past required"
	someDays past = "nine days"
)

// fill gives each VM and application some days of readings, with gaps.
func (c chaos) fill(state *engine.State, problem tuner.Problem, config tuner.Config, now time.Time) {
	uses, services := map[string][]history.Use{}, map[string][]history.Service{}
	for at := now.Add(-9 * 24 * time.Hour); at.Before(now); at = at.Add(time.Hour) {
		seen := c.observe(problem, config)
		for _, vm := range problem.VMs {
			use := history.Use{Time: at, Size: config.VMs[vm.Name], Count: vm.Count(), Usage: seen.Usage[vm.Name]}
			uses[vm.Name] = append(uses[vm.Name], use)
		}
		for name, sample := range seen.Apps {
			// An SLO that is missed this often would bar every saving.
			sample.ResponseTime, sample.ErrorRatio, sample.Offered = sample.ResponseTime/4, 0, 0
			services[name] = append(services[name], history.Service{Time: at, Sample: sample})
		}
	}
	for name, past := range uses {
		state.Past.VM(name).Fill(past, now)
	}
	for name, past := range services {
		state.Past.App(name).Fill(past, now)
	}
}

// later is mostly the next interval, but the operator may have been down, or its clock set back.
func (c chaos) later(now time.Time, interval time.Duration) time.Time {
	if c.oneIn(8) {
		return now.Add(time.Duration(c.IntN(30*60)-2*60) * time.Minute)
	}
	return now.Add(interval)
}

// checkChaos audits every decision, and compares it with that of a tuner that is restarted in every interval.
func checkChaos(t *testing.T, strategy engine.Strategy, known past, seed uint64) {
	c := chaos{rand.New(rand.NewPCG(seed, 2))}
	problem, config := c.problem(seed)
	now := time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	var state, resumed engine.State
	if known == someDays {
		c.fill(&state, problem, config, now)
		if err := json.Unmarshal(encode(t, state), &resumed); err != nil {
			t.Fatal(err)
		}
	}
	for interval := range 25 {
		if c.oneIn(12) {
			problem, config = c.problem(seed)
		}
		seen := c.observe(problem, config.Clone())
		if known == inALab {
			problem.RequiredHistory, now = 0, now.Add(problem.Interval)
		} else {
			now = c.later(now, problem.Interval)
		}
		seen.Time, seen.WindowOpened = now, now.Truncate(time.Hour)
		decision := engine.Step(strategy, problem, &state, seen)
		checked := &audit{problem: problem, seen: seen, decision: decision}
		if known == noPast {
			checked.evidence()
		}
		if broken := checked.run(); broken != nil {
			t.Fatalf("seed %d, interval %d:\n%s", seed, interval, strings.Join(broken, "\n"))
		}

		stored := encode(t, resumed)
		resumed = engine.State{}
		if err := json.Unmarshal(stored, &resumed); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(decision, engine.Step(strategy, problem, &resumed, seen)); diff != "" {
			t.Fatalf("seed %d, interval %d: a resumed run differs:\n%s", seed, interval, diff)
		}
		if !c.oneIn(6) {
			config = decision.Config
		}
	}
}

var pasts = []past{noPast, inALab, someDays}

func TestEveryDecisionIsSafeAndResumable(t *testing.T) {
	for _, strategy := range strategies {
		for _, known := range pasts {
			t.Run(fmt.Sprint(strategy, ", ", known), func(t *testing.T) {
				for seed := range uint64(30) {
					checkChaos(t, strategy, known, seed)
				}
			})
		}
	}
}

func FuzzStep(f *testing.F) {
	f.Add(uint64(1000), true)
	f.Add(uint64(1001), false)
	f.Fuzz(func(t *testing.T, seed uint64, hybrid bool) {
		strategy := map[bool]engine.Strategy{true: engine.Hybrid, false: engine.Published}[hybrid]
		checkChaos(t, strategy, pasts[seed%uint64(len(pasts))], seed)
	})
}
