package guard

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

const outOfBounds = "the value was outside the bounds of the policy"

// enforce returns the safe plan that is nearest to wish.
func (g *Guard) enforce(wish Plan, reach Reach, earned map[string]bool) Plan {
	safe := g.plan()
	for _, app := range g.Problem.Apps {
		for _, p := range app.Parameters {
			g.enforceParameter(safe, wish, app, p, reach)
		}
	}
	needs := g.Problem.MemoryNeeds(safe.Config)

	// Shrinks go first, because they make room. Growth is then granted by weight.
	ledger, order := g.Ledger(), slices.Clone(g.Problem.VMs)
	slices.SortStableFunc(order, func(a, b tuner.VM) int { return cmp.Compare(g.weight(b.Name), g.weight(a.Name)) })
	requests := make([]request, len(order))
	for i, vm := range order {
		requests[i] = g.request(wish, vm, needs[vm.Name], reach, earned[vm.Name])
		if len(vm.Shapes) == 0 {
			ledger.Set(vm.Name, g.grant(requests[i], g.Seen.Config.VMs[vm.Name]))
		} else if size := g.grant(requests[i], ledger.Ceiling(vm.Name)); size.Min(requests[i].now) == size {
			ledger.Set(vm.Name, size)
		}
	}
	for _, r := range requests {
		size := g.grant(r, ledger.Ceiling(r.vm.Name))
		ledger.Set(r.vm.Name, size)
		safe.Resize(r.vm.Name, size, r.reason)
	}
	g.fitParameters(safe, needs, reach)
	return safe
}

func (g *Guard) weight(vm string) (heaviest float64) {
	for _, app := range g.tenants[vm] {
		heaviest = max(heaviest, app.Priority())
	}
	return heaviest
}

func (g *Guard) enforceParameter(safe, wish Plan, app tuner.App, p tuner.Parameter, reach Reach) {
	value := g.Seen.Config.Parameters[app.Name][p.Name]
	want, reason := wish.Config.Parameters[app.Name][p.Name], wish.Reasons[tuner.Knob{App: app.Name, Name: p.Name}]
	back := g.undo[app.Name]
	if before, undone := back.parameter(p.Name); undone {
		want, reason = before, back.reason
	} else if forced, found := g.forced[tuner.Knob{App: app.Name, Name: p.Name}]; found && reach == Now {
		want, reason = forced.value, forced.reason
	} else if back != nil && len(back.parameters) > 0 || reach == Now && !g.Measured(app.Name) {
		want = value
	}
	if inside := min(max(want, p.Range.Min), p.Range.Max); !p.Range.Holds(value) && (want == value || inside != want) {
		want, reason = inside, outOfBounds
	}
	low, high := g.Interval(app.Name, p, reach)
	if reach == Now && g.verdicts[app.Name] == tuner.Unknown {
		low = value
	}
	if next := approach(p.Range, value, want, low, high); next != value {
		safe.Set(app.Name, p.Name, next, reason)
	}
}

// approach is Range.Toward, except that a value too far outside the range to enter it at once moves closer,
// along the continuation of the grid.
func approach(r resources.Range, current, want, low, high int64) int64 {
	step := max(r.Step, 1)
	switch {
	case want < current && low > r.Top():
		r.Max = current
	case want > current && high < r.Min:
		r.Min -= (r.Min - current) / step * step
	}
	return r.Toward(current, want, low, high)
}

// request is a VM's wish with the room that the rules give it, pools aside.
type request struct {
	vm        tuner.VM
	now, want resources.Size
	span      resources.Span
	reason    string
}

func (g *Guard) request(wish Plan, vm tuner.VM, need int64, reach Reach, earned bool) request {
	now := g.Seen.Config.VMs[vm.Name]
	r := request{vm: vm, now: now, want: wish.Config.VMs[vm.Name], span: g.Span(vm.Name, reach), reason: wish.Reasons[tuner.Knob{Name: vm.Name}]}
	if reach == Now && g.week == nil {
		r.want = g.justified(vm.Name, r.want, earned)
	}
	raise := func(least resources.Size, reason string) {
		if r.want.Max(least) != r.want && r.want.Max(now) != r.want.Max(now).Max(least) {
			r.reason = reason
		}
		r.want = r.want.Max(least)
	}
	for _, app := range g.tenants[vm.Name] {
		if back := g.undo[app.Name]; back != nil {
			raise(back.vms[vm.Name], back.reason)
			if before, grown := back.grown[vm.Name]; grown && reach == Now && !g.Seen.Frozen[tuner.Knob{Name: vm.Name}] && !g.roomFor(back) {
				r.span.Floor = g.lentFloor(vm.Name, before)
				r.want, r.reason = before, back.reason
			}
		}
	}

	if short := g.shortages[vm.Name]; short.size != (resources.Size{}) && (reach == Now || g.ranOut(vm.Name)) {
		raise(g.cure(vm, short.size, reach), short.reason)
	}

	withHeadroom := int64(math.Ceil(float64(need) / MemoryFill))
	r.span.Floor.Memory = max(r.span.Floor.Memory, min(withHeadroom, now.Memory))
	if need > g.needs[vm.Name] && (reach == Eventually || g.MayGrowForParameters(vm.Name)) || need > now.Memory && g.needs[vm.Name] > now.Memory {
		if g.week != nil && need > g.needs[vm.Name] {
			withHeadroom = int64(math.Ceil(float64(need+g.undeclared(vm.Name)) / MemoryFill))
			if withHeadroom > now.Memory {
				withHeadroom = week.RoundMemory(float64(withHeadroom))
			}
		}
		if withHeadroom > now.Memory && len(vm.Shapes) == 0 {
			withHeadroom = vm.Memory.Ceil(withHeadroom)
		}
		raise(resources.Size{Memory: withHeadroom}, fmt.Sprintf("its parameters and overhead need %d MiB, and headroom", need))
	}

	inside := r.want.Max(resources.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min}).Min(resources.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max})
	if r.want == now && inside != now {
		r.reason = outOfBounds
	}
	if r.want = inside; r.reason == "" {
		r.reason = outOfBounds
	}
	if reach == Now && g.week != nil {
		g.preferLive(&r)
	}
	return r
}

