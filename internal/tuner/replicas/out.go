package replicas

import (
	"fmt"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

const outOfBounds = "the count was outside the bounds of the policy"

// wish is a count with its reason.
type wish struct {
	count  int64
	reason string
}

// atLeast keeps the higher of two wishes, or else the first.
func (w wish) atLeast(other wish) wish {
	if other.count > w.count {
		return other
	}
	return w
}

func (e *entry) decide(pools *ledger) tuner.Count {
	granted := e.choose(pools)
	if !e.wantsFewer {
		e.past.Calm = 0
	}
	e.past.Arrival.Asked = granted.count
	count := tuner.Count{Count: granted.count, Changed: granted.count != e.present(), Reason: granted.reason}
	if count.Changed || e.Booting > 0 {
		for _, app := range e.tenants {
			report := e.decision.Apps[app.Name]
			report.Settled = false
			e.decision.Apps[app.Name] = report
		}
	}
	return count
}

func (e *entry) choose(pools *ledger) wish {
	undo := e.judgeTrial()
	if e.past.Arrival.overdue(e) {
		e.past.Arrival = arrival{Pause: pauseFactor * e.Patience}
		return wish{e.serving, fmt.Sprintf("no new machine came to serve within %d intervals, so the start is taken back", e.Patience)}
	}
	probed := e.past.Probe.advance(e)
	want := undo.atLeast(e.demanded(pools)).atLeast(e.relief()).atLeast(probed).atLeast(wish{e.Min, outOfBounds})
	switch {
	case want.count > e.present():
		return e.scaleOut(want, pools)
	case probed.count > 0 && want.count < e.present():
		return wish{want.count, probed.reason}
	}
	return e.scaleIn(pools)
}

// demanded is the count that the coming work takes.
func (e *entry) demanded(pools *ledger) wish {
	if !e.measured {
		return wish{}
	}
	reach, ahead := e.ceiling(pools).CPU, e.readyFor(e.outlook.plan)
	each := fmt.Sprintf("a machine carries %s", guard.Figure(e.carries(reach)))
	now := wish{e.machines(e.work, reach), fmt.Sprintf("%s cores of work at %.0f%% CPU; %s", guard.Figure(e.work), 100**e.cpu, each)}
	if e.suffering != nil {
		now.reason = e.describeMiss() + ", with " + now.reason
	}
	return now.atLeast(wish{e.machines(ahead, reach), fmt.Sprintf("%s: %s cores of work now, and up to %s when a new machine could serve; %s",
		e.outlook.source, guard.Figure(e.work), guard.Figure(ahead), each)})
}

// relief answers a miss under a busy CPU that the tuner does not answer with a larger one.
func (e *entry) relief() wish {
	if !e.hot() || e.planned().CPU > e.size.CPU {
		return wish{}
	}
	return wish{e.serving + 1, fmt.Sprintf("%s, with CPU at %.0f%%", e.describeMiss(), 100**e.cpu)}
}

func (e *entry) hot() bool {
	return e.measured && e.suffering != nil && *e.cpu >= min(firstKnee, e.past.Capacity.knee())
}

func (e *entry) describeMiss() string {
	return guard.Describe(e.suffering.SLO, e.seen.Apps[e.suffering.Name])
}

func (e *entry) scaleOut(want wish, pools *ledger) wish {
	size := e.decision.Config.VMs[e.vm.Name].Max(e.NewSize)
	room, pool := pools.room(e, size)
	// One bad sample must not start a fleet: beyond the work that it has often had, a group at most doubles.
	const leastStride, often = 4, 0.9
	stride := max(e.present()+max(e.present(), leastStride), e.Min, e.machines(deadBand*leastMargin*quantile(e.past.Work.History, often), size.CPU))
	count := min(want.count, e.Max, e.present()+room, stride)
	switch {
	case e.past.Arrival.Pause > 0:
		return wish{e.present(), fmt.Sprintf("%s; but the last start failed, and the next is in %d intervals", want.reason, e.past.Arrival.Pause)}
	case count > e.present():
		if !e.Frozen {
			pools.add(e, size.Times(count-e.present()))
		}
		return wish{count, want.reason}
	case e.present() > e.Max:
		return e.scaleIn(pools)
	case e.present() == e.Max:
		return wish{e.present(), fmt.Sprintf("%s; but no more than %d machines can run", want.reason, e.Max)}
	}
	if e.suffering != nil {
		report := e.decision.Apps[e.suffering.Name]
		report.ShortOf = pool
		e.decision.Apps[e.suffering.Name] = report
	}
	return wish{e.present(), fmt.Sprintf("%s; but %s has no room for another machine", want.reason, pool)}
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
	if a.Waited++; e.serving >= a.Asked || e.serving > a.Serving || a.Pause > 0 || e.Frozen {
		a.Waited = 0
	}
	a.Serving, a.Pause = e.serving, max(a.Pause-1, 0)
}

func (a *arrival) overdue(e *entry) bool { return e.Patience > 0 && a.Waited > e.Patience }
