package decide

import (
	"cmp"
	"math"
	"time"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// RestoreLimit is the longest that a deletion waits for its originals, whatever goes wrong.
const RestoreLimit = 20 * time.Minute

const reasonRestore = "the policy is being deleted, so the original is put back"

// planRestore makes one attempt to bring back what there was before tuning, as far as needs no restart.
func planRestore(g *observe.Group) {
	g.Record.Restored = g.Policy.Revision()
	for _, vm := range g.VMs {
		for _, p := range vm.Parameters {
			original, leaving := p.State.Original, p.App.Leaving() || g.Cluster.Leaving()
			if leaving && original != nil && p.Value() != nil && *original != *p.Value() &&
				!p.NeedsRestart && p.Held() == nil {
				operation.PlanValue(p, *original, reasonRestore)
			}
		}
		if g.Cluster.Leaving() && vm.State.Original != nil && vm.Frozen() == nil {
			restoreVM(vm)
		}
	}
	// There is no later decision to plan them again.
	for _, op := range g.Record.Operations {
		op.Deadline = g.Now.Add(RestoreLimit)
	}
}

func restoreVM(vm *observe.VM) {
	original, live := vm.State.Original, vm.Limits().Live
	live.Floor.Memory = max(live.Floor.Memory, leastMemory(vm))
	size := vm.NearestLive(original.Size, live)
	if size != vm.Size() && takes(vm, size) {
		planSize(vm, size, reasonRestore, false)
	}
	count := int64(len(vm.Machines) + len(vm.Booting))
	if vm.State.Scale.Changed && vm.Replicas != nil && count != int64(original.Replicas) && vm.ScaleHeld() == nil {
		operation.PlanScale(vm, count, int64(original.Replicas), reasonRestore)
	}
}

// leastMemory is what the guests need, with headroom, once the planned values are in effect.
func leastMemory(vm *observe.VM) int64 {
	has, step := vm.Size().Memory, vm.Machines[0].Step.Memory
	if vm.State.Beside == nil {
		return has
	}
	coupled := vm.State.Coupled
	if len(vm.Parameters) > 0 {
		coupled = vm.Need(func(p *observe.Parameter) int64 {
			if p.Operation() != nil {
				return max(*p.State.Tuned, p.OutOfReach())
			}
			return max(*cmp.Or(p.Value(), new(int64)), p.OutOfReach())
		}) - vm.Overhead()
	}
	need := float64(max(*vm.State.Beside, vm.Overhead())+coupled) / guard.MemoryFill
	return min(int64(math.Ceil(need/float64(step)))*step, has)
}
