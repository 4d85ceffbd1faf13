package week

import (
	"math"
	"slices"
)

// work splits a VM's CPU, in millicores for all its machines, into what requests explain and the rest.
type work struct {
	// present is the use at a load, for the application as it is now.
	present line
	// requests is what each hour's peak load would take now, and jobs what else ran at that hour's peak.
	requests, jobs []float64
	// credible is the share of each hour's peak load that the CPU in use bears out.
	credible []float64
	// growth is the factor by which peaks are expected to rise in a week.
	growth float64
}

func (s *vmHistory) work() work {
	used := s.series(func(i int) float64 { return s.hours[i].CPU })
	w := work{growth: 1, credible: slices.Repeat([]float64{1}, len(used))}
	if slope, found := slopeOf(s.load, used, quantile(s.load, 0.9)); found {
		w.present.base = max(under(s.load, used, slope).base, 0)
	}
	w.present.slope = s.cost(w.present.base, s.presentFrom(), len(used))

	w.requests = make([]float64, len(used))
	w.jobs = make([]float64, len(used))
	hidden := s.chronicMisses()
	for end := len(used); end > 0; end -= hoursInDay {
		// A release or a change of parameters alters the cost of a request, so each day has its own.
		start := max(end-hoursInDay, 0)
		then := line{base: w.present.base, slope: s.cost(w.present.base, max(end-2*hoursInDay, 0), end)}
		if end-start == hoursInDay {
			then.slope = s.cost(w.present.base, start, end)
		}
		for i := start; i < end; i++ {
			s.splitHour(&w, i, then, hidden[i])
		}
	}
	w.growth = growthOf(w.requests)
	return w
}

func (s *vmHistory) splitHour(w *work, i int, then line, hidden bool) {
	const tolerance = 1.05
	peak, load := s.hours[i].PeakCPU, s.peakLoad[i]
	if explained := then.at(load); explained > tolerance*peak && !hidden {
		w.credible[i] = tolerance * peak / explained
		load *= w.credible[i]
	}
	w.requests[i] = w.present.at(load)
	w.jobs[i] = max(peak-then.at(load), 0)
	// One line cannot tell which of several applications did the work, so none of it is taken for a job.
	if len(s.apps) != 1 || !known(load) {
		w.requests[i], w.jobs[i] = peak, 0
	}
}

// cost is the usual millicores for one request a second in some hours. Busy hours count most.
func (s *vmHistory) cost(base float64, from, to int) float64 {
	var costs []weighted
	for i := from; i < to; i++ {
		if used, load := s.hours[i].CPU, s.load[i]; load > 0 && known(used) {
			costs = append(costs, weighted{max(used-base, 0) / load, load})
		}
	}
	return weightedMedian(costs)
}

// presentFrom is the first hour that shows the application as it is now: a day ago, or after its parameters last
// changed if there have been a few hours since. An hour with only a trickle of requests shows nothing of their cost.
func (s *vmHistory) presentFrom() int {
	const fewest, trickle = 4, 0.05
	from := len(s.hours)
	measured := 0
	least := trickle * quantile(s.load, 0.9)
	for from > 0 && measured < hoursInDay && (!s.retuned[from-1] || measured < fewest) {
		from--
		if s.load[from] > least {
			measured++
		}
	}
	return from
}

// chronicMisses marks the hours in which demand was probably more than the VM served. An incident is left out,
// as its figures may be those of a failing dependency.
func (s *vmHistory) chronicMisses() []bool {
	missed, count := make([]bool, len(s.hours)), 0
	for i := range missed {
		missed[i] = slices.ContainsFunc(s.apps, func(t appHistory) bool { return t.missed(i) })
		if missed[i] {
			count++
		}
	}
	if float64(count) < chronic*math.Ceil(float64(len(missed))/hoursInWeek) {
		clear(missed)
	}
	return missed
}

// growthOf carries a clear rise of the daily peaks from one week to the next on into the coming one.
func growthOf(hourly []float64) float64 {
	const clearly, most = 1.05, 1.25
	peaks := last(dailyPeaks(hourly), 14)
	if len(peaks) < 14 {
		return 1
	}
	rises := make([]float64, 7)
	for day := range rises {
		rises[day] = peaks[7+day] / max(peaks[day], 1)
	}
	// Most days must agree, so that a busy day or two is no trend.
	if quantile(rises, 0.25) < clearly {
		return 1
	}
	return min(quantile(rises, 0.5), most)
}
