package decide

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// BudgetPool is the name of the pool that spec.budget makes.
const BudgetPool = "spec.budget"

// Shares names what a group divides with others of its cluster. Such groups are best decided together.
func Shares(g *observe.Group) (names []string) {
	if g.Cluster.Spec.Budget != nil {
		names = append(names, BudgetPool)
	}
	if g.Cluster.Spec.Placement != nil {
		names = append(names, "spec.placement")
	}
	for _, vm := range g.VMs {
		if vm.Fault == nil && tightest(vm.Machines).Spare != nil {
			names = append(names, hostPool(tightest(vm.Machines)))
		}
	}
	return names
}

// pools gives the budget and each host what the VMs have of it, plus what it has left.
func pools(cluster *policy.Cluster, vms []*observe.VM, budgetLeft resources.Size) []tuner.Pool {
	byName := map[string]*tuner.Pool{}
	join := func(name string, left resources.Size, vm *observe.VM) {
		pool := cmp.Or(byName[name], &tuner.Pool{Name: name, Capacity: left})
		pool.Capacity = pool.Capacity.Plus(vm.Size().Times(int64(len(vm.Machines))))
		pool.VMs = append(pool.VMs, vm.Name)
		byName[name] = pool
	}
	for _, vm := range vms {
		if cluster.Spec.Budget != nil {
			join(BudgetPool, budgetLeft, vm)
		}
		// All replicas get one size, so the host with the least room bounds them all.
		if m := tightest(vm.Machines); m.Spare != nil {
			join(hostPool(m), *m.Spare, vm)
		}
	}

	var sorted []tuner.Pool
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pool := *byName[name]
		pool.Capacity = resources.Size{CPU: capacity(pool.Capacity.CPU), Memory: capacity(pool.Capacity.Memory)}
		sorted = append(sorted, pool)
	}
	return sorted
}

func tightest(machines []platform.Machine) platform.Machine {
	return slices.MinFunc(machines, func(a, b platform.Machine) int {
		return cmp.Compare(ptr.Deref(a.Spare, resources.Size{}).Memory, ptr.Deref(b.Spare, resources.Size{}).Memory)
	})
}

func hostPool(m platform.Machine) string { return "host " + m.Host }

// capacity writes an amount as tuner.Pool has it, where zero means no bound.
func capacity(amount int64) int64 {
	if amount >= resources.Unbounded {
		return 0
	}
	return max(amount, 1)
}
