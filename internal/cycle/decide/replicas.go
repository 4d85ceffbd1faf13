package decide

import (
	"cmp"
	"fmt"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// checkFleet finds out what keeps a VM from being scaled.
func checkFleet(vm *observe.VM) {
	g, fleet, scale := vm.Group, vm.Fleet, &vm.State.Scale
	scale.Fault = nil
	var writers gitops.Shared
	for _, shared := range fleet.Shared {
		scale.Fault = cmp.Or(scale.Fault, vm.ManagedIn(shared))
		writers.Managers = append(writers.Managers, shared.Managers...)
	}
	if scale.Count != 0 && scale.Count != fleet.Wanted && g.Cluster.Auto() && !scales(vm) {
		if fleet.Refused != nil {
			g.Log(v1alpha1.Decision{Action: v1alpha1.ActionAbandon, Target: vm.Name, Reason: fleet.Refused.Message})
			scale.Hold.BackOff(fleet.Refused, g.Now, g.Cluster.Interval, 0)
		} else {
			yield(g, &scale.Hold, vm.Name, operation.ChangedByOthers(writers, "the number of replicas"))
		}
		scale.Count = 0
	}
	need := vm.Need((*observe.Parameter).OnNewMachine)
	if fleet.NewSize.Memory > 0 && need > fleet.NewSize.Memory {
		scale.Fault = cmp.Or(scale.Fault, fault.New("NewReplicaTooSmall",
			"a new replica would start with %s, but its parameters and overhead need %s; give it more",
			resources.Gi(fleet.NewSize.Memory), resources.Gi(need)))
	}
}

func scales(vm *observe.VM) bool {
	return vm.Has(func(op *record.Operation) bool { return op.Kind == record.Scale })
}

// scaling says how far a VM can be scaled, or is nil.
func scaling(vm *observe.VM) *tuner.Scaling {
	fleet, interval := vm.Fleet, vm.Group.Cluster.Interval
	if fleet == nil {
		return nil
	}
	intervalsIn := func(duration time.Duration) int { return int((duration + interval - 1) / interval) }
	most := min(int64(vm.Replicas.Max), fleet.Most)
	return &tuner.Scaling{
		Min: min(int64(vm.Replicas.Min), most), Max: most,
		Frozen:  vm.ScaleHeld() != nil || scales(vm) || vm.Request() != nil,
		Booting: max(fleet.Wanted-int64(len(vm.Machines)), 0), NewSize: fleet.NewSize,
		Boot: max(intervalsIn(vm.State.Scale.BootTime), 1), Patience: intervalsIn(fleet.BootDeadline),
		Outside: []string{hostPool(tightest(vm.Machines))},
	}
}

func planReplicas(vm *observe.VM, count tuner.Count) {
	scale, wanted := &vm.State.Scale, vm.Fleet.Wanted
	advised := scale.Recommended
	scale.Recommended, scale.Note = count.Count, ""
	switch {
	case count.Count == wanted:
		scale.Note = count.Reason
	case scales(vm):
	case count.Count < wanted && vm.Group.Cluster.Auto() && vm.Unread():
		scale.Note = WaitUnread
	case vm.Group.Cluster.Auto() && vm.ScaleHeld() == nil && vm.Request() == nil:
		operation.PlanScale(vm, wanted, count.Count, reasonToGrow(vm.Minimum().ReplicasFor, count.Reason))
	case count.Count != advised:
		vm.Group.Log(v1alpha1.Decision{
			Action: v1alpha1.ActionRecommend, Target: vm.Name, Reason: count.Reason,
			From: fmt.Sprint("replicas ", wanted), To: fmt.Sprint("replicas ", count.Count),
		})
	}
}

// initReplicas gives replicas that have just joined their size and parameters, and starts the window anew.
func initReplicas(vm *observe.VM) {
	if !vm.Joined || vm.Group.Record.Window == nil {
		return
	}
	vm.Group.SpoilWindow()
	if vm.Group.Cluster.Auto() && vm.Frozen() == nil && !changing(vm) {
		evenOut(vm, false)
		operation.PlanLagging(vm)
	}
}
