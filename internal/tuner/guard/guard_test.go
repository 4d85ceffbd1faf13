package guard_test

import (
	"strings"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history"
)

var (
	healthy = tuner.Sample{ResponseTime: 0.05, Throughput: 100}
	slow    = tuner.Sample{ResponseTime: 0.3, Throughput: 100}
	silent  = tuner.Sample{Silent: true}
)

// rig is one application on the VMs web and db, under a strategy that does what the test says.
type rig struct {
	t       *testing.T
	problem tuner.Problem
	state   guard.State
	past    history.State
	seen    tuner.Observation
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, problem: tuner.NewProblem(1)}
	r.problem.RequiredHistory = 0
	r.seen = tuner.Observation{
		Config: tuner.Config{}.Clone(), Usage: map[string]tuner.Usage{}, Limits: map[string]tuner.Limits{},
	}
	for _, name := range []string{"web", "db"} {
		r.problem.VMs = append(r.problem.VMs, tuner.VM{
			Name: name, MemoryOverhead: 200,
			CPU:    resources.Range{Min: 500, Max: 8000, Step: 500},
			Memory: resources.Range{Min: 500, Max: 8000, Step: 100},
		})
		r.seen.Config.VMs[name] = resources.Size{CPU: 2000, Memory: 4000}
		r.use(name, 0.2, 0.3)
	}
	r.problem.Apps = []tuner.App{{
		Name: "app", VMs: []string{"web", "db"}, SLO: tuner.SLO{ResponseTime: 0.1, MaxErrorRatio: 0.01},
		Parameters: []tuner.Parameter{
			{Name: "threads", VM: "web", Range: resources.Range{Min: 10, Max: 500, Step: 10}},
			{
				Name: "pool", VM: "db", Range: resources.Range{Min: 100, Max: 6000, Step: 50}, MemoryPerUnit: 1,
				MaxShrink: 0.25,
			},
		},
	}}
	r.seen.Config.Parameters["app"] = map[string]int64{"threads": 100, "pool": 1000}
	return r
}

func (r *rig) use(vm string, cpu, memory float64) {
	r.seen.Usage[vm] = tuner.Usage{CPU: &cpu, Memory: &memory}
}

// oneWayWeb puts the web VM under KubeVirt's limits.
func (r *rig) oneWayWeb() {
	const vm = "web"
	size, most := r.seen.Config.VMs[vm], resources.Size{CPU: 8000, Memory: 8000}
	r.seen.Limits[vm] = tuner.Limits{
		Live: resources.Span{Floor: size, Ceiling: most}, Restart: resources.Span{Ceiling: most}, OneWayCPU: true,
	}
}

type change func(guard.Plan)

func set(parameter string, value int64) change {
	return func(p guard.Plan) { p.Set("app", parameter, value, "asked for") }
}

func resize(vm string, cpu, memory int64) change {
	return func(p guard.Plan) { p.Resize(vm, resources.Size{CPU: cpu, Memory: memory}, "asked for") }
}

// step applies the decision. A zero sample stands for an unknown one.
func (r *rig) step(sample tuner.Sample, changes ...change) tuner.Decision {
	r.seen.Apps = map[string]tuner.Sample{}
	if sample != (tuner.Sample{}) {
		r.seen.Apps["app"] = sample
	}
	g := guard.Review(r.problem, &r.state, &r.past, r.seen)
	proposal := g.Hold()
	for _, w := range changes {
		w(proposal.Next)
		w(proposal.Best)
	}
	decision := g.Decide(proposal)
	r.seen.Config = decision.Config
	return decision
}

func (r *rig) wantValue(parameter string, want int64) {
	r.t.Helper()
	if got := r.seen.Config.Parameters["app"][parameter]; got != want {
		r.t.Errorf("%s is %d, want %d", parameter, got, want)
	}
}

