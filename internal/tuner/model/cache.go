package model

import (
	"math"

	"cotuner.io/cotuner/internal/tuner/noise"
)

// cache is the evidence that a VM's memory use includes a page cache, which fills whatever it is given.
// Such a reading says nothing about need, and following it would grow the VM without end.
type cache struct {
	// Signs counts the times that the memory was full and did no harm, or filled up again after it grew.
	Signs int `json:"signs,omitempty"`
	// Size, Spare and Load are from the last time that the memory was full. Spare is the size beyond the declared need.
	Size  int64   `json:"size,omitempty"`
	Spare int64   `json:"spare,omitempty"`
	Load  float64 `json:"load,omitempty"`
}

// watchCache reports whether a VM's memory use is to be ignored.
func (m *Model) watchCache(v int, share float64, met bool) bool {
	const full, brimming, roomy, convincing = 0.88, 0.96, 0.7, 3
	c, size := &m.state.Caches[v], m.now.Sizes[v].Memory
	spare, before := size-m.now.Needs[v], c.Signs
	switch {
	case share >= full:
		refilled := c.Size > 0 && size > c.Size && float64(spare) > 1.25*float64(c.Spare) && math.Abs(math.Log(m.now.Load/c.Load)) < 0.15
		if refilled || met && share >= brimming {
			c.Signs = min(c.Signs+1, 2*convincing)
		}
		if refilled || c.Size == 0 || size < c.Size || math.Abs(math.Log(m.now.Load/c.Load)) >= 0.15 {
			c.Size, c.Spare, c.Load = size, spare, noise.Round(m.now.Load)
		}
	case share < roomy || c.Signs < convincing && m.state.Clock%10 == 0:
		c.Signs = max(c.Signs-1, 0)
	}
	if before < convincing && c.Signs >= convincing {
		for i := range m.state.Samples {
			m.state.Samples[i].VMs[v].Memory = 0
		}
	}
	return c.Signs >= convincing
}
