package observe

import (
	"cmp"
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Untuned says why the tuner is not told of a VM, or is nil.
func (vm *VM) Untuned() *fault.Fault {
	covered := slices.ContainsFunc(vm.Apps, func(app *App) bool { return app.Blocked() == nil })
	if vm.Fault == nil && !covered && vm.Group.Cluster.Spec.Goal != v1alpha1.GoalUtilization {
		return fault.New(fault.NotCovered,
			"no working AppTuning lists it, so it is held as it is; add one, or set goal: Utilization")
	}
	return vm.Fault
}

// Frozen says why a VM is not resized now, or is nil.
func (vm *VM) Frozen() *fault.Fault {
	if hold := vm.State.Hold.BarsGrowth(vm.Group.Now); hold != nil {
		return hold
	}
	return cmp.Or(vm.OptedOut(), vm.Managed(), vm.unlessAll(Resizable))
}

// OptOut is the most that the owner of any of the VM's machines has ruled out.
func (vm *VM) OptOut() (most platform.OptOut) {
	for _, m := range vm.Machines {
		most = max(most, m.OptOut)
	}
	return most
}

// MayEverRestart reports whether the VM's owner allows restarts.
func (vm *VM) MayEverRestart() bool { return vm.OptOut() == platform.NoOptOut }

// OptedOut says that the VM's owner has ruled out every change, or is nil.
func (vm *VM) OptedOut() *fault.Fault {
	if vm.OptOut() != platform.NoTuning {
		return nil
	}
	return fault.New(fault.OptedOut, "it has %s, so it only gets advice", v1alpha1.OptOutKey)
}

// ScaleHeld says why a VM's replicas are left as they are, or is nil.
func (vm *VM) ScaleHeld() *fault.Fault {
	return cmp.Or(vm.OptedOut(), vm.State.Scale.Hold.Active(vm.Group.Now), vm.State.Scale.Fault)
}

// Limits is what all machines of a VM can safely reach.
func (vm *VM) Limits() tuner.Limits {
	size, limits := vm.Size(), vm.Machines[0].Limits
	for _, m := range vm.Machines[1:] {
		limits.Live, limits.Restart = overlap(limits.Live, m.Limits.Live), overlap(limits.Restart, m.Limits.Restart)
	}
	growsOnly := vm.GrowsOnly()
	for _, span := range []*resources.Span{&limits.Live, &limits.Restart} {
		span.Floor, span.Ceiling = span.Floor.Min(size), span.Ceiling.Max(size)
		if growsOnly {
			span.Floor = size
		} else if vm.memoryUnknown() {
			span.Floor.Memory = size.Memory
		}
	}
	return limits
}

// TakesLive reports whether a size is reached without a restart.
func (vm *VM) TakesLive(size resources.Size) bool {
	return vm.Limits().Live.Holds(size) && !vm.Machines[0].Sockets.Skips(size.CPU)
}

// Nearest is the size inside a span that is closest to one which the tuner has not chosen, such as an original.
func (vm *VM) Nearest(size resources.Size, span resources.Span) resources.Size {
	return vm.Machines[0].Aligned(size).Max(span.Floor).Min(span.Ceiling)
}

// NearestLive is like Nearest for a change without a restart, which adds only whole sockets.
func (vm *VM) NearestLive(size resources.Size, span resources.Span) resources.Size {
	size = vm.Nearest(size, span)
	size.CPU = vm.Machines[0].Sockets.Floor(size.CPU)
	return size
}

// GrowsOnly holds under an application that cannot be watched, in a guest that is not ready, and soon after a failure.
func (vm *VM) GrowsOnly() bool {
	return slices.ContainsFunc(vm.Apps, func(app *App) bool { return app.Blocked() != nil }) ||
		vm.Unsteady() != nil || vm.State.Hold.Active(vm.Group.Now) != nil && vm.Frozen() == nil
}

func overlap(a, b resources.Span) resources.Span {
	return resources.Span{Floor: a.Floor.Max(b.Floor), Ceiling: a.Ceiling.Min(b.Ceiling)}
}

// Unread reports whether Prometheus has yet to be read for some of the time that a saving must rest on.
// The hours that are known may then lack the peak.
func (vm *VM) Unread() bool {
	since := vm.Group.Now.Add(-vm.Group.Cluster.RequiredHistory)
	return vm.State.Backlog.Covers(since) || slices.ContainsFunc(vm.Apps, func(app *App) bool {
		return app.Blocked() == nil && app.State.Backlog.Covers(since)
	})
}

// Finer steps than these would only make changes that are not worth their cost.
const usualCPUStep, usualMemoryStep = 100, 128

// Ranges lays grids over the user's bounds. A resource with no bounds, or none that it can meet, stays as it is.
func (vm *VM) Ranges() (cpu, memory resources.Range, problem *fault.Fault) {
	size, unit := vm.Size(), vm.Machines[0].Step
	cpu, memory = resources.Fixed(size.CPU), resources.Fixed(size.Memory)
	lay := func(into *resources.Range, resource string, low, high, step, usual int64) {
		if laid, found := grid(low, high, max(step, 1), usual); found {
			*into = laid
		} else {
			problem = fault.New("BoundsEmpty",
				"the %s bounds hold no size that the VM can take (it moves in steps of %s); widen them",
				resource, unit.Exact())
		}
	}
	if vm.CPU != nil {
		lay(&cpu, "cpu", vm.CPU.Min.MilliValue(), vm.CPU.Max.MilliValue(), unit.CPU, usualCPUStep)
		cpu.Coarse = vm.Machines[0].Sockets
		cpu.Min = min(cpu.Coarse.Ceil(cpu.Min), cpu.Max)
	}
	if vm.Memory != nil {
		least := (vm.Memory.Min.Value() + resources.MiB - 1) / resources.MiB
		lay(&memory, "memory", least, resources.Mebibytes(vm.Memory.Max), unit.Memory, usualMemoryStep)
	}
	return cpu, memory, problem
}

// grid takes the usual step, or a finer one where the bounds are narrow.
func grid(low, high, unit, usual int64) (resources.Range, bool) {
	const enoughSteps = 8
	multiple := (usual + unit - 1) / unit
	for multiple > 1 && (high-low)/(multiple*unit) < enoughSteps {
		multiple /= 2
	}
	step := multiple * unit
	laid := resources.Range{Min: (low + step - 1) / step * step, Max: high / step * step, Step: step}
	return laid, laid.Min <= laid.Max
}
