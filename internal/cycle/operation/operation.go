// Package operation takes every change to its end, through one state machine:
//
//	Planned -> Admitted -> Running -> Verifying -> done
//
// The order of changes is not planned. Each checks for itself that memory, the budget and the disruption limits
// allow it now, and otherwise waits. That gives VM before parameter when growing, and the reverse when shrinking.
// This is the only package of the loop that writes to VMs, files and servers.
package operation

import (
	"context"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
)

// driver is what differs from one kind of operation to the next. No method waits for a change to land.
type driver interface {
	// ready is done once nothing but a permit stands in the way. It writes nothing.
	ready(ctx context.Context) progress
	// permit is what the admission point must allow, or nil.
	permit() *disruption.Request
	// start asks for the change. Asking twice is harmless.
	start(ctx context.Context) progress
	// follow is done once the change has landed.
	follow(ctx context.Context) progress
	// verify is done once the change is known to have done no harm that only it could take back.
	verify() progress
	// abandon takes back what can be, of an operation that ends early. After an error it is called again.
	abandon(ctx context.Context, last progress) error
	// patience is how long the change may take to land.
	patience() time.Duration
}

// Executor runs the operations of all groups.
type Executor struct {
	Observer observe.Observer
	Gate     disruption.Gate
	Budgets  *Budgets
}

// Outcome is where a group's operations stand after a pass.
type Outcome struct {
	// Again means that there is more to do as soon as the record is saved.
	Again bool
	// Moving means that something is expected to land, and Queued that something waits for its turn or for room.
	Moving, Queued bool
	// Waiting says what for.
	Waiting *fault.Fault
}

// run is one pass over one group's operations.
type run struct {
	Executor
	Outcome

	group *observe.Group
	// stuck holds the operations that wait for others of the group.
	stuck map[*record.Operation]progress
}

// HasWork reports whether Run has anything to do.
func HasWork(g *observe.Group) bool {
	return len(g.Record.Operations) > 0 || g.Record.Pause != nil || slices.ContainsFunc(g.VMs, func(vm *observe.VM) bool {
		return len(vm.State.Permits) > 0 || vm.Writable() && lacksNote(vm)
	})
}

// Run takes each of a group's operations as far as is safe now. They must all have been saved.
func (e Executor) Run(ctx context.Context, g *observe.Group) Outcome {
	r := &run{Executor: e, group: g, stuck: map[*record.Operation]progress{}}
	noteFaults := keepNotes(ctx, g)
	saved := slices.Clone(g.Record.Operations)
	advance := func(match func(*record.Operation) bool) {
		for _, op := range saved {
			if match(op) && slices.Contains(g.Record.Operations, op) {
				r.advance(ctx, op, r.driverOf(op, noteFaults[op.Target.VM]))
			}
		}
	}
	advance(func(op *record.Operation) bool { return op.Kind == record.SetParameter })
	advance(func(op *record.Operation) bool { return op.Kind != record.SetParameter })
	// A machine that is going back has only now been given the memory for its old values, and is about to read them.
	advance(func(op *record.Operation) bool {
		_, stuck := r.stuck[op]
		return stuck && op.Kind == record.SetParameter && op.Undo
	})

	for _, op := range saved {
		last, stuck := r.stuck[op]
		if stuck && !r.Again && !r.Moving && !r.Queued && !g.Has(verifying) &&
			slices.Contains(g.Record.Operations, op) {
			last.stage = dropped
			r.end(ctx, op, r.driverOf(op, nil), last)
		}
	}
	r.keepPause(ctx)
	r.keepPermits(ctx)
	if len(g.Record.Operations) == 0 {
		r.Waiting = nil
	}
	r.noteWaits()
	return r.Outcome
}

func stored(op *record.Operation) bool { return op.Kind == record.SetParameter && op.Begun() }

func verifying(op *record.Operation) bool {
	return op.Kind == record.Restart && op.Phase == record.Verifying
}

func (r *run) driverOf(op *record.Operation, noteFault *fault.Fault) driver {
	vm := r.group.VM(op.Target.VM)
	on := onMachine{run: r, op: op, vm: vm, machine: vm.Machine(op.Target.Machine)}
	switch op.Kind {
	case record.Resize:
		return resize{on}
	case record.Restart:
		return restart{on}
	case record.Move:
		return move{on}
	case record.Scale:
		return scale{run: r, op: op, vm: vm}
	default:
		return setParameter{run: r, op: op, parameter: r.group.Parameter(op.Target), noteFault: noteFault}
	}
}

