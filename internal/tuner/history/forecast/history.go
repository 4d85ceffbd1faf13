package forecast

import (
	"encoding/binary"
	"math"
)

const (
	// historyLength holds a window and, behind it, a day of 5-minute or a week of 30-minute intervals.
	historyLength = 400
	// resolution is the steps of a stored logarithm, which makes it good to 0.05%.
	resolution = 1024
	// smallest and largest bound the values, so that logarithms and forecasts stay finite. Zero is stored as smallest.
	smallest, largest = 1e-9, 1e12

	// periodEvery is how many intervals pass between searches for a period.
	periodEvery = 8
	minPeriod   = 8
	// A period is judged on the last Window changes. Up to maxEarlyPeriod, minEvidence of them will do,
	// so that the second day already gains from the first.
	minEvidence, maxEarlyPeriod = 24, 150
	// changeSpan is the intervals that one such change spans. Over one, noise would drown a slow cycle.
	changeSpan = 4
	// loyalty discounts the mismatch of the period in use, as changing it spoils the warm start.
	loyalty = 0.9
)

// history is the recent values as fixed-point logarithms. Each is a varint of its difference from the one
// before, which mostly takes one byte.
type history []byte

// with returns a new history that ends in value.
func (h history) with(value float64) history {
	levels := append(h.levels(), math.Log(max(value, smallest)))
	next := make(history, 0, len(h)+binary.MaxVarintLen32)
	var previous int64
	for _, level := range levels[max(0, len(levels)-historyLength):] {
		fixed := int64(math.Round(level * resolution))
		next = binary.AppendVarint(next, fixed-previous)
		previous = fixed
	}
	return next
}

func (h history) levels() []float64 {
	levels := make([]float64, 0, len(h)+1)
	var fixed int64
	for difference, n := binary.Varint(h); n > 0; difference, n = binary.Varint(h) {
		fixed, h = fixed+difference, h[n:]
		levels = append(levels, float64(fixed)/resolution)
	}
	return levels
}

// findPeriod returns the lag at which the recent changes best repeat earlier ones, or zero if none
// explains them better than no change does.
func findPeriod(levels []float64, lead, current int) int {
	n := len(levels)
	changes := make([]float64, n)
	for t := range levels {
		// The cap keeps an outlier from deciding.
		changes[t] = min(max(levels[t]-levels[max(0, t-changeSpan)], -1), 1)
	}
	best, least := 0, 1.0
	for period := max(lead+1, minPeriod); period <= max(n-Window, min(n-minEvidence, maxEarlyPeriod)); period++ {
		var mismatch, size float64
		for t := max(period, n-Window); t < n; t++ {
			mismatch += math.Abs(changes[t] - changes[t-period])
			size += math.Abs(changes[t])
		}
		if period == current {
			mismatch *= loyalty
		}
		if mismatch < least*size {
			best, least = period, mismatch/size
		}
	}
	return best
}
