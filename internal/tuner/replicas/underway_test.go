package replicas_test

import (
	"testing"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

func TestACountThatIsNeverBegunIsAskedForAgain(t *testing.T) {
	for name, load := range map[string]float64{"more": 900, "fewer": 20} {
		farm := replicastest.NewFarm(1, sim.Steady(load))
		tuned := replicastest.Tuned(engine.Hybrid, &engine.State{})
		var unmade bool
		runWith(t, farm, 40, func(problem tuner.Problem, scaling tuner.Scaling, seen tuner.Observation) tuner.Decision {
			seen.Unmade = map[tuner.Knob]bool{{Name: web}: unmade}
			count := tuned(problem, scaling, seen).Replicas[web]
			if unmade && !count.Changed {
				t.Fatalf("%s: gave up with %+v", name, count)
			}
			unmade = count.Changed
			return tuner.Decision{Replicas: map[string]tuner.Count{web: {Count: farm.Serving}}}
		})
		if !unmade {
			t.Errorf("%s machines were never asked for", name)
		}
	}
}

func TestMachinesAreAddedButNotStoppedWhileAChangeIsUnderWay(t *testing.T) {
	farm := replicastest.NewFarm(1, sim.Phases(20, 900, 20))
	farm.Disturb = func(_ int, seen *tuner.Observation) { seen.Disturbed = map[string]bool{shop: true} }
	played := run(t, farm, 40)
	if played[19].Serving <= farm.Serving || played.count(scaledIn) > 0 {
		t.Errorf("%d machines serve the peak, and %d intervals stop some", played[19].Serving, played.count(scaledIn))
	}
}
