package dispatch

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/policy"
)

const (
	// A failed pass is repeated after firstRetry, and then ever later, up to lastRetry.
	firstRetry, lastRetry = 20 * time.Millisecond, 30 * time.Second
	// overdueAfter is how long a group may go without the pass that is due before its status says so.
	// That leaves time for a pass that waits for a hanging server and a hanging Prometheus.
	overdueAfter = 90 * time.Second
)

// groupState is what is known of a group between passes.
type groupState struct {
	id       string
	group    policy.Group
	revision string
	requests []policy.Request

	// report is the latest, and current means that it was made under the present revision.
	report  cycle.Report
	current bool

	schedule cycle.Schedule
	// owed is since when a pass has been due without one succeeding, or zero.
	owed time.Time
	// cancel is set while a pass waits or runs. woken means that another is due when it ends.
	cancel context.CancelFunc
	woken  bool

	// slow marks a group whose servers or metrics were slow to answer in the last pass.
	slow bool
	// err is that of the last pass, and failures counts such passes in a row.
	err      error
	failures int
	// kept is set between the passes of a plain group.
	kept kept
	// logins outlasts a pass that was not saved, as repeating a refused login locks the account.
	logins map[string]record.Logins
}

func (g *groupState) update(group policy.Group, woken bool, now time.Time) {
	same := func(a, b policy.Request) bool { return a.ID == b.ID && a.Time.Equal(&b.Time) }
	requests := group.Requests()
	woken = woken || !slices.EqualFunc(requests, g.requests, same)
	g.group, g.requests = group, requests
	if revision := group.Revision(); revision != g.revision {
		// A pass under the old policy must not go on writing.
		g.stop()
		g.kept = kept{}
		g.revision, g.current, g.err, g.failures, g.owed, woken = revision, false, nil, 0, now, true
	}
	if woken && g.err == nil {
		g.schedule, g.woken = cycle.Schedule{}, g.cancel != nil
	}
	// The clock was set back.
	if g.owed.After(now) {
		g.owed = now
	}
}

// stop cancels the group's pass, and reports whether it has one.
func (g *groupState) stop() bool {
	if g.cancel != nil {
		g.cancel()
	}
	return g.cancel != nil
}

func (g *groupState) succeed(turn *cycle.Turn) {
	g.report, g.current, g.schedule = turn.Report, true, turn.Report.Schedule
	g.owed, g.err, g.failures, g.logins = time.Time{}, nil, 0, nil
	// Others do not wait for a slow group, though they share something with it.
	if g.slow {
		g.schedule.Shares = nil
	}
}

func (g *groupState) fail(err error, now time.Time) {
	const mostDoublings = 16
	g.schedule = cycle.Schedule{Due: now.Add(min(firstRetry<<min(g.failures, mostDoublings), lastRetry))}
	g.err = err
	g.failures++
}

// unserved says why the group gets no passes, or is nil.
func (g *groupState) unserved(now time.Time) *fault.Fault {
	_, needsUser := errors.AsType[*fault.Fault](g.err)
	_, panicked := errors.AsType[*parallel.Panic](g.err)
	switch {
	case needsUser || apierrors.IsForbidden(g.err):
		return fault.From(g.err, fault.Forbidden)
	case panicked:
		return fault.New("InternalError", "CoTuner failed here: %v; please report it, with the operator's log", g.err)
	case g.owed.IsZero() || now.Sub(g.owed) < overdueAfter:
		return nil
	case g.err != nil:
		return fault.New(fault.NotServed, "no pass has succeeded for over %s: %v", overdueAfter, g.err)
	}
	return fault.New(fault.NotServed, "its pass is more than %s late, as servers or metrics in this namespace are "+
		"slow to answer, or the operator is overloaded; mend those, or add a shard", overdueAfter)
}

// stalledReport keeps the figures of the last report, but nothing that would go stale.
func (g *groupState) stalledReport(why *fault.Fault) cycle.Report {
	last := g.report
	report := cycle.Report{Intervals: last.Intervals, Savings: last.Savings, Decisions: last.Decisions}
	for _, vm := range g.group.VMs {
		stalled := cycle.VMReport{Name: vm.Name, Missing: why, Held: why}
		if i := slices.IndexFunc(last.VMs, func(known cycle.VMReport) bool { return known.Name == vm.Name }); i >= 0 {
			stalled.Total, stalled.Original = last.VMs[i].Total, last.VMs[i].Original
			stalled.Made = last.VMs[i].Made
		}
		report.VMs = append(report.VMs, stalled)
	}
	for _, app := range g.group.Apps {
		report.Apps = append(report.Apps, cycle.AppReport{App: app, Blocked: why})
	}
	// Nothing can be restored while only a person can help, so no deletion is kept waiting.
	report.Restored = !g.group.Leaving() || why.Reason != fault.NotServed
	return report
}

func (c *clusterState) status(
	cluster *policy.Cluster, store *record.Store, groups []policy.Group, next, now time.Time,
) Status {
	status := Status{News: c.news, Complete: true, Next: now.Add(cluster.Interval)}
	c.news = News{}
	sooner := func(at time.Time) {
		if at.After(now) && at.Before(status.Next) {
			status.Next = at
		}
	}
	sooner(next)
	reports := []cycle.Report{{Savings: store.Savings, Restored: true}}
	for _, group := range groups {
		g := c.groups[group.Members().ID()]
		sooner(g.owed.Add(overdueAfter))
		if !store.Has(g.id) {
			sooner(g.schedule.Due)
		}
		switch why := g.unserved(now); {
		case why != nil:
			reports = append(reports, g.stalledReport(why))
		case g.current:
			reports = append(reports, g.report)
		default:
			status.Complete = false
		}
	}
	status.Report = cycle.Join(cluster, reports...)
	return status
}
