package hybrid_test

import (
	"testing"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// brittle is a shop that misses its SLO as soon as its sessions are a little shorter, which no smooth cause explains.
type brittle struct{ sim.Shop }

func (b brittle) Evaluate(in sim.Input) sim.Result {
	if in.Parameters[sim.SessionTimeout] < 28 {
		in.Delay = 0.045
	}
	return b.Shop.Evaluate(in)
}

func TestAValueThatWasUndoneIsNotTriedAgainAndAgain(t *testing.T) {
	var missed int
	for seed := range uint64(4) {
		s, load := sim.NewScenario(seed, 150), sim.Daily(50, 250, 450)
		s.AddShop("shop", sim.NewShop(), load)
		s.Workloads["shop"] = sim.Workload{Model: brittle{sim.NewShop()}, Load: load}
		var state engine.State
		history := s.Run(func(seen tuner.Observation) tuner.Config {
			return engine.Step(engine.Hybrid, s.Problem, &state, seen).Config
		})
		for _, interval := range history {
			if !interval.Apps["shop"].Met {
				missed++
			}
		}
	}
	if missed > 17 {
		t.Errorf("missed %d intervals of 600", missed)
	}
}
