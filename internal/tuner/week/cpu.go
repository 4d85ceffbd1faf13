package week

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
)

// cpuPlan is in millicores for one machine.
type cpuPlan struct {
	size, least, peak, hour float64
	// hourly is the peak use of each hour, for the evidence.
	hourly []float64
}

// margin is how close to its limits a VM may run at its peak.
type margin struct {
	// busy is the highest utilisation, and aim the highest share of the SLO.
	busy, aim float64
}

var (
	// A size is chosen with a wider margin than it is kept with, so that a slightly higher peak moves nothing.
	// The delay in a queue is a rough figure, and a real miss makes the guard grow the VM.
	chosen = margin{busy: 0.92, aim: 0.9}
	kept   = margin{busy: 0.96, aim: 2}
	// quickest is for the goal Performance.
	quickest = margin{busy: 0.6, aim: 0}
)

func (s *vmHistory) choice() margin {
	if s.problem.Goal == tuner.Performance {
		return quickest
	}
	return chosen
}

func (s *vmHistory) planCPU(w work) cpuPlan {
	hourly := s.series(func(i int) float64 { return s.hours[i].PeakCPU })
	if !slices.ContainsFunc(hourly, known) {
		return cpuPlan{size: float64(s.size.CPU)}
	}
	plan := func(machines float64) cpuPlan {
		if s.problem.Goal == tuner.Utilization || len(s.apps) == 0 {
			return s.byBands(hourly, machines)
		}
		return s.bySLO(w, machines)
	}

	p := plan(float64(s.vm.Count()))
	if scaling := s.vm.Scaling; scaling != nil {
		// The number of machines follows the load, so they keep their size unless no number would suit.
		fewest := plan(float64(max(scaling.Min, 1)))
		most := plan(float64(max(scaling.Max, 1)))
		p.least = most.least
		p.size = min(max(float64(s.size.CPU), most.size), fewest.size)
		p.hour = p.size
	}
	p.hourly = s.series(func(i int) float64 { return hourly[i] / s.hours[i].Count })
	return p
}

// byBands keeps the busy hours inside the band, and leaves room for the peaks that come back.
func (s *vmHistory) byBands(hourly []float64, machines float64) cpuPlan {
	const busyHours, full, tolerance = 0.95, 0.97, 0.85
	means := s.series(func(i int) float64 { return s.hours[i].CPU })
	high := s.problem.Bands.CPU.High
	days := dailyPeaks(hourly)
	busy := quantile(means, busyHours) / high
	// The peak of a day or two in a fortnight may wait for CPU. One that comes every week may not.
	peak := nthHighest(days, 1+len(days)/14)
	soon := max(s.coming(means)/high, s.coming(hourly)/full)
	return cpuPlan{
		size: max(busy, peak/full) / machines, least: tolerance * busy / machines,
		peak: peak / machines, hour: soon / machines,
	}
}

// coming is the highest figure that this hour of the day, or one next to it, has had.
func (s *vmHistory) coming(hourly []float64) float64 {
	return highest(slices.Concat(sameHour(hourly, -1), sameHour(hourly, 0), sameHour(hourly, 1), last(hourly, 2)))
}

// bySLO gives requests what they need to meet the SLO at their peak, and jobs what they cannot do without.
func (s *vmHistory) bySLO(w work, machines float64) cpuPlan {
	limit := kept
	// Where misses hid the demand, the true peak is higher than any that was seen.
	const unseen = 1.05
	// The highest of an hour's readings is partly noise, and is stored rounded up.
	const sustained = 0.97
	peak := sustained * recurring(w.requests) / machines
	if s.rescued {
		peak = sustained * repeatable(w.requests) / machines
	}
	expected := peak * w.growth
	if slices.Contains(s.chronicMisses(), true) {
		limit.aim = 1
		if !s.rescued && !slices.ContainsFunc(s.apps, appHistory.countsLosses) {
			expected *= unseen
		}
	}
	choose := s.queue(w, s.choice())
	keep := s.queue(w, limit)
	p := cpuPlan{size: choose.millicores(expected), least: keep.millicores(peak), peak: expected}

	whole := s.series(func(i int) float64 { return w.requests[i] + w.jobs[i] })
	soon := sustained * s.coming(w.requests) * w.growth / machines
	p.hour = max(choose.millicores(soon), sustained*s.coming(whole)/machines)
	p.size = max(p.size, s.forJobs(w, whole, machines, p.size))
	return p
}

