package model

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner/noise"
)

// cache is the evidence that a VM's memory use includes a page cache, which fills whatever it is given.
// Such a reading says nothing about need, and following it would grow the VM without end.
type cache struct {
	// Signs grows with the times that the memory was full and did no harm, or filled up again after it grew.
	Signs int `json:"signs,omitempty"`
	// Met means that the SLO has been met at some time.
	Met bool `json:"met,omitempty"`
	// Size, Spare, Load and Values are from the last time that the memory was full. Spare is the size beyond the declared need.
	Size   int64   `json:"size,omitempty"`
	Spare  int64   `json:"spare,omitempty"`
	Load   float64 `json:"load,omitempty"`
	Values []int64 `json:"values,omitempty"`
}

const convincing = 6

// Cached reports whether a VM's memory use has proved to be a cache.
func (m *Model) Cached(v int) bool { return m.state.Caches[v].Signs >= convincing }

// watchCache reports whether a VM's memory use is to be ignored.
func (m *Model) watchCache(v int, share float64, met bool) bool {
	const roomy, full, brimming, sameLoad = 0.82, 0.88, 0.96, 0.15
	c, size := &m.state.Caches[v], m.now.Sizes[v].Memory
	spare, before := size-m.now.Needs[v], c.Signs
	similar := c.Size > 0 && math.Abs(math.Log(m.now.Load/c.Load)) < sameLoad && slices.Equal(c.Values, m.now.Values)
	refilled := similar && size > c.Size && float64(spare) > 1.25*float64(c.Spare)
	c.Met = c.Met || met
	switch {
	case share < roomy:
		c.Signs -= 2
	case !met:
		// Full memory during a miss is a shortage, unless the application has never been seen otherwise.
		if !c.Met && share >= brimming && !m.now.Sample.Silent && m.now.Sample.ErrorRatio <= m.app.SLO.MaxErrorRatio {
			c.Signs += 2
		}
	case share >= brimming && m.state.Clock == 1:
		c.Signs = convincing
	case share >= full && refilled:
		c.Signs += convincing / 2
	case share >= brimming:
		c.Signs += 2
	case !similar || size <= c.Size:
		c.Signs--
	}
	c.Signs = min(max(c.Signs, 0), 2*convincing)
	if met && share >= full && (refilled || !similar || size < c.Size) {
		c.Size, c.Spare, c.Load, c.Values = size, spare, noise.Round(m.now.Load), append([]int64(nil), m.now.Values...)
	}
	if before < convincing && c.Signs >= convincing {
		for i := range m.state.Samples {
			m.state.Samples[i].VMs[v].Memory = 0
		}
	}
	return m.Cached(v)
}