func (r *rig) wantSize(vm string, cpu, memory int64) {
	r.t.Helper()
	if got, want := r.seen.Config.VMs[vm], (resources.Size{CPU: cpu, Memory: memory}); got != want {
		r.t.Errorf("%s has %v, want %v", vm, got, want)
	}
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		sample tuner.Sample
		want   tuner.Verdict
	}{
		"healthy":               {healthy, tuner.Met},
		"slow":                  {slow, tuner.Missed},
		"quick failures":        {tuner.Sample{ResponseTime: 0.001, Throughput: 100, ErrorRatio: 0.3}, tuner.Missed},
		"shedding":              {tuner.Sample{ResponseTime: 0.001, Throughput: 50, Offered: 100}, tuner.Missed},
		"no traffic":            {silent, tuner.Idle},
		"silent under requests": {tuner.Sample{Silent: true, Offered: 100}, tuner.Missed},
		"no sample":             {tuner.Sample{}, tuner.Unknown},
		"an impossible sample":  {tuner.Sample{ResponseTime: -1, Throughput: 100}, tuner.Unknown},
	} {
		if got := newRig(t).step(c.sample).Apps["app"].Verdict; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestSilenceWithFullMemoryIsAMissUnlessACacheFillsIt(t *testing.T) {
	for before, want := range map[float64]tuner.Verdict{0.6: tuner.Missed, 0.99: tuner.Idle} {
		r := newRig(t)
		r.use("db", 0.2, before)
		r.step(healthy)
		r.use("db", 0, 0.99)
		if got := r.step(silent).Apps["app"].Verdict; got != want {
			t.Errorf("after %.2f in good times: %s, want %s", before, got, want)
		}
	}
}

func TestUnknownAndIdleIntervalsHold(t *testing.T) {
	for _, sample := range []tuner.Sample{{}, silent} {
		r := newRig(t)
		r.step(sample, set("threads", 50), resize("web", 1000, 3000), resize("db", 4000, 5000))
		r.wantValue("threads", 100)
		r.wantSize("web", 2000, 4000)
		r.wantSize("db", 2000, 4000)
	}
}

func TestAParameterGrowsOnlyWithItsVM(t *testing.T) {
	r := newRig(t)
	r.step(healthy, set("pool", 4300))
	r.wantValue("pool", 4300)
	r.wantSize("db", 2000, 5000)

	r.problem.Pools = []tuner.Pool{{Name: "budget", Capacity: resources.Size{Memory: 9500}, VMs: []string{"web", "db"}}}
	r.step(healthy, set("pool", 6000))
	r.wantSize("db", 2000, 5500)
	r.wantValue("pool", 4750)
}

func TestAVMThatOthersShrankLowersItsParameters(t *testing.T) {
	r := newRig(t)
	r.seen.Config.VMs["db"] = resources.Size{CPU: 2000, Memory: 1000}
	r.seen.Frozen = map[tuner.Knob]bool{{Name: "db"}: true}
	r.step(tuner.Sample{})
	r.wantValue("pool", 800)
}

func TestShrinksAreBounded(t *testing.T) {
	r := newRig(t)
	r.use("db", 0.2, 0.8)
	decision := r.step(healthy, set("pool", 100), resize("web", 2000, 500), resize("db", 2000, 500))
	r.wantValue("pool", 750)
	r.wantSize("web", 2000, 2800)
	r.wantSize("db", 2000, 3600)
	if got := decision.Recommended.VMs["web"].Memory; got != 1400 {
		t.Errorf("recommended %d MiB for 1200 in use, want 1400", got)
	}
}

func TestValuesOutsideTheBoundsComeInside(t *testing.T) {
	r := newRig(t)
	r.problem.Apps[0].Parameters[1].Range.Max = 600
	r.problem.VMs[0].CPU.Min = 3000
	r.step(healthy)
	r.wantValue("pool", 750)
	r.wantSize("web", 3000, 4000)
	r.step(healthy)
	r.wantValue("pool", 600)
}

func TestWhatNeedsARestartIsOnlyRecommended(t *testing.T) {
	r := newRig(t)
	r.oneWayWeb()
	r.problem.Apps[0].Parameters[0].NeedsRestart = true
	decision := r.step(healthy, set("threads", 50), resize("web", 1000, 4000))
	r.wantValue("threads", 100)
	r.wantSize("web", 2000, 4000)
	if best := decision.Recommended; best.VMs["web"].CPU != 1000 || best.Parameters["app"]["threads"] != 50 ||
		len(decision.Reasons) != 2 {
		t.Errorf("recommended %v because %v", best, decision.Reasons)
	}
}

func TestOneWayCPUNeedsSustainedSaturation(t *testing.T) {
	r := newRig(t)
	r.oneWayWeb()
	for _, whyBusy := range []float64{0.95, 0.95, 0.3, 0.95, 0.95} {
		r.use("web", whyBusy, 0.3)
		r.step(healthy, resize("web", 3000, 4000))
		r.wantSize("web", 2000, 4000)
	}
	r.step(healthy, resize("web", 3000, 4000))
	r.wantSize("web", 3000, 4000)
}

func TestAFailedMemorySizeIsNotRetriedAtThatLoad(t *testing.T) {
	r := newRig(t)
	r.step(healthy, resize("web", 2000, 3000))
	r.use("web", 0.2, 1)
	r.step(slow)
	r.wantSize("web", 2000, 4500)

	r.use("web", 0.2, 0.3)
	r.step(healthy, resize("web", 2000, 4000))
	r.step(healthy, resize("web", 2000, 3000))
	r.wantSize("web", 2000, 3100)
	r.step(tuner.Sample{ResponseTime: 0.05, Throughput: 40}, resize("web", 2000, 3000))
	r.wantSize("web", 2000, 3000)
}

func TestAChangeThatHurtsIsUndone(t *testing.T) {
	for name, harm := range map[string]tuner.Sample{
		"slow": slow, "silent": silent, "failing": {ResponseTime: 0.01, Throughput: 300, ErrorRatio: 0.5},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.step(healthy, set("threads", 50), resize("web", 1000, 4000), resize("db", 3000, 4000))
			r.step(tuner.Sample{})
			decision := r.step(harm, set("threads", 20))
			r.wantValue("threads", 100)
			r.wantSize("web", 2000, 4000)
			r.wantSize("db", 3000, 4000)
			if reason := decision.Reasons[tuner.Knob{App: "app", Name: "threads"}]; !strings.HasPrefix(reason, "undo") {
				t.Errorf("the reason is %q", reason)
			}
			r.step(harm)
			r.wantValue("threads", 100)
		})
	}
}

