package week_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

// cached fills all free memory with page cache.
func cached(m *moment) { m.cache = float64(m.size.Memory) - m.usedMemory() }

// resizedWeekly gives the VM a size for each week, and the last of them from then on.
func resizedWeekly(sizes ...int64) plant {
	return func(m *moment) { m.size.Memory = sizes[min(m.day()/7, len(sizes)-1)] }
}

func TestPageCacheGoesBackInSteps(t *testing.T) {
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		sizes := []int64{32 << 10}
		for weeks := range 7 {
			// Each size is tried for a week, and then the advice is taken.
			had := sizes[weeks]
			got := need(newShop(time.Duration(weeks+1)*week.Length-step, resizedWeekly(sizes...), cached))
			wantBetween(t, "the next size", got.Size.Memory, 0.6*float64(had), float64(had))
			if weeks < 3 {
				wantEvidence(t, got, "page cache is given back in steps", true)
			}
			sizes = append(sizes, got.Size.Memory)
		}
		if want := need(newShop(35 * day)).Size.Memory; sizes[len(sizes)-1] != want {
			t.Errorf("the sizes are %v, want them to end at the %d of a VM with no cache", sizes, want)
		}
	})
}

func TestTheNextStepWaitsUntilTheLastWasMeasuredForAWeek(t *testing.T) {
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		smaller := need(newShop(7*day, cached)).Size.Memory
		got := need(newShop(12*day, resizedWeekly(32<<10, smaller), cached))
		wantBetween(t, "the memory five days after a step", got.Size.Memory, float64(smaller), float64(smaller))
	})
}

func TestPageCacheIsKeptWhereItMayMatter(t *testing.T) {
	const had = 20 << 10
	for _, c := range []struct {
		name          string
		goal          tuner.Goal
		before, after float64
		kept          bool
	}{
		{name: "far from the SLO", goal: tuner.Efficiency, before: 0.2 * slo, after: 0.2 * slo},
		{name: "near the SLO", goal: tuner.Efficiency, before: 0.85 * slo, after: 0.85 * slo, kept: true},
		{name: "slower since the last step", goal: tuner.Efficiency, before: 0.2 * slo, after: 0.4 * slo, kept: true},
		{name: "for performance", goal: tuner.Performance, before: 0.2 * slo, after: 0.2 * slo, kept: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newShop(15*day, resizedWeekly(32<<10, had), cached, func(m *moment) {
				if m.responseTime = c.before; m.size.Memory == had {
					m.responseTime = c.after
				}
			})
			s.problem.Goal = c.goal
			need := s.need(t)
			// The cache would fill a larger VM too, so it is no reason to grow.
			if got := need.Size.Memory; got > had || (got == had) != c.kept {
				t.Errorf("%dMi becomes %dMi; that it is kept should be %t", had, got, c.kept)
			}
			wantEvidence(t, need, "of page cache is kept", c.kept)
		})
	}
}
