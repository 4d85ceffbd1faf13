package replicas

import (
	"fmt"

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

func (e *entry) decide(pools *ledger) Count {
	granted := e.choose(pools)
	if !e.wantsFewer {
		e.past.Calm = 0
	}
	e.past.Arrival.Asked = granted.count
	count := Count{Count: granted.count, Changed: granted.count != e.present(), Reason: granted.reason}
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
	reach, ahead := e.reach(pools), e.readyFor(e.outlook.plan)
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
	// One bad sample must not start a fleet.
	const leastStride = 4
	count := min(want.count, e.Max, e.present()+room, max(e.serving+max(e.serving, leastStride), e.Min))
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
	case room > 0:
		return wish{count: e.present()}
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

const (
	// A miss with idle CPUs is the tuner's to mend. A machine is tried once the tuner has left it alone for
	// probeAfterRest intervals, or has failed to for probeAfterMisses.
	probeAfterRest, probeAfterMisses = 3, 12
	// helped is the share of the strain that may be left for the machine to have helped.
	helped = 0.9
)

// probe tries another machine against a miss that CPU does not explain, such as a full thread pool.
type probe struct {
	Misses int `json:"misses,omitempty"`
	Rested int `json:"rested,omitempty"`
	// From is the count before the machine on trial, or zero, and Strain the miss then.
	From   int64   `json:"from,omitempty"`
	Strain float64 `json:"strain,omitempty"`
	// Futile means that a machine did not help against this miss.
	Futile bool `json:"futile,omitempty"`
}

func (p *probe) advance(e *entry) wish {
	if !e.measured || e.Frozen || e.followsBands() {
		return wish{}
	}
	arrived := p.From > 0 && e.serving > p.From
	if e.suffering == nil {
		if arrived {
			e.past.Capacity.restrict(e.work/float64(e.serving)*leastMargin*leastMargin, e.size)
		}
		*p = probe{}
		return wish{}
	}
	p.Misses, p.Rested = min(p.Misses+1, probeAfterMisses), min(p.Rested+1, probeAfterRest)
	if e.tunerActs() {
		p.Rested = 0
	}
	switch {
	case e.hot() || p.Futile || e.Booting > 0:
		return wish{}
	case arrived && e.strain > helped*p.Strain:
		from := p.From
		*p = probe{Futile: true}
		return wish{from, "undo: another machine did not help: " + e.describeMiss()}
	case arrived || p.Rested == probeAfterRest || p.Misses == probeAfterMisses:
		p.From, p.Strain = e.serving, e.strain
		const stride = 4
		return wish{e.serving + max(e.serving/stride, 1), fmt.Sprintf("%s, with CPU at only %.0f%%; trying whether more machines help", e.describeMiss(), 100**e.cpu)}
	}
	return wish{}
}
