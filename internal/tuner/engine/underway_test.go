package engine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
)

// changed is the knobs that differ between two configurations.
func changed(from, to tuner.Config) map[tuner.Knob]bool {
	knobs := map[tuner.Knob]bool{}
	for name, size := range to.VMs {
		if size != from.VMs[name] {
			knobs[tuner.Knob{Name: name}] = true
		}
	}
	for app, values := range to.Parameters {
		for name, value := range values {
			if value != from.Parameters[app][name] {
				knobs[tuner.Knob{App: app, Name: name}] = true
			}
		}
	}
	return knobs
}

// underWay makes some knobs pending or unmade, and some samples disturbed.
func (c chaos) underWay(problem tuner.Problem, seen *tuner.Observation) {
	seen.Pending, seen.Unmade, seen.Disturbed = map[tuner.Knob]bool{}, map[tuner.Knob]bool{}, map[string]bool{}
	mark := func(knob tuner.Knob) {
		seen.Pending[knob] = seen.Frozen[knob]
		seen.Unmade[knob] = !seen.Frozen[knob] && c.oneIn(10)
	}
	for _, vm := range problem.VMs {
		mark(tuner.Knob{Name: vm.Name})
	}
	for _, app := range problem.Apps {
		seen.Disturbed[app.Name] = c.oneIn(8)
		for _, p := range app.Parameters {
			mark(tuner.Knob{App: app.Name, Name: p.Name})
		}
	}
}

func TestAChangeThatIsNeverBegunIsAskedForAgain(t *testing.T) {
	for _, strategy := range strategies {
		s := starvedShop(1, 40, sim.Steady(400))
		var state engine.State
		var unmade map[tuner.Knob]bool
		var asked []tuner.Config
		s.Run(func(seen tuner.Observation) tuner.Config {
			seen.Unmade = unmade
			next := engine.Step(strategy, s.Problem, &state, seen).Config
			unmade, asked = changed(seen.Config, next), append(asked, next)
			return seen.Config
		})
		for i := 1; i < len(asked); i++ {
			if cmp.Equal(asked[i], s.Initial) || strategy == engine.Published && !cmp.Equal(asked[i], asked[0]) {
				t.Fatalf("%s asks for %v in interval %d, and at first for %v", strategy, asked[i], i, asked[0])
			}
		}
	}
}

// learnt reports whether the model or the history of the shop holds a sample.
func learnt(state engine.State, now time.Time) bool {
	measured := func(hour history.AppHour) bool { return hour.ResponseTime > 0 }
	return state.Learning.Hybrid.Recall("shop").Model.Clock > 0 ||
		slices.ContainsFunc(state.Past.App("shop").Hours(now), measured)
}

func TestADisturbedSampleTeachesNothingAndSavesNothing(t *testing.T) {
	for _, goal := range []tuner.Goal{tuner.Efficiency, tuner.Utilization} {
		for _, strategy := range strategies {
			s := sim.NewScenario(1, 60)
			s.Problem.Goal = goal
			s.AddShop("shop", sim.NewShop(), sim.Steady(20))
			var state engine.State
			s.Run(func(seen tuner.Observation) tuner.Config {
				seen.Disturbed = map[string]bool{"shop": true}
				seen.Apps["shop"] = tuner.Sample{ResponseTime: 0.001, Throughput: 20}
				next := engine.Step(strategy, s.Problem, &state, seen).Config
				for name, size := range seen.Config.VMs {
					if next.VMs[name].Max(size) != next.VMs[name] ||
						!cmp.Equal(next.Parameters, seen.Config.Parameters) {
						t.Fatalf("%s, %s: went from %v to %v", goal, strategy, seen.Config, next)
					}
				}
				if learnt(state, seen.Time) {
					t.Fatalf("%s, %s: it has learnt", goal, strategy)
				}
				return next
			})
		}
	}
}
