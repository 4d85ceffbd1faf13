package engine_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/strategy/published"
)

func TestAStarvedShopReachesItsSLOAndFollowsTheLoad(t *testing.T) {
	for strategy, mostMissed := range map[engine.Strategy]int{engine.Published: 25, engine.Hybrid: 6} {
		for seed := range uint64(5) {
			s := starvedShop(seed, 120, sim.Phases(60, 400, 750))
			s.UseKubeVirt(always)
			r := play(t, strategy, s)
			for _, first := range []int{0, 60} {
				all, late := r.missed("shop", first, first+60), r.missed("shop", first+40, first+60)
				if all > mostMissed || late > 1 {
					t.Errorf("%s, seed %d: missed %d of the 60 intervals from %d, and %d of the last 20",
						strategy, seed, all, first, late)
				}
			}
			if size := r.history[59].Config.VMs["shop-db"]; size.CPU >= 4000 {
				t.Errorf("%s, seed %d: the oversized VM still has %v", strategy, seed, size)
			}
		}
	}
}

func TestTheUtilizationGoalKeepsTheBands(t *testing.T) {
	s := sim.NewScenario(1, 100)
	s.Problem.Goal = tuner.Utilization
	s.AddShop("shop", sim.NewShop(), sim.Phases(50, 150, 350))
	s.Initial.Parameters["shop"][sim.MaxThreads] = 300
	r := play(t, engine.Hybrid, s)
	for _, last := range []sim.Interval{r.history[49], r.history[99]} {
		for i, vm := range s.Problem.VMs {
			cpu, memory := last.Apps["shop"].Tiers[i].Utilization(last.Config.VMs[vm.Name])
			if cpu < 0.38 || cpu > 0.62 || memory < 0.48 || memory > 0.82 {
				t.Errorf("%s ends a phase at %.2f CPU and %.2f memory", vm.Name, cpu, memory)
			}
		}
	}
}

func TestRecommendationsAreStableThoughNeverApplied(t *testing.T) {
	for _, strategy := range strategies {
		s := sim.NewScenario(1, 100)
		s.AddShop("shop", sim.NewShop(), sim.Steady(200))
		s.Initial.VMs["shop-db"] = resources.Size{CPU: 4000, Memory: 4096}
		r := play(t, strategy, s, passive)
		changes := 0
		for i := 20; i < 100; i++ {
			if !cmp.Equal(r.decisions[i].Recommended, r.decisions[i-1].Recommended) {
				changes++
			}
		}
		last := r.decisions[99]
		if size := last.Recommended.VMs["shop-db"]; changes > 2 || size.CPU > 1500 || size.Memory > 2048 ||
			last.Reasons[tuner.Knob{Name: "shop-db"}] == "" {
			t.Errorf("%s changed its advice %d times, and ends with %v because %v",
				strategy, changes, size, last.Reasons)
		}
		if shop := s.Problem.Apps[0]; !sim.NewShop().Evaluate(s.Input(shop, last.Recommended, 0)).Meets(shop.SLO, 200) {
			t.Errorf("%s recommends %v, which misses the SLO", strategy, last.Recommended)
		}
	}
}

func TestAStarvedShopIsAdvisedMoreThreadsAndNoLessCPU(t *testing.T) {
	s := starvedShop(1, 40, sim.Steady(400))
	best := play(t, engine.Hybrid, s, passive).decisions[39].Recommended
	if best.Parameters["shop"][sim.MaxThreads] < 175 || best.VMs["shop-web"].CPU <= 1000 ||
		best.VMs["shop-db"].CPU < 4000 {
		t.Errorf("recommended %v", best)
	}
}

func passive(_ int, seen *tuner.Observation) { seen.Passive = true }

func TestAnOutageOfMonitoringChangesNothing(t *testing.T) {
	for _, strategy := range strategies {
		r := play(t, strategy, starvedShop(1, 60, sim.Steady(400)), func(interval int, seen *tuner.Observation) {
			if interval >= 5 && interval < 20 {
				seen.Apps, seen.Usage = nil, nil
			}
		})
		if diff := cmp.Diff(r.history[5].Config, r.history[20].Config); diff != "" {
			t.Errorf("%s changed:\n%s", strategy, diff)
		}
		if missed := r.missed("shop", 50, 60); missed > 1 {
			t.Errorf("%s missed %d of the last 10 intervals", strategy, missed)
		}
	}
}

func TestPublishedTakesAnotherGuideAndObjective(t *testing.T) {
	s := starvedShop(1, 60, sim.Steady(100))
	options := engine.Options{Published: published.Options{
		NoSimplex: true, Exploration: 1,
		Guide:     func(published.Situation) published.Advice { return published.Advice{NoDecrease: true} },
		Objective: func(tuner.SLO, tuner.Sample, float64) float64 { return 1 },
	}}
	var state engine.State
	history := s.Run(func(seen tuner.Observation) tuner.Config {
		return engine.StepWith(engine.Published, options, s.Problem, &state, seen).Config
	})
	for i := 1; i < len(history); i++ {
		before, after := history[i-1].Config.VMs["shop-web"], history[i].Config.VMs["shop-web"]
		if after.Max(before) != after {
			t.Fatalf("the VM shrank from %v to %v against the guide", before, after)
		}
	}
	if cmp.Equal(history[0].Config, history[59].Config) {
		t.Error("nothing was explored")
	}
}
