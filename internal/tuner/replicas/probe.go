package replicas

import (
	"cmp"
	"fmt"

	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// A miss with idle CPUs is the tuner's to mend. A machine is tried once the tuner has left it alone for
	// probeAfterRest intervals, or has failed to for probeAfterMisses.
	probeAfterRest, probeAfterMisses = 3, 12
	// helped is the share of the strain that may be left for the machine to have helped.
	helped = 0.9
)

// probe tries more machines against a miss that CPU does not explain, such as a full thread pool.
type probe struct {
	Misses int `json:"misses,omitempty"`
	Rested int `json:"rested,omitempty"`
	// From is the count before the machines on trial, or zero. Strain and Failures tell the miss then.
	From     int64   `json:"from,omitempty"`
	Strain   float64 `json:"strain,omitempty"`
	Failures float64 `json:"failures,omitempty"`
	// First is the count before the first machine that was tried against this miss.
	First int64 `json:"first,omitempty"`
	// Futile means that more machines did not help against this miss.
	Futile bool `json:"futile,omitempty"`
}

// canProbe reports whether the interval can start or judge a probe.
func (e *entry) canProbe() bool {
	return (e.measured || e.outOfMemory()) && !e.Frozen && !e.guard.Disturbed(e.vm.Name)
}

func (p *probe) advance(e *entry) guard.Wish {
	if !e.canProbe() {
		return guard.Wish{}
	}
	arrived := p.From > 0 && e.serving > p.From
	if e.suffering == nil {
		return p.end(e, arrived)
	}
	if e.guard.Planned() && !e.guard.Suffers(e.suffering.Name) && !e.decision.Apps[e.suffering.Name].Elsewhere {
		return guard.Wish{}
	}
	p.Misses, p.Rested = min(p.Misses+1, probeAfterMisses), min(p.Rested+1, probeAfterRest)
	if e.tunerActs() {
		p.Rested = 0
	}
	// A server that refuses fewer requests may well answer more slowly.
	failures := e.suffering.SLO.FailureStrain(e.seen.Apps[e.suffering.Name])
	switch {
	case e.hot() || p.Futile || e.Booting > 0:
		return guard.Wish{}
	case arrived && e.strain > helped*p.Strain && failures >= helped*p.Failures:
		from := p.From
		*p = probe{Futile: true, First: p.First}
		return guard.Wish{Count: from, Reason: "undo: more machines did not help: " + e.describeMiss()}
	}
	more, due := p.more(e)
	if !due && !arrived {
		return guard.Wish{}
	}
	p.First = cmp.Or(p.First, e.serving)
	p.From, p.Strain, p.Failures = e.serving, e.strain, failures
	return more
}

// end follows a miss. Under the week's plan the added machines go again, as noise or trouble elsewhere may have ended
// by itself. If they were the cure, the guard brings them back at once, and they then stay.
func (p *probe) end(e *entry, arrived bool) guard.Wish {
	from := cmp.Or(p.First, p.From)
	*p = probe{}
	switch {
	case from > 0 && e.guard.Planned():
		e.past.Trial = &trial{From: e.serving, Work: noise.Round(e.work)}
		return guard.Wish{Count: from, Reason: "the miss is over; fewer machines show whether more were the cure"}
	case arrived:
		e.past.Capacity.restrict(deadBand*leastMargin*e.work/float64(e.serving), e.size)
	}
	return guard.Wish{}
}

// more is the count to try, and whether the tuner has had its turn.
func (p *probe) more(e *entry) (more guard.Wish, due bool) {
	if e.outOfMemory() {
		return guard.Wish{Count: 2 * e.serving, Reason: e.describeMiss() + ", with memory full; trying whether more machines help"}, e.planned().Memory <= e.size.Memory
	}
	const stride = 4
	reason := fmt.Sprintf("%s, with CPU at only %.0f%%; trying whether more machines help", e.describeMiss(), 100**e.cpu)
	return guard.Wish{Count: e.serving + max(e.serving/stride, 1), Reason: reason}, p.Rested == probeAfterRest || p.Misses == probeAfterMisses
}