// cure is the size that ends a shortage. A VM that is migrated for it gets all that the week needs at the same time.
func (g *Guard) cure(vm tuner.VM, least resources.Size, reach Reach) resources.Size {
	now := g.Seen.Config.VMs[vm.Name]
	if g.week == nil {
		return resources.Size{Memory: max(vm.Memory.Ceil(least.Memory), least.Memory)}
	}
	if reach == Eventually {
		least.CPU = 0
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

// justified drops the parts of a wish that this interval's measurements cannot support.
func (g *Guard) justified(vm string, want resources.Size, earned bool) resources.Size {
	now, tenants := g.Seen.Config.VMs[vm], g.tenants[vm]
	if g.Problem.Goal != tuner.Utilization {
		measured := func(app tuner.App) bool { return g.Measured(app.Name) }
		if !slices.ContainsFunc(tenants, measured) {
			return now
		}
		if slices.ContainsFunc(tenants, func(app tuner.App) bool { return !measured(app) }) {
			want = want.Max(now)
		}
	}
	// A VM that is migrated for its memory anyway gets its CPU in the same change.
	share := g.Seen.Usage[vm].CPU
	together := want.Memory > now.Memory && share != nil && *share >= saturated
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
	// A shape that falls short of the wish is much worse than one that exceeds it.
	const shortfallWeight = 100
	distance := func(shape resources.Size) float64 {
		return g.Problem.Price(shape.Max(want).Minus(want)) + shortfallWeight*g.Problem.Price(want.Max(shape).Minus(shape))
	}
	best, least := now, distance(now)
	if !vm.CPU.Holds(now.CPU) || !vm.Memory.Holds(now.Memory) {
		least = math.Inf(1)
	}
	for _, shape := range vm.Shapes {
		if span.Holds(shape) && vm.CPU.Holds(shape.CPU) && vm.Memory.Holds(shape.Memory) && distance(shape) < least {
			best, least = shape, distance(shape)
		}
	}
	return best
}

// fitParameters lowers the parameters that their VM could not grow for. Growth gives way first; a value
// falls below the current one only if the VM cannot hold even that.
func (g *Guard) fitParameters(safe Plan, needs map[string]int64, reach Reach) {
	for _, growthOnly := range []bool{true, false} {
		for _, app := range g.Problem.Apps {
			for _, p := range app.Parameters {
				if _, tuned := g.vms[p.VM]; !tuned || p.MemoryPerUnit == 0 {
					continue
				}
				value, planned := g.Seen.Config.Parameters[app.Name][p.Name], safe.Config.Parameters[app.Name][p.Name]
				knob, memory := tuner.Knob{App: app.Name, Name: p.Name}, safe.Config.VMs[p.VM].Memory
				room, low, reason := max(int64(MemoryFill*float64(memory))-g.undeclared(p.VM), min(g.needs[p.VM], memory)), value, safe.Reasons[knob]
				if !growthOnly {
					room, reason = memory, fmt.Sprintf("%s has %d MiB, but its parameters and overhead need %d MiB", p.VM, memory, g.needs[p.VM])
					low, _ = g.Interval(app.Name, p, reach)
					low = max(low, p.BootValue)
				}
				if needs[p.VM] <= room || planned <= low {
					continue
				}
				fitting := int64((p.Memory(planned) - float64(needs[p.VM]-room)) / p.MemoryPerUnit)
				lowered := approach(p.Range, planned, min(p.Range.Floor(fitting), planned), low, planned)
				if growthOnly && (lowered > fitting || lowered < value) {
					lowered = value
				}
				needs[p.VM] -= int64(p.Memory(planned) - p.Memory(lowered))
				safe.Set(app.Name, p.Name, lowered, reason)
			}
		}
	}
}
