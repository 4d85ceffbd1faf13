package observe

import (
	"context"
	"errors"
	"slices"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

// Holdings is what each VM of a cluster holds or has been promised, by name.
type Holdings map[string]resources.Size

// Holdings reads every VM of a cluster that has a budget. Those of the given groups are taken from their snapshots.
func (o Observer) Holdings(ctx context.Context, cluster *policy.Cluster, groups ...*Group) (Holdings, error) {
	holdings := Holdings{}
	if cluster.Spec.Budget == nil {
		return holdings, nil
	}
	for _, g := range groups {
		for _, vm := range g.VMs {
			holdings[vm.Name] = Committed(slices.Concat(vm.Machines, vm.Booting)...)
		}
	}
	for _, vm := range cluster.Spec.VMs {
		if _, known := holdings[vm.Name]; known || cluster.Lost[vm.Name] != nil {
			continue
		}
		machines, err := o.Platforms.Of(vm).Inspect(ctx, cluster.Namespace, vm)
		if _, refused := errors.AsType[*platform.Refusal](err); err != nil && !refused {
			return nil, err
		}
		holdings[vm.Name] = Committed(machines...)
	}
	return holdings, nil
}

// Left is what a cluster's budget has not given out. It is negative if the VMs are over it,
// and resources.Unbounded for a resource without a cap.
func (h Holdings) Left(cluster *policy.Cluster) resources.Size {
	var held resources.Size
	for _, size := range h {
		held = held.Plus(size)
	}
	left, budget := resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded}, cluster.Spec.Budget
	if budget != nil && budget.CPU != nil {
		left.CPU = budget.CPU.MilliValue() - held.CPU
	}
	if budget != nil && budget.Memory != nil {
		left.Memory = resources.Mebibytes(*budget.Memory) - held.Memory
	}
	return left
}
