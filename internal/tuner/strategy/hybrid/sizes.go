package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// This file is the paper's VM agent: it chooses sizes for given parameter values.

// resource is CPU or memory.
type resource int

const (
	cpu resource = iota
	memory
)

var bothResources = [...]resource{cpu, memory}

func (r resource) of(size resources.Size) int64 { return [...]int64{size.CPU, size.Memory}[r] }

func (r resource) grid(vm tuner.VM) resources.Range {
	return [...]resources.Range{vm.CPU, vm.Memory}[r]
}

func (r resource) with(size resources.Size, amount int64) resources.Size {
	if r == cpu {
		return resources.Size{CPU: amount, Memory: size.Memory}
	}
	return resources.Size{CPU: size.CPU, Memory: amount}
}

// moved is size with one resource as near to amount as the grid and the span allow.
func (r resource) moved(vm tuner.VM, span resources.Span, size resources.Size, amount int64) resources.Size {
	return r.with(size, r.grid(vm).Toward(r.of(size), amount, r.of(span.Floor), r.of(span.Ceiling)))
}

func fits(vm tuner.VM, span resources.Span, shape resources.Size) bool {
	return span.Holds(shape) && vm.Allows(shape)
}

// optimise finds the sizes with the least loss, whatever it costs to get there.
func (o *candidate) optimise(now []resources.Size, spans []resources.Span) {
	const comfortableMemory = 0.8
	spans = slices.Clone(spans)
	for v, vm := range o.vms {
		// Even where the SLO is lost for another reason, no VM is made a bottleneck to save money.
		usedCPU, usedMemory := o.use(v)
		span, size := &spans[v], now[v]
		if len(vm.Shapes) > 0 {
			span.Floor.CPU = max(span.Floor.CPU, min(int64(usedCPU/guard.BottleneckCPU), size.CPU))
		} else {
			if usedCPU > 0 {
				size = cpu.moved(vm, *span, size, int64(usedCPU/guard.AssumedCPU))
			}
			enough := max(int64(usedMemory/comfortableMemory), o.least[v], int64(o.reserves[v]))
			size = memory.moved(vm, *span, size, enough)
			// The floor may be above the present size, and above all that the model sees a use for.
			if size.Memory < span.Floor.Memory {
				size = memory.moved(vm, *span, size, span.Floor.Memory)
			}
			leastCPU := min(int64(usedCPU/guard.BottleneckCPU), vm.CPU.Floor(span.Ceiling.CPU))
			span.Floor.CPU = max(span.Floor.CPU, leastCPU)
		}
		o.set(v, size)
	}
	loss := o.loss()
	for _, stride := range []float64{0.2, 0.05} {
		for v, vm := range o.vms {
			for _, shape := range vm.Shapes {
				if fits(vm, spans[v], shape) {
					loss = o.try(v, shape, loss)
				}
			}
			if len(vm.Shapes) == 0 {
				loss = o.descend(v, cpu, spans[v], stride, loss)
				loss = o.descend(v, memory, spans[v], stride, loss)
			}
		}
	}
}

func (o *candidate) try(v int, size resources.Size, loss float64) float64 {
	if size == o.sizes[v] {
		return loss
	}
	if tried := o.with(v, size); tried < loss {
		o.set(v, size)
		return tried
	}
	return loss
}

// descend moves one resource while that helps, in strides that halve down to the grid's step.
func (o *candidate) descend(v int, r resource, span resources.Span, share, loss float64) float64 {
	const finest, mostMoves = 0.02, 16
	step := max(r.grid(o.vms[v]).Step, 1)
	direction, failures := int64(1), 0
	for range mostMoves {
		amount := r.of(o.sizes[v])
		stride := max(int64(share*float64(amount)), step)
		if tried := o.try(v, r.moved(o.vms[v], span, o.sizes[v], amount+direction*stride), loss); tried < loss {
			// The other direction leads back to a worse size, so it counts as tried.
			loss, failures = tried, 1
			continue
		}
		direction, failures = -direction, failures+1
		if failures == 2 {
			share, failures = share/2, 0
			if stride == step || share < finest {
				break
			}
		}
	}
	return loss
}

// size gives a candidate the sizes that are worth changing to, and returns its loss with the cost of the change.
func (p *planner) size(o *candidate, spans []resources.Span) float64 {
	o.optimise(p.now.Sizes, spans)
	total := o.loss() + p.resizeCost(o.sizes)
	// Each part of the change must pay for itself, and so must the whole.
	keep := func(sizes []resources.Size) {
		for v, size := range sizes {
			if size.Max(spans[v].Floor) != size && size != o.sizes[v] {
				return
			}
		}
		if before := slices.Clone(o.sizes); !slices.Equal(sizes, before) {
			o.setAll(sizes)
			if tried := o.loss() + p.resizeCost(sizes); tried <= total {
				total = tried
			} else {
				o.setAll(before)
			}
		}
	}
	only := func(v int, size resources.Size) []resources.Size {
		sizes := slices.Clone(o.sizes)
		sizes[v] = size
		return sizes
	}
	for v, now := range p.now.Sizes {
		if len(p.vms[v].Shapes) == 0 {
			keep(only(v, o.sizes[v].Max(p.guard.Seen.Limits[p.vms[v].Name].Live.Floor)))
			keep(only(v, cpu.with(o.sizes[v], now.CPU)))
			keep(only(v, memory.with(o.sizes[v], now.Memory)))
		}
		keep(only(v, now))
	}
	keep(p.now.Sizes)
	return total
}

// resizeCost is the cost of a change of sizes for each interval in which it will pay.
func (p *planner) resizeCost(sizes []resources.Size) (cost float64) {
	for v, vm := range p.vms {
		size, now := sizes[v], p.now.Sizes[v]
		if size == now {
			continue
		}
		once, horizon := vm.ResizeCost, float64(growthHorizon)
		if size.Max(now) == now {
			// What is given back will have to be added again.
			once, horizon = 2*once, shrinkHorizon
		}
		if p.guard.Seen.Restarts(vm.Name, size) {
			once += vm.RestartCost
		}
		cost += once/float64(len(p.vms))/horizon + p.requiredGain()
		if p.guard.Seen.Limits[vm.Name].OneWayCPU && size.CPU > now.CPU {
			// It will also be paid for when it is no longer needed.
			cost += oneWayPremium * float64(vm.Count()) * p.objective.ofSize(float64(size.CPU-now.CPU), 0)
		}
	}
	return cost
}

const (
	// growthHorizon and shrinkHorizon are for how many intervals a new size is taken to pay.
	growthHorizon = 20
	shrinkHorizon = 60
	oneWayPremium = 0.3
)
