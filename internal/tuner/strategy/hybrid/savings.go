package hybrid

import (
	"math"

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
	leastGain = 0.015
	// incident is the loss of a miss that is noticed and mended in a few intervals, spread over the week.
	incident = 0.05
	// roomy is the share of the SLO up to which response time is free. The rest is for queues and busier days.
	roomy = 0.5
)

// weekLoss is what one world expects of some values over the week.
type weekLoss struct {
	// bill is for the sizes that the week's plan would choose, and slowness for the response time in a busy hour.
	bill, slowness float64
	// missesPeak means that the week's peak would miss the SLO at any size.
	missesPeak bool
}

// tuneForWeek takes the search's next step, if one is due.
func (p *planner) tuneForWeek(spans []resources.Span) {
	if p.past.Pace.resting() && !p.restartPending() || !p.past.Pace.due() {
		return
	}
	s := p.newSearch(p.now.Load, spans, guard.Now)
	s.curious = !p.options.NoProbes && p.past.Pace.Calm < curiosity/2
	if found := s.run(); found.score < 0 {
		p.next, p.found = p.outlook(found.values, p.cases), found
	}
}

// restartPending reports whether a parameter that needs a restart could be changed now.
func (p *planner) restartPending() bool {
	for _, parameter := range p.app.Parameters {
		if low, high := p.guard.Interval(p.app.Name, parameter, guard.Now); parameter.NeedsRestart && low < high {
			return true
		}
	}
	return false
}

func (s *search) weigh(into *[model.Worlds]weekLoss, values []int64) {
	const busy, fill = 0.88, 0.93
	peak := max(s.guard.PeakLoad(s.app), s.load)
	s.prospects = s.model.Predict(s.prospects, values, s.load, peak, week.Surge*peak)
	for w := range into {
		now, atPeak, inSurge := &s.prospects[w], &s.prospects[model.Worlds+w], &s.prospects[2*model.Worlds+w]
		loss, delay, peakDelay := weekLoss{}, now.Delay, atPeak.Delay
		for v, vm := range s.vms {
			size := resources.Size{
				CPU:    int64(atPeak.VMs[v].CPU / busy),
				Memory: int64(max(inSurge.VMs[v].Memory/fill, s.model.Need(v, values)/guard.MemoryFill)),
			}.Max(resources.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min})
			loss.missesPeak = loss.missesPeak || atPeak.VMs[v].Memory > guard.MemoryFill*float64(s.now.Sizes[v].Memory)
			if !s.guard.SavesSoon(vm.Name) {
				size = size.Max(s.now.Sizes[v])
			}
			loss.bill += s.guard.Problem.Price(size.Times(vm.Count()))
			delay += now.VMs[v].Service + now.VMs[v].CacheDelay(float64(size.Memory))
			peakDelay += atPeak.VMs[v].Service + atPeak.VMs[v].CacheDelay(float64(size.Memory))
		}
		loss.missesPeak = loss.missesPeak || peakDelay > 1
		loss.slowness = 2 * incident * max(min(delay, 2)-roomy, 0) / (1 - roomy)
		if s.guard.Problem.Goal == tuner.Performance {
			loss.bill, loss.slowness = 1+performanceBill*math.Log(loss.bill), speedValue*math.Log(max(delay, fastEnough))
		}
		into[w] = loss
	}
}

// evaluateWeek weighs a change in every world. What may happen at a load that has not been seen counts against a
// change, but never for one: a limit that is really there will show itself, and is then raised within minutes.
func (s *search) evaluateWeek(values []int64) candidate {
	var losses [model.Worlds]weekLoss
	s.weigh(&losses, values)
	c := candidate{values: values}
	for w, loss := range losses {
		present := s.weekly[w]
		change := loss.bill/present.bill - 1 + loss.slowness - present.slowness
		if loss.missesPeak && !present.missesPeak {
			change = max(change, 0) + incident
		}
		c.gain -= change / model.Worlds
		if change < 0 {
			c.helps += 1.0 / model.Worlds
		}
		if s.curious && change > 0 && !loss.missesPeak {
			// A probe that costs more shows it at once, and is taken back.
			change /= 2
		}
		c.score += change / model.Worlds
	}
	for k, a := range s.model.Axes() {
		switch position := a.Position(values[k]); {
		case values[k] == s.now.Values[k]:
		case a.NeedsRestart:
			c.score += guard.RestartShare
		case !a.Unordered && values[k] < s.now.Values[k] && position < s.suspect[k]+0.05:
			c.score += leastGain + incident
		default:
			c.score += leastGain
		}
	}
	return c
}
