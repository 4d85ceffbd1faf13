package guard

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	// MemoryFill is the most of a VM's memory that a change may plan to use. The rest is headroom.
	MemoryFill = 0.9
	// A live shrink squeezes a running guest, so it goes in smaller steps than one that boots it afresh.
	liveMemoryShrink    = 0.3
	restartMemoryShrink = 0.75

	// busyCPUKept is the share of the CPU in use that a shrink must leave. It is below 1 so that a full
	// pool can still be divided anew.
	busyCPUKept = 0.75

	// Exhausted is the utilisation at which a VM has run out of memory.
	Exhausted = 0.95
	// saturated is the CPU utilisation that counts toward one-way growth even while the SLO is met.
	saturated = 0.85
	// sustained is how many intervals in a row make saturation more than a burst.
	sustained = 3

	// sameLoad is the share of a failure's load from which that failure is expected again.
	sameLoad    = 0.85
	maxFailures = 6
)

type vmRecord struct {
	// Hot counts the intervals in a row in which the CPU was saturated at its present size.
	Hot int `json:"hot,omitempty"`
	// Cached means that the memory was nearly full when the SLOs were last met.
	Cached bool `json:"cached,omitempty"`
	// Size is what the VM had in the last interval.
	Size     resources.Size `json:"size"`
	Failures []failure      `json:"failures,omitempty"`
}

// failure is a memory size that was too small for a load.
type failure struct {
	Memory int64   `json:"memory"`
	Load   float64 `json:"load"`
}

// watch records saturation and memory failures.
func (g *Guard) watch(vm tuner.VM) {
	record, size, usage := g.state.VMs.Recall(vm.Name), g.Seen.Config.VMs[vm.Name], g.Seen.Usage[vm.Name]
	missed := g.anyTenant(vm.Name, tuner.Missed)
	if g.OutOfMemory(vm.Name) || g.memoryShrinkHurt(vm.Name, record.Size) {
		record.fail(failure{Memory: size.Memory, Load: g.load(vm.Name)})
	}
	if !missed && g.anyTenant(vm.Name, tuner.Met) && usage.Memory != nil {
		const brimming = 0.93
		record.Cached = *usage.Memory >= brimming
	}

	if size.CPU != record.Size.CPU {
		record.Hot = 0
	}
	record.Size = size
	if usage.CPU == nil {
		return
	}
	pressed := missed || g.Problem.Goal == tuner.Utilization
	if record.Hot = min(record.Hot+1, sustained); *usage.CPU < saturated && (!pressed || *usage.CPU <= g.Problem.Bands.CPU.High) {
		record.Hot = 0
	}
}

// OutOfMemory reports whether a VM's memory is full while one of its applications misses its SLO.
func (g *Guard) OutOfMemory(vm string) bool { return g.anyTenant(vm, tuner.Missed) && g.ranOut(vm) }

func (g *Guard) anyTenant(vm string, verdict tuner.Verdict) bool {
	return slices.ContainsFunc(g.tenants[vm], func(app tuner.App) bool { return g.verdicts[app.Name] == verdict })
}

// memoryShrinkHurt reports whether a shrink of memory is being undone, and is the likely cause of the harm.
func (g *Guard) memoryShrinkHurt(vm string, before resources.Size) bool {
	size := g.Seen.Config.VMs[vm]
	return slices.ContainsFunc(g.tenants[vm], func(app tuner.App) bool {
		back := g.undo[app.Name]
		if back == nil || back.vms[vm].Memory <= size.Memory {
			return false
		}
		alone := size.CPU >= before.CPU && len(back.parameters) == 0
		return alone || g.Seen.Apps[app.Name].Silent || g.shortOfMemory(vm)
	})
}

func (r *vmRecord) fail(latest failure) {
	covers := func(a, b failure) bool { return a.Memory >= b.Memory && a.Load <= b.Load }
	if slices.ContainsFunc(r.Failures, func(f failure) bool { return covers(f, latest) }) {
		return
	}
	r.Failures = append(slices.DeleteFunc(r.Failures, func(f failure) bool { return covers(latest, f) }), latest)
	if len(r.Failures) > maxFailures {
		// Merging two errs on the safe side, where dropping one would forget it.
		r.Failures[1] = failure{Memory: max(r.Failures[0].Memory, r.Failures[1].Memory), Load: min(r.Failures[0].Load, r.Failures[1].Load)}
		r.Failures = r.Failures[1:]
	}
}

// load is the last known load of a VM's applications, for each replica.
func (g *Guard) load(vm string) (total float64) {
	for _, app := range g.tenants[vm] {
		total += g.state.Apps.Recall(app.Name).Load
	}
	return total / float64(g.vms[vm].Count())
}

// Saturated reports whether a VM's CPU has been saturated for long enough to justify one-way growth.
func (g *Guard) Saturated(vm string) bool { return g.state.VMs.Recall(vm).Hot >= sustained }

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
	span := resources.Span{Ceiling: resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded}}
	if limits, limited := g.Seen.Limits[name]; limited {
		span = limits.Live
		if g.Seen.MayRestart || reach == Eventually {
			span = limits.Restart
		}
	}
	span.Floor = span.Floor.Max(g.floor(name, reach)).Min(size)
	span.Ceiling = span.Ceiling.Max(size)
	if slices.ContainsFunc(g.tenants[name], func(app tuner.App) bool { return g.Undoing(app.Name) }) {
		span.Floor = size
	}
	return span
}

// floor is the least size that the measurements show to be safe.
func (g *Guard) floor(name string, reach Reach) resources.Size {
	size, usage := g.Seen.Config.VMs[name], g.Seen.Usage[name]
	if slices.ContainsFunc(g.tenants[name], g.blind) {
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
		if limits, limited := g.Seen.Limits[name]; limited && g.Seen.MayRestart && float64(limits.Live.Floor.Memory) > bounded {
			bounded = (1 - restartMemoryShrink) * float64(size.Memory)
		}
		least = max(least, min(bounded, float64(nextSmaller(g.vms[name], size.Memory))), float64(g.needs[name]))
	}
	floor.Memory = int64(math.Ceil(least))
	load := g.load(name)
	for _, f := range g.state.VMs.Recall(name).Failures {
		if load >= sameLoad*f.Load {
			floor.Memory = max(floor.Memory, f.Memory+1)
		}
	}
	return floor
}

// blind reports whether the application's VMs may look idler than they are.
func (g *Guard) blind(app tuner.App) bool {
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
	low, high = min(p.Range.Min, value), max(p.Range.Max, value)
	if reach == Eventually {
		return low, high
	}
	if p.NeedsRestart && !g.Seen.MayRestart || g.Seen.Frozen[tuner.Knob{App: app, Name: p.Name}] {
		return value, value
	}
	if back := g.undo[app]; p.MaxShrink > 0 && (back == nil || !back.urgent) {
		bounded := int64(math.Ceil((1 - p.MaxShrink) * float64(value)))
		low = max(low, min(bounded, p.Range.Below(value)))
	}
	return low, high
}
