package replicas_test

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

const interval, day = 90 * time.Second, 960

func endOf(i int) time.Time { return sim.Epoch.Add(time.Duration(i+1) * interval) }

func TestARushThatSaturatedTheCPUIsMetInFullOnLaterDays(t *testing.T) {
	const rush = day / 3
	farm := replicastest.NewFarm(1, func(i int) float64 {
		if i%day >= rush && i%day < rush+3 {
			return 1200
		}
		return 400 - 100*math.Cos(2*math.Pi*float64(i)/day)
	})
	farm.Problem.Interval = interval
	farm.Disturb = func(i int, seen *tuner.Observation) { seen.Time = endOf(i) }
	played := run(t, farm, 4*day+rush+3)
	first, later := played[day+rush:][:3].count(missed), played[4*day+rush:].count(missed)
	if first == 0 || later > 0 {
		t.Errorf("the rush misses %d intervals before there is a forecast, and %d with one", first, later)
	}
}

func TestALoadThatTakesNoCPUStartsAtMostOneMachine(t *testing.T) {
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
			seen.Time = endOf(i)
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
