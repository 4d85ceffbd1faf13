package hybrid

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// Under the week's plan, sizes come from the history. The strategy then sets parameters for the week's peak load,
// searches only while a saving can be collected, and otherwise rests until the SLO is missed.

const (
	// restingStride is how many intervals pass between the samples that a resting application learns from.
	restingStride = 20
)

// weekSearch is what the last search under the week's plan was for.
type weekSearch struct {
	Load float64 `json:"load,omitempty"`
	// Busiest is the highest load that it has seen.
	Busiest float64 `json:"busiest,omitempty"`
	// Policy changes with the SLO and with the parameters' bounds.
	Policy float64 `json:"policy,omitempty"`
	// Before has the values from before the search, until its end has been reviewed.
	Before map[string]int64 `json:"before,omitempty"`
	// Raised names the parameters that the search has raised.
	Raised []string `json:"raised,omitempty"`
	// Skipped counts the intervals since the model last learnt.
	Skipped int `json:"skipped,omitempty"`
}

// tuningPays reports whether better parameters would soon be of use.
func tuningPays(g *guard.Guard, app tuner.App) bool {
	return !g.Seen.Passive && (g.Problem.Goal == tuner.Performance || slices.ContainsFunc(app.VMs, g.CanSave))
}

// scheduleSearch starts a search when there is something new to search for, and ends it when the application is not
// busy: a quiet hour shows neither what a parameter saves nor where its limit is.
func (l *learning) scheduleSearch(g *guard.Guard, app tuner.App) {
	const start, end = 0.9, 0.6
	policy := app.SLO.ResponseTime
	for _, p := range app.Parameters {
		policy += math.Log(float64(max(p.Range.Max-p.Range.Min, 0) + 2))
	}
	loads := g.Loads(app)
	load := g.Seen.Apps[app.Name].Throughput
	peak := noise.Round(max(loads.Peak, 1e-3))
	// A new load moves the best values a little, which is not worth a restart of its own.
	collectable := g.Problem.Goal == tuner.Performance || slices.ContainsFunc(app.VMs, g.SavesAnyway)
	fresh := policy != l.Week.Policy || collectable && math.Abs(math.Log(peak/l.Week.Load)) > newLoad
	switch {
	case !tuningPays(g, app) || len(app.Parameters) == 0 || load < end*loads.Busy:
		l.Schedule.Calm = searchIntervals
	case fresh && load >= start*loads.Busy && l.Week.Before == nil:
		l.Week = weekSearch{Load: peak, Policy: policy, Before: maps.Clone(g.Seen.Config.Parameters[app.Name])}
		l.Schedule.Calm, l.Schedule.Moves = 0, 0
	case l.Week.Load == 0:
		l.Schedule.Calm = searchIntervals
	}
}

// skipsModel reports whether the interval can pass without the model.
func (l *learning) skipsModel(g *guard.Guard, app tuner.App) bool {
	switch {
	case slices.ContainsFunc(app.VMs, g.Contested):
		return false
	case g.Suffers(app.Name):
		// Growth that the guard makes is the likeliest cure, and gets its chance first.
		return g.MissedFor(app.Name) <= dwellIntervals+1 && slices.ContainsFunc(app.VMs, g.Grows)
	case l.Schedule.Missing > 0:
		return false
	}
	l.scheduleSearch(g, app)
	// A job's CPU would be taken for that of the requests.
	if slices.ContainsFunc(app.VMs, g.JobRuns) && l.Model.Clock > 0 {
		return true
	}
	l.Week.Skipped++
	atRest := l.Schedule.resting() && l.Schedule.Still == settledIntervals && l.Week.Before == nil
	if atRest && l.Week.Skipped < restingStride {
		return true
	}
	l.Week.Skipped = 0
	return false
}

// followLoad follows the load through an interval in which nothing is decided.
func (l *learning) followLoad(g *guard.Guard, app tuner.App) tuner.AppReport {
	sample := g.Seen.Apps[app.Name]
	l.Demand.Observe(app.SLO, sample, false)
	l.Forecast.Observe(l.Demand.Reading)
	coming := l.Forecast.Predict(max(app.Lead, 1))
	doing := "at rest: "
	if g.Suffers(app.Name) {
		doing = "growing the VMs that are short of CPU or memory: "
	}
	return tuner.AppReport{
		Summary: doing + guard.Describe(app.SLO, sample), Settled: l.Schedule.resting() && !g.Suffers(app.Name),
		Forecast: forecastOf(coming, sample.ResponseTime),
	}
}

// peakLoad is the load to choose parameters for.
func (p *planner) peakLoad() float64 {
	return max(demand.Quantile(p.cases, rare), p.guard.Loads(p.app).Peak)
}

// pinned are the spans of VMs that the strategy may not resize now.
func (p *planner) pinned() []resources.Span {
	spans := make([]resources.Span, len(p.vms))
	for v, size := range p.now.Sizes {
		spans[v] = resources.Span{Floor: size, Ceiling: size}
	}
	return spans
}

// adviseValues recommends parameters under the week's plan. What cannot be tried is advised only as the cure for
// a miss, and then stands until the parameters change.
func (p *planner) adviseValues(pools *allocator, waits bool) {
	if !p.guard.Seen.Passive && !waits {
		p.record(p.next, p.found, p.cases)
		return
	}
	fingerprint := p.fingerprint()
	last := p.past.Advice
	if last != nil && last.Basis.Fingerprint == fingerprint && (!p.missed || len(last.Values) > 0) {
		return
	}
	found := scoredValues{values: p.now.Values}
	if p.missed {
		s := p.newSearch(p.peakLoad(), pools.narrow(p, p.spans(guard.Eventually)), guard.Eventually)
		s.horizon = adviceHorizon
		found = s.run()
	}
	best := p.candidate(found.values, p.cases)
	best.optimise(p.now.Sizes, p.spans(guard.Eventually))
	p.record(best, found, p.cases)
	p.past.Advice.Basis.Fingerprint = fingerprint
}

// adviseTrim recommends one bounded step down for the memory that a parameter holds, where the application is
// far inside its SLO even in its busiest hours. It is the step that would be tried first in mode Auto.
func adviseTrim(g *guard.Guard, app tuner.App, best guard.Plan) {
	const farInside = 1.0 / 3
	strain := g.Loads(app).Strain
	if g.Problem.Goal != tuner.Efficiency || strain == 0 || strain > farInside {
		return
	}
	for _, p := range app.Parameters {
		value := g.Seen.Config.Parameters[app.Name][p.Name]
		if p.MaxShrink == 0 || best.Config.Parameters[app.Name][p.Name] != value || g.Limited(app.Name, p.Name) {
			continue
		}
		lower := p.Range.Ceil(int64((1 - p.MaxShrink) * float64(value)))
		if g.WorthTrimming(p.VM, p.Memory(value)-p.Memory(lower), keptGain) {
			best.Set(app.Name, p.Name, lower, fmt.Sprintf(
				"response time is at %.0f%% of the SLO in the busiest hours, "+
					"so this can give up some memory; a further cut waits until this one has been measured",
				100*strain))
		}
	}
}
