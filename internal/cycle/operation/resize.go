package operation

import (
	"context"
	"errors"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// resize gives a running machine a size. Where that is a migration, placement may have chosen its host.
type resize struct{ onMachine }

func (d resize) ready(ctx context.Context) progress {
	m, op := d.machine, d.op
	switch {
	case !d.runs():
		return d.gone()
	case !observe.Resizable(*m):
		return progress{queued, observe.Trouble(*m)}
	case m.Postponed != nil:
		return progress{queued, m.Postponed.About(m.Name)}
	case !d.vm.MayShrink(*m, op.To.Size.Memory):
		return d.waitingForParameters()
	}
	op.Asked = op.To.Size
	room := d.withRoomFor(ctx, op.Asked, nil)
	// Giving up one resource first lets two machines trade.
	if part := op.Asked.Min(m.Size); room.stage != done && part != m.Size && len(m.Shapes) == 0 {
		op.Asked = part
		return progress{}
	}
	return room
}

func (d resize) permit() *disruption.Request {
	if d.machine == nil || !d.machine.Migrates {
		return nil
	}
	request := d.request(disruption.Migration)
	request.Size = d.op.Asked
	return request
}

func (d resize) start(ctx context.Context) progress {
	if last := d.ready(ctx); last.stage != done {
		return last
	}
	return d.withRoomFor(ctx, d.op.Asked, func() progress {
		if err := d.ask(ctx, d.op.Asked); err != nil {
			return platformTrouble(d.machine.Name, err)
		}
		d.asked(d.op.Asked)
		return progress{}
	})
}

func (d resize) ask(ctx context.Context, size resources.Size) error {
	if mover, moves := d.vm.Platform.(platform.Mover); moves && d.op.To.Host != "" {
		err := mover.Move(ctx, *d.machine, d.op.To.Host, size)
		if err == nil {
			d.group.Record.Relocation.Begun(d.vm.Name, d.machine.Name, d.group.Now)
		}
		if _, refused := errors.AsType[*platform.Refusal](err); !refused {
			return err
		}
		// The scheduler may know a host, though the plan's no longer holds.
		d.op.From.Host, d.op.To.Host = "", ""
	}
	return d.vm.Platform.Resize(ctx, *d.machine, size)
}

func (d resize) follow(context.Context) progress {
	m, op := d.machine, d.op
	if !d.runs() {
		return d.gone()
	}
	if last := d.overridden(op.Asked); last.stage != done {
		return last
	}
	// A refusal that was there before the request says nothing of it.
	refused := m.Progress == platform.Refused && m.Requested == op.Asked && d.group.Now.After(op.Since)
	switch {
	case !observe.Resizable(*m):
		return waiting(moving, "Resizing", "%s: %s", m.Name, m.Detail)
	case m.Size != op.Asked && refused:
		return waiting(failed, fault.ResizeRefused, "%s did not reach %s: %s", m.Name, op.Asked, m.Detail)
	case m.Size != op.Asked:
		return waiting(moving, "Resizing", "%s was asked for %s", m.Name, op.Asked)
	case op.Asked != op.To.Size:
		d.enter(op, record.Planned, d.group.Cluster.Patience())
		d.group.SpoilWindow()
		d.Again = true
		return waiting(queued, "WaitingForRoom", "%s has given up what it can, and waits for room to grow", m.Name)
	}
	return d.landed()
}

// verify leaves it to the tuner, which can undo a resize at any time.
func (resize) verify() progress { return progress{} }

func (d resize) abandon(ctx context.Context, last progress) error {
	if mover, moves := d.vm.Platform.(platform.Mover); moves && d.op.Begun() && d.op.To.Host != "" && d.runs() {
		if err := unlessRefused(mover.Abort(ctx, d.machine.NamespacedName)); err != nil {
			return err
		}
	}
	if last.why.Reason != fault.ChangedByOthers {
		if err := d.withdraw(ctx); err != nil {
			return err
		}
	}
	d.giveUpSize(last, 0)
	return nil
}
