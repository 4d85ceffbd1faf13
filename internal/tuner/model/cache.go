package model

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// cache is the evidence that a VM's memory use includes a page cache, which fills whatever it is given.
// Such a reading says nothing about need, and following it would grow the VM without end.
type cache struct {
	// Signs grows with the times that the memory was full and did no harm, or filled up again after it grew.
	Signs int `json:"signs,omitempty"`
	// Met means that the SLO has been met at some time.
	Met bool `json:"met,omitempty"`
	// Size, Spare, Load and Values are from the last time that the memory was full. Spare is the size beyond the
	// declared need.
	Size   int64   `json:"size,omitempty"`
	Spare  int64   `json:"spare,omitempty"`
	Load   float64 `json:"load,omitempty"`
	Values []int64 `json:"values,omitempty"`
}

const (
	convincing = 6
	// Memory is roomy below one share in use, and tight above another.
	roomy, tight = 0.82, 0.88
)

// Cached reports whether a VM's memory use has proved to be a cache.
func (m *Model) Cached(v int) bool { return m.state.Caches[v].Signs >= convincing }

// watchCache reports whether a VM's memory use is to be ignored.
func (m *Model) watchCache(v int, share float64, met bool) bool {
	c, known := &m.state.Caches[v], m.Cached(v)
	switch {
	case share < roomy:
		c.Signs -= 2
	case met:
		c.Signs += m.cacheSigns(v, share)
	case !c.Met && share >= guard.Brimming && m.app.SLO.FailureStrain(m.now.Sample) == 0:
		// Full memory during a miss is a shortage, unless the application has never been seen otherwise.
		c.Signs += 2
	}
	c.Signs = min(max(c.Signs, 0), 2*convincing)
	c.Met = c.Met || met
	if !known && m.Cached(v) {
		for i := range m.state.Samples {
			m.state.Samples[i].VMs[v].Memory = 0
		}
	}
	return m.Cached(v)
}

// cacheSigns weighs an interval that met the SLO with little memory free.
func (m *Model) cacheSigns(v int, share float64) int {
	const similarLoad, grown = 0.15, 1.25
	c, size := &m.state.Caches[v], m.now.Sizes[v].Memory
	spare := size - m.now.Needs[v]
	sameWork := math.Abs(math.Log(m.now.Load/c.Load)) < similarLoad && slices.Equal(c.Values, m.now.Values)
	similar := c.Size > 0 && size >= c.Size && sameWork
	filling := similar && size > c.Size
	refilled := filling && share >= tight && float64(spare) > grown*float64(c.Spare)
	if refilled || share >= tight && !similar {
		c.Size = size
		c.Spare = spare
		c.Load = noise.Round(m.now.Load)
		c.Values = append([]int64(nil), m.now.Values...)
	}
	switch {
	case share >= guard.Brimming && m.state.Clock == 1:
		return convincing
	case refilled:
		return convincing / 2
	case share >= guard.Brimming:
		return 2
	case filling:
		return 0
	}
	return -1
}
