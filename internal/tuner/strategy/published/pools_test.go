package published_test

import (
	"slices"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func play(t *testing.T, s *sim.Scenario) []sim.Interval {
	t.Helper()
	var state engine.State
	history := s.Run(func(seen tuner.Observation) tuner.Config {
		return engine.Step(engine.Published, s.Problem, &state, seen).Config
	})
	for i, interval := range history {
		if interval.Refused != nil {
			t.Fatalf("interval %d: %v", i, interval.Refused)
		}
	}
	return history
}

// fullBudget has a shop on KubeVirt with 1 GiB for its web server. A quiet database booted with the rest.
func fullBudget(seed uint64, load float64) *sim.Scenario {
	s := sim.NewScenario(seed, 100)
	s.AddShop("shop", sim.NewShop(), sim.Steady(load))
	s.AddDatabase("orders", sim.NewDatabase(), sim.Steady(20))
	s.UseKubeVirt(func(interval int) bool { return interval%30 < 20 })
	s.Problem.Apps[0].Parameters = s.Problem.Apps[0].Parameters[:1]
	s.Initial.VMs["shop-web"] = resources.Size{CPU: 3000, Memory: 1024}
	s.Initial.VMs["shop-db"] = resources.Size{CPU: 3000, Memory: 1024}
	s.Initial.VMs["orders"] = resources.Size{CPU: 1000, Memory: 4096}
	s.AddHost("budget", resources.Size{CPU: 12_000, Memory: 6144}, "shop-web", "shop-db", "orders")
	return s
}

func TestAStarvedVMGetsTheIdleMemoryThatANeighbourBootedWith(t *testing.T) {
	for seed := range uint64(5) {
		history := play(t, fullBudget(seed, 500))
		if last := history[len(history)-1]; !last.Apps["shop"].Met || !last.Apps["orders"].Met {
			t.Errorf("seed %d ends outside an SLO, with %v", seed, last.Config)
		}
	}
}

func TestIdleMemoryIsNoReasonToRestartWhileNoOneStarves(t *testing.T) {
	for i, interval := range play(t, fullBudget(1, 50)) {
		if slices.Contains(interval.Restarted, "orders") {
			t.Errorf("orders restarted in interval %d", i)
		}
	}
}

func TestTheSearchDividesAFullHostAnew(t *testing.T) {
	s := sim.NewScenario(1, 2)
	s.AddDatabase("first", sim.NewDatabase(), sim.Steady(20))
	s.AddDatabase("second", sim.NewDatabase(), sim.Steady(20))
	s.AddHost("host", resources.Size{CPU: 4000, Memory: 4096}, "first", "second")
	// The high and the medium range have their medians at 3400m and 2100m.
	if tried := play(t, s)[1].Config.VMs; tried["first"].CPU != 2400 || tried["second"].CPU != 1500 {
		t.Errorf("it tries %v, want 2400m and 1500m", tried)
	}
}
