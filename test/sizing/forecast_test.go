package sizing

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func TestCapsAndReplicasAreReadyForAnHourlySpikeAndGivenBackAfterIt(t *testing.T) {
	for file, v := range map[string]variant{
		"jumpy-latency.yaml":   {"a cap", func(s *setup) { s.guest.Size = size(8, 2*gib) }},
		"upstream-outage.yaml": {"replicas", func(s *setup) { s.guest.Count = 6 }},
	} {
		t.Run(v.name, func(t *testing.T) {
			t.Parallel()
			const end = 4 * hour
			s := given(t, file, sim.Flat(400).Times(3, sim.Every(hour, 30*time.Minute, 6*time.Minute)))
			s.Past = 8 * day
			r := s.play(t, v, end)

			if missed := r.Missed(0, end); missed > 0 {
				t.Errorf("it missed its SLO for %v", missed)
			}
			spike, between := r.at(3*hour+34*time.Minute).vm().Total, r.last().vm().Total
			if float64(between.CPU) > 0.6*float64(spike.CPU) {
				t.Errorf("it has %v in the spike, and still %v between two", spike, between)
			}
		})
	}
}

func TestACapThatFollowsTheLoadIsReadyForTheNightlyJob(t *testing.T) {
	t.Parallel()
	s := given(t, "jumpy-latency.yaml", sim.Wave(100, 600))
	s.guest.Size = size(8, 2*gib)
	s.guest.Jobs = []world.Job{{Demand: sim.Demand{CPU: 4000}, When: sim.Every(day, 3*hour, hour)}}
	r := s.play(t, byDefault, 7*hour)

	if before, after := r.at(3*hour-interval).vm().Total, r.last().vm().Total; before.CPU < 4000 || after.CPU > 3000 {
		t.Errorf("it has %v just before the job, and %v three hours after", before, after)
	}
}

func TestOnlyAVMThatChangesQuicklyStoresAForecast(t *testing.T) {
	inEach(t, []variant{onXen, onKubeVirt}, func(t *testing.T, v variant) {
		var stored []byte
		operator := given(t, "jumpy-latency.yaml", sim.Wave(100, 600)).build(t, v).Operator()
		operator.Tuner = func(
			strategy engine.Strategy, problem tuner.Problem, state *engine.State, seen tuner.Observation,
		) tuner.Decision {
			decision := engine.Step(strategy, problem, state, seen)
			var err error
			stored, err = json.Marshal(state)
			must(t, err)
			return decision
		}
		must(t, operator.Run(t.Context(), 3*interval))

		for _, field := range []string{`"detail"`, `"seasons"`, `"quick"`} {
			if has := strings.Contains(string(stored), field); has != (v.name == onXen.name) {
				t.Errorf("whether the state has %s is %v", field, has)
			}
		}
	})
}
