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
func (s *scaler) canProbe() bool {
	return (s.measured || s.outOfMemory()) && !s.Frozen && !s.guard.Disturbed(s.vm.Name)
}

func (p *probe) advance(s *scaler) guard.DesiredCount {
	if !s.canProbe() {
		return guard.DesiredCount{}
	}
	arrived := p.From > 0 && s.serving > p.From
	if s.suffering == nil {
		return p.end(s, arrived)
	}
	if s.guard.Planned() && !s.guard.Suffers(s.suffering.Name) && !s.decision.Apps[s.suffering.Name].Elsewhere {
		return guard.DesiredCount{}
	}
	p.Misses = min(p.Misses+1, probeAfterMisses)
	p.Rested = min(p.Rested+1, probeAfterRest)
	if s.strategyActs() {
		p.Rested = 0
	}
	// A server that refuses fewer requests may well answer more slowly.
	failures := s.suffering.SLO.FailureStrain(s.seen.Apps[s.suffering.Name])
	switch {
	case s.hot() || p.Futile || s.Booting > 0:
		return guard.DesiredCount{}
	case arrived && s.strain > helped*p.Strain && failures >= helped*p.Failures:
		from := p.From
		*p = probe{Futile: true, First: p.First}
		return guard.DesiredCount{Count: from, Reason: "undo: more machines did not help: " + s.describeMiss()}
	}
	more, due := p.more(s)
	if !due && !arrived {
		return guard.DesiredCount{}
	}
	p.First = cmp.Or(p.First, s.serving)
	p.From, p.Strain, p.Failures = s.serving, s.strain, failures
	return more
}

// end follows a miss. Under the week's plan the added machines go again, as noise or trouble elsewhere may have ended
// by itself. If they were the cure, the guard brings them back at once, and they then stay.
func (p *probe) end(s *scaler, arrived bool) guard.DesiredCount {
	from := cmp.Or(p.First, p.From)
	*p = probe{}
	switch {
	case from > 0 && s.guard.Planned():
		s.past.Trial = &trial{From: s.serving, Work: noise.Round(s.work)}
		reason := "the SLO is met again, so the added machines stop; they return if the miss does"
		return guard.DesiredCount{Count: from, Reason: reason}
	case arrived:
		s.past.Capacity.restrict(deadBand*leastMargin*s.work/float64(s.serving), s.size)
	}
	return guard.DesiredCount{}
}

// more is the count to try, and whether the tuner has had its turn.
func (p *probe) more(s *scaler) (more guard.DesiredCount, due bool) {
	if s.outOfMemory() {
		reason := s.describeMiss() + ", with memory full; trying whether more machines help"
		return guard.DesiredCount{Count: 2 * s.serving, Reason: reason}, s.planned().Memory <= s.size.Memory
	}
	const stride = 4
	reason := fmt.Sprintf("%s, with CPU at only %.0f%%; trying whether more machines help",
		s.describeMiss(), 100**s.cpu)
	due = p.Rested == probeAfterRest || p.Misses == probeAfterMisses
	return guard.DesiredCount{Count: s.serving + max(s.serving/stride, 1), Reason: reason}, due
}
