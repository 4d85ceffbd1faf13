package observe

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"cotuner.io/cotuner/internal/cycle/backfill"
)

// A pass reads for at most longRead, while it would only wait for the window to end. It puts a decision off
// by at most briefRead.
const briefRead, longRead = 2 * time.Second, 15 * time.Second

// Past fills the histories of all groups from Prometheus, a few at a time.
type Past struct {
	turns *turns
	queue backfill.Queue
}

// NewPast returns a Past that spaces its retries by the given clock.
func NewPast(clock clock.PassiveClock) *Past { return &Past{turns: newTurns(clock)} }

// ReadGap reads a gap that has only just come to light, as after an outage of the operator.
func (p *Past) ReadGap(ctx context.Context, g *Group) {
	pending, fresh := g.noteGaps()
	p.exchange(g, pending)
	if fresh = slices.DeleteFunc(fresh, g.queues); len(fresh) > 0 {
		p.read(ctx, g, fresh, briefRead)
	}
}

// ReadOn uses the rest of the window. It returns when there is more to read, or zero.
func (p *Past) ReadOn(ctx context.Context, g *Group) time.Time {
	pending, _ := g.noteGaps()
	if slices.ContainsFunc(pending, func(task backfill.Task) bool { return !task.Backlog.Due(g.Now).After(g.Now) }) {
		g.fitSteps(ctx)
	}
	p.exchange(g, pending)
	earliest := g.Now
	if pending := g.readable(); len(pending) > 0 && !p.read(ctx, g, pending, max(g.readTime(), briefRead)) {
		earliest = p.turns.nextTry(g)
	}
	return g.NextRead(earliest)
}

// NextRead is the first time, from earliest on, at which more of the past can be read. It is zero if there is none.
func (g *Group) NextRead(earliest time.Time) (next time.Time) {
	for _, task := range g.readable() {
		if due := task.Backlog.Due(earliest); next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return next
}

func (g *Group) readTime() time.Duration { return min(g.Cluster.Interval/2, longRead) }

// queues reports whether a task is left to the queue, which reads it along with those of other groups.
func (g *Group) queues(task backfill.Task) bool {
	vm, isVM := task.Subject.(backfill.VM)
	return isVM && len(g.Cluster.Spec.VMs) >= manyMachines && g.reader().InBulk(vm)
}

// exchange takes from the queue what it has read for the group, and hands it what is still unread.
func (p *Past) exchange(g *Group, pending []backfill.Task) {
	for _, task := range pending {
		if vm, isVM := task.Subject.(backfill.VM); isVM && g.queues(task) {
			p.queue.Exchange(g.reader(), vm, task.Backlog)
		}
	}
}

// readable is what the group has to read itself, unless the window is about to end.
func (g *Group) readable() []backfill.Task {
	if g.WindowEnd().Sub(g.Now) < g.readTime() {
		return nil
	}
	pending, _ := g.noteGaps()
	return slices.DeleteFunc(pending, g.queues)
}

// read reports whether it was this group's turn.
func (p *Past) read(ctx context.Context, g *Group, pending []backfill.Task, limit time.Duration) bool {
	if !p.turns.take(g.Cluster.Namespace) {
		return false
	}
	defer p.turns.leave(g.Cluster.Namespace)
	g.reader().Read(ctx, pending, limit)
	return true
}

func (g *Group) reader() backfill.Reader {
	return backfill.Reader{
		Metrics: g.Metrics, Source: g.Cluster.Spec.Prometheus, Namespace: g.Cluster.Namespace,
		Interval: g.Cluster.Interval, Cadence: g.Cluster.Cadence, Now: g.Now,
	}
}

// noteGaps returns the VMs and applications with an unread past, and those of them whose gap is new.
func (g *Group) noteGaps() (pending, fresh []backfill.Task) {
	reader, past := g.reader(), &g.Record.Past
	note := func(subject backfill.Subject, backlog *backfill.Backlog) {
		task := backfill.Task{Subject: subject, Backlog: backlog}
		if reader.Note(task) {
			fresh = append(fresh, task)
		}
		if backlog.Pending() {
			pending = append(pending, task)
		}
	}
	for _, vm := range g.VMs {
		if vm.Untuned() == nil {
			note(backfill.VM{Spec: &vm.VM, Machines: vm.Machines, History: past.VM(vm.Name)}, &vm.State.Backlog)
		}
	}
	for _, app := range g.Apps {
		if app.Blocked() == nil {
			subject := backfill.App{Spec: &app.Spec, Parameters: app.knownParameters(), History: past.App(app.Name)}
			note(subject, &app.State.Backlog)
		}
	}
	return pending, fresh
}

func (a *App) knownParameters() (known []backfill.Parameter) {
	for _, p := range a.Parameters {
		if p.Value() == nil {
			continue
		}
		parameter := backfill.Parameter{Parameter: &p.Parameter}
		for _, m := range p.On.Machines {
			parameter.Machines = append(parameter.Machines, m.Name)
		}
		known = append(known, parameter)
	}
	return known
}
