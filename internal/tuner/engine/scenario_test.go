package engine_test

import (
	"encoding/json"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

var strategies = []engine.Strategy{engine.Hybrid, engine.Published}

// run is a scenario that has been played.
type run struct {
	history   []sim.Interval
	decisions []tuner.Decision
	state     engine.State
}

// play runs a scenario, and fails if the simulated platform refuses a decision. Each edit may alter an
// observation before the tuner sees it.
func play(t testing.TB, strategy engine.Strategy, s *sim.Scenario, edits ...func(int, *tuner.Observation)) run {
	t.Helper()
	var r run
	r.history = s.Run(func(seen tuner.Observation) tuner.Config {
		for _, edit := range edits {
			edit(len(r.decisions), &seen)
		}
		decision := engine.Step(strategy, s.Problem, &r.state, seen)
		r.decisions = append(r.decisions, decision)
		if seen.Passive {
			return seen.Config
		}
		return decision.Config
	})
	for i, interval := range r.history {
		if interval.Refused != nil {
			t.Fatalf("interval %d: %v", i, interval.Refused)
		}
	}
	return r
}

// missed counts the intervals from first up to end in which an application missed its SLO.
func (r run) missed(app string, first, end int) (count int) {
	for _, interval := range r.history[first:end] {
		if !interval.Apps[app].Met {
			count++
		}
	}
	return count
}

// starvedShop has too few threads, too small a web VM and too large a database VM.
func starvedShop(seed uint64, intervals int, load sim.Load) *sim.Scenario {
	s := sim.NewScenario(seed, intervals)
	s.AddShop("shop", sim.NewShop(), load)
	s.Initial.Parameters["shop"][sim.MaxThreads] = 50
	s.Initial.VMs["shop-web"] = resources.Size{CPU: 1000, Memory: 1024}
	s.Initial.VMs["shop-db"] = resources.Size{CPU: 4000, Memory: 4096}
	return s
}

func always(int) bool { return true }

func encode(t testing.TB, state engine.State) []byte {
	t.Helper()
	data, err := json.Marshal(state)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
