package week

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
)

const (
	// Surge is the multiple of each hour's load that memory leaves room for. A surge may slow an application, but
	// must not kill it.
	Surge = 2
	// fill is the most of its memory that a VM is planned to use at a peak, and surgeFill the same in a surge.
	fill, surgeFill = 0.93, 0.97
	// jitter is how far the load of a moment may be above that of an interval, and so above what the history has.
	jitter = 1.1
	// keptFill is the use at a peak from which it grows.
	keptFill = 0.95
	// cacheKept is the share of its page cache that a VM keeps in one step.
	cacheKept = 0.6
)

// memoryPlan is in MiB for one machine.
type memoryPlan struct {
	size, least float64
	// present is the use at one machine's load, for the application as it is now.
	present line
	// hourly is what each hour's peak would be now.
	hourly []float64
	// surges means that size has room for a surge, and cache is the page cache that it keeps of had.
	surges     bool
	cache, had float64
	rising     bool
}

func (s *vmHistory) planMemory(w work) memoryPlan {
	used := s.series(func(i int) float64 { return s.hours[i].Memory })
	if !slices.ContainsFunc(used, known) {
		return memoryPlan{size: float64(s.size.Memory)}
	}
	var p memoryPlan
	if len(s.apps) > 0 {
		p = s.byLoad(used, w)
	} else {
		p = s.byCPU(used)
	}
	peak := highest(p.hourly)
	if band := s.problem.Bands.Memory; s.problem.Goal == tuner.Utilization || len(s.apps) == 0 {
		p.size = max(p.size, peak/band.Middle())
		p.least = max(p.least, peak/band.High)
	}
	if leak := leaking(p.hourly); leak > 0 {
		p.size, p.rising = p.size+min(leak, peak), true
	}
	p.cache, p.had = s.cacheToKeep(w)
	if typical := quantile(last(p.hourly, hoursInWeek), 0.5); typical+p.cache > p.size {
		// Cache never makes a VM grow: it fills whatever there is.
		p.size = max(p.size, min(typical+p.cache, float64(s.size.Memory)))
	} else {
		p.cache = p.size - typical
	}
	return p
}

// byCPU is byLoad for a VM whose load is not measured, so that its CPU use stands for it.
func (s *vmHistory) byCPU(used []float64) memoryPlan {
	// The busiest tenth of the hours may be jobs, which do not surge.
	const ordinary, busiest = 0.9, 1.15
	cpu := s.series(func(i int) float64 { return s.hours[i].PeakCPU / s.fewest(i) })
	slope, found := slopeOf(cpu, used, quantile(cpu, ordinary))
	if !found {
		return memoryPlan{hourly: used}
	}
	shares := s.series(func(i int) float64 { return s.share(s.hours[i].PeakCPU, float64(s.size.CPU)) })
	hourly := s.series(func(i int) float64 {
		if added := shares[i] - cpu[i]; added > 0.05*cpu[i] {
			return used[i] + slope*added
		}
		return used[i]
	})
	peak := min(highest(hourly), busiest*quantile(hourly, ordinary))
	loaded := min(peak-under(cpu, used, slope).base, slope*busiest*quantile(shares, ordinary))
	return memoryPlan{hourly: hourly, size: (peak + (Surge-1)*max(loaded, 0)) / surgeFill}
}

// byLoad replays each hour on the application as it is now: its load as it was and in a surge, with whatever else
// took memory then.
func (s *vmHistory) byLoad(used []float64, w work) memoryPlan {
	load := s.series(func(i int) float64 { return s.peakLoad[i] * w.credible[i] / s.fewest(i) })
	fits, measured := s.memoryFits(load, used)
	p := memoryPlan{present: fits[len(fits)-1], hourly: make([]float64, len(used)), surges: true}
	var surge float64
	for i := range used {
		share := s.share(load[i]*s.fewest(i), float64(s.size.CPU)/w.present.slope)
		p.hourly[i] = p.present.at(share) + max(used[i]-fits[i].at(load[i]), 0)
		if !known(load[i]) {
			p.hourly[i], share = used[i], 0
		}
		if doubled := p.hourly[i] + p.present.slope*share*(jitter*Surge*w.growth-1); doubled > surge {
			surge = doubled
		}
	}
	peak := highest(p.hourly)
	p.size = max(peak/fill, surge/surgeFill)
	p.least = peak / keptFill
	if measured {
		// A guess at what load takes may keep memory, but does not buy any.
		p.least = max(p.least, surge/w.growth/jitter)
	}
	return p
}

// fewest is the number of machines at an hour's peak of memory, which came before one was added or after one left.
func (s *vmHistory) fewest(i int) float64 {
	const precision = 1.02
	return max(math.Floor(precision*s.hours[i].Count), 1)
}

// share is one machine's part of some work. If the number of machines follows the work, each may get all it can carry.
func (s *vmHistory) share(total, carried float64) float64 {
	if scaling := s.vm.Scaling; scaling != nil {
		return max(min(total/float64(max(scaling.Min, 1)), carried), total/float64(max(scaling.Max, 1)))
	}
	return total / float64(s.vm.Count())
}

