package guard

import (
	"maps"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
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

	// sameLoad is the share of a failure's load from which that failure is expected again.
	sameLoad    = 0.85
	maxFailures = 6
)

type vmRecord struct {
	// Hot counts the intervals in a row in which the CPU was saturated at its present size.
	Hot int `json:"hot,omitempty"`
	// Cool is when that count was last zero.
	Cool time.Time `json:"cool,omitzero"`
	// Exhausted counts the intervals in a row in which the memory was full.
	Exhausted int `json:"exhausted,omitempty"`
	// Cached means that the memory figure seems to include a cache. Roomy means that it was seen well below
	// full since the VM last grew.
	Cached bool `json:"cached,omitempty"`
	Roomy  bool `json:"roomy,omitempty"`
	// Size is what the VM had in the last interval.
	Size     resources.Size `json:"size"`
	Failures []failure      `json:"failures,omitempty"`

	// The rest serves the week's plan. First and FirstCount are what there was at first sight.
	First      resources.Size `json:"first,omitzero"`
	FirstCount int64          `json:"firstCount,omitempty"`
	Advised    resources.Size `json:"advised,omitzero"`
	KeptCPU    kept           `json:"keptCPU,omitzero"`
	KeptMemory kept           `json:"keptMemory,omitzero"`
	// Grown is when it last got more CPU, and TriedMemory when it last got more memory against an unexplained miss.
	Grown       time.Time     `json:"grown,omitzero"`
	TriedMemory time.Time     `json:"triedMemory,omitzero"`
	Restarts    restartRecord `json:"restarts,omitzero"`
}

// failure is a memory size that was too small for a load.
type failure struct {
	Memory int64   `json:"memory"`
	Load   float64 `json:"load"`
}

// watch records saturation and what proved too small, and finds out what the VM is short of.
func (g *Guard) watch(vm tuner.VM) {
	record, size := g.state.VMs.Recall(vm.Name), g.Seen.Config.VMs[vm.Name]
	if record.FirstCount == 0 {
		record.First, record.FirstCount = size, vm.Count()
	}
	g.watchCache(vm.Name, record)
	g.watchCPU(vm.Name, record)
	if g.week != nil {
		record.Restarts.observe(g.Seen.Time, size)
		g.keepUndone(vm, record)
	} else if g.OutOfMemory(vm.Name) || g.memoryShrinkHurt(vm.Name, record.Size) {
		record.fail(failure{Memory: size.Memory, Load: g.load(vm.Name)})
	}
	record.Size = size
	g.shortages[vm.Name] = g.findShortage(vm, record)
}

func (g *Guard) watchCPU(vm string, record *vmRecord) {
	share := g.Seen.Usage[vm].CPU
	if g.Seen.Config.VMs[vm].CPU != record.Size.CPU {
		record.Hot = 0
	}
	if share == nil {
		return
	}
	record.Hot = min(record.Hot+1, sustained)
	pressed := g.anyTenant(vm, tuner.Missed) || g.Problem.Goal == tuner.Utilization
	if *share < saturated && (!pressed || *share <= g.Problem.Bands.CPU.High) {
		record.Hot = 0
	}
	if record.Hot <= 1 && g.week != nil {
		record.Cool = g.Seen.Time
	}
}

// keepUndone keeps a shrink that hurt from being planned again. A later one goes at most half as far.
func (g *Guard) keepUndone(vm tuner.VM, record *vmRecord) {
	now := g.Seen.Config.VMs[vm.Name]
	halfway := func(a, b int64) int64 { return int64(math.Ceil(math.Sqrt(float64(a) * float64(b)))) }
	for _, app := range g.tenants[vm.Name] {
		before := g.Regrows(app.Name, vm.Name)
		if before.Memory > now.Memory {
			g.keepMemory(record, halfway(now.Memory, before.Memory))
		}
		if before.CPU > now.CPU {
			record.KeptCPU = kept{before.CPU, g.Seen.Time.Add(time.Hour)}
			if slow(vm, g.Seen) {
				record.KeptCPU = kept{halfway(now.CPU, before.CPU), g.Seen.Time.Add(history.Kept)}
			}
		}
	}
}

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
	span := resources.Span{Ceiling: resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded}}
	if limits, limited := g.Seen.Limits[name]; limited {
		span = limits.Live
		if g.mayRestart(name) || reach == Eventually {
			span = limits.Restart
		}
	}
	span.Ceiling = span.Ceiling.Max(size)
	if g.week != nil && reach == Eventually {
		// Advice rests on the history, not on this interval.
		span.Floor = span.Floor.Min(size)
		return span
	}
	span.Floor = span.Floor.Max(g.floor(name, reach)).Min(size)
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
		if g.week != nil && slow(g.vms[name], g.Seen) && g.lacksEvidence(name) == "" {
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
	if p.NeedsRestart && !g.parameterMayRestart(app, p) || g.Seen.Frozen[tuner.Knob{App: app, Name: p.Name}] {
		return value, value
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
