package hybrid_test

import (
	"strings"
	"testing"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func TestAVetoedLeapIsAskedForAgainButNotForEver(t *testing.T) {
	for _, c := range []struct{ vetoes, want int }{{0, 1}, {2, 3}, {100, 4}} {
		s := sim.NewScenario(1, 60)
		s.AddDatabase("orders", sim.NewDatabase(), sim.Steady(50))
		s.Problem.Apps[0].Parameters[1].Threshold = true
		var state engine.State
		var asked int
		s.Run(func(seen tuner.Observation) tuner.Config {
			decision := engine.Step(engine.Hybrid, s.Problem, &state, seen)
			reason := decision.Reasons[tuner.Knob{App: "orders", Name: sim.HeapTable}]
			if !strings.Contains(reason, "the most that fits") {
				return decision.Config
			}
			asked++
			if asked <= c.vetoes {
				return seen.Config
			}
			return decision.Config
		})
		if asked != c.want {
			t.Errorf("with %d vetoes, the leap was asked for %d times, want %d", c.vetoes, asked, c.want)
		}
	}
}
