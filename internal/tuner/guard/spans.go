package guard

import (
	"maps"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	// A live shrink takes memory from a running guest, so it goes in smaller steps than one that boots it afresh.
	liveMemoryShrink    = 0.3
	restartMemoryShrink = 0.75

	// busyCPUKept is the share of the CPU in use that a shrink must leave. It is below 1 so that a full
	// pool can still be divided anew.
	busyCPUKept = 0.75
)

// Narrow confines a VM's sizes further than its platform does, for this interval.
func (g *Guard) Narrow(vm string, limits tuner.Limits) {
	g.Seen.Limits = maps.Clone(g.Seen.Limits)
	tuner.Put(&g.Seen.Limits, vm, limits)
}

// Reach says how far a change may go.
type Reach int

const (
	// Now is what the next interval can have.
	Now Reach = iota
	// Eventually is what many intervals could reach, were restarts free.
	Eventually
)

// Span is the sizes that the rules leave to a VM, before its bounds, pools and parameters. It holds the current size.
func (g *Guard) Span(name string, reach Reach) resources.Span {
	size := g.Seen.Config.VMs[name]
	if reach == Now && g.Seen.Frozen[tuner.Knob{Name: name}] {
		return resources.Span{Floor: size, Ceiling: size}
	}
	span := tuner.AnySize()
	if limits, limited := g.Seen.Limits[name]; limited {
		span = limits.Live
		if g.mayRestart(name) || reach == Eventually {
			span = limits.Restart
		}
	}
	span.Ceiling = span.Ceiling.Max(size)
	if vm := g.vms[name]; g.missingEvidence(name) != "" {
		// A listed size with more of one resource may have less of the other.
		span.Floor.Memory = max(span.Floor.Memory, min(size.Memory, vm.Memory.Top()))
		if reach == Eventually {
			span.Floor.CPU = max(span.Floor.CPU, min(size.CPU, vm.CPU.Top()))
		}
	}
	if g.week != nil && reach == Eventually {
		// Advice rests on the history, not on this interval.
		span.Floor = span.Floor.Min(size)
		return span
	}
	span.Floor = span.Floor.Max(g.floor(name, reach)).Min(size)
	if g.undoingOn(name) || reach == Now && (g.Disturbed(name) || g.Seen.GrowOnly[name]) {
		span.Floor = size
	}
	return span
}

// floor is the least size that the measurements show to be safe.
func (g *Guard) floor(name string, reach Reach) resources.Size {
	size, usage := g.Seen.Config.VMs[name], g.Seen.Usage[name]
	if slices.ContainsFunc(g.appsOn[name], g.hidesUse) {
		return size
	}
	floor := size
	if usage.CPU != nil {
		floor.CPU = int64(math.Ceil(busyCPUKept * *usage.CPU * float64(size.CPU)))
	}
	if usage.Memory == nil {
		return floor
	}
	least := *usage.Memory * float64(size.Memory) / MemoryFill
	if reach == Now {
		bounded := (1 - liveMemoryShrink) * float64(size.Memory)
		limits, limited := g.Seen.Limits[name]
		if limited && g.Seen.MayRestart && float64(limits.Live.Floor.Memory) > bounded {
			bounded = (1 - restartMemoryShrink) * float64(size.Memory)
		}
		if g.week != nil && slow(g.vms[name], g.Seen) && g.missingEvidence(name) == "" {
			// Each step would be a migration or a restart, and the history vouches for the whole way.
			bounded = 0
		}
		least = max(least, min(bounded, float64(nextSmaller(g.vms[name], size.Memory))), float64(g.needs[name]))
	}
	floor.Memory = int64(math.Ceil(least))
	if g.week != nil {
		return floor
	}
	load := g.load(name)
	for _, f := range g.state.VMs.Recall(name).Failures {
		if load >= SameLoad*f.Load {
			floor.Memory = max(floor.Memory, f.Memory+1)
		}
	}
	return floor
}

// hidesUse reports whether the application's VMs may look idler than they are.
func (g *Guard) hidesUse(app tuner.App) bool {
	if g.holds[app.Name] != "" || g.verdicts[app.Name] == tuner.Missed && g.Seen.Apps[app.Name].Silent {
		return true
	}
	return g.verdicts[app.Name] == tuner.Unknown && g.Problem.Goal != tuner.Utilization
}

// nextSmaller is the memory one step down, which the bound on a shrink always allows.
func nextSmaller(vm tuner.VM, memory int64) int64 {
	if len(vm.Shapes) == 0 {
		return vm.Memory.Below(memory)
	}
	var below int64
	for _, shape := range vm.Shapes {
		if shape.Memory < memory {
			below = max(below, shape.Memory)
		}
	}
	return below
}

// Interval is the values that the rules leave to a parameter, before its bounds and its VM's memory.
// It holds the current value.
func (g *Guard) Interval(app string, p tuner.Parameter, reach Reach) (low, high int64) {
	value := g.Seen.Config.Parameters[app][p.Name]
	low = min(p.Range.Min, value)
	high = max(p.Range.Max, value)
	if reach == Eventually {
		return low, high
	}
	if g.Seen.Frozen[tuner.Knob{App: app, Name: p.Name}] || g.Seen.GrowOnly[p.VM] && !g.needsRescue(app, p.VM) {
		return value, value
	}
	if p.NeedsRestart {
		lower, raise := g.parameterMayRestart(app, p)
		if !lower {
			low = value
		}
		if !raise {
			high = value
		}
	}
	if !p.Unordered && g.Limited(app, p.Name) && p.Range.Holds(value) {
		low = max(low, min(g.leastValue(app, p.Name), value))
	}
	if back := g.undo[app]; p.MaxShrink > 0 && (back == nil || !back.urgent) {
		bounded := int64(math.Ceil((1 - p.MaxShrink) * float64(value)))
		low = max(low, min(bounded, p.Range.Below(value)))
	}
	return low, high
}

// needsRescue reports whether an application's parameters on a VM may be all that ends harm.
func (g *Guard) needsRescue(app, vm string) bool {
	return g.Undoing(app) || g.Suffers(app) || g.memoryFull(vm)
}
