package hybrid_test

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/strategy/hybrid"
)

func TestTheAllocatorFillsAShortPoolButNeverOverfillsIt(t *testing.T) {
	for seed := range uint64(3) {
		s := sim.NewScenario(seed, 40)
		s.AddShop("a", sim.NewShop(), sim.Steady(900))
		s.AddShop("b", sim.NewShop(), sim.Steady(900))
		pool := tuner.Pool{Name: "budget", Capacity: resources.Size{CPU: 5000}}
		for _, vm := range s.Problem.VMs {
			pool.VMs = append(pool.VMs, vm.Name)
			s.Initial.VMs[vm.Name] = resources.Size{CPU: 1000, Memory: 4096}
		}
		s.Problem.Pools = []tuner.Pool{pool}

		var rules guard.State
		var past history.State
		var state hybrid.State
		least := pool.Capacity.CPU
		s.Run(func(seen tuner.Observation) tuner.Config {
			g := guard.Review(s.Problem, &rules, &past, seen)
			proposal := hybrid.Propose(g, &state, hybrid.Options{})
			least = min(least, g.LedgerOf(proposal.Next.Config).Free(0).CPU)
			return g.Decide(proposal).Config
		})
		if least < 0 || least > 200 {
			t.Errorf("seed %d: its fullest proposal leaves %dm free", seed, least)
		}
	}
}
