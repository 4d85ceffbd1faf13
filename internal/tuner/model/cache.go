package model

import (
	"math"

	"cotuner.io/cotuner/internal/tuner/noise"
)

// cache is the evidence that a VM's memory use includes a page cache, which fills whatever it is given.
// Such a reading says nothing about need, and following it would grow the VM without end.
type cache struct {
	// Signs grows with the times that the memory was full and did no harm, or filled up again after it grew.
	Signs int `json:"signs,omitempty"`
	// Size, Spare and Load are from the last time that the memory was full. Spare is the size beyond the declared need.
	Size  int64   `json:"size,omitempty"`
	Spare int64   `json:"spare,omitempty"`
	Load  float64 `json:"load,omitempty"`
}

const convincing = 6

// Cached reports whether a VM's memory use has proved to be a cache.
func (m *Model) Cached(v int) bool { return m.state.Caches[v].Signs >= convincing }

// watchCache reports whether a VM's memory use is to be ignored.
func (m *Model) watchCache(v int, share float64, met bool) bool {
	const full, brimming, roomy, sameLoad = 0.88, 0.96, 0.7, 0.15
	c, size := &m.state.Caches[v], m.now.Sizes[v].Memory
	spare, before := size-m.now.Needs[v], c.Signs
	similar := c.Size > 0 && math.Abs(math.Log(m.now.Load/c.Load)) < sameLoad
	refilled := similar && size > c.Size && float64(spare) > 1.25*float64(c.Spare)
	switch {
	case share < roomy:
		c.Signs -= convincing / 2
	case share < full:
		// A cache may take its time to fill, so the signs fade slowly.
		if m.state.Clock%5 == 0 {
			c.Signs--
		}
	case share >= brimming && met && m.state.Clock == 1:
		c.Signs = convincing
	case refilled || share >= brimming && met:
		c.Signs += convincing / 2
	case share >= brimming && !m.now.Sample.Silent && m.now.Sample.ErrorRatio <= m.app.SLO.MaxErrorRatio:
		c.Signs++
	}
	c.Signs = min(max(c.Signs, 0), 2*convincing)
	if share >= full && (refilled || !similar || size < c.Size) {
		c.Size, c.Spare, c.Load = size, spare, noise.Round(m.now.Load)
	}
	if before < convincing && c.Signs >= convincing {
		for i := range m.state.Samples {
			m.state.Samples[i].VMs[v].Memory = 0
		}
	}
	return m.Cached(v)
}
