package replicas

import (
	"fmt"

	"cotuner.io/cotuner/internal/tuner/guard"
)

func (e *entry) decide(pools *guard.Ledger) {
	e.guard.Scale(e.decision, pools, e.vm, e.choose(pools))
	if !e.wantsFewer {
		e.past.Calm = 0
	}
	count := e.decision.Replicas[e.vm.Name]
	e.past.Arrival.Asked = count.Count
	if count.Changed || e.Booting > 0 {
		for _, app := range e.tenants {
			report := e.decision.Apps[app.Name]
			report.Settled = false
			e.decision.Apps[app.Name] = report
		}
	}
}

func (e *entry) choose(pools *guard.Ledger) guard.Wish {
	undo := e.judgeTrial()
	if e.past.Arrival.overdue(e) {
		e.past.Arrival = arrival{Pause: pauseFactor * e.Patience}
		return guard.Wish{Count: e.serving, Reason: fmt.Sprintf("no new machine came to serve within %d intervals, so the start is taken back", e.Patience)}
	}
	probed := e.past.Probe.advance(e)
	want := undo.AtLeast(e.demanded(pools)).AtLeast(e.relief()).AtLeast(probed).AtLeast(guard.Wish{Count: e.Min, Reason: guard.OutOfBounds})
	switch {
	case want.Count > e.present():
		return e.scaleOut(want, pools)
	case probed.Count > 0 && want.Count < e.present():
		return guard.Wish{Count: want.Count, Reason: probed.Reason}
	}
	return e.scaleIn(pools)
}

// demanded is the count that the coming work takes.
func (e *entry) demanded(pools *guard.Ledger) guard.Wish {
	if !e.measured {
		return guard.Wish{}
	}
	reach, ahead := e.ceiling(pools).CPU, e.readyFor(e.outlook.plan)
	each := fmt.Sprintf("a machine carries %s", guard.Figure(e.carries(reach)))
	now := guard.Wish{Count: e.machines(e.work, reach), Reason: fmt.Sprintf("%s cores of work at %.0f%% CPU; %s", guard.Figure(e.work), 100**e.cpu, each)}
	if e.suffering != nil {
		now.Reason = e.describeMiss() + ", with " + now.Reason
	}
	return now.AtLeast(guard.Wish{Count: e.machines(ahead, reach), Reason: fmt.Sprintf("%s: %s cores of work now, and up to %s when a new machine could serve; %s",
		e.outlook.source, guard.Figure(e.work), guard.Figure(ahead), each)})
}

// relief answers a miss under a busy CPU that the tuner does not answer with a larger one.
func (e *entry) relief() guard.Wish {
	if !e.hot() || e.planned().CPU > e.size.CPU {
		return guard.Wish{}
	}
	return guard.Wish{Count: e.serving + 1, Reason: fmt.Sprintf("%s, with CPU at %.0f%%", e.describeMiss(), 100**e.cpu)}
}

func (e *entry) hot() bool {
	held := e.suffering == nil || !e.guard.Suffers(e.suffering.Name) && e.cpu != nil && *e.cpu < guard.Full
	return e.measured && !held && *e.cpu >= min(firstKnee, e.past.Capacity.knee())
}

func (e *entry) describeMiss() string {
	return guard.Describe(e.suffering.SLO, e.seen.Apps[e.suffering.Name])
}

func (e *entry) scaleOut(want guard.Wish, pools *guard.Ledger) guard.Wish {
	size := e.decision.Config.VMs[e.vm.Name].Max(e.NewSize)
	// One bad sample must not start a fleet: beyond the work that it has often had, a group at most doubles.
	const leastStride, often = 4, 0.9
	stride := max(e.present()+max(e.present(), leastStride), e.Min, e.machines(deadBand*leastMargin*quantile(e.past.Work.History, often), size.CPU))
	switch {
	case e.past.Arrival.Pause > 0:
		return guard.Wish{Count: e.present(), Reason: fmt.Sprintf("%s; but the last start failed, and the next is in %d intervals", want.Reason, e.past.Arrival.Pause)}
	case e.present() > e.Max:
		return e.scaleIn(pools)
	}
	return guard.Wish{Count: min(want.Count, stride), Reason: want.Reason}
}

// pauseFactor is how many times a group's patience passes after a failed start before the next.
const pauseFactor = 2

// arrival watches the machines that were asked for.
type arrival struct {
	Asked   int64 `json:"asked,omitempty"`
	Serving int64 `json:"serving,omitempty"`
	// Waited counts the intervals since one of them came, and Pause those left until starts are tried again.
	Waited int `json:"waited,omitempty"`
	Pause  int `json:"pause,omitempty"`
}

func (a *arrival) observe(e *entry) {
	a.Waited++
	notBegun := e.pending() && e.Booting == 0
	if e.serving >= a.Asked || e.serving > a.Serving || a.Pause > 0 || e.Frozen || notBegun {
		a.Waited = 0
	}
	a.Serving, a.Pause = e.serving, max(a.Pause-1, 0)
}

func (a *arrival) overdue(e *entry) bool { return e.Patience > 0 && a.Waited > e.Patience }
