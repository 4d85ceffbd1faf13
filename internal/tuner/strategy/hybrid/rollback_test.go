package hybrid_test

import (
	"maps"
	"testing"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func TestOnlyAChangeThatWasBegunSlowsTheSearch(t *testing.T) {
	for _, unmade := range []bool{true, false} {
		s := sim.NewScenario(1, 30)
		s.AddShop("shop", sim.NewShop(), sim.Steady(200))
		var state engine.State
		var asked map[tuner.Knob]bool
		var inARow int
		s.Run(func(seen tuner.Observation) tuner.Config {
			if unmade {
				seen.Unmade = maps.Clone(asked)
			}
			next, askedBefore := engine.Step(engine.Hybrid, s.Problem, &state, seen).Config, len(asked) > 0
			asked = map[tuner.Knob]bool{}
			for name, value := range next.Parameters["shop"] {
				if value != seen.Config.Parameters["shop"][name] {
					asked[tuner.Knob{App: "shop", Name: name}] = true
				}
			}
			if askedBefore && len(asked) > 0 {
				inARow++
			}
			return seen.Config
		})
		if unmade && inARow < 10 || !unmade && inARow > 2 {
			t.Errorf("unmade %t: it asks again at once %d times", unmade, inARow)
		}
	}
}
