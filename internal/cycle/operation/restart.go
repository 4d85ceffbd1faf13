package operation

import (
	"context"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// restart boots a machine anew, at a size and with the values that are stored by then.
type restart struct{ onMachine }

func (d restart) ready(ctx context.Context) progress {
	if last := d.turn(); last.stage != done {
		return last
	}
	m, op := d.machine, d.op
	if op.KeepsSize() {
		op.From.Size, op.To.Size = m.Size, m.Size
	}
	if op.ForParameters && !slices.ContainsFunc(d.vm.Parameters, d.lacks) {
		return waiting(dropped, "RestartCalledOff", "the value that %s was to restart for is no longer due", m.Name)
	}
	for _, p := range d.vm.Parameters {
		change := p.Operation()
		if change == nil || !p.NeedsRestart || p.Stored.Has(change.To.Parameter) {
			continue
		}
		// A machine that goes back cannot wait for a value that needs the memory which it goes back for.
		if _, stuck := d.stuck[change]; op.ForParameters || op.Undo && !stuck {
			return waiting(blocked, "WaitingForParameters", "%s waits for %s to be stored", m.Name, p.Key())
		}
	}
	if last := d.fits(ctx); last.stage != done {
		return last
	}
	op.Boot, op.Before = m.Boot, nil
	for _, app := range d.vm.Apps {
		if reading := app.State.Reading; reading != nil && !op.Undo {
			tuner.Put(&op.Before, app.Name, *reading)
		}
	}
	return progress{}
}

// lacks reports whether the machine has yet to start with a parameter's tuned value, which is stored or about to be.
func (d restart) lacks(p *observe.Parameter) bool {
	tuned := p.State.Tuned
	running, known := p.Running[d.machine.Name]
	if !p.NeedsRestart || tuned == nil || known && running.Value == *tuned {
		return false
	}
	change := p.Operation()
	return change != nil && change.From != change.To || known && p.Stored.Has(*tuned)
}

// allowed reports whether the machine may go down now. One that is down already needs no window to go back.
func (d restart) allowed() bool {
	return d.group.Cluster.Restarts.Open(d.group.Now) || d.op.Undo && !observe.Steady(*d.machine)
}

// turn is done if the window is open, and every other machine of the group is up and proven.
func (d restart) turn() progress {
	g, op := d.group, d.op
	switch {
	case d.machine == nil || !d.runs() && !op.Undo:
		return d.gone()
	case !d.allowed() || d.tooLate():
		return windowClosed()
	case op.Undo:
		return progress{}
	}
	for _, other := range g.Record.Operations {
		if other != op && other.Kind == record.Restart && (other.Phase != record.Planned || other.Undo) {
			return waiting(blocked, "Restarting", "%s waits for %s to restart", op.Target.Machine, other.Target.Machine)
		}
	}
	for _, vm := range g.VMs {
		for _, m := range vm.Machines {
			if !observe.Steady(m) && (m.Name != op.Target.Machine || !m.Unready || !d.permit().Rescue) {
				return waiting(queued, "Restarting", "%s waits for %s: %s", op.Target.Machine, m.Name, m.Detail)
			}
		}
	}
	return progress{}
}

// tooLate reports whether the rest of the window is kept for rescue and undoing, and this restart is neither.
func (d restart) tooLate() bool {
	undoes := slices.ContainsFunc(d.vm.Apps, func(app *observe.App) bool { return app.State.Report.Undoing })
	return !d.group.Cluster.MayRestart(d.group.Now) && !d.permit().Rescue && !undoes
}

func windowClosed() progress {
	return waiting(dropped, "RestartWindowClosed", "it needs a restart, which is not allowed now")
}

// fits is done if the machine can start at the size, and has room for it. One that goes back takes what it can get.
// So does one whose values cannot wait for its growth.
func (d restart) fits(ctx context.Context) progress {
	m, size := d.machine, &d.op.To.Size
	if !d.vm.MayBoot(*m, size.Memory) {
		if !d.op.Undo {
			return d.waitingForParameters()
		}
		size.Memory = max(size.Memory, m.Size.Memory, m.Requested.Memory)
	}
	room := d.withRoomFor(ctx, *size, nil)
	if room.stage == done {
		return room
	}
	switch less := d.withoutGrowth(); {
	case d.op.Undo:
		*size = less
	case d.valuesGoFirst() && d.vm.MayBoot(*m, less.Memory):
		*size, d.op.Reason = less, "its growth comes later, as "+room.why.Message
		// It may have counted as a rescue only for its growth.
		if d.tooLate() {
			return windowClosed()
		}
	default:
		return room
	}
	return progress{}
}

// withoutGrowth is as much of the operation's size as needs no room.
func (d restart) withoutGrowth() resources.Size {
	m := d.machine
	size := d.op.To.Size.Min(m.Size.Max(m.Requested))
	if !m.HasShape(size) {
		return m.Requested
	}
	return size
}

// valuesGoFirst reports whether the restart is for values that need no growth, and should not wait for it.
// An application is not measured while its replicas differ. And room that has not come in an interval may never
// come, while a stored value keeps the VM from being decided anew.
func (d restart) valuesGoFirst() (urgent bool) {
	if !d.op.ForParameters {
		return false
	}
	for _, p := range d.vm.Parameters {
		if !d.lacks(p) {
			continue
		}
		tuned := *p.State.Tuned
		if !p.Fits(tuned) {
			return false
		}
		change := p.Operation()
		waited := change != nil && p.Stored.Has(tuned) && d.group.Now.Sub(change.Since) > d.group.Cluster.Interval
		urgent = urgent || waited || p.RunsSomewhere(tuned)
	}
	return urgent
}

func (d restart) permit() *disruption.Request { return d.request(disruption.Restart) }

func (d restart) start(ctx context.Context) progress {
	switch {
	case d.machine == nil || !d.runs() && !d.op.Undo:
		return d.gone()
	case !d.allowed():
		return windowClosed()
	}
	if last := d.fits(ctx); last.stage != done {
		return last
	}
	m, size := d.machine, d.op.To.Size
	return d.withRoomFor(ctx, size, func() progress {
		if err := d.vm.Platform.Restart(ctx, *m, size); err != nil {
			return platformTrouble(m.Name, err)
		}
		d.asked(size)
		m.Progress, m.Unready = platform.Pending, false
		return progress{}
	})
}

func (d restart) follow(ctx context.Context) progress {
	const lastCall = 30 * time.Second
	g, op, last := d.group, d.op, d.await(ctx)
	// Going back needs the window unless the machine is down at a new size, so it is not left until that has closed.
	closing := g.Cluster.Restarts.Open(g.Now) && !g.Cluster.Restarts.Open(g.Now.Add(lastCall))
	if last.stage == moving && closing && !op.Undo && d.runs() && (observe.Steady(*d.machine) || op.From == op.To) &&
		g.Now.Sub(op.Since) >= g.Cluster.Patience() {
		return waiting(failed, fault.TimedOut, "it did not finish before the restart window closes: %s", last.why)
	}
	return last
}

// await is done once the machine is back at its size, and its servers answer.
func (d restart) await(ctx context.Context) progress {
	m, op := d.machine, d.op
	down := waiting(moving, "Restarting", "%s is restarting", op.Target.Machine)
	switch {
	case m == nil:
		return down
	case m.Boot == op.Boot && observe.Steady(*m),
		op.Undo && !observe.Steady(*m) && m.Requested != op.To.Size && d.group.Now.Sub(op.Since) > cacheLag:
		// The request has yet to show, or was lost.
		if last := d.start(ctx); last.stage != done {
			return last
		}
		return down
	case d.mayBeMigrating():
		// Asking again does nothing to a boot that is ending, and a refusal is left to the deadline.
		d.start(ctx)
		return down
	case !observe.Steady(*m):
		return down
	}
	if last := d.overridden(op.To.Size); last.stage != done {
		return last
	}
	if m.Size != op.To.Size {
		return waiting(moving, "Restarting", "%s has not reached %s: %s", m.Name, op.To.Size, m.Detail)
	}
	if last := d.awaitServers(); last.stage != done {
		return last
	}
	PlanLagging(d.vm)
	return d.landed()
}

// awaitServers is done once the machine's servers answer, with the values that it was restarted for.
func (d restart) awaitServers() progress {
	m, op := d.machine, d.op
	for _, p := range d.vm.Parameters {
		running, known := p.Running[m.Name]
		switch {
		case !known && p.ServerFault != nil && observe.Transient(p.ServerFault):
			return progress{moving, p.ServerFault}
		case known && op.ForParameters && p.NeedsRestart && p.State.Tuned != nil && running.Value != *p.State.Tuned:
			return waiting(moving, "Restarting", "%s has not started with the stored %s", m.Name, p.Key())
		}
	}
	return progress{}
}

// mayBeMigrating reports whether the platform may have got the size but not the restart. It then tries to give the
// size live, and that migration can stick, while the applications go unmeasured.
func (d restart) mayBeMigrating() bool {
	m, op := d.machine, d.op
	stillUp := m.Boot != "" && m.Boot == op.Boot
	return m.Migrates && stillUp && op.From != op.To && m.Requested == op.To.Size && d.group.Now.Sub(op.Since) > cacheLag
}
