package demand_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
)

var slo = tuner.SLO{ResponseTime: 0.1, MaxErrorRatio: 0.01}

func serve(t *demand.Tracker, loads ...float64) {
	for _, load := range loads {
		t.Observe(slo, tuner.Sample{ResponseTime: 0.05, Throughput: load}, false)
	}
}

func wantLevel(t *testing.T, tracker *demand.Tracker, want, tolerance float64) {
	t.Helper()
	if math.Abs(tracker.Level/want-1) > tolerance {
		t.Errorf("the level is %v, want %v", tracker.Level, want)
	}
}

func TestTheLevelAveragesNoiseButFollowsAStep(t *testing.T) {
	var tracker demand.Tracker
	random := rand.New(rand.NewPCG(1, 1))
	for range 60 {
		serve(&tracker, 100*math.Exp(0.05*random.NormFloat64()))
	}
	wantLevel(t, &tracker, 100, 0.03)
	serve(&tracker, 150)
	wantLevel(t, &tracker, 150, 0.01)
}

func TestAJamTeachesHowMuchDemandTheNextOneHides(t *testing.T) {
	const think = 5
	jam := func(clients, throughput float64) tuner.Sample {
		return tuner.Sample{Throughput: throughput, ResponseTime: clients/throughput - think}
	}
	var tracker demand.Tracker
	tracker.Observe(slo, jam(1000, 80), false)
	serve(&tracker, 1000/(think+0.05))
	tracker.Observe(slo, jam(2500, 210), false)
	wantLevel(t, &tracker, 2500/think, 0.05)
}

func TestFailuresAreCountedOnceWhateverThroughputHolds(t *testing.T) {
	for _, counted := range []bool{false, true} {
		var tracker demand.Tracker
		serve(&tracker, 100)
		for _, failed := range []float64{0.6, 0.3} {
			sample := tuner.Sample{ResponseTime: 0.01, Throughput: 300, ErrorRatio: failed}
			if !counted {
				sample.Throughput *= 1 - failed
			}
			tracker.Observe(slo, sample, false)
		}
		wantLevel(t, &tracker, 300, 0.01)
	}
}

func TestCasesExpectTheRisesThatCameBefore(t *testing.T) {
	var steady, climbing demand.Tracker
	for range 5 {
		serve(&steady, 200, 200, 200, 200, 200, 200, 200, 200)
		serve(&climbing, 100, 100, 140, 200, 280, 280, 200, 140)
	}
	serve(&climbing, 100, 100, 140, 200)
	calm, rising := demand.Quantile(steady.Cases(1, 0.01), 0.05), demand.Quantile(climbing.Cases(1, 0.01), 0.05)
	if calm > 210 || rising < 270 {
		t.Errorf("ready for %.0f after a steady load and %.0f on a known climb, want 200 and 280", calm, rising)
	}
}
