package operation

import (
	"context"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
)

// setParameter puts a value in a file and on servers. One that needs a restart is only stored:
// a Restart of each machine puts it into effect.
type setParameter struct {
	*run

	op        *record.Operation
	parameter *observe.Parameter
	// noteFault says why the VM's machines lack their notes.
	noteFault *fault.Fault
}

func confirmed(p *observe.Parameter, value int64) bool { return p.Stored.Has(value) && p.Runs(value) }

func (d setParameter) ready(context.Context) progress {
	if last := d.writable(); last.stage != done {
		return last
	}
	// A value is not stored for a restart that cannot follow at once.
	if next := d.nextRestart(); next != nil {
		if !d.first(next.op) {
			return waiting(blocked, "WaitingForMemory", "%s waits for %s to grow", d.parameter.Key(), next.vm.Name)
		}
		return next.turn()
	}
	return progress{}
}

// writable is done if nothing stands in the way of the value.
func (d setParameter) writable() progress {
	p, value := d.parameter, d.op.To.Parameter
	fits := p.Fits(value)
	if d.op.Undo && p.NeedsRestart {
		fits = p.FitsAtStart(value)
	}
	switch {
	case p.Unwritable() != nil:
		return progress{failed, p.Unwritable()}
	case d.noteFault != nil && p.HidesBootValue():
		return progress{failed, d.noteFault}
	case p.On.Restarting() && !d.op.Undo:
		return waiting(blocked, "Restarting", "%s waits for %s to restart", p.Key(), p.VM)
	case p.On.Fault != nil && !d.op.Undo:
		return progress{dropped, p.On.Fault}
	case !fits:
		return waiting(blocked, "WaitingForMemory", "VM %s has no memory for %s at %s", p.VM, p.Name,
			p.Scale.Display(value))
	}
	return progress{}
}

// nextRestart is the first restart that is to put the value into effect, or nil.
func (d setParameter) nextRestart() *restart {
	operations, vm := d.group.Record.Operations, d.parameter.On
	i := slices.IndexFunc(operations, func(op *record.Operation) bool {
		return op.ForParameters && op.Target.VM == vm.Name
	})
	if i < 0 || !d.parameter.NeedsRestart {
		return nil
	}
	return &restart{onMachine{run: d.run, op: operations[i], vm: vm, machine: vm.Machine(operations[i].Target.Machine)}}
}

func (d setParameter) permit() *disruption.Request {
	if next := d.nextRestart(); next != nil && next.op.Phase == record.Planned {
		return next.permit()
	}
	return nil
}

func (d setParameter) patience() time.Duration { return d.group.Cluster.Patience() }

// start leaves the writing to follow, which has to repeat it until it is confirmed.
func (setParameter) start(context.Context) progress { return progress{} }

func (d setParameter) follow(ctx context.Context) progress {
	p, value := d.parameter, d.op.To.Parameter
	switch stored := p.NeedsRestart && p.Stored.Has(value); {
	case confirmed(p, value):
		p.State.Hold.Succeed(d.group.Now)
		return progress{}
	case stored && d.nextRestart() != nil:
		return progress{}
	case stored && d.op.Undo:
		// It stands, and the next start reads it.
		return progress{}
	}
	if p.NeedsRestart && !d.op.Undo && d.nextRestart() == nil {
		return waiting(dropped, "RestartCalledOff", "it needs a restart, which was called off")
	}
	if last := d.writable(); last.stage != done {
		return last
	}
	return d.write(ctx)
}

// write goes to the servers and then to the file, so that a value which a server rejects is never
// stored for its next start.
func (d setParameter) write(ctx context.Context) progress {
	p, value := d.parameter, d.op.To.Parameter
	result := waiting(moving, fault.Applying, "%s is not yet confirmed at %s", p.Key(), p.Scale.Display(value))
	// From here on the higher value may be in effect, and the other operations of this pass must reckon with it.
	if running := p.State.Running; running != nil && *running < value {
		p.State.Running = &value
	}
	if p.SetLive() {
		switch problem := d.setServers(ctx); {
		case problem == nil:
		case !observe.Transient(problem) && problem != p.On.Fault:
			return progress{failed, problem}
		case !d.op.Undo && problem.Reason != fault.Applying:
			return progress{moving, problem.About(p.Key())}
		default:
			// A known good value is stored even so: the server may be down because of the one in its file.
			result.why = problem.About(p.Key())
		}
	}
	if p.Stored.Has(value) {
		return result
	}
	if err := p.App.Session.WriteFile(ctx, p.Parameter, value); err != nil {
		return progress{moving, fault.From(err, fault.Applying)}
	}
	p.Stored.Value, p.Stored.Uneven, p.State.Stored = &value, false, &value
	d.op.Deadline, d.Again = d.group.Now.Add(d.patience()), true
	return result
}

// setServers writes to each server that can be reached. The tuner bounds the shrinks that it decides;
// one that only restores a value, as after a restart with a much larger pool, is bounded here.
func (d setParameter) setServers(ctx context.Context) *fault.Fault {
	p, value := d.parameter, d.op.To.Parameter
	for _, m := range p.On.Machines {
		running, known := p.Running[m.Name]
		if !known || running == (application.Running{Value: value}) {
			continue
		}
		next := value
		if d.op.From == d.op.To && p.MaxShrink > 0 {
			steps := int64((float64(running.Value)*(1-p.MaxShrink) - float64(value)) / float64(p.Range.Step))
			next += max(steps, 0) * p.Range.Step
		}
		if problem := p.App.Session.WriteServer(ctx, p.Parameter, m, next); problem != nil {
			return problem
		}
	}
	return p.ServerFault
}

// verify keeps the operation for as long as a restart may yet fail on the value.
func (d setParameter) verify() progress {
	p := d.parameter
	switch {
	case d.nextRestart() != nil:
		return waiting(blocked, "Restarting", "%s waits for %s to restart", p.Key(), p.VM)
	case !p.NeedsRestart || d.op.Undo || p.ServerFault != nil || p.Runs(d.op.To.Parameter):
		return progress{}
	case p.RunsSomewhere(d.op.To.Parameter):
		// The other machines follow when they may. Going back would restart the same ones again and again.
		return progress{}
	}
	return waiting(dropped, "RestartCalledOff", "it needs a restart, which was called off")
}

func (d setParameter) abandon(_ context.Context, last progress) error {
	g, p, op := d.group, d.parameter, d.op
	tried, changes := op.To.Parameter, op.From != op.To
	if p.NeedsRestart {
		Drop(g, func(other *record.Operation) bool { return other.ForParameters && other.Target.VM == p.VM })
	}
	if last.stage == failed {
		var least time.Duration
		if p.NeedsRestart {
			least = g.Cluster.Restarts.Length
		}
		p.State.Hold.BackOff(last.why, g.Now, g.Cluster.Interval, least)
	}
	switch rejected := last.why.Reason == fault.ValueRejected; {
	case !changes && last.stage == failed && last.why.Reason != fault.TimedOut && last.why != p.Stored.Fault:
		// The server no longer takes the value that it once had.
		p.State.Tuned = nil
	case !changes || !rejected:
	case p.Unordered:
		op.Undo = false
	case tried < op.From.Parameter:
		op.Undo, p.State.TooLow = false, &tried
	default:
		op.Undo, p.State.TooHigh = false, &tried
	}
	if op.Begun() && !op.Undo {
		takeBack(p.State, op)
		planReturn(p, op.From.Parameter, "")
	}
	return nil
}