// memoryFits has a line for each hour. Parameters change what memory an application takes, so each stretch between
// two changes has a line of its own. The hours of a stretch that is too short for one get the higher of its
// neighbours'. measured means that the slope at present rests on loads that differed.
func (s *vmHistory) memoryFits(load, used []float64) (fits []line, measured bool) {
	const fewest = 6
	fits = make([]line, len(used))
	var slope float64
	var previous *line
	unfitted, busy := 0, quantile(load, 0.9)
	for start := 0; start < len(used); {
		end := len(used)
		if next := slices.Index(s.retuned[start:], true); next >= 0 {
			end = start + next
		}
		stretch := s.series(func(i int) float64 { return used[i] + 0*load[i] })[start:end]
		if len(sorted(stretch)) >= fewest {
			if own, found := slopeOf(load[start:end], stretch, busy); found {
				slope, measured = own, true
			} else if !measured {
				slope = s.guessSlope(load[start:end], stretch)
				// What is declared today can be set only against the hours since the last change.
				if since := s.lastRetuned(); highest(load[since:]) > highest(load[:since]) {
					slope = min(slope, s.steepest(load[since:], used[since:]))
				}
			}
			fit := under(load[start:end], stretch, slope)
			slope = fit.slope
			if previous != nil && end-start < hoursInDay {
				usual := quantile(load[start:end], 0.5)
				rise := max(fit.at(usual)-previous.at(usual), 0)
				fit.base -= min(rise, earlierJob(load, used, fits[:unfitted], start, end))
			}
			for i := unfitted; i < end; i++ {
				fits[i] = fit
				if i < start && previous != nil && previous.at(load[i]) > fit.at(load[i]) {
					fits[i] = *previous
				}
			}
			previous, unfitted = &fit, end
		}
		start = end + 1
	}

	if previous == nil {
		previous = new(under(load, used, s.guessSlope(load, used)))
	}
	for i := unfitted; i < len(used); i++ {
		fits[i] = *previous
	}
	return fits, measured
}

// earlierJob is the memory that a job took throughout the same hours a day or a week before. A stretch that lies
// inside its next run would otherwise take it for the application's own.
func earlierJob(load, used []float64, fits []line, start, end int) (memory float64) {
	for _, before := range []int{hoursInDay, hoursInWeek} {
		var excess []float64
		for i := max(start-before, 0); i < min(end-before, len(fits)); i++ {
			excess = append(excess, used[i]-fits[i].at(load[i]))
		}
		memory = max(memory, quantile(excess, 0.2))
	}
	return memory
}

// guessSlope takes all memory that is not declared to grow with the load, as far as the busiest hour bears that out.
func (s *vmHistory) guessSlope(load, used []float64) float64 {
	usual := quantile(load, 0.5)
	if usual <= 0 {
		return 0
	}
	return min(max(quantile(used, 0.2)-s.declared, 0)/usual, s.steepest(load, used))
}

// lastRetuned is the latest hour in which parameters changed, or else the first.
func (s *vmHistory) lastRetuned() int {
	last := len(s.retuned) - 1
	for last > 0 && !s.retuned[last] {
		last--
	}
	return last
}

// steepest is the most memory for one request a second that the busiest hour bears out.
func (s *vmHistory) steepest(load, used []float64) float64 {
	if busiest := slices.Index(load, highest(load)); busiest >= 0 && load[busiest] > 0 && known(used[busiest]) {
		return max(used[busiest]-s.declared, 0) / load[busiest]
	}
	return math.Inf(1)
}

// leaking is what use will add in a week, if it has been rising for a day and is higher than it has ever been.
func leaking(hourly []float64) float64 {
	const clearly = 1.02
	if len(hourly) < 2*hoursInDay {
		return 0
	}
	today := last(hourly, hoursInDay)
	before := hourly[:len(hourly)-hoursInDay]
	rises := make([]float64, hoursInDay)
	for i, yesterday := range last(before, hoursInDay) {
		rises[i] = today[i] - yesterday
	}
	// A leak lifts every hour, where a job or a busy day lifts a few.
	rise := quantile(rises, 0.1)
	if highest(today) < clearly*highest(before) || rise < (clearly-1)*highest(today) {
		return 0
	}
	return 7 * rise
}

// cacheToKeep gives back a part of the week's page cache, so that each step is measured for a week before the next.
// It keeps all of it where the response time is near the SLO, or has grown since the VM had more memory.
func (s *vmHistory) cacheToKeep(w work) (keep, had float64) {
	const near, slower, clearlyMore = 0.6, 1.3, 1.05
	had = quantile(last(s.series(func(i int) float64 { return s.hours[i].Cache }), hoursInWeek), 0.99)
	if had == 0 || s.problem.Goal == tuner.Performance {
		return had, had
	}
	for _, t := range s.apps {
		timeWith := func(moreMemory bool) float64 {
			return quantile(s.series(func(i int) float64 {
				if s.hours[i].HadMemory > clearlyMore*float64(s.size.Memory) != moreMemory {
					return math.NaN()
				}
				return t.hours[i].ResponseTime
			}), 0.9)
		}
		then := timeWith(true)
		if s.unqueued(t, w) > near*t.SLO.ResponseTime || then > 0 && timeWith(false) > slower*then {
			return had, had
		}
	}
	return cacheKept * had, had
}
