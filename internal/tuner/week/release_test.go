package week_test

import (
	"fmt"
	"testing"
)

func TestAReleaseIsSizedForThePeakBeforeItHasMetIt(t *testing.T) {
	for _, factor := range []float64{1, 1.5, 2} {
		t.Run(fmt.Sprintf("requests cost %v times as much", factor), func(t *testing.T) {
			// The release comes with a quiet weekend, so no hour has yet used more than a weekday did.
			need := newShop(21*day, func(m *moment) {
				if m.day()%7 >= 5 {
					m.load *= 0.4
				}
				if m.day() >= 19 {
					m.cpuPerLoad *= factor
				}
			}).need(t)
			peak := baseCPU + factor*cpuPerLoad*peakLoad
			wantBetween(t, "the expected peak", need.PeakCPU, 0.95*peak, 1.05*peak)
			wantBetween(t, "the CPU", need.Size.CPU, peak, 1.25*peak)
			wantBetween(t, "the least CPU", need.Least.CPU, 0.95*peak, float64(need.Size.CPU))
		})
	}
}
