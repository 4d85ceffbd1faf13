package week_test

import (
	"fmt"
	"testing"

	"cotuner.io/cotuner/internal/tuner/week"
)

func TestALeakGetsRoomForTheComingWeek(t *testing.T) {
	for _, daily := range []float64{200, 500} {
		t.Run(fmt.Sprintf("%vMi a day", daily), func(t *testing.T) {
			eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
				leak := func(m *moment) { m.memory += daily * m.age.Hours() / 24 }
				// The same peak, had it always been there.
				level := need(newShop(10*day, func(m *moment) { m.memory += 9.6 * daily }))
				got := need(newShop(10*day, leak))
				wantBetween(t, "the added memory", got.Memory-level.Memory, 0.6*7*daily, 1.4*7*daily)
				wantBetween(t, "the memory", got.Size.Memory, peakMemory+17*daily, 2*(peakMemory+17*daily))
				wantEvidence(t, got, "as in a leak", true)
				wantEvidence(t, level, "as in a leak", false)
			})
		})
	}
}

func TestALeakThatIsClearedEachWeekIsBoundedByItsPast(t *testing.T) {
	const daily, peak = 500, peakMemory + 6.6*500
	eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
		got := need(newShop(19*day, func(m *moment) { m.memory += daily * (m.age % week.Length).Hours() / 24 }))
		wantBetween(t, "the memory", got.Size.Memory, peak, 1.7*peak)
		wantEvidence(t, got, "as in a leak", false)
	})
}
