package operation

import (
	"context"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// This file deals with a restart that has failed.

func (d restart) abandon(ctx context.Context, last progress) error {
	g, op := d.group, d.op
	harmed := op.Begun() && last.stage == failed && d.harmed(last)
	back := harmed && d.mayGoBack()
	if !back && d.later(record.Resize) == nil && last.why.Reason != fault.ChangedByOthers {
		if err := d.withdraw(ctx); err != nil {
			return err
		}
	}
	hold := g.Cluster.Restarts.Length
	if harmed && !op.Grows() {
		hold = HoldAfterHarm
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
		switch change := p.Operation(); {
		case !p.NeedsRestart || !d.op.ForParameters:
		case change != nil && change.Begun():
			p.State.Hold.BackOff(last.why, g.Now, g.Cluster.Interval, hold)
			// A return that fails to boot is taken back like any other value.
			change.Undo = false
			d.end(ctx, change, d.driverOf(change, nil), progress{dropped, last.why})
		case change == nil && d.op.Begun() && d.machine != nil && (harmed || d.lacks(p)):
			// Other machines have the value, and there is none to go back to. Another restart would end the same way.
			p.State.Hold = record.Hold{Fault: fault.New("ValueNotTaken",
				"%s; see why that machine differs from the others, then edit the policy to resume", last.why)}
		}
	}
	if closes := g.Cluster.Restarts.Closes(g.Now); harmed && !closes.IsZero() {
		g.Record.Pause = &record.Pause{Until: closes, Why: "the restart of " + d.op.Target.Machine + " failed"}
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

// mayGoBack reports whether another restart may bring the machine back. One that is down at a new size needs no
// window for it.
func (d restart) mayGoBack() bool {
	m, op := d.machine, d.op
	if op.Undo || m == nil || m.Boot == op.Boot || m.Progress == platform.Unreachable {
		return false
	}
	open := d.group.Cluster.Restarts.Open(d.group.Now)
	if !observe.Steady(*m) {
		return open || op.From != op.To
	}
	return open && (d.wayBack() != m.Size || op.ForParameters)
}

// wayBack keeps growth that an application was in need of, unless that may be why no host has taken the machine.
func (d restart) wayBack() resources.Size {
	grownSince := d.op.Phase == record.Verifying && d.machine.Size != d.op.To.Size
	if d.runs() && observe.Resizable(*d.machine) && (d.missedBefore() || grownSince) {
		return d.op.From.Size.Max(d.machine.Size)
	}
	return d.op.From.Size
}

func (d restart) planWayBack(last progress) {
	if resize := d.later(record.Resize); resize != nil {
		resize.Phase = record.Cancelled
	}
	plan(d.group, &record.Operation{
		Kind: record.Restart, Target: d.op.Target, From: d.op.To, To: record.Value{Size: d.wayBack()}, Undo: true,
		Reason: "undo: " + last.why.Message,
	})
}
