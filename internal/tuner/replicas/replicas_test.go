package replicas_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

const web, shop = replicastest.Web, replicastest.Shop

var (
	strategies = []engine.Strategy{engine.Hybrid, engine.Published}
	goals      = []tuner.Goal{tuner.Efficiency, tuner.Performance, tuner.Utilization}
)

type history []replicastest.Interval

func run(t *testing.T, farm *replicastest.Farm, intervals int) history {
	t.Helper()
	return runWith(t, farm, intervals, replicastest.Tuned(engine.Hybrid, &engine.State{}))
}

// runWith also checks that every change has a reason of one line.
func runWith(t *testing.T, farm *replicastest.Farm, intervals int, policy replicastest.Policy) history {
	t.Helper()
	played, err := farm.Run(intervals, policy)
	if err != nil {
		t.Fatal(err)
	}
	for i, now := range played {
		count := now.Decision.Replicas[web]
		if count.Changed != (count.Count != now.Serving+now.Booting) || count.Changed && count.Reason == "" ||
			strings.Contains(count.Reason, "\n") {
			t.Fatalf("interval %d: from %d+%d the decision is %+v", i, now.Serving, now.Booting, count)
		}
	}
	return played
}

func (h history) count(holds func(replicastest.Interval) bool) (count int) {
	for _, now := range h {
		if holds(now) {
			count++
		}
	}
	return count
}

func (h history) last() replicastest.Interval { return h[len(h)-1] }

func missed(now replicastest.Interval) bool { return !now.Met }

func changed(now replicastest.Interval) bool { return now.Decision.Replicas[web].Changed }

func scaledIn(now replicastest.Interval) bool { return now.Decision.Replicas[web].Count < now.Serving }

func says(text string) func(replicastest.Interval) bool {
	return func(now replicastest.Interval) bool { return strings.Contains(now.Decision.Replicas[web].Reason, text) }
}

// resizable lets the machines have up to four cores.
func resizable(farm *replicastest.Farm, oneWay bool) *replicastest.Farm {
	vm := &farm.Problem.VMs[0]
	vm.CPU, vm.ResizeCost = resources.Range{Min: 500, Max: 4000, Step: 100}, 0.03
	if farm.OneWayCPU = oneWay; oneWay {
		vm.CPU, vm.ResizeCost = resources.Range{Min: 1000, Max: 4000, Step: 1000}, 0.5
	}
	farm.Model.KeepAlive, farm.Model.SessionMemory = 0.02, 0.01
	return farm
}

func TestStateSurvivesJSON(t *testing.T) {
	farm := resizable(replicastest.NewFarm(1, sim.Daily(48, 300, 3000)), true)
	var state engine.State
	policy := replicastest.Tuned(engine.Hybrid, &state)
	restarted := runWith(t, farm, 250, func(p tuner.Problem, g tuner.Scaling, o tuner.Observation) tuner.Decision {
		text, err := json.Marshal(state.Replicas)
		state.Replicas = nil
		if err != nil || json.Unmarshal(text, &state.Replicas) != nil || len(text) > 6000 {
			t.Fatalf("%d bytes of state, error %v", len(text), err)
		}
		return policy(p, g, o)
	})
	if diff := cmp.Diff(run(t, farm, 250), restarted); diff != "" {
		t.Error(diff)
	}
}

func TestRestsUnderSteadyLoad(t *testing.T) {
	for _, strategy := range strategies {
		for _, goal := range goals {
			for _, oneWay := range []bool{false, true} {
				for _, load := range []float64{400, 2700} {
					farm := resizable(replicastest.NewFarm(uint64(load), sim.Steady(load)), oneWay)
					farm.Problem.Goal = goal
					late := runWith(t, farm, 300,
						replicastest.Tuned(strategy, &engine.State{}))[150:]
					if changes := late.count(changed); changes > 1 ||
						strategy == engine.Hybrid && late.count(missed) > 3 {
						t.Errorf("%s, %s, one-way %v, load %.0f: %d changes and %d misses at rest",
							strategy, goal, oneWay, load, changes, late.count(missed))
					}
				}
			}
		}
	}
}

func TestPassiveOnlyRecommends(t *testing.T) {
	for _, frozen := range []bool{false, true} {
		for _, serving := range []int64{3, 20} {
			farm := replicastest.NewFarm(1, sim.Steady(1000))
			farm.Serving, farm.Scaling.Frozen = serving, frozen
			farm.Disturb = func(_ int, seen *tuner.Observation) { seen.Passive = !frozen }
			for _, now := range run(t, farm, 40)[10:] {
				if count := now.Decision.Replicas[web].Count; count < 4 || count > 7 {
					t.Fatalf("frozen %v: with %d machines it recommends %d, want 4 to 7", frozen, serving, count)
				}
			}
		}
	}
}

// TestRulesHoldWhateverHappens relies on the farm, which refuses an answer outside the bounds, grids, limits or pools.
func TestRulesHoldWhateverHappens(t *testing.T) {
	for seed := range uint64(36) {
		random := rand.New(rand.NewPCG(seed, 1))
		levels := make([]float64, 8)
		for i := range levels {
			levels[i] = float64(random.IntN(5)) * float64(random.IntN(1000))
		}
		farm := resizable(replicastest.NewFarm(seed, sim.Phases(1+random.IntN(25), levels...)), seed%4 < 2)
		farm.Problem.Goal, farm.Noise = goals[seed%3], 0.2*random.Float64()
		farm.Problem.VMs[0].Memory = resources.Range{Min: 1024, Max: 4096, Step: 256}
		farm.Problem.Pools = []tuner.Pool{{
			Name: "budget", VMs: []string{web},
			Capacity: resources.Size{CPU: 2000 + random.Int64N(12000), Memory: 4096 + random.Int64N(20000)},
		}}
		farm.Scaling.Min, farm.Scaling.Max, farm.Scaling.Boot = 1+random.Int64N(3), 3+random.Int64N(8), random.IntN(5)
		var blind []bool
		farm.Disturb = func(_ int, seen *tuner.Observation) {
			fault := random.IntN(20)
			blind = append(blind, fault == 0 && farm.Problem.Goal != tuner.Utilization || fault == 1 || fault == 2)
			switch fault {
			case 0:
				seen.Apps = nil
			case 1:
				seen.Usage = nil
			case 2:
				seen.Usage[web] = tuner.Usage{CPU: new(math.NaN()), Memory: new(-1.0)}
			}
		}
		var state engine.State
		played := runWith(t, farm, 120, replicastest.Tuned(strategies[seed%2], &state))
		for i, now := range played {
			if scaledIn(now) && blind[i] {
				t.Errorf("seed %d, interval %d: scaled in on unknown data", seed, i)
			}
		}
		if _, err := json.Marshal(state); err != nil || slices.ContainsFunc(played, says("NaN")) {
			t.Errorf("seed %d: a value that is not a number got in (%v)", seed, err)
		}
	}
}
