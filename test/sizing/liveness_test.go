package sizing

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/sim"
)

// Each seed draws a platform, a way to tune, a past, and a shortage that starts at some time and stays.
// The bounds, and the platforms' ceilings for live growth, always have room for its cure.
func TestAnyShortageThatTheBoundsCanCureEndsWithinAFewIntervals(t *testing.T) {
	const seeds, few, watched = 60, 10 * interval, 2 * hour
	t.Parallel()
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(variants ...variant) variant { return variants[random.IntN(len(variants))] }
		between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
		v := pick(onKubeVirt, onXen, withReplicas).and(pick(byDefault, utilization, published)).
			and(pick(byDefault, noPast))
		start := time.Duration(between(0.2, 5) * float64(hour))
		lasting := sim.Once(start, day)

		s := given(t, "nightly-job.yaml", sim.Flat(330))
		s.Cluster.Spec.RestartWindow, s.guest.Size = nil, size(2, 3*gib)
		var cause string
		switch random.IntN(4) {
		case 0:
			cause, s.Load = "load", s.Load.Times(between(3, 4.5), lasting)
		case 1:
			cause = "a job's memory"
			s.addJob(0, between(2.5, 8)*gib, lasting)
		case 2:
			cause = "a job's CPU"
			s.addJob(between(2, 5), 0, lasting)
		case 3:
			cause = "a job's CPU and memory"
			s.addJob(between(2, 5), between(2.5, 8)*gib, lasting)
		}

		t.Run(fmt.Sprint(seed, ", ", v.name, ", ", cause), func(t *testing.T) {
			t.Parallel()
			r := s.play(t, v, start+watched)
			if missed := r.Missed(start+few, start+watched); missed > 0 {
				t.Errorf("the shortage from %v went on for %v after its first %v", start, missed, few)
			}
			if r.OutOfMemory("web") {
				t.Error("it ends out of memory")
			}
			if len(r.decisions) == 0 && r.Missed(start, start+few) == 0 {
				t.Error("nothing was short")
			}
		})
	}
}