func TestAChangeThatDidNotCauseTheMissStays(t *testing.T) {
	starved := tuner.Sample{ResponseTime: 0.6, Throughput: 140, ErrorRatio: 0.5, Offered: 280}
	for name, c := range map[string]struct{ before, after tuner.Sample }{
		"no worse than before": {slow, slow},
		"the load jumped":      {healthy, tuner.Sample{ResponseTime: 0.3, Throughput: 200}},
		"more is served": {
			starved, tuner.Sample{ResponseTime: 2, Throughput: 250, ErrorRatio: 0.1, Offered: 280},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.step(c.before, set("threads", 300))
			r.step(c.after)
			r.wantValue("threads", 300)
		})
	}
}

func TestADeepUndoGoesInStepsUnlessRequestsFail(t *testing.T) {
	r := newRig(t)
	r.step(healthy, set("pool", 2000))
	for _, want := range []int64{1500, 1150, 1000, 1000} {
		r.step(slow)
		r.wantValue("pool", want)
	}
	r.step(healthy, set("pool", 2000))
	r.step(silent)
	r.wantValue("pool", 1000)
}

func TestAnUndoTakesBackWhatItHandedToAnotherVM(t *testing.T) {
	r := newRig(t)
	r.problem.Pools = []tuner.Pool{{Name: "budget", Capacity: resources.Size{CPU: 4000}, VMs: []string{"web", "db"}}}
	r.step(healthy, resize("web", 1000, 4000), resize("db", 3000, 4000))
	r.wantSize("db", 3000, 4000)
	r.step(slow)
	r.wantSize("web", 2000, 4000)
	r.wantSize("db", 2000, 4000)
}

func TestARestartGetsOneIntervalToWarmUp(t *testing.T) {
	r := newRig(t)
	r.oneWayWeb()
	r.seen.MayRestart = true
	r.step(healthy, resize("web", 1000, 4000))
	r.oneWayWeb()
	r.step(slow)
	r.wantSize("web", 1000, 4000)
	r.step(slow)
	r.wantSize("web", 2000, 4000)
}

func TestAParameterDoesNotGrowIntoFullMemoryThatCannotGrow(t *testing.T) {
	r := newRig(t)
	r.seen.Frozen = map[tuner.Knob]bool{{Name: "db"}: true}
	r.use("db", 0.2, 1)
	r.step(slow, set("pool", 1500))
	r.wantValue("pool", 1000)
}
