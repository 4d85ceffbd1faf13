package week_test

import (
	"slices"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestOneOutstandingDaySetsCPUOnlyWhereNoneCanBeAddedInTime(t *testing.T) {
	const saleCPU, saleMemory = baseCPU + cpuPerLoad*2*peakLoad, baseMemory + memoryPerLoad*2*peakLoad
	for _, c := range []struct {
		name           string
		sales          []int
		passive, fixed bool
		peak           float64
	}{
		{name: "in mode Auto", sales: []int{9}, peak: peakCPU},
		{name: "when passive", sales: []int{9}, passive: true, peak: saleCPU},
		{name: "when more CPU takes a restart", sales: []int{9}, fixed: true, peak: saleCPU},
		{name: "when it came twice", sales: []int{9, 16}, peak: saleCPU},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newShop(21*day, func(m *moment) {
				if slices.Contains(c.sales, m.day()) {
					m.load *= 2
				}
			})
			// A need that was worked out earlier in the hour must not outlive a change of mode.
			s.review()
			s.seen.Passive = c.passive
			if size := s.seen.Config.VMs["web"]; c.fixed {
				s.seen.Limits = map[string]tuner.Limits{"web": {
					Live: resources.Span{Floor: size, Ceiling: size}, Restart: resources.Span{Ceiling: size.Times(4)},
				}}
			}
			need := s.need(t)
			wantBetween(t, "the CPU", need.Size.CPU, c.peak, 1.25*c.peak)
			wantEvidence(t, need, "is not planned for", c.peak < saleCPU)
			wantBetween(t, "the peak memory", need.PeakMemory, saleMemory, 1.05*saleMemory)
		})
	}
}
