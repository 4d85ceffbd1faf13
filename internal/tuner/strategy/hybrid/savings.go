package hybrid

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/model"
	"cotuner.io/cotuner/internal/tuner/week"
)

// This file is how the application agent values parameters for the coming week, while the SLO is met.
// Gains and losses are shares of the bill at the week's peak.

const (
	// leastGain is what a change of one parameter must promise, as each is a trial on live traffic.
	leastGain = 0.012
	// keptGain is what a lowered parameter must be measured to save when the search ends, or it returns. Any
	// parameter may be a limit, and the lower value has not been through a busy day.
	keptGain = 0.03
	// incident is the loss of a miss that is noticed and mended in a few intervals, spread over the week.
	incident = 0.05
	// roomy is the share of the SLO up to which response time is free. The rest is for queues and busier days.
	roomy = 0.5
)

// weekLoss is what one posterior sample expects of some values over the week.
type weekLoss struct {
	// cpu and memory are the bills for the sizes that the week's plan would choose.
	cpu, memory float64
	// slowness is the loss from the present response time.
	slowness float64
	// misses means that the present load would miss the SLO at any size.
	misses bool
	// overflows means that the week's peak would not fit the present memory.
	overflows bool
}

// tuneForWeek takes the search's next step, if one is due. It moves one parameter at a time, so that each
// gain is measured by itself.
func (p *planner) tuneForWeek(spans []resources.Span) {
	schedule := p.past.Schedule
	if schedule.Dwelt <= dwellIntervals {
		return
	}
	// The busiest load of the search is the one at which the parameters' effects were measured best.
	p.past.Week.Busiest = max(p.past.Week.Busiest, p.now.Load)
	s := p.newSearch(p.past.Week.Busiest, spans, guard.Now)
	s.mayProbe = schedule.Calm < searchIntervals/2
	if s.mayProbe && p.leap(spans) {
		return
	}
	if schedule.resting() && p.past.Week.Before != nil {
		p.found = s.review()
	} else {
		p.found = s.step(schedule.resting())
	}
	if p.found.values == nil {
		return
	}
	p.next = p.candidate(p.found.values, p.cases)
	raised := &p.past.Week.Raised
	for k, parameter := range p.app.Parameters {
		if p.found.values[k] > p.now.Values[k] && !slices.Contains(*raised, parameter.Name) {
			*raised = append(*raised, parameter.Name)
		}
	}
}

// step is the best change of one parameter, if any is worth making. At rest, that is only one which needs the
// restart window.
func (s *search) step(resting bool) (best scoredValues) {
	for k, a := range s.model.Scales() {
		if s.low[k] == s.high[k] || resting && !a.NeedsRestart {
			continue
		}
		// A known limit is raised only if the busiest hours come near the SLO, and is not lowered. Nor is a parameter
		// that this search has raised, so that noise cannot rock it.
		limit := s.guard.Limited(s.app.Name, a.Name)
		if limit && s.guard.Loads(s.app).Strain < roomy && s.guard.Problem.Goal != tuner.Performance {
			continue
		}
		stays := limit || slices.Contains(s.past.Week.Raised, a.Name)
		for _, value := range s.scan(k) {
			if !a.Unordered && value < s.now.Values[k] && stays {
				continue
			}
			c := s.evaluateWeek(k, value)
			if c.score < best.score && !s.rejected(c.values) {
				best = c
			}
		}
	}
	return best
}

// review returns a lowered parameter that has not earned its risk to the value that it had before the search.
func (s *search) review() scoredValues {
	before := s.past.Week.Before
	for k, a := range s.model.Scales() {
		value, known := before[a.Name]
		delete(before, a.Name)
		if len(before) == 0 {
			// An empty map is not stored.
			s.past.Week.Before = nil
		}
		if !known || a.Unordered || a.NeedsRestart || value <= s.now.Values[k] {
			continue
		}
		c := s.evaluateWeek(k, value)
		c.motive = savedTooLittle
		// What a parameter declares is a sure saving. Any other may be an error of the model.
		pays := c.memory >= keptGain || a.MemoryPerUnit > 0 && c.memory >= leastGain ||
			s.guard.Problem.Goal == tuner.Performance && c.gain < -keptGain
		if !pays || s.guard.Limited(s.app.Name, a.Name) {
			return c
		}
	}
	s.past.Week.Before = nil
	return scoredValues{}
}

