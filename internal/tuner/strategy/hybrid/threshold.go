package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// leap is the last trial of a parameter that has a threshold.
type leap struct {
	// From is the value before, until the trial has been kept or taken back.
	From   int64 `json:"from,omitempty"`
	To     int64 `json:"to"`
	Failed bool  `json:"failed,omitempty"`
	// Asked means that the last decision proposed it, and Vetoes counts the times that the guard held it back.
	Asked  bool `json:"asked,omitempty"`
	Vetoes int  `json:"vetoes,omitempty"`
}

// leap plans a trial of a parameter that has a threshold, at the most that memory allows, and reports whether there
// is one to make. The model expects smooth effects, so it would never cross a stretch in which nothing changes.
func (p *planner) leap(spans []resources.Span) bool {
	// farther is how many times higher than all before a value must be to be worth a trial.
	const farther = 1.5
	if p.missed || p.restarts(p.held) {
		return false
	}
	for k, parameter := range p.app.Parameters {
		v := slices.Index(p.app.VMs, parameter.VM)
		if !parameter.Threshold || parameter.NeedsRestart || v < 0 {
			continue
		}
		values := slices.Clone(p.now.Values)
		values[k] = p.mostThatFits(k, v, spans[v])
		last := p.past.Leaps[parameter.Name]
		if float64(values[k]) < farther*float64(max(p.now.Values[k], last.To)) {
			continue
		}
		trial := leap{From: p.now.Values[k], To: values[k], Asked: true, Vetoes: last.Vetoes}
		tuner.Put(&p.past.Leaps, parameter.Name, trial)
		p.next, p.found = p.candidate(values, p.cases), scoredValues{values: values, motive: leaping}
		p.next.setAll(p.held.sizes)
		size := p.held.sizes[v].Max(p.now.Sizes[v])
		needed := (p.model.Need(v, values) + p.undeclaredMemory(v)) / guard.MemoryFill
		size.Memory = max(size.Memory, min(p.vms[v].Memory.Ceil(int64(needed)), p.liveMemory(v, spans[v])))
		p.next.set(v, size)
		return true
	}
	return false
}

// forgetVetoed keeps a leap that the guard held back from counting as tried. After a few vetoes it does count, so that
// the rest of the search gets its turn.
func (l *learning) forgetVetoed(app tuner.App, seen tuner.Observation) {
	const mostVetoes = 3
	for name, trial := range l.Leaps {
		if !trial.Asked {
			continue
		}
		trial.Asked = false
		knob := tuner.Knob{App: app.Name, Name: name}
		passed := seen.Pending[knob] || seen.Unmade[knob] || seen.Config.Parameters[app.Name][name] > trial.From
		if !passed && trial.Vetoes < mostVetoes && l.Rollback != nil {
			trial = leap{To: l.Rollback.Leaps[name].To, Vetoes: trial.Vetoes + 1}
		}
		l.Leaps[name] = trial
	}
}

// reviewLeap takes back a leap that gained nothing. It reports whether other changes must wait for that.
func (p *planner) reviewLeap() bool {
	for k, parameter := range p.app.Parameters {
		trial := p.past.Leaps[parameter.Name]
		if trial.From == 0 || p.missed {
			continue
		}
		if p.past.Rollback != nil || !trial.Failed && p.past.Schedule.Dwelt < dwellIntervals {
			return true
		}
		values := slices.Clone(p.now.Values)
		values[k] = trial.From
		trial.Failed = trial.Failed || !p.betterThan(values)
		if !trial.Failed || p.now.Values[k] <= parameter.Range.Ceil(trial.From) {
			p.past.Leaps[parameter.Name] = leap{To: trial.To}
			continue
		}
		p.past.Leaps[parameter.Name] = trial
		low, _ := p.guard.Interval(p.app.Name, parameter, guard.Now)
		if values[k] = parameter.Range.Ceil(max(trial.From, low)); values[k] < p.now.Values[k] {
			p.next, p.found = p.candidate(values, p.cases), scoredValues{values: values, motive: leapFailed}
			p.next.setAll(p.held.sizes)
			return true
		}
	}
	return false
}

// betterThan reports whether the present values take clearly less CPU or time than others.
func (p *planner) betterThan(values []int64) bool {
	const clearly = 1.1
	cost := func(values []int64) (cpu, delay float64) {
		o := p.candidate(values, p.cases)
		for v := range p.vms {
			used, _ := o.use(v)
			cpu += used
		}
		return cpu, o.typicalDelay()
	}
	cpu, delay := cost(p.now.Values)
	otherCPU, otherDelay := cost(values)
	return otherCPU > clearly*cpu || otherDelay > clearly*delay
}

func (p *planner) mostThatFits(k, v int, span resources.Span) int64 {
	parameter, now := p.app.Parameters[k], p.now.Values[k]
	_, high := p.guard.Interval(p.app.Name, parameter, guard.Now)
	if parameter.MemoryPerUnit > 0 {
		spare := guard.MemoryFill*float64(p.liveMemory(v, span)) - float64(p.now.Needs[v]) - p.undeclaredMemory(v)
		high = min(high, now+int64(spare/parameter.MemoryPerUnit))
	}
	return parameter.Range.Floor(high)
}

// liveMemory is the most that a VM can be given without a restart.
func (p *planner) liveMemory(v int, span resources.Span) int64 {
	vm := p.vms[v]
	return max(p.now.Sizes[v].Memory,
		min(span.Ceiling.Memory, vm.Memory.Top(), p.guard.Seen.Limits[vm.Name].Live.Ceiling.Memory))
}