// forJobs is the size that the hours with a job need. A job may share its cores with requests and so take longer,
// but only where that saves much, and only if a share that it cannot take from them is enough for the requests.
func (s *vmHistory) forJobs(w work, whole []float64, machines, forRequests float64) float64 {
	const (
		// A job's peak is measured with noise on top.
		noise = 0.89
		// fairShare is the part of a full CPU that requests can count on beside a job.
		fairShare = 0.28
		worthWait = 0.2
	)
	// The highest of many runs of one job is the noisiest, so the usual run stands for it.
	largest := recurring(dailyPeaksByHour(w.jobs))
	runs := slices.DeleteFunc(dailyPeaks(w.jobs), func(run float64) bool { return run < noise*largest })
	jobs := quantile(runs, 0.5) / machines
	ample := recurring(dailyPeaksByHour(whole)) / machines
	lean := max(noise*jobs, forRequests)
	if jobs < 0.25*lean {
		return 0
	}
	lean = float64(s.vm.CPU.Ceil(int64(lean)))
	beside := recurring(s.series(func(i int) float64 {
		if whole[i]/machines > lean {
			return w.requests[i] - w.present.base
		}
		return 0
	})) / machines
	bill := lean + 1000*s.problem.GiBPrice*highest(s.series(func(i int) float64 { return s.hours[i].Memory }))/1024
	share := fairShare
	if has := float64(s.size.CPU); lean < has && has <= float64(s.vm.CPU.Ceil(int64(ample))) {
		// A VM that is just large enough for both is not restarted on a close call.
		share /= 2
	}
	if beside > share*lean || float64(s.vm.CPU.Ceil(int64(ample)))-lean < worthWait*bill {
		return ample
	}
	return lean
}

// dailyPeaksByHour is a series as long as hourly in which only each day's peak is left, so that what lasts for
// hours on one day does not pass for recurring.
func dailyPeaksByHour(hourly []float64) []float64 {
	peaks := make([]float64, len(hourly))
	copy(peaks, dailyPeaks(hourly))
	return peaks
}

// queue is how a VM's CPU delays requests.
type queue struct {
	// service is the seconds of the response time that scale with queueing, and slack how many may be added.
	service, slack float64
	busy           float64
}

// millicores is the least CPU on which that much work adds no more than the slack. A request waits for
// service * work / (cores * (cores - work)), as at a station with several servers.
func (q queue) millicores(work float64) float64 {
	size := work / q.busy
	if q.service == 0 {
		return size
	}
	cores := work / 1000
	waiting := cores/2 + math.Sqrt(cores*cores/4+cores*q.service/q.slack)
	// Below one core, a request is slower even when it is alone.
	alone := q.service / (q.service + q.slack/2)
	return max(size, 1000*waiting, 1000*alone)
}

// queue takes the application with the least slack. Each of its VMs gets an equal part.
func (s *vmHistory) queue(w work, m margin) queue {
	// A percentile of the response time suffers more from a queue than the mean does, up to about this much.
	// The part that queues is still at most the share computing of the whole response time.
	const tail, computing, leastSlack = 3, 0.7, 0.1
	q := queue{busy: m.busy}
	for _, t := range s.apps {
		service := w.present.slope / 1000
		usual := s.unqueued(t, w)
		if usual == 0 || t.SLO.ResponseTime == 0 {
			continue
		}
		vms := float64(len(t.VMs))
		service = min(tail*service, max(service, computing*usual/vms))
		slack := max(m.aim*t.SLO.ResponseTime-usual, leastSlack*usual) / vms
		if q.service == 0 || service/slack > q.service/q.slack {
			q.service, q.slack = service, slack
		}
	}
	return q
}

// unqueued is an application's response time in its busiest good hours, less the wait for this VM's CPU. It is the
// higher of that in the latest hours with the history's highest loads, and that of the application as it is now.
func (s *vmHistory) unqueued(t appHistory, w work) float64 {
	times := s.series(func(i int) float64 {
		h := s.hours[i]
		cores, used := h.HadCPU/1000, h.CPU/h.Count/1000
		if t.missed(i) || !(used < cores) {
			return math.NaN()
		}
		wait := w.present.slope / 1000 * used / (cores * (cores - used))
		return max(t.hours[i].ResponseTime-wait, t.hours[i].ResponseTime/2)
	})
	busiest := func(from int, share float64) float64 {
		loads := s.series(func(i int) float64 { return t.hours[i].Load + 0*times[i] })[from:]
		least := quantile(loads, share)
		picked := []float64{}
		for i, load := range loads {
			if load >= least {
				picked = append(picked, times[from+i])
			}
		}
		const latest = 5
		return quantile(last(picked, latest), 0.5)
	}
	return max(busiest(0, 0.95), busiest(s.presentFrom(), 0.8))
}
