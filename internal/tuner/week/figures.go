package week

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// The functions in this file pass over unknown figures, and give zero if none is known.

func known(figure float64) bool { return !math.IsNaN(figure) }

// current reports whether a series has a figure from the last day.
func current(hourly []float64) bool { return slices.ContainsFunc(last(hourly, hoursInDay), known) }

func sorted(figures []float64) []float64 {
	figures = slices.DeleteFunc(slices.Clone(figures), math.IsNaN)
	slices.Sort(figures)
	return figures
}

func quantile(figures []float64, share float64) float64 {
	figures = sorted(figures)
	if len(figures) == 0 {
		return 0
	}
	return stat.Quantile(share, stat.Empirical, figures, nil)
}

func highest(figures []float64) (most float64) {
	for _, figure := range figures {
		if figure > most {
			most = figure
		}
	}
	return most
}

// nthHighest counts from 1, and gives the lowest figure if there are fewer than n.
func nthHighest(figures []float64, n int) float64 {
	figures = sorted(figures)
	if len(figures) == 0 {
		return 0
	}
	return figures[max(len(figures)-n, 0)]
}

// recurring is the highest level that can be expected again. Given two weeks, a single hour does not set it.
func recurring(hourly []float64) float64 {
	if len(hourly) < 2*hoursInWeek {
		return highest(hourly)
	}
	return nthHighest(hourly, 2)
}

// repeatable is recurring for what can be added at short notice. Given two weeks, one outstanding day does not
// set it, once two later days have shown that it was not the start of something new.
func repeatable(hourly []float64) float64 {
	const outstanding, around = 1.2, hoursInDay / 2
	peak := recurring(hourly)
	top := slices.Index(hourly, highest(hourly))
	if len(hourly) < 2*hoursInWeek || top < 0 || len(hourly)-top < 2*hoursInDay {
		return peak
	}
	otherDays := max(highest(hourly[:max(top-around, 0)]), highest(hourly[top+around:]))
	if peak > outstanding*otherDays {
		return otherDays
	}
	return peak
}

// last returns at most the last n figures.
func last[T any](figures []T, n int) []T { return figures[max(len(figures)-n, 0):] }

// dailyPeaks has the highest figure of each 24 hours, counted back from the present.
func dailyPeaks(hourly []float64) (peaks []float64) {
	for end := len(hourly); end > 0; end -= hoursInDay {
		if day := last(hourly[:end], hoursInDay); slices.ContainsFunc(day, known) {
			peaks = append(peaks, highest(day))
		}
	}
	slices.Reverse(peaks)
	return peaks
}

// sameHour has the figures of earlier days for the hour that is ahead hours from the present one.
func sameHour(hourly []float64, ahead int) (figures []float64) {
	for i := len(hourly) - 1 + ahead - hoursInDay; i >= 0; i -= hoursInDay {
		if known(hourly[i]) {
			figures = append(figures, hourly[i])
		}
	}
	return figures
}

type weighted struct{ figure, weight float64 }

func weightedMedian(all []weighted) float64 {
	slices.SortFunc(all, func(a, b weighted) int { return cmp.Compare(a.figure, b.figure) })
	var left float64
	for _, w := range all {
		left += w.weight / 2
	}
	for _, w := range all {
		left -= w.weight
		if left <= 0 {
			return w.figure
		}
	}
	return 0
}

// line is use as a function of load.
type line struct{ base, slope float64 }

func (l line) at(load float64) float64 { return l.base + l.slope*load }

// slopeOf is the use that one more request a second takes. It compares hours that are close together, so neither
// a leak nor the start of a job bends it. It is not found if the load has hardly varied, against a busy one.
func slopeOf(load, use []float64, busy float64) (slope float64, found bool) {
	const apart, telling, fewest = 3, 0.1, 6
	least := max(telling*busy, 1e-3)
	var slopes []weighted
	for i := apart; i < len(load); i++ {
		rise := load[i] - load[i-apart]
		more := use[i] - use[i-apart]
		if math.Abs(rise) >= least && known(more) {
			slopes = append(slopes, weighted{more / rise, math.Abs(rise)})
		}
	}
	return max(weightedMedian(slopes), 0), len(slopes) >= fewest
}

// under returns the line of at most that slope which runs along the bottom of the figures, below jobs and leaks.
func under(load, use []float64, slope float64) line {
	const bottom = 0.2
	bases := make([]float64, len(load))
	// No hour used less than its load alone would have taken.
	for i := range bases {
		bases[i] = use[i] / load[i]
	}
	if steepest := quantile(bases, bottom); steepest > 0 {
		slope = min(slope, steepest)
	}
	for i := range bases {
		bases[i] = use[i] - slope*load[i]
	}
	return line{base: quantile(bases, bottom), slope: slope}
}
