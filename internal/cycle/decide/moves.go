package decide

import (
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Movable is the groups' machines as placement sees them.
func Movable(groups []*observe.Group, budgetLeft resources.Size) (machines []relocation.Machine) {
	for _, g := range groups {
		for _, vm := range g.VMs {
			if vm.OptedOut() != nil || vm.Request() != nil || vm.Freeze() != nil && g.Cluster.Auto() {
				continue
			}
			for _, m := range vm.Machines {
				machines = append(machines, relocation.Machine{
					Machine: m, CPU: vm.State.Usage.CPU, Growth: growth(vm), Wanted: desiredSize(vm, budgetLeft),
				})
			}
		}
	}
	return machines
}

// growth is the most that a trusted forecast expects the load of the VM's applications to rise by.
func growth(vm *observe.VM) float64 {
	growth := 1.0
	for _, app := range vm.Apps {
		forecast, sample := app.State.Report.Forecast, app.State.Sample
		if forecast != nil && forecast.Trusted && sample != nil && sample.Load() > 0 {
			growth = max(growth, forecast.Load/sample.Load())
		}
	}
	return growth
}

// desiredSize is the size that a VM is about to grow to, or would if there were room. The tuner never asks
// for more than the platform has, so the latter is read from a busy VM that has reached that limit.
func desiredSize(vm *observe.VM, budgetLeft resources.Size) resources.Size {
	cluster := vm.Group.Cluster
	if changing(vm) && vm.State.Tuned != nil {
		return *vm.State.Tuned
	}
	suffers := cluster.Spec.Goal == v1alpha1.GoalUtilization ||
		slices.ContainsFunc(vm.Apps, func(app *observe.App) bool { return app.State.Report.Verdict == tuner.Missed })
	if !suffers || vm.Untuned() != nil || vm.Frozen() != nil {
		return resources.Size{}
	}
	size, ceiling, bands := vm.Size(), vm.Limits().Live.Ceiling, bands(cluster)
	if spare := vm.Machines[0].Spare; spare != nil {
		ceiling = ceiling.Min(size.Plus(*spare))
	}
	cpu, memory, _ := vm.Ranges()
	more := func(grid resources.Range, has, ceiling, left int64, used *float64, band tuner.Band) int64 {
		if used == nil || *used <= band.High || has+grid.Step <= ceiling {
			return has
		}
		enough := grid.Ceil(int64(float64(has)**used/band.High) + 1)
		return max(has, grid.Floor(min(enough, has+left/int64(len(vm.Machines)))))
	}
	return resources.Size{
		CPU:    more(cpu, size.CPU, ceiling.CPU, budgetLeft.CPU, vm.State.Usage.CPU, bands.CPU),
		Memory: more(memory, size.Memory, ceiling.Memory, budgetLeft.Memory, vm.State.Usage.Memory, bands.Memory),
	}
}

// PlanMoves makes an operation of a plan's first move. The later ones count on it, so they are planned anew once it
// has been made and measured. A move that comes with a resize only names the host for that.
func PlanMoves(groups []*observe.Group, plan []relocation.Move) {
	planned := false
	for _, move := range plan {
		g := groups[slices.IndexFunc(groups, func(g *observe.Group) bool { return g.VM(move.VM) != nil })]
		vm, target := g.VM(move.VM), record.Target{VM: move.VM, Machine: move.Machine}
		i := slices.IndexFunc(g.Record.Operations, func(op *record.Operation) bool { return op.Target == target })
		switch {
		case i >= 0:
			if op := g.Record.Operations[i]; op.Kind == record.Resize && !op.Begun() && vm.Machines[0].Migrates {
				op.From.Host, op.To.Host = move.From, move.To
			}
		case !move.WithResize && !planned:
			operation.PlanMove(vm, *vm.Machine(move.Machine), move.To, move.Size, move.Reason)
			planned = true
		}
	}
}