func (s *search) weigh(into *[model.PosteriorSamples]weekLoss, values []int64) {
	const busy, fill = 0.9, 0.95
	peak := max(s.guard.Loads(s.app).Peak, s.load)
	s.predictions = s.model.Predict(s.predictions, values, s.load, peak)
	for w := range into {
		now := &s.predictions[w]
		atPeak := &s.predictions[model.PosteriorSamples+w]
		loss, delay := weekLoss{}, now.Delay
		for v, vm := range s.vms {
			// The samples are from a narrow range of loads, so the history says how memory grows beyond them.
			declared := now.VMs[v].Need
			loaded := max(now.VMs[v].Memory-declared, 0) * s.guard.LoadShare(vm.Name, s.load)
			scaled := func(load float64) float64 { return now.VMs[v].Memory + loaded*(load/s.load-1) }
			size := resources.Size{
				CPU:    int64(atPeak.VMs[v].CPU / busy * s.billedShare(vm, peak)),
				Memory: int64(max(scaled(week.Surge*peak)/fill, declared/guard.MemoryFill)),
			}.Max(resources.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min}).Max(s.paid[v])
			total := size.Times(vm.Count())
			loss.cpu += s.guard.Problem.Price(resources.Size{CPU: total.CPU})
			loss.memory += s.guard.Problem.Price(resources.Size{Memory: total.Memory})
			loss.overflows = loss.overflows || scaled(peak) > guard.MemoryFill*float64(s.now.Sizes[v].Memory)
			delay += now.VMs[v].Service + now.VMs[v].CacheDelay(float64(size.Memory))
		}
		loss.misses = delay > 1
		loss.slowness = 2 * incident * max(min(delay, 1)-roomy, 0) / (1 - roomy)
		if s.guard.Problem.Goal == tuner.Performance {
			loss.slowness = speedValue * math.Log(max(delay, fastEnough)) / performanceBill
		}
		into[w] = loss
	}
}

// billedShare is how much of the peak's CPU a VM is billed for. A cap that follows the load is mostly far below it.
func (s *search) billedShare(vm tuner.VM, peak float64) float64 {
	if forecast, _ := s.guard.Forecast(vm.Name); forecast == nil || vm.Scaling != nil {
		return 1
	}
	return min(s.guard.Loads(s.app).Busy/peak, 1)
}

// evaluateWeek weighs another value of one parameter in every posterior sample.
func (s *search) evaluateWeek(k int, value int64) scoredValues {
	a := s.model.Scales()[k]
	c := scoredValues{values: slices.Clone(s.now.Values), score: leastGain}
	c.values[k] = value
	raises := !a.Unordered && value > s.now.Values[k]
	if raises {
		c.score = keptGain
	} else if s.mayProbe && s.now.Values[k] == s.past.Week.Before[a.Name] {
		// Little is known of a parameter that has never moved.
		c.score = leastGain / 4
	}
	if a.NeedsRestart {
		c.score = guard.RestartShare
	}
	probe := s.mayProbe && (!raises || s.guard.Problem.Goal == tuner.Performance)
	var losses [model.PosteriorSamples]weekLoss
	s.weigh(&losses, c.values)
	// A low limit spares a little CPU right up to the load at which it stalls everything, so that is no gain.
	var spared float64
	for w, loss := range losses {
		spared += (loss.cpu - s.weekly[w].cpu) / model.PosteriorSamples
	}
	if a.Unordered || raises != (spared > 0) {
		spared = 0
	}
	for w, loss := range losses {
		present := s.weekly[w]
		bill := present.cpu + present.memory
		change := (loss.cpu-spared+loss.memory-bill)/bill + loss.slowness - present.slowness
		if loss.overflows && !present.overflows {
			change = max(change, 0) + incident
		}
		c.gain -= change / model.PosteriorSamples
		c.memory += (loss.memory - present.memory) / bill / model.PosteriorSamples
		if change < 0 {
			c.helps += 1.0 / model.PosteriorSamples
		}
		// A probe that misses the SLO is undone at once, and one that does not pay when the search ends.
		if probe && loss.misses {
			change = incident / 2
		} else if probe {
			change = min(change, 0)
		}
		c.score += change / model.PosteriorSamples
	}
	return c
}
