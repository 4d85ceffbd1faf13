package replicas

import (
	"fmt"

	"cotuner.io/cotuner/internal/tuner/guard"
)

func (s *scaler) decide(ledger *guard.Ledger) {
	s.guard.Scale(s.decision, ledger, s.vm, s.choose(ledger))
	if !s.wantsFewer {
		s.past.Calm = 0
	}
	count := s.decision.Replicas[s.vm.Name]
	s.past.Arrival.Asked = count.Count
	if count.Changed || s.Booting > 0 {
		for _, app := range s.apps {
			report := s.decision.Apps[app.Name]
			report.Settled = false
			s.decision.Apps[app.Name] = report
		}
	}
}

func (s *scaler) choose(ledger *guard.Ledger) guard.DesiredCount {
	undo := s.judgeTrial()
	if s.past.Arrival.overdue(s) {
		s.past.Arrival = arrival{Pause: pauseFactor * s.Patience}
		reason := fmt.Sprintf("no new machine came to serve within %d intervals, so the start is taken back",
			s.Patience)
		return guard.DesiredCount{Count: s.serving, Reason: reason}
	}
	probed := s.past.Probe.advance(s)
	fewest := guard.DesiredCount{Count: s.Min, Reason: guard.OutOfBounds}
	want := undo.AtLeast(s.forComingWork(ledger)).AtLeast(s.forBusyCPU()).AtLeast(probed).AtLeast(fewest)
	switch {
	case want.Count > s.present():
		return s.scaleOut(want, ledger)
	case probed.Count > 0 && want.Count < s.present():
		return guard.DesiredCount{Count: want.Count, Reason: probed.Reason}
	}
	return s.scaleIn(ledger)
}

// forComingWork is the count that the coming work takes.
func (s *scaler) forComingWork(ledger *guard.Ledger) guard.DesiredCount {
	if !s.measured {
		return guard.DesiredCount{}
	}
	reach := s.ceiling(ledger).CPU
	each := fmt.Sprintf("a machine carries %s", guard.Figure(s.carries(reach)))
	now := guard.DesiredCount{
		Count:  s.machines(s.work, reach),
		Reason: fmt.Sprintf("%s cores of work at %.0f%% CPU; %s", guard.Figure(s.work), 100**s.cpu, each),
	}
	if s.suffering != nil {
		now.Reason = s.describeMiss() + ", with " + now.Reason
	}
	coming := s.expect(s.readyFor(s.expectedWork.plan), 1, reach)
	reason := fmt.Sprintf("%s: %s cores of work now, and up to %s when a new machine could serve; %s",
		coming.source, guard.Figure(s.work), guard.Figure(coming.work), each)
	return now.AtLeast(guard.DesiredCount{Count: coming.count, Reason: reason})
}

// forBusyCPU answers a miss under a busy CPU that the tuner does not answer with a larger one.
func (s *scaler) forBusyCPU() guard.DesiredCount {
	if !s.hot() || s.planned().CPU > s.size.CPU {
		return guard.DesiredCount{}
	}
	reason := fmt.Sprintf("%s, with CPU at %.0f%%", s.describeMiss(), 100**s.cpu)
	return guard.DesiredCount{Count: s.serving + 1, Reason: reason}
}

func (s *scaler) hot() bool {
	held := s.suffering == nil || !s.guard.Suffers(s.suffering.Name) && s.cpu != nil && *s.cpu < guard.Full
	return s.measured && !held && *s.cpu >= min(firstKnee, s.past.Capacity.knee())
}

func (s *scaler) describeMiss() string {
	return guard.Describe(s.suffering.SLO, s.seen.Apps[s.suffering.Name])
}

func (s *scaler) scaleOut(want guard.DesiredCount, ledger *guard.Ledger) guard.DesiredCount {
	size := s.decision.Config.VMs[s.vm.Name].Max(s.NewSize)
	// One bad sample must not start many machines: beyond the work that it has often had, a VM at most doubles.
	const leastStride, often = 4, 0.9
	forUsualWork := s.machines(deadBand*leastMargin*quantile(s.past.Work.History, often), size.CPU)
	if forecast, need := s.guard.Forecast(s.vm.Name); forecast != nil {
		forUsualWork = max(forUsualWork, s.machines(need.Work(min(forecast.Load, forecast.Busy))/1000, size.CPU))
	}
	stride := max(s.present()+max(s.present(), leastStride), s.Min, forUsualWork)
	switch {
	case s.past.Arrival.Pause > 0:
		reason := fmt.Sprintf("%s; but the last start failed, and the next is in %d intervals",
			want.Reason, s.past.Arrival.Pause)
		return guard.DesiredCount{Count: s.present(), Reason: reason}
	case s.present() > s.Max:
		return s.scaleIn(ledger)
	}
	return guard.DesiredCount{Count: min(want.Count, stride), Reason: want.Reason}
}

// pauseFactor is how many times a VM's patience passes after a failed start before the next.
const pauseFactor = 2

// arrival watches the machines that were asked for.
type arrival struct {
	Asked   int64 `json:"asked,omitempty"`
	Serving int64 `json:"serving,omitempty"`
	// Waited counts the intervals since one of them came, and Pause those left until starts are tried again.
	Waited int `json:"waited,omitempty"`
	Pause  int `json:"pause,omitempty"`
}

func (a *arrival) observe(s *scaler) {
	a.Waited++
	notBegun := s.pending() && s.Booting == 0
	if s.serving >= a.Asked || s.serving > a.Serving || a.Pause > 0 || s.Frozen || notBegun {
		a.Waited = 0
	}
	a.Serving, a.Pause = s.serving, max(a.Pause-1, 0)
}

func (a *arrival) overdue(s *scaler) bool { return s.Patience > 0 && a.Waited > s.Patience }
