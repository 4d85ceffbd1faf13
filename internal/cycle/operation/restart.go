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
	"cotuner.io/cotuner/internal/tuner"
)

// restart boots a machine anew, at a size and with the values that are stored by then.
type restart struct{ onMachine }

func (d restart) ready(ctx context.Context) progress {
	if last := d.turn(); last.stage != done {
		return last
	}
	m, op := d.machine, d.op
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

// turn is done if the window is open, and every other machine of the group is up and proven.
func (d restart) turn() progress {
	g, op := d.group, d.op
	switch {
	case op.Undo && d.machine != nil:
		return progress{}
	case !d.runs():
		return d.gone()
	case !g.Cluster.Restarts.Open(g.Now) || !g.Cluster.MayRestart(g.Now) && !d.permit().Rescue && !d.undoes():
		return windowClosed()
	}
	for _, other := range g.Record.Operations {
		if other != op && other.Kind == record.Restart && (other.Phase != record.Planned || other.Undo) {
			return waiting(blocked, "Restarting", "%s waits for %s to restart", op.Target.Machine, other.Target.Machine)
		}
	}
	for _, vm := range g.VMs {
		for _, m := range vm.Machines {
			if !observe.Steady(m) && (m.Name != op.Target.Machine || !m.Unready) {
				return waiting(queued, "Restarting", "%s waits for %s: %s", op.Target.Machine, m.Name, m.Detail)
			}
		}
	}
	return progress{}
}

func (d restart) undoes() bool {
	return slices.ContainsFunc(d.vm.Apps, func(app *observe.App) bool { return app.State.Report.Undoing })
}

func windowClosed() progress {
	return waiting(dropped, "RestartWindowClosed", "it needs a restart, which is not allowed now")
}

// fits is done if the machine can start at the size, and has room for it. One that goes back takes what it can get.
func (d restart) fits(ctx context.Context) progress {
	m, size := d.machine, &d.op.To.Size
	if !d.vm.MayBoot(*m, size.Memory) {
		if !d.op.Undo {
			return d.waitingForParameters()
		}
		size.Memory = max(m.Size.Memory, m.Requested.Memory)
	}
	room := d.withRoomFor(ctx, *size, nil)
	if room.stage != done && d.op.Undo {
		*size = size.Min(m.Size.Max(m.Requested))
		return progress{}
	}
	return room
}

func (d restart) permit() *disruption.Request { return d.request(disruption.Restart) }

func (d restart) start(ctx context.Context) progress {
	switch {
	case d.machine == nil || !d.runs() && !d.op.Undo:
		return d.gone()
	case !d.op.Undo && !d.group.Cluster.Restarts.Open(d.group.Now):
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
	m, op := d.machine, d.op
	down := waiting(moving, "Restarting", "%s is restarting", op.Target.Machine)
	switch {
	case !d.runs() || !observe.Steady(*m):
		return down
	case m.Boot == op.Boot:
		// The request has yet to show, or was lost.
		if last := d.start(ctx); last.stage != done {
			return last
		}
		return down
	}
	if last := d.overridden(op.To.Size); last.stage != done {
		return last
	}
	if m.Size != op.To.Size {
		return waiting(moving, "Restarting", "%s has not reached %s: %s", m.Name, op.To.Size, m.Detail)
	}
	for _, p := range d.vm.Parameters {
		running, known := p.Running[m.Name]
		switch {
		case !known && p.ServerFault != nil && observe.Transient(p.ServerFault):
			return progress{moving, p.ServerFault}
		case known && op.ForParameters && p.NeedsRestart && p.State.Tuned != nil && running.Value != *p.State.Tuned:
			return waiting(moving, "Restarting", "%s has not started with the stored %s", m.Name, p.Key())
		}
	}
	PlanLagging(d.vm)
	return d.landed()
}

func (d restart) abandon(ctx context.Context, last progress) error {
	g, op := d.group, d.op
	harmed := op.Begun() && last.stage == failed && d.harmed(last)
	back := harmed && d.mayGoBack()
	if !back && last.why.Reason != fault.ChangedByOthers {
		if err := d.withdraw(ctx); err != nil {
			return err
		}
	}
	hold := g.Cluster.Restarts.Length
	if harmed && !op.Grows() {
		hold = holdAfterHarm
	}
	if last.stage == failed {
		d.stopOthers(ctx, last, hold, harmed)
	}
	d.giveUpSize(last, hold)
	if back {
		d.planWayBack(last)
	}
	return nil
}

// stopOthers keeps any further machine from going down for this decision, and takes back the values that this one
// was restarted for.
func (d restart) stopOthers(ctx context.Context, last progress, hold time.Duration, harmed bool) {
	g := d.group
	Drop(g, func(other *record.Operation) bool {
		return other != d.op && other.Kind == record.Restart && !other.Undo
	})
	for _, p := range d.vm.Parameters {
		if change := p.Operation(); change != nil && change.Begun() && p.NeedsRestart && d.op.ForParameters {
			p.State.Hold.BackOff(last.why, g.Now, g.Cluster.Interval, hold)
			// A return that fails to boot is taken back like any other value.
			change.Undo = false
			d.end(ctx, change, d.driverOf(change, nil), progress{dropped, last.why})
		}
	}
	if closes := g.Cluster.Restarts.Closes(g.Now); harmed && !closes.IsZero() {
		why := "the restart of " + d.op.Target.Machine + " failed"
		d.succeeded(ctx, d.Gate.Pause(ctx, g.Cluster.Namespace, closes, why))
	}
}

// harmed reports whether the restart has left the machine, its servers or its applications down.
func (d restart) harmed(last progress) bool {
	m := d.machine
	switch {
	case d.op.Phase == record.Verifying:
		return last.why.Reason == fault.Unhealthy
	case m == nil || m.Boot == d.op.Boot && observe.Steady(*m):
		return false
	}
	return !observe.Steady(*m) || slices.ContainsFunc(d.vm.Parameters, func(p *observe.Parameter) bool {
		_, known := p.Running[m.Name]
		return !known && p.ServerFault.Reason == fault.ServerUnreachable
	})
}

// mayGoBack reports whether another restart may bring the machine back. One that is down needs no window for it.
func (d restart) mayGoBack() bool {
	m, op := d.machine, d.op
	if op.Undo || m == nil || m.Boot == op.Boot || m.Progress == platform.Unreachable {
		return false
	}
	open := d.group.Cluster.Restarts.Open(d.group.Now)
	if !observe.Steady(*m) {
		return open || op.From != op.To
	}
	return open && (op.From != op.To || op.ForParameters)
}

// planWayBack keeps growth that an application was in need of, unless that may be why no host has taken the machine.
func (d restart) planWayBack(last progress) {
	size := d.op.From.Size
	if d.runs() && observe.Resizable(*d.machine) && d.missedBefore() {
		size = size.Max(d.machine.Size)
	}
	plan(d.group, &record.Operation{
		Kind: record.Restart, Target: d.op.Target, From: d.op.To, To: record.Value{Size: size}, Undo: true,
		Reason: "undo: " + last.why.Message,
	})
}
