package record

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
)

const day = 24 * time.Hour

var now = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)

// addNoisyWeeks gives each of count VMs and applications five weeks in which every figure strays at random,
// by about the share spread.
func addNoisyWeeks(past *history.State, count int, spread float64) {
	random := rand.New(rand.NewPCG(1, 1))
	about := func(usual float64) float64 { return usual * math.Exp(spread*random.NormFloat64()) }
	for i := range count {
		var uses []history.Use
		var services []history.Service
		for at := now.Add(-history.Kept); at.Before(now); at = at.Add(30 * time.Minute) {
			usage := tuner.Usage{CPU: new(about(0.3)), Memory: new(about(0.4)), Cache: new(about(0.2))}
			uses = append(uses, history.Use{Time: at, Size: resources.Size{CPU: 8000, Memory: 32768}, Usage: usage})
			sample := tuner.Sample{Throughput: about(300), ResponseTime: about(0.1), ErrorRatio: about(0.002)}
			services = append(services, history.Service{Time: at, Sample: sample})
		}
		past.VM(fmt.Sprint("vm-", i)).Fill(uses, now)
		past.App(fmt.Sprint("app-", i)).Fill(services, now)
	}
}

func knownOf(r *Record) (known time.Duration) {
	for _, hour := range r.Past.VM("vm-0").Hours(now) {
		if !math.IsNaN(hour.Memory) {
			known += time.Hour
		}
	}
	return known
}

// learn runs the tuner on count applications of a VM each, until what it remembers has stopped growing.
func learn(t *testing.T, r *Record, count int) {
	t.Helper()
	const intervals = 250
	problem := tuner.NewProblem(1)
	problem.RequiredHistory = 0
	seen := tuner.Observation{
		Config: tuner.Config{}.Clone(), Apps: map[string]tuner.Sample{}, Usage: map[string]tuner.Usage{},
	}
	r.VMs, r.Apps = map[string]*VM{}, map[string]*App{}
	for i := range count {
		vm, app := fmt.Sprint("vm-", i), fmt.Sprint("app-", i)
		problem.VMs = append(problem.VMs, tuner.VM{
			Name: vm, Replicas: 1, MemoryOverhead: 256,
			CPU:    resources.Range{Min: 1000, Max: 16000, Step: 1000},
			Memory: resources.Range{Min: 1024, Max: 32768, Step: 128},
		})
		problem.Apps = append(problem.Apps, tuner.App{
			Name: app, VMs: []string{vm}, SLO: tuner.SLO{ResponseTime: 0.2, MaxErrorRatio: 0.01}, Weight: 1, Lead: 1,
		})
		seen.Config.VMs[vm], seen.Config.Parameters[app] = resources.Size{CPU: 8000, Memory: 16384}, map[string]int64{}
	}
	random := rand.New(rand.NewPCG(2, 2))
	about := func(usual float64) float64 { return usual * math.Exp(0.1*random.NormFloat64()) }
	for i := range intervals {
		seen.Time = now.Add(time.Duration(i-intervals) * problem.Interval)
		point := Point{Time: seen.Time, VMs: map[string]VMPoint{}, Apps: map[string]AppPoint{}}
		for _, app := range problem.Apps {
			vm, load := app.VMs[0], about(300)
			size := seen.Config.VMs[vm]
			busy := min(about(5*load)/float64(size.CPU), 0.99)
			sample := tuner.Sample{Throughput: load, ResponseTime: about(0.05) / (1 - busy)}
			seen.Apps[app.Name] = sample
			seen.Usage[vm] = tuner.Usage{CPU: &busy, Memory: new(min(about(2000)/float64(size.Memory), 1))}
			point.VMs[vm] = VMPoint{Size: size, Replicas: 1}
			point.Apps[app.Name] = AppPoint{ResponseTime: float32(sample.ResponseTime), Load: float32(load)}
		}
		decision := engine.Step(engine.Hybrid, problem, &r.State, seen)
		for _, app := range problem.Apps {
			vm := app.VMs[0]
			r.VMs[vm] = &VM{Usage: seen.Usage[vm], Evidence: decision.Reasons[tuner.Knob{Name: vm}]}
			r.Apps[app.Name] = &App{Sample: new(seen.Apps[app.Name]), Report: decision.Apps[app.Name]}
		}
		seen.Config, r.History = decision.Config, r.History.Add(point)
	}
}

func TestTheLargestClusterKeepsItsHistory(t *testing.T) {
	t.Parallel()
	c := fake.NewClientBuilder().Build()
	stored := mustLoad(t, c, shop())
	stored.RequiredHistory = tuner.DefaultRequiredHistory
	learn(t, stored.Record, 128)
	for spread, want := range map[float64]time.Duration{0.1: history.Kept, 0.3: 28 * day} {
		stored.Past = history.State{}
		addNoisyWeeks(&stored.Past, 128, spread)
		if err := stored.Save(t.Context()); err != nil {
			t.Fatal(err)
		}
		known := knownOf(mustLoad(t, c, shop()).Record)
		t.Logf("at a spread of %g, %s take %d KiB", spread, known, len(stored.configMap.BinaryData[dataKey])>>10)
		if known < want {
			t.Errorf("at a spread of %g, %s are kept", spread, known)
		}
	}
}

func TestOldHistoryIsShedToFitButNotWhatIsRequired(t *testing.T) {
	t.Parallel()
	c := fake.NewClientBuilder().Build()
	stored := mustLoad(t, c, shop())
	addNoisyWeeks(&stored.Past, 300, 0.3)
	stored.RequiredHistory = 28 * day
	problem, _ := errors.AsType[*fault.Fault](stored.Save(t.Context()))
	if problem == nil || knownOf(stored.Record) < 29*day {
		t.Fatalf("got %v, with %s kept", problem, knownOf(stored.Record))
	}
	stored.RequiredHistory = 7 * day
	if err := stored.Save(t.Context()); err != nil {
		t.Fatal(err)
	}
	if known := knownOf(mustLoad(t, c, shop()).Record); known < 14*day || known > 28*day {
		t.Errorf("%s are kept", known)
	}
}
