package operation

import (
	"context"
	"errors"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/platform"
)

// abortGrace is how long a move that was called off is followed further. It may arrive all the same.
const abortGrace = 2 * time.Minute

// move takes a machine to another host.
type move struct{ onMachine }

func outdated(why string) progress { return waiting(dropped, "Outdated", "%s", why) }

// ready checks the grounds of the move. The platform checks room and rules itself.
func (d move) ready(ctx context.Context) progress {
	mover, moves := d.vm.Platform.(platform.Mover)
	if !d.runs() || !moves {
		return d.gone()
	}
	migrations, err := mover.Migrations(ctx)
	if err != nil {
		return progress{queued, fault.From(err, "PlacementFailed")}
	}
	m, op := d.machine, d.op
	measured := d.group.Record.Relocation.Planned.Add(d.group.Cluster.Settle - d.group.Cluster.Interval)
	switch {
	case m.Host == op.To.Host || slices.ContainsFunc(migrations, func(other platform.Migration) bool {
		return other.Machine == m.NamespacedName && other.To == op.To.Host && other.Ended.IsZero()
	}):
		// The pass that began it was not saved.
	case m.Host != op.From.Host:
		return outdated(m.Name + " has moved to " + m.Host + " meanwhile")
	case m.Migrates && m.Size != op.To.Size:
		return outdated(m.Name + " was resized meanwhile")
	case relocation.Contested(migrations, op.To.Host, measured):
		return outdated("another VM has gone to " + op.To.Host + " since its load was measured")
	}
	return progress{}
}

func (d move) permit() *disruption.Request { return d.request(disruption.Move) }

func (d move) patience() time.Duration {
	for _, planned := range d.group.Record.Relocation.Plan {
		if planned.VM == d.vm.Name && planned.Machine == d.op.Target.Machine && planned.Patience > 0 {
			return planned.Patience
		}
	}
	return d.onMachine.patience()
}

func (d move) start(ctx context.Context) progress {
	mover, moves := d.vm.Platform.(platform.Mover)
	if !d.runs() || !moves {
		return d.gone()
	}
	if d.machine.Host == d.op.To.Host {
		return progress{}
	}
	err := mover.Move(ctx, *d.machine, d.op.To.Host, d.op.To.Size)
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		return progress{dropped, refusal.About(d.machine.Name)}
	} else if err != nil {
		return progress{moving, fault.From(err, "PlacementFailed")}
	}
	return progress{}
}

func (d move) follow(ctx context.Context) progress {
	g, op, name := d.group, d.op, named(d.vm, d.op.Target.Machine).NamespacedName
	mover, moves := d.vm.Platform.(platform.Mover)
	if !moves {
		return d.gone()
	}
	g.Record.Relocation.Begun(d.vm.Name, name.Name, op.Since)
	if g.Cluster.Spec.Placement == nil || g.Cluster.Leaving() {
		return outdated("placement was turned off")
	}
	outcome, detail, err := mover.Follow(ctx, name, op.From.Host, op.To.Host)
	overdue := g.Now.After(op.Deadline)
	switch {
	case err != nil:
		return progress{moving, fault.From(err, "PlacementFailed")}
	case outcome == platform.Arrived:
		if !overdue && d.runs() && (d.machine.Host != op.To.Host || !observe.Resizable(*d.machine)) {
			return waiting(moving, "Moving", "%s has arrived, and is not ready yet", name.Name)
		}
		g.Record.Relocation.Ended(d.vm.Name, name.Name, true, g.Now)
		return progress{}
	case op.Undo && (overdue || outcome == platform.Failed):
		return waiting(failed, fault.TimedOut, "%s did not arrive in time, and its move was called off", name.Name)
	case outcome != platform.UnderWay:
		return waiting(failed, "MoveFailed", "%s: %s", name.Name, detail)
	case overdue && mover.Abort(ctx, name) == nil:
		op.Undo, op.Deadline = true, g.Now.Add(abortGrace)
	}
	return waiting(moving, "Moving", "%s: %s", name.Name, detail)
}

func (move) verify() progress { return progress{} }

func (d move) abandon(ctx context.Context, last progress) error {
	mover, moves := d.vm.Platform.(platform.Mover)
	if !moves || !d.op.Begun() {
		return nil
	}
	if err := unlessRefused(mover.Abort(ctx, named(d.vm, d.op.Target.Machine).NamespacedName)); err != nil {
		return err
	}
	if last.stage == failed {
		d.group.Record.Relocation.Ended(d.vm.Name, d.op.Target.Machine, false, d.group.Now)
	}
	return nil
}
