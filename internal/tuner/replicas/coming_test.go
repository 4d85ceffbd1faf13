package replicas_test

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

func TestALoadThatTakesNoCPUStartsAtMostOneMachine(t *testing.T) {
	const interval, day = 90 * time.Second, 960
	const noon = 3*day + day/2
	for name, c := range map[string]struct {
		intervals int
		spoil     func(*tuner.Sample)
	}{
		"an odd sample":        {1, func(s *tuner.Sample) { s.Throughput, s.Offered = 10*s.Throughput, 0 }},
		"cheap requests":       {20, func(s *tuner.Sample) { s.Throughput, s.Offered = 5*s.Throughput, 0 }},
		"a failing dependency": {20, func(s *tuner.Sample) { s.ErrorRatio, s.Offered = 0.9, 0 }},
	} {
		farm := replicastest.NewFarm(1, func(i int) float64 { return 400 - 150*math.Cos(2*math.Pi*float64(i)/day) })
		farm.Problem.Interval = interval
		farm.Disturb = func(i int, seen *tuner.Observation) {
			seen.Time = sim.Epoch.Add(time.Duration(i+1) * interval)
			if sample := seen.Apps[replicastest.Shop]; i >= noon && i < noon+c.intervals {
				c.spoil(&sample)
				seen.Apps[replicastest.Shop] = sample
			}
		}
		played := run(t, farm, noon+40)
		before := played[noon].Serving
		for _, now := range played[noon:] {
			if now.Serving > before+1 {
				t.Errorf("%s: %d machines become %d", name, before, now.Serving)
				break
			}
		}
	}
}
