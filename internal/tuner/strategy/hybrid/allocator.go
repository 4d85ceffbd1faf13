package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// allocator divides the pools. Where the plans ask for too much, it takes from the VM whose applications lose
// least by it, each loss counted by its application's weight.
type allocator struct {
	guard  *guard.Guard
	ledger *guard.Ledger
	// idle is what the VMs could give up at once, and spare the part of that which is no reserve for a surge.
	idle, spare slack
	claims      map[string]*claim
}

// slack is an amount for each VM, and the sum of that in each pool.
type slack struct {
	vms   map[string]resources.Size
	pools []resources.Size
}

func newSlack(g *guard.Guard) slack {
	return slack{vms: map[string]resources.Size{}, pools: make([]resources.Size, len(g.Problem.Pools))}
}

// add counts what a VM has above a floor.
func (s slack) add(g *guard.Guard, vm tuner.VM, floor resources.Size) {
	size := g.Seen.Config.VMs[vm.Name]
	s.vms[vm.Name] = size.Minus(floor.Min(size)).Times(vm.Count())
	for _, pool := range g.Pools(vm.Name) {
		s.pools[pool] = s.pools[pool].Plus(s.vms[vm.Name])
	}
}

// claim is a VM with the plans that depend on it.
type claim struct {
	vm        tuner.VM
	span      resources.Span
	size      resources.Size
	desired   resources.Size
	claimants []claimant
}

type claimant struct {
	*planner
	v int
}

func newAllocator(g *guard.Guard, needs map[string]int64) *allocator {
	a := &allocator{guard: g, ledger: g.Ledger(), idle: newSlack(g), spare: newSlack(g), claims: map[string]*claim{}}
	for _, vm := range g.Problem.VMs {
		size := g.Seen.Config.VMs[vm.Name]
		floor := g.Span(vm.Name, guard.Now).Floor
		if share := g.Seen.Usage[vm.Name].CPU; share != nil {
			floor.CPU = max(floor.CPU, int64(*share*float64(size.CPU)/guard.AssumedCPU))
		}
		floor = floor.Max(resources.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min})
		a.idle.add(g, vm, floor)
		if share := g.Seen.Usage[vm.Name].Memory; share != nil && keepsReserve(g) {
			floor.Memory = max(floor.Memory, int64(forSurge(*share*float64(size.Memory), float64(needs[vm.Name]))))
		}
		a.spare.add(g, vm, floor)
	}
	return a
}

// narrow lowers the ceilings to what the pools have free or lying idle. Only a miss may draw on others' reserves.
func (a *allocator) narrow(p *planner, wide []resources.Span) []resources.Span {
	spans, unused := slices.Clone(wide), a.spare
	if p.missed {
		unused = a.idle
	}
	for v, vm := range p.vms {
		for _, pool := range a.guard.Pools(vm.Name) {
			room := a.ledger.Free(pool).Plus(unused.pools[pool]).Minus(unused.vms[vm.Name]).Max(resources.Size{})
			room = resources.Size{CPU: room.CPU / vm.Count(), Memory: room.Memory / vm.Count()}
			spans[v].Ceiling = spans[v].Ceiling.Min(p.now.Sizes[v].Plus(room))
			spans[v].Floor = spans[v].Floor.Min(spans[v].Ceiling)
		}
	}
	return spans
}

// allocate makes the plans agree on shared VMs and fit the pools.
func (a *allocator) allocate(planners []*planner) {
	var order []*claim
	for _, p := range planners {
		for v, vm := range p.vms {
			if a.claims[vm.Name] == nil {
				a.claims[vm.Name] = &claim{vm: vm, span: a.guard.Span(vm.Name, guard.Now)}
				order = append(order, a.claims[vm.Name])
			}
			c := a.claims[vm.Name]
			c.desired = c.desired.Max(p.next.sizes[v])
			c.claimants = append(c.claimants, claimant{p, v})
		}
	}
	for _, c := range order {
		a.give(c, c.desired)
	}
	desiredLoss := make([]float64, len(planners))
	for i, p := range planners {
		desiredLoss[i] = p.next.loss()
	}
	for i, pool := range a.guard.Problem.Pools {
		var claims []*claim
		for _, name := range pool.VMs {
			if c := a.claims[name]; c != nil {
				claims = append(claims, c)
			}
		}
		for _, r := range bothResources {
			if r.of(a.ledger.Free(i)) < 0 {
				(&division{allocator: a, pool: i, resource: r, claims: claims}).run()
			}
		}
	}
	const harm = 0.5
	for i, p := range planners {
		for v := range p.vms {
			pool, yielded := p.yielded[v]
			if yielded && p.next.loss() > desiredLoss[i]+harm && (p.missed || p.next.missChance() > 0.5) {
				p.shortOf = pool
			}
		}
	}
}

func (a *allocator) give(c *claim, size resources.Size) {
	c.size = size
	a.ledger.Set(c.vm.Name, size)
	for _, t := range c.claimants {
		if t.next.sizes[t.v] != size {
			t.next.set(t.v, size)
		}
	}
}

// cost is the weighted loss of giving a VM another size.
func (c *claim) cost(size resources.Size) (cost float64) {
	for _, t := range c.claimants {
		cost += t.app.Priority() * (t.next.with(t.v, size) - t.next.loss())
	}
	return cost
}
