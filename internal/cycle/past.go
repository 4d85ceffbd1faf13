package cycle

import (
	"context"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cycle/backfill"
)

const (
	// mostReaders is how many clusters read their past at once, and so how many range queries are in flight.
	mostReaders = 4
	// A pass reads for at most longRead, while it would only wait for the window to end. It puts a decision off
	// by at most briefRead.
	briefRead, longRead = 2 * time.Second, 15 * time.Second
)

func (p *pass) reader() backfill.Reader {
	return backfill.Reader{
		Metrics: p.metrics, Source: p.cluster.Spec.Prometheus, Namespace: p.cluster.Namespace,
		Interval: p.cluster.Interval, Now: p.now,
	}
}

// noteGaps returns the VMs and applications with an unread past, and those of them whose gap is new.
func (p *pass) noteGaps() (pending, fresh []backfill.Task) {
	reader := p.reader()
	note := func(subject backfill.Subject, backlog *backfill.Backlog) {
		task := backfill.Task{Subject: subject, Backlog: backlog}
		if reader.Note(task) {
			fresh = append(fresh, task)
		}
		if backlog.Pending() {
			pending = append(pending, task)
		}
	}
	for _, g := range p.groups {
		if p.untuned(g) == nil {
			note(backfill.VM{Spec: &g.VM, Machines: g.machines, History: p.record.Past.VM(g.Name)}, &g.state.Backlog)
		}
	}
	for _, a := range p.apps {
		if a.blocked() == nil {
			subject := backfill.App{Spec: &a.Spec, Parameters: a.posedParameters(), History: p.record.Past.App(a.Name)}
			note(subject, &a.state.Backlog)
		}
	}
	return pending, fresh
}

func (a *app) posedParameters() (posed []backfill.Parameter) {
	for _, s := range a.settings {
		if s.value() == nil {
			continue
		}
		parameter := backfill.Parameter{Parameter: &s.Parameter}
		for _, m := range s.group.machines {
			parameter.Machines = append(parameter.Machines, m.Name)
		}
		posed = append(posed, parameter)
	}
	return posed
}

// readBeforeDeciding reads a gap that has only just come to light, as after an outage of the operator.
func (p *pass) readBeforeDeciding(ctx context.Context) {
	if _, fresh := p.noteGaps(); len(fresh) > 0 {
		p.readPast(ctx, fresh, briefRead)
	}
}

// readWhileWaiting uses the rest of the window, and notes when there is more to read.
func (p *pass) readWhileWaiting(ctx context.Context) {
	if p.record.Window == nil || p.again {
		return
	}
	pending, _ := p.noteGaps()
	limit := min(p.cluster.Interval/2, longRead)
	if len(pending) == 0 || p.windowEnd().Sub(p.now) < limit {
		return
	}
	// A pass that has decided is saved first.
	earliest := p.now
	if !p.report.Measured && !p.readPast(ctx, pending, max(limit, briefRead)) {
		earliest = p.now.Add(p.reader().Pause())
	}
	for _, task := range pending {
		if due := task.Backlog.Due(earliest); task.Backlog.Pending() && (p.readAt.IsZero() || due.Before(p.readAt)) {
			p.readAt = due
		}
	}
}

// readPast reports whether it was this cluster's turn.
func (p *pass) readPast(ctx context.Context, pending []backfill.Task, limit time.Duration) bool {
	defer p.readers.Add(-1)
	if p.readers.Add(1) > mostReaders {
		return false
	}
	p.reader().Read(ctx, pending, limit)
	return true
}

// unread reports whether Prometheus has yet to be read for some of the time that a saving on the group must rest on.
// The hours that are known may then lack its peak.
func (p *pass) unread(g *group) bool {
	since := p.now.Add(-p.cluster.RequiredHistory)
	return g.state.Backlog.Covers(since) || slices.ContainsFunc(g.tenants, func(a *app) bool {
		return a.blocked() == nil && a.state.Backlog.Covers(since)
	})
}

const waitUnread = "savings wait until its history has been read from Prometheus"

// forgetOthers drops the history of what the policy no longer names.
func (p *pass) forgetOthers() {
	vms, apps := make([]string, len(p.groups)), make([]string, len(p.apps))
	for i, g := range p.groups {
		vms[i] = g.Name
	}
	for i, a := range p.apps {
		apps[i] = a.Name
	}
	p.record.Past.Keep(vms, apps)
}
