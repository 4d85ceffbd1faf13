package hybrid

import (
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
)

// propose writes the plan, the advice and the report into the proposal, and notes what is about to change.
func (p *planner) propose(proposal guard.Proposal) {
	now := p.guard.Seen.Config
	p.past.Advice.repeat(proposal.Best, p.app, now)
	if p.guard.Seen.Passive {
		p.past.Advice.repeat(proposal.Next, p.app, now)
		proposal.Reports[p.app.Name] = p.report(p.candidate(p.now.Values, p.cases), "watching")
		return
	}

	doing, schedule := "holding", &p.past.Schedule
	for v, vm := range p.vms {
		size := p.next.sizes[v]
		if size == p.now.Sizes[v] {
			continue
		}
		proposal.Next.Resize(vm.Name, size, p.sizeReason(p.next, v, p.cases))
		proposal.Earned[vm.Name] = true
		doing, schedule.Still = "resizing", 0
	}
	for k, parameter := range p.app.Parameters {
		if value := p.next.values[k]; value != p.now.Values[k] {
			proposal.Next.Set(p.app.Name, parameter.Name, value, p.valueReason(p.next, k, p.found, p.cases))
			p.start.Parameters = append(p.start.Parameters, parameter.Name)
		}
	}
	if !slices.Equal(p.next.values, p.now.Values) {
		doing = "tuning parameters"
		schedule.moved()
		p.past.Rollback = new(p.start)
	}
	proposal.Reports[p.app.Name] = p.report(p.next, doing)
}

func (p *planner) report(plan *candidate, doing string) tuner.AppReport {
	report := tuner.AppReport{
		Settled: p.past.Schedule.Still == settledIntervals && p.past.Schedule.Missing < 2,
		ShortOf: p.shortOf,
	}
	switch {
	case p.shortOf != "":
		doing = fmt.Sprintf("%s is too small to meet every SLO, so it is divided by weight", p.shortOf)
	case p.past.Schedule.Missing > 1 && doing == "holding":
		doing = "no allowed change is known to help"
	case report.Settled && !p.missed && !p.guard.Seen.Passive:
		doing = "at rest"
	}
	report.Summary = doing + ": " + p.measured()

	coming := p.candidate(plan.values, []demand.Case{{Load: max(p.forecast.Value, p.now.Load/100), Chance: 1}})
	coming.setAll(plan.sizes)
	slo := p.app.SLO.ResponseTime
	responseTime := min(coming.typicalDelay()*slo, max(jam*slo, p.now.Sample.ResponseTime))
	report.Forecast = forecastOf(p.forecast, responseTime)
	return report
}

func forecastOf(load forecast.Prediction, responseTime float64) *tuner.Forecast {
	return &tuner.Forecast{
		Load: load.Value, ResponseTime: responseTime,
		Error: load.Error, NaiveError: load.NaiveError, Trusted: load.Trusted,
	}
}

func (p *planner) measured() string { return guard.Describe(p.app.SLO, p.now.Sample) }

func (p *planner) usage(v int) string {
	percent := func(share *float64) string {
		if share == nil {
			return "unknown"
		}
		return fmt.Sprintf("%.0f%%", 100**share)
	}
	return fmt.Sprintf("CPU %s, memory %s", percent(p.now.Usage[v].CPU), percent(p.now.Usage[v].Memory))
}

// expected states a prediction. The length of a jam depends on the clients, so it gets no figure.
func (p *planner) expected(o *candidate, cases []demand.Case) string {
	delay := o.typicalDelay()
	load := guard.Figure(demand.Quantile(cases, 0.5))
	switch {
	case delay > jam && !p.missed:
		return fmt.Sprintf("a risk of missing the SLO at %s requests/s", load)
	case delay > jam:
		return fmt.Sprintf("that the SLO is still missed at %s requests/s", load)
	}
	return fmt.Sprintf("%s ms at %s requests/s", guard.Figure(1000*delay*p.app.SLO.ResponseTime), load)
}

// jam is the response time, in SLOs, beyond which the model knows only that it is long.
const jam = 2

func (p *planner) sizeReason(o *candidate, v int, cases []demand.Case) string {
	usedCPU, usedMemory := o.use(v)
	size := o.sizes[v]
	cpuShare := min(usedCPU/float64(max(size.CPU, 1)), 1)
	memoryShare := min(usedMemory/float64(max(size.Memory, 1)), 1)
	reason := fmt.Sprintf("%s, %s; at the new size expect CPU %.0f%%, memory %.0f%% and %s",
		p.usage(v), p.measured(), 100*cpuShare, 100*memoryShare, p.expected(o, cases))
	if pool, yielded := p.yielded[v]; yielded {
		reason += "; " + pool + " has no more to give"
	}
	return reason
}

func (p *planner) valueReason(o *candidate, k int, found scoredValues, cases []demand.Case) string {
	evidence := p.measured()
	if v := slices.Index(p.app.VMs, p.app.Parameters[k].VM); v >= 0 {
		evidence += " with " + p.usage(v)
	}
	switch {
	case found.motive == leaping:
		return evidence + "; this setting may help only once it is large enough, so the most that fits is on trial"
	case found.motive == leapFailed:
		return evidence + "; the higher value gained nothing, so it goes back in steps"
	case found.motive == savedTooLittle:
		return evidence + "; the lower value saved too little to be worth its risk on a busy day"
	case p.missed && found.helps > 0:
		return evidence + "; of all allowed changes, this one is the likeliest to end the miss"
	case !slices.Equal(found.values, o.values):
		return fmt.Sprintf("%s; expect %s", evidence, p.expected(o, cases))
	case found.gain <= 0 || found.helps < 0.75:
		return fmt.Sprintf("%s; this value is on trial, and is taken back unless it helps; expect %s",
			evidence, p.expected(o, cases))
	}
	switch {
	case p.objective.speed > 0:
		return fmt.Sprintf("%s; this should be faster; expect %s", evidence, p.expected(o, cases))
	case found.gain >= 1:
		// No saving is larger than the bill, so the gain is in misses.
		return fmt.Sprintf("%s; this should make a miss less likely; expect %s", evidence, p.expected(o, cases))
	}
	return fmt.Sprintf("%s; this should save %.0f%% of the cost, counting the risk of a miss; expect %s",
		evidence, max(100*found.gain, 1), p.expected(o, cases))
}
