package week_test

import (
	"fmt"
	"testing"

	"cotuner.io/cotuner/internal/tuner/week"
)

func TestMemoryHasRoomForTwiceTheLoad(t *testing.T) {
	for _, c := range []struct{ base, slope float64 }{{1000, 8}, {530, 7.2}, {300, 40}, {8000, 10}, {4000, 0}} {
		t.Run(fmt.Sprintf("%vMi and %vMi a request", c.base, c.slope), func(t *testing.T) {
			eachKind(t, func(t *testing.T, need func(*shop) week.Need) {
				got := need(newShop(14*day, func(m *moment) { m.memory, m.memoryPerLoad = c.base, c.slope }))
				peak, surge := c.base+c.slope*peakLoad, c.base+c.slope*2*peakLoad
				wantBetween(t, "the peak", got.PeakMemory, peak, 1.03*peak)
				// Use alone aims at the middle of its band.
				wantBetween(t, "the memory", got.Size.Memory, surge, 1.25*max(surge, peak/0.65))
			})
		})
	}
}

func TestOneHourOfHighLoadSetsTheRoomForASurge(t *testing.T) {
	const highest = 3 * peakLoad
	need := newShop(21*day, func(m *moment) {
		if m.day() == 2 && m.hour() == 14 {
			m.load = highest
		}
	}).need(t)
	const surge = baseMemory + memoryPerLoad*2*highest
	wantBetween(t, "the memory", need.Size.Memory, surge, 1.3*surge)
	wantEvidence(t, need, "memory has room for twice the load", true)
}

func TestOnlyAMeasuredSlopeMakesAVMGrowForASurge(t *testing.T) {
	const surge = baseMemory + memoryPerLoad*2*peakLoad
	varied := newShop(14 * day).need(t)
	wantBetween(t, "the least memory under a load that varies", varied.Least.Memory, 0.97*surge, 1.15*surge)

	flat := newShop(14*day, func(m *moment) { m.load = peakLoad }).need(t)
	wantBetween(t, "the least memory under a flat load", flat.Least.Memory, peakMemory, 1.15*peakMemory)
	wantBetween(t, "the memory under a flat load", flat.Size.Memory, surge, 2.5*peakMemory)
}
