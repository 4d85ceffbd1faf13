package published

import (
	"math"
	"testing"

	"cotuner.io/cotuner/internal/tuner"
)

func TestRewardIsThePapers(t *testing.T) {
	for name, test := range map[string]struct {
		sample tuner.Sample
		want   float64
	}{
		"inside the SLA":  {tuner.Sample{ResponseTime: 1, Throughput: 120}, 1.2 + 5},
		"slow":            {tuner.Sample{ResponseTime: 10, Throughput: 100}, 1 + 0.5 - 10*2},
		"slow, and short": {tuner.Sample{ResponseTime: 10, Throughput: 25}, 0.25 + 0.5 - 10*4 - 10*2},
	} {
		if got := Reward(tuner.SLO{ResponseTime: 5}, test.sample, 100); math.Abs(got-test.want) > 1e-9 {
			t.Errorf("%s: the reward is %v, want %v", name, got, test.want)
		}
	}
}
