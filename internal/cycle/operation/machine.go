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
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// onMachine is what the operations on one machine share.
type onMachine struct {
	*run

	op *record.Operation
	vm *observe.VM
	// machine is nil if the platform does not list it.
	machine *platform.Machine
}

func (o onMachine) runs() bool { return o.machine != nil && o.machine.Progress != platform.Stopped }

func (o onMachine) gone() progress {
	return waiting(dropped, fault.NotRunning, "%s no longer runs", o.op.Target.Machine)
}

func (o onMachine) patience() time.Duration {
	if o.machine == nil {
		return o.group.Cluster.Patience()
	}
	return max(o.machine.Deadline, o.group.Cluster.Patience())
}

func (o onMachine) request(kind disruption.Kind) *disruption.Request {
	if o.machine == nil {
		return nil
	}
	suffers := slices.ContainsFunc(o.vm.Apps, func(app *observe.App) bool {
		return app.State.Report.Verdict == tuner.Missed
	})
	return &disruption.Request{
		Kind: kind, Machine: *o.machine, Size: o.op.To.Size, Host: o.op.To.Host,
		Rescue: kind != disruption.Move && (o.op.Undo || o.op.Grows() || o.op.ForParameters && suffers),
	}
}

// withRoomFor calls grow if the host and the budget can give the machine a size. Without grow it only looks.
func (o onMachine) withRoomFor(ctx context.Context, size resources.Size, grow func() progress) progress {
	m := o.machine
	gain := size.Minus(m.Size.Max(m.Requested))
	if m.Spare != nil && (gain.CPU > max(m.Spare.CPU, 0) || gain.Memory > max(m.Spare.Memory, 0)) {
		return waiting(queued, "WaitingForRoom", "its host has no room for %s to grow", m.Name)
	}
	return o.withRoom(ctx, o.vm, gain, grow)
}

func (o onMachine) waitingForParameters() progress {
	return waiting(blocked, "WaitingForParameters", "the parameters of %s have not given up their memory",
		o.machine.Name)
}

// asked notes a request in the snapshot, so that the other operations of this pass reckon with it.
func (o onMachine) asked(size resources.Size) {
	o.machine.Requested = size
	tuner.Put(&o.vm.State.Sized, o.machine.Name, record.Sized{Boot: o.machine.Boot, Size: size})
}

// overridden is a failure if someone else has asked for another size since the operation did.
func (o onMachine) overridden(asked resources.Size) progress {
	if o.machine.Requested != asked && o.group.Now.Sub(o.op.Since) > cacheLag {
		return progress{failed, ChangedByOthers(o.machine.Shared, "the size of "+o.machine.Name)}
	}
	return progress{}
}

// landed notes that the machine has its size.
func (o onMachine) landed() progress {
	state := o.vm.State
	o.asked(o.machine.Requested)
	state.ResizeTime = o.group.Now.Sub(o.op.Since)
	state.Hold.Succeed(o.group.Now)
	if state.Tuned != nil && !slices.ContainsFunc(o.vm.Machines, func(m platform.Machine) bool {
		return m.Size != *state.Tuned
	}) {
		state.Former = nil
	}
	return progress{}
}

// withdraw takes back a request that has not landed, unless it is for the way back.
func (o onMachine) withdraw(ctx context.Context) error {
	m := o.machine
	if !o.op.Begun() || o.op.Undo || !o.runs() || m.Size == m.Requested && m.Progress != platform.Refused {
		return nil
	}
	return unlessRefused(o.vm.Platform.Withdraw(ctx, *m))
}

// giveUpSize stops a change of size at this machine. The others of its VM are brought to a size that is no smaller
// than the old or the new one, so a shrink is taken back and growth is kept.
func (o onMachine) giveUpSize(last progress, leastHold time.Duration) {
	g, state, op := o.group, o.vm.State, o.op
	Drop(g, func(other *record.Operation) bool {
		countsOnIt := other.Sizes() && last.stage == failed || other.To.Replicas < other.From.Replicas
		return other != op && !other.Undo && other.Target.VM == op.Target.VM && countsOnIt
	})
	if state.Tuned != nil && state.Former != nil && (op.Begun() || last.stage == failed) {
		state.Tuned, state.Former = new(state.Tuned.Max(*state.Former)), nil
	}
	if op.Begun() {
		tuner.Put(&state.Sized, op.Target.Machine, record.Sized{})
	}
	switch {
	case last.why.Reason == fault.ChangedByOthers:
		state.Hold, state.Tuned = record.Hold{Fault: last.why}, nil
	case last.stage == failed:
		state.Unmade = false
		grew := op.Grows() && !op.Undo && last.why.Reason != fault.Unhealthy
		// The platform keeps such a guest from another try with memory, so its CPU need not wait.
		if op.Kind == record.Resize && last.why.Reason == fault.ResizeRefused && o.machine.IgnoresMemory {
			grew = false
		}
		state.Hold.BackOffResize(last.why, g.Now, g.Cluster.Interval, leastHold, grew)
	}
}

// ChangedByOthers is the fault of a value that someone else has written.
func ChangedByOthers(shared gitops.Shared, what string) *fault.Fault {
	return fault.New(fault.ChangedByOthers,
		"%s changed %s, so CoTuner leaves it alone; stop that writer from setting it, then edit the policy to resume",
		shared.Writer(), what)
}
