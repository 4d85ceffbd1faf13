package operation

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner"
)

// A permit is renewed while it is needed, so that one whose holder has gone lapses by itself.
const (
	permitLife = 20 * time.Minute
	// RenewWithin is how long a group with a permit may go without a pass.
	RenewWithin = permitLife / 4
)

// admit asks the admission point, unless there is nothing to ask for.
func (r *run) admit(ctx context.Context, request *disruption.Request) progress {
	if request == nil {
		return progress{}
	}
	request.Until = r.group.Now.Add(permitLife)
	switch refused, err := r.Gate.Admit(ctx, *request); {
	case err != nil:
		return progress{queued, fault.From(err, "AdmissionFailed").About(request.Machine.Name)}
	case refused != nil:
		return progress{queued, refused.About(request.Machine.Name)}
	}
	tuner.Put(&r.group.VM(request.Machine.Target.Name).State.Permits, request.Machine.Name, request.Until)
	return progress{}
}

// keepPause tells the admission point of a failed restart. What fails is tried in the next pass.
func (r *run) keepPause(ctx context.Context) {
	g, pause := r.group, r.group.Record.Pause
	if pause == nil || !g.Now.Before(pause.Until) ||
		r.succeeded(ctx, r.Gate.Pause(ctx, g.Cluster.Namespace, pause.Until, pause.Why)) {
		g.Record.Pause = nil
	}
}

// keepPermits renews the permits that operations need, and returns the others. What fails is tried in the next pass.
func (r *run) keepPermits(ctx context.Context) {
	g := r.group
	needed := map[record.Target]bool{}
	for _, op := range g.Record.Operations {
		if op.Phase == record.Planned && (op.Kind != record.Restart || !op.Undo) {
			continue
		}
		request := r.driverOf(op, nil).permit()
		vm := g.VM(op.Target.VM)
		if request == nil {
			needed[op.Target] = true
			continue
		}
		name := request.Machine.Name
		needed[record.Target{VM: vm.Name, Machine: name}] = true
		left := vm.State.Permits[name].Sub(g.Now)
		if op.Target.Machine == "" || op.Phase == record.Planned || permitLife/2 < left && left <= permitLife {
			continue
		}
		request.Until = g.Now.Add(permitLife)
		if r.succeeded(ctx, r.Gate.Hold(ctx, *request)) {
			tuner.Put(&vm.State.Permits, name, request.Until)
		}
	}
	for _, vm := range g.VMs {
		for _, name := range slices.Sorted(maps.Keys(vm.State.Permits)) {
			if !needed[record.Target{VM: vm.Name, Machine: name}] {
				r.release(ctx, vm, name)
			}
		}
	}
}

// release returns a permit, unless its machine is still down or migrating. Then it lapses in its own time.
func (r *run) release(ctx context.Context, vm *observe.VM, name string) {
	m, left := vm.Machine(name), vm.State.Permits[name].Sub(r.group.Now)
	switch {
	case m != nil && m.Progress == platform.Pending && 0 < left && left <= permitLife:
		r.Queued = true
	case r.succeeded(ctx, r.Gate.Release(ctx, named(vm, name))):
		delete(vm.State.Permits, name)
	}
}

func (r *run) succeeded(ctx context.Context, err error) bool {
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot reach the admission point")
		r.Queued = true
	}
	return err == nil
}

// named stands for a machine that may no longer exist.
func named(vm *observe.VM, name string) platform.Machine {
	key := types.NamespacedName{Namespace: vm.Group.Cluster.Namespace, Name: name}
	return platform.Machine{NamespacedName: key, Target: vm.VM}
}
