package demand

import (
	"math"
	"slices"
)

// Case is a load that may come, with its probability.
type Case struct{ Load, Chance float64 }

// rises are the lower edges of the classes into which rises of the load are sorted.
var rises = [...]float64{1.05, 1.13, 1.25, 1.45, 1.9}

// Cases are the loads to be ready for lead intervals from now, in rising order. They come from what followed
// similar moments in the history. jitter is the scatter of the work that one request takes.
func (t *Tracker) Cases(lead int, jitter float64) []Case {
	if t.Guessed {
		served := max(t.Last.Throughput, t.Known)
		return []Case{{(served + t.Level) / 2, 0.3}, {t.Level, 0.5}, {1.25 * t.Level, 0.2}}
	}
	var sums [len(rises)]Case
	var total float64
	add := func(ratio, weight float64) {
		total += weight
		if class, _ := slices.BinarySearch(rises[:], ratio); class > 0 {
			sums[class-1].Load += weight * ratio
			sums[class-1].Chance += weight
		}
	}
	// Without a history, a modest rise is thought possible.
	add(1, 2)
	add(1.1, 0.1)
	add(1.2, 0.03)
	t.analogues(lead, add)

	const negligible = 0.002
	calm, cases := 1.0, make([]Case, 0, 3+len(sums))
	for _, sum := range sums {
		if chance := sum.Chance / total; chance > negligible {
			cases = append(cases, Case{Load: t.Level * sum.Load / sum.Chance, Chance: chance})
			calm -= chance
		}
	}
	spread := math.Hypot(jitter, t.Noise.Value(priorNoise)/math.Sqrt(float64(t.Count)))
	cases = append(cases, around(t.Level, spread, calm)...)
	slices.SortFunc(cases, func(a, b Case) int { return int(math.Copysign(1, a.Load-b.Load)) })
	return cases
}

// Peak are the cases for a configuration that has to last: the highest load of the history.
func (t *Tracker) Peak(jitter float64) []Case {
	return around(slices.Max(t.History), math.Hypot(jitter, t.Noise.Value(priorNoise)/2), 1)
}

// around spreads a chance over a normal distribution, with more care for its upper tail.
func around(load, spread, chance float64) []Case {
	return []Case{
		{load * math.Exp(-0.45*spread), 0.73 * chance},
		{load * math.Exp(1.1*spread), 0.24 * chance},
		{load * math.Exp(2.3*spread), 0.03 * chance},
	}
}

// analogues passes on each past change of the level, weighted by how much its moment was like the present.
func (t *Tracker) analogues(lead int, add func(ratio, weight float64)) {
	const trendSpan, levelWidth, trendWidth, recent = 4, 0.3, 0.12, 10
	last := len(t.History) - 1
	trend := func(i int) float64 {
		a := t.History[i]
		b := t.History[max(i-trendSpan, 0)]
		return min(max(2*(a-b)/(a+b), -2*trendWidth), 2*trendWidth)
	}
	for i := 0; i+lead <= last; i++ {
		from, to := t.History[i], t.History[i+lead]
		level := 2 * (from - t.Level) / (from + t.Level) / levelWidth
		slope := (trend(i) - trend(last)) / trendWidth
		weight := (math.Exp(-level*level/2) + 0.03) * (math.Exp(-slope*slope/2) + 0.15)
		// From a lower level the same rise is a smaller share.
		ratio := 1 + (to-from)/max(from, t.Level)
		if last-i <= recent && to < 1.6*from {
			weight += 0.3
		}
		add(ratio, weight)
	}
}

// Quantile is the least load of the cases that is exceeded with at most the given chance.
func Quantile(cases []Case, beyond float64) float64 {
	for _, c := range slices.Backward(cases) {
		beyond -= c.Chance
		if beyond < 0 {
			return c.Load
		}
	}
	return cases[0].Load
}
