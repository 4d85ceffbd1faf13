package world_test

import (
	"math"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/sim/world/worldtest"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shop is a world for the policy of testdata/shop.yaml.
type shop struct {
	*world.World

	cluster *policy.Cluster
}

func newShop(t testing.TB, options world.Options) shop {
	t.Helper()
	text, err := os.ReadFile("testdata/shop.yaml")
	must(t, err)
	given, err := worldtest.Policy(t.Context(), text)
	must(t, err)
	cluster, problem := given.Resolve()
	if problem != nil {
		t.Fatal(problem)
	}
	w, err := world.New(t.Context(), cluster, options)
	must(t, err)
	return shop{w, cluster}
}

func (s shop) web(t testing.TB) platform.Machine {
	t.Helper()
	machines, err := s.Inspect(t.Context(), "default", s.cluster.Spec.VMs[0])
	must(t, err)
	return machines[0]
}

var small = resources.Size{CPU: 1000, Memory: 1024}

func TestThePastIsServedAsFarBackAsItGoes(t *testing.T) {
	s := newShop(t, world.Options{Load: sim.Steps(sim.Day, 100, 200), Past: 2 * sim.Day})
	steps := prometheus.Steps{First: sim.Epoch.Add(-60 * time.Hour), Every: sim.Day, Count: 3}
	for text, want := range map[string][]float64{
		string(s.cluster.Apps[0].Spec.Metrics.Throughput): {math.NaN(), 100, 200},
		string(s.web(t).PastSize.Memory):                  {math.NaN(), 1 << 30, 1 << 30},
	} {
		got, err := s.Range(t.Context(), prometheus.Query{Text: text, VM: s.web(t).Name, Window: time.Minute}, steps)
		must(t, err)
		if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateApprox(0.08, 0)); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestOnlyARestartGivesCPUBackOrLiftsTheCeiling(t *testing.T) {
	s := newShop(t, world.Options{Load: sim.Flat(100)})
	grown, beyond := resources.Size{CPU: 4000, Memory: 1024}, resources.Size{CPU: 8000, Memory: 1024}
	must(t, s.Resize(t.Context(), s.web(t), grown))
	must(t, s.Advance(t.Context(), time.Hour))
	if s.Resize(t.Context(), s.web(t), small) == nil || s.Resize(t.Context(), s.web(t), beyond) == nil {
		t.Error("a size beyond the live limits was accepted")
	}
	must(t, s.Restart(t.Context(), s.web(t), small))
	must(t, s.Advance(t.Context(), 2*time.Hour))
	must(t, s.Resize(t.Context(), s.web(t), beyond))

	want := []world.Event{
		{Kind: world.Migration, Machine: "web", From: small, To: grown},
		{Kind: world.Restart, At: time.Hour, Machine: "web", From: grown, To: small},
		{Kind: world.Migration, At: 2 * time.Hour, Machine: "web", From: small, To: beyond},
	}
	if diff := cmp.Diff(want, s.Events); diff != "" {
		t.Error(diff)
	}
	if missed := s.Missed(0, 2*time.Hour); missed != time.Minute {
		t.Errorf("%v was missed, want the minute of the boot", missed)
	}
}

func TestAJobThatDoesNotFitKillsOnceANight(t *testing.T) {
	job := world.Job{Demand: sim.Demand{Memory: 2048}, When: sim.Every(sim.Day, 2*time.Hour, time.Hour)}
	s := newShop(t, world.Options{
		Load: sim.Flat(100), Past: sim.Week, Guests: map[string]world.Guest{"web": {Jobs: []world.Job{job}}},
	})
	must(t, s.Advance(t.Context(), 2*sim.Day))
	want := world.Score{
		Bill: 2.5, Machines: 2, Missed: 1.0 / 24, Served: 23.0 / 24, Events: map[world.Kind]int{world.Kill: 2},
	}
	if diff := cmp.Diff(want, s.Score(), cmpopts.EquateApprox(1e-6, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestAKillFreesALeak(t *testing.T) {
	// The web server leaves about 260 MiB free.
	s := newShop(t, world.Options{
		Load: sim.Flat(100), Guests: map[string]world.Guest{"web": {Leak: world.Leak{MiBPerHour: 100}}},
	})
	must(t, s.Advance(t.Context(), 6*time.Hour))
	if len(s.Events) != 2 || s.Events[1].At != 2*s.Events[0].At {
		t.Errorf("events = %+v, want two kills, evenly spaced", s.Events)
	}
}

func TestOutsideTroubleShowsInReadingsButIsNoMiss(t *testing.T) {
	trouble := world.Trouble{When: sim.Once(0, time.Hour), Delay: 400 * time.Millisecond, Failing: 0.3}
	s := newShop(t, world.Options{Load: sim.Flat(100), Troubles: []world.Trouble{trouble}})
	must(t, s.Advance(t.Context(), time.Hour/2))
	read := func(text string) float64 {
		value, err := s.Value(t.Context(), prometheus.Query{Text: text, Window: time.Minute}, s.Now())
		must(t, err)
		return value
	}
	metrics := s.cluster.Apps[0].Spec.Metrics
	seconds, failed := read(string(metrics.ResponseTime)), read(string(metrics.ErrorRatio))
	if seconds < 0.3 || math.Abs(failed-0.3) > 0.001 || s.Score().Missed != 0 {
		t.Errorf("it shows %v s and %v failed, and scores %+v", seconds, failed, s.Score())
	}
}

// BenchmarkWeek plays a week of one shop after two weeks of history: the world alone, then with the operator's loop
// around a tuner that changes nothing, and then with all of the operator.
func BenchmarkWeek(b *testing.B) {
	week := func(name string, play func(shop) error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, play(newShop(b, world.Options{Load: sim.Wave(150, 600), Past: 2 * sim.Week, Start: 0.5})))
			}
		})
	}
	week("world", func(s shop) error { return s.Advance(b.Context(), sim.Week) })
	week("loop", func(s shop) error {
		operator := s.Operator()
		operator.Tuner = func(_ engine.Strategy, _ tuner.Problem, _ *engine.State,
			seen tuner.Observation) tuner.Decision {
			return tuner.Decision{Config: seen.Config, Recommended: seen.Config}
		}
		return operator.Run(b.Context(), sim.Week)
	})
	week("operator", func(s shop) error { return s.Operator().Run(b.Context(), sim.Week) })
}
