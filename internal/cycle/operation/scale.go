package operation

import (
	"context"
	"time"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
)

// scale adds replicas as soon as the budget has room, but removes them only once the others have their new size.
type scale struct {
	*run

	op *record.Operation
	vm *observe.VM
}

func (d scale) ready(context.Context) progress {
	if d.op.To.Replicas < d.op.From.Replicas && d.vm.Has((*record.Operation).Sizes) {
		return waiting(blocked, "Scaling", "%s keeps its replicas until the resizes have landed", d.vm.Name)
	}
	return progress{}
}

func (scale) permit() *disruption.Request { return nil }

func (d scale) patience() time.Duration { return d.group.Cluster.Patience() }

func (d scale) start(ctx context.Context) progress {
	vm, count, state := d.vm, d.op.To.Replicas, &d.vm.State.Scale
	scaler, scales := vm.Platform.(platform.Scaler)
	if !scales || vm.Replicas == nil {
		return waiting(dropped, "Scaling", "%s is no longer scaled", vm.Name)
	}
	namespace := d.group.Cluster.Namespace
	fleet, err := scaler.Fleet(ctx, namespace, vm.VM, &state.Added)
	if err != nil {
		return platformTrouble(vm.Name, err)
	}
	return d.withRoom(ctx, vm, fleet.NewSize.Times(max(count-fleet.Wanted, 0)), func() progress {
		if err := scaler.Scale(ctx, namespace, vm.VM, count, &state.Added); err != nil {
			return platformTrouble(vm.Name, err)
		}
		state.Count, state.Changed = count, true
		// A boot is timed from the request for it, and not from a later one for more.
		if count < d.op.From.Replicas {
			state.Asked = time.Time{}
		} else if len(vm.Booting) == 0 {
			state.Asked = d.group.Now
		}
		return progress{}
	})
}

// follow does not wait for new replicas, as the loop may need yet more of them while they boot.
func (d scale) follow(context.Context) progress {
	if int64(len(d.vm.Machines)+len(d.vm.Booting)) > d.op.To.Replicas {
		return waiting(moving, "Scaling", "replicas of %s are stopping", d.vm.Name)
	}
	return progress{}
}

// verify leaves it to the tuner, which can undo a scale-in at any time.
func (scale) verify() progress { return progress{} }

func (d scale) abandon(_ context.Context, last progress) error {
	if last.stage == failed {
		d.vm.State.Scale.Hold.BackOff(last.why, d.group.Now, d.group.Cluster.Interval, 0)
	}
	return nil
}

// Arriving reports whether a VM has replicas on their way. A new member of a pool takes a moment to exist at all.
func Arriving(vm *observe.VM) bool {
	return len(vm.Booting) > 0 || vm.Group.Now.Sub(vm.State.Scale.Asked) < cacheLag
}
