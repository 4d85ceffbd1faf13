package guard

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

// This file turns the size that is desired for one VM into one that the rules allow.

// request is a VM's desired size with the room that the rules give it, pools aside.
type request struct {
	vm        tuner.VM
	now, want resources.Size
	span      resources.Span
	reason    string
}

// raise lifts the desired size to least, and takes its reason if the VM then grows further.
func (r *request) raise(least resources.Size, reason string) {
	if r.want.Max(r.now) != r.want.Max(r.now).Max(least) {
		r.reason = reason
	}
	r.want = r.want.Max(least)
}

func (g *Guard) request(desired Plan, vm tuner.VM, need int64, reach Reach, earned bool) request {
	r := request{
		vm: vm, now: g.Seen.Config.VMs[vm.Name], want: desired.Config.VMs[vm.Name],
		span: g.Span(vm.Name, reach), reason: desired.Reasons[tuner.Knob{Name: vm.Name}],
	}
	if reach == Now && g.week == nil {
		r.want = g.justified(vm.Name, r.want, earned)
	}
	g.addUndo(&r, reach)
	// Advice must cover memory that has run out. Under the week's plan KeptMemory sees to that.
	advised := g.week == nil && g.memoryFull(vm.Name)
	if short := g.shortages[vm.Name]; short.size != (resources.Size{}) && (reach == Now || advised) {
		r.raise(g.sizeAgainstShortage(vm, short.size), short.reason)
	}
	g.addHeadroom(&r, need, reach)

	least := resources.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min}
	inside := r.want.Max(least).Min(resources.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max})
	if r.want == r.now && inside != r.now || r.reason == "" {
		r.reason = outOfBounds
	}
	r.want = inside
	if reach == Now && g.week != nil {
		g.preferLive(&r)
	}
	return r
}

// addUndo returns what a harmful change took, and gives up what it added if the pools need that.
func (g *Guard) addUndo(r *request, reach Reach) {
	name := r.vm.Name
	for _, app := range g.appsOn[name] {
		back := g.undo[app.Name]
		if back == nil {
			continue
		}
		r.raise(back.vms[name], back.reason)
		before, grown := back.grown[name]
		if grown && reach == Now && !g.Seen.GrowOnly[name] && !g.Seen.Frozen[tuner.Knob{Name: name}] && !g.roomFor(back) {
			r.span.Floor = g.lentFloor(name, before)
			r.want, r.reason = before, back.reason
		}
	}
}

// addHeadroom keeps, or adds, room above the MiB that the planned parameters and the overhead need.
func (g *Guard) addHeadroom(r *request, need int64, reach Reach) {
	name, has := r.vm.Name, r.now.Memory
	r.span.Floor.Memory = max(r.span.Floor.Memory, min(int64(math.Ceil(float64(need)/MemoryFill)), has))

	mayGrow := need > g.needs[name] && (reach == Eventually || g.MayGrowForParameters(name))
	overcommitted := min(need, g.needs[name]) > has
	if mayGrow || overcommitted {
		g.growFor(r, need)
	}
}

// growFor asks for the memory that holds a need, with room to spare.
func (g *Guard) growFor(r *request, need int64) {
	name, has := r.vm.Name, r.now.Memory
	memory := int64(math.Ceil(float64(need) / MemoryFill))
	switch raised := need > g.needs[name]; {
	case raised && g.week == nil:
		memory = max(memory, int64(math.Ceil(float64(need+g.undeclaredNow(name))/Full)))
	case raised:
		memory = int64(math.Ceil(float64(need+g.undeclared(name)) / MemoryFill))
		if memory > has {
			memory = week.RoundMemory(float64(memory))
		}
	}
	if memory > has && len(r.vm.Shapes) == 0 {
		memory = r.vm.Memory.Ceil(memory)
	}
	r.raise(resources.Size{Memory: memory}, "its parameters and overhead need "+resources.Gi(need)+", and some to spare")
}

