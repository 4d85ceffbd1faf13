package engine_test

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// crowdedHosts is a shop that shares two full hosts with two databases.
func crowdedHosts(seed uint64, goal tuner.Goal, intervals int, shop, orders sim.Load) *sim.Scenario {
	s := sim.NewScenario(seed, intervals)
	s.Problem.Goal = goal
	s.AddShop("shop", sim.NewShop(), shop)
	s.AddDatabase("orders", sim.NewDatabase(), orders)
	s.AddDatabase("stock", sim.NewDatabase(), sim.Steady(80))
	host := resources.Size{CPU: 4000, Memory: 4096}
	s.AddHost("a", host, "shop-web", "orders")
	s.AddHost("b", host, "shop-db", "stock")
	return s
}

// served is the number of requests that succeeded, over those that were offered.
func (r run) served() float64 {
	var served, offered float64
	for _, interval := range r.history {
		for _, outcome := range interval.Apps {
			served += outcome.Throughput
			offered += outcome.Load
		}
	}
	return served / offered
}

func (r run) kills() (count int) {
	for _, interval := range r.history {
		for _, outcome := range interval.Apps {
			if outcome.OutOfMemory {
				count++
			}
		}
	}
	return count
}

func TestPerformanceServesASurgeOnFullHostsWithoutAKill(t *testing.T) {
	served := map[tuner.Goal]float64{}
	for seed := range uint64(4) {
		for _, goal := range []tuner.Goal{tuner.Efficiency, tuner.Performance} {
			s := crowdedHosts(seed, goal, 70, sim.Phases(50, 250, 750), sim.Phases(50, 300, 50))
			r := play(t, engine.Hybrid, s)
			served[goal] += r.served()
			if goal == tuner.Performance && r.kills() > 0 {
				t.Errorf("seed %d: out of memory %d times", seed, r.kills())
			}
		}
	}
	if served[tuner.Performance] < served[tuner.Efficiency] {
		t.Errorf("the shares that are served add up to %v", served)
	}
}

func TestPerformanceComesToRestOnFullHosts(t *testing.T) {
	for seed := range uint64(3) {
		s := crowdedHosts(seed, tuner.Performance, 180, sim.Steady(500), sim.Steady(150))
		r := play(t, engine.Hybrid, s)
		if changes := r.changes(80); changes > 0 {
			t.Errorf("seed %d: %d changes in the last 100 intervals", seed, changes)
		}
	}
}