// advance is the state machine.
func (r *run) advance(ctx context.Context, op *record.Operation, d driver) {
	delete(r.stuck, op)
	for {
		last := r.step(ctx, op, d)
		if last.stage != done {
			r.wait(ctx, op, d, last)
			return
		}
		switch op.Phase {
		case record.Planned:
			r.enter(op, record.Admitted, r.group.Cluster.Patience())
			if op.Kind == record.Restart {
				// A restart cannot be taken back, so it is saved first.
				r.Again = true
				return
			}
		case record.Admitted:
			r.enter(op, record.Running, d.patience())
			announce(r.group, op)
		case record.Running:
			r.enter(op, record.Verifying, verifyPatience(r.group.Cluster))
			r.group.SpoilWindow()
		default:
			Remove(r.group, op)
			r.Again = r.Again || len(r.group.Record.Operations) > 0
			return
		}
	}
}

// step does the work of the operation's present phase.
func (r *run) step(ctx context.Context, op *record.Operation, d driver) progress {
	// A record may be older than the policy, so only the policy can allow a move.
	unbegun := op.Phase == record.Planned || op.Phase == record.Admitted
	if unbegun && op.To.Host != "" && r.group.Cluster.Spec.Placement == nil {
		return outdated("placement was turned off")
	}
	switch op.Phase {
	case record.Planned:
		return r.qualify(ctx, op, d)
	case record.Admitted:
		return d.start(ctx)
	case record.Running:
		return d.follow(ctx)
	case record.Verifying:
		return d.verify()
	default:
		return waiting(dropped, "Cancelled", "it was called off, as it is no longer wanted")
	}
}

// qualify is done once a planned operation is ready, and has its permit.
func (r *run) qualify(ctx context.Context, op *record.Operation, d driver) progress {
	if !r.first(op) {
		return waiting(blocked, "Waiting", "%s waits for an earlier change", op.Target.Machine)
	}
	planned := *op
	if last := d.ready(ctx); last.stage != done {
		return last
	}
	if op.Kind == record.Restart && op.Undo {
		// The way back is part of the restart that was admitted, and keepPermits keeps its permit.
		return progress{}
	}
	last := r.admit(ctx, d.permit())
	if last.stage != done && op.ForParameters && !planned.KeepsSize() {
		// Growth that was left out may have room, or be needed, by the time that the permit comes.
		op.To, op.Reason = planned.To, planned.Reason
	}
	return last
}

// first reports whether no earlier operation on the same machine has to end first. A restart that is only being
// verified does not count, nor does one that waits its turn and changes no size.
func (r *run) first(op *record.Operation) bool {
	operations := r.group.Record.Operations
	first := slices.IndexFunc(operations, func(other *record.Operation) bool {
		return other == op || other.Target == op.Target && !verifying(other) && !other.KeepsSize()
	})
	return op.Target.Machine == "" || operations[first] == op
}

func (r *run) enter(op *record.Operation, phase record.Phase, patience time.Duration) {
	op.Phase, op.Since, op.Deadline = phase, r.group.Now, r.group.Now.Add(patience)
}

// wait notes what an operation waits for, or ends it if it has failed or waited for too long.
func (r *run) wait(ctx context.Context, op *record.Operation, d driver, last progress) {
	now, patience := r.group.Now, r.group.Cluster.Patience()
	overdue := now.After(op.Deadline)
	switch {
	case last.stage == blocked:
		// What it waits for has a deadline of its own.
		r.stuck[op] = last
		if op.Deadline.Sub(now) < patience/2 {
			op.Deadline = now.Add(patience)
		}
	case last.stage == queued && overdue && op.ForParameters && r.group.VM(op.Target.VM).Has(stored):
		// Its value is stored, and other machines may have it. It waits for as long as the window is open.
	case last.stage == queued && overdue:
		last.stage = dropped
	case overdue && last.stage < dropped:
		last = waiting(failed, fault.TimedOut, "it did not finish in time: %s", last.why.Message)
	}
	if last.stage >= dropped {
		r.end(ctx, op, d, last)
		return
	}
	if r.Waiting == nil || last.stage > blocked {
		r.Waiting = last.why
	}
	r.Moving, r.Queued = r.Moving || last.stage == moving, r.Queued || last.stage == queued
}

// end gives an operation up.
func (r *run) end(ctx context.Context, op *record.Operation, d driver, last progress) {
	if err := d.abandon(ctx, last); err != nil && r.group.Now.Sub(op.Deadline) < r.group.Cluster.Patience() {
		r.Moving, r.Waiting = true, fault.From(err, "Withdrawing").About(op.Target.Machine)
		return
	}
	if op.Begun() {
		r.group.SpoilWindow()
	} else {
		forget(r.group, op, last.stage == dropped)
	}
	Remove(r.group, op)
	logAbandoned(r.group, op, last.why.Message)
	noteEnded(r.group, op, last)
	r.Again = true
}