// sizeAgainstShortage is the size that ends a shortage. A VM that is migrated for it gets all that the week needs
// at the same time.
func (g *Guard) sizeAgainstShortage(vm tuner.VM, least resources.Size) resources.Size {
	now := g.Seen.Config.VMs[vm.Name]
	if g.week == nil {
		if least.CPU > 0 {
			least.CPU = max(vm.CPU.Ceil(least.CPU), least.CPU)
		}
		if least.Memory > 0 {
			least.Memory = max(vm.Memory.Ceil(least.Memory), least.Memory)
		}
		return least
	}
	if least.Memory > 0 {
		least.Memory = week.RoundMemory(float64(least.Memory))
	}
	size := g.fit(vm, least.Max(now))
	if slow(vm, g.Seen) && size != now {
		return g.fit(vm, size.Max(g.target(vm, 0)))
	}
	return size
}

// preferLive does without a restart for growth while the VM can still grow live.
func (g *Guard) preferLive(r *request) {
	limits, limited := g.Seen.Limits[r.vm.Name]
	if !limited || r.want.Max(limits.Live.Floor) != r.want {
		return
	}
	if reachable := r.want.Min(limits.Live.Ceiling); reachable.Max(r.now) != r.now && len(r.vm.Shapes) == 0 {
		r.span.Ceiling = r.span.Ceiling.Min(limits.Live.Ceiling)
	}
}

// roomFor reports whether the pools can give back what an undone change took.
func (g *Guard) roomFor(back *undo) bool {
	for name, size := range back.vms {
		if ceiling := g.observed.Ceiling(name); ceiling.Max(size) != ceiling {
			return false
		}
	}
	return true
}

// lentFloor is how far a VM may return toward its former size, live and with its memory headroom.
func (g *Guard) lentFloor(vm string, before resources.Size) resources.Size {
	return before.Max(g.Seen.Limits[vm].Live.Floor).Max(g.floor(vm, Now)).Min(g.Seen.Config.VMs[vm])
}

// justified drops the parts of a desired size that this interval's measurements cannot support.
func (g *Guard) justified(vm string, want resources.Size, earned bool) resources.Size {
	now, appsOn := g.Seen.Config.VMs[vm], g.appsOn[vm]
	if g.Problem.Goal != tuner.Utilization {
		measured := func(app tuner.App) bool { return g.Measured(app.Name) }
		if !slices.ContainsFunc(appsOn, measured) {
			return now
		}
		if slices.ContainsFunc(appsOn, func(app tuner.App) bool { return !measured(app) }) {
			want = want.Max(now)
		}
	}
	// A VM that is migrated for its memory anyway gets its CPU in the same change.
	share := g.Seen.Usage[vm].CPU
	together := want.Memory > now.Memory && share != nil && *share >= hotCPU
	if g.Seen.Limits[vm].OneWayCPU && !earned && !together && !g.Saturated(vm) {
		want.CPU = min(want.CPU, now.CPU)
	}
	return want
}

// grant is the size nearest to the request that does not exceed ceiling.
func (g *Guard) grant(r request, ceiling resources.Size) resources.Size {
	span := resources.Span{Floor: r.span.Floor, Ceiling: r.span.Ceiling.Min(ceiling)}
	if len(r.vm.Shapes) == 0 {
		return resources.Size{
			CPU:    approach(r.vm.CPU, r.now.CPU, r.want.CPU, span.Floor.CPU, span.Ceiling.CPU),
			Memory: approach(r.vm.Memory, r.now.Memory, r.want.Memory, span.Floor.Memory, span.Ceiling.Memory),
		}
	}
	if g.Seen.Limits[r.vm.Name].OneWayCPU && r.want.CPU <= r.now.CPU && !g.Seen.MayRestart {
		span.Ceiling.CPU = min(span.Ceiling.CPU, r.now.CPU)
	}
	return g.nearestShape(r.vm, r.now, r.want, span)
}

// nearestShape is the listed size inside span that is nearest to want, or now if none is nearer.
func (g *Guard) nearestShape(vm tuner.VM, now, want resources.Size, span resources.Span) resources.Size {
	// A shape that falls short of want is much worse than one that exceeds it.
	const shortfallWeight = 100
	distance := func(shape resources.Size) float64 {
		excess := shape.Max(want).Minus(want)
		shortfall := want.Max(shape).Minus(shape)
		return g.Problem.Price(excess) + shortfallWeight*g.Problem.Price(shortfall)
	}
	best, least := now, distance(now)
	if !vm.Allows(now) {
		least = math.Inf(1)
	}
	for _, shape := range vm.Shapes {
		if span.Holds(shape) && vm.Allows(shape) && distance(shape) < least {
			best, least = shape, distance(shape)
		}
	}
	return best
}
