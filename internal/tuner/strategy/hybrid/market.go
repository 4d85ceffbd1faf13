package hybrid

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// market divides the pools. Where the plans ask for too much, it takes from the VM whose applications lose
// least by it, each loss counted by its application's weight.
type market struct {
	guard  *guard.Guard
	ledger *guard.Ledger
	// idle is what each VM could give up at once, and slack its sum for each pool.
	idle  map[string]resources.Size
	slack []resources.Size
	lots  map[string]*lot
}

// lot is a VM with the plans that depend on it.
type lot struct {
	vm      tuner.VM
	span    resources.Span
	size    resources.Size
	wish    resources.Size
	tenants []tenant
}

type tenant struct {
	*planner
	v int
}

func newMarket(g *guard.Guard) *market {
	const busy = 0.7
	m := &market{guard: g, ledger: g.Ledger(), idle: map[string]resources.Size{}, slack: make([]resources.Size, len(g.Problem.Pools)), lots: map[string]*lot{}}
	for _, vm := range g.Problem.VMs {
		size, floor := g.Seen.Config.VMs[vm.Name], g.Span(vm.Name, guard.Now).Floor
		if share := g.Seen.Usage[vm.Name].CPU; share != nil {
			floor.CPU = max(floor.CPU, int64(*share*float64(size.CPU)/busy))
		}
		floor = floor.Max(resources.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min}).Min(size)
		m.idle[vm.Name] = size.Minus(floor).Times(vm.Count())
		for _, pool := range g.Pools(vm.Name) {
			m.slack[pool] = m.slack[pool].Plus(m.idle[vm.Name])
		}
	}
	return m
}

// narrow lowers the ceilings to what the pools have free or lying idle.
func (m *market) narrow(p *planner, wide []resources.Span) []resources.Span {
	spans := slices.Clone(wide)
	for v, vm := range p.vms {
		for _, pool := range m.guard.Pools(vm.Name) {
			room := m.ledger.Free(pool).Plus(m.slack[pool]).Minus(m.idle[vm.Name]).Max(resources.Size{})
			room = resources.Size{CPU: room.CPU / vm.Count(), Memory: room.Memory / vm.Count()}
			spans[v].Ceiling = spans[v].Ceiling.Min(p.now.Sizes[v].Plus(room))
			spans[v].Floor = spans[v].Floor.Min(spans[v].Ceiling)
		}
	}
	return spans
}

// clear makes the plans agree on shared VMs and fit the pools.
func (m *market) clear(planners []*planner) {
	var order []*lot
	for _, p := range planners {
		for v, vm := range p.vms {
			if m.lots[vm.Name] == nil {
				m.lots[vm.Name] = &lot{vm: vm, span: m.guard.Span(vm.Name, guard.Now)}
				order = append(order, m.lots[vm.Name])
			}
			l := m.lots[vm.Name]
			l.wish, l.tenants = l.wish.Max(p.next.sizes[v]), append(l.tenants, tenant{p, v})
		}
	}
	for _, l := range order {
		m.give(l, l.wish)
	}
	wished := make([]float64, len(planners))
	for i, p := range planners {
		wished[i] = p.next.loss()
	}
	for i, pool := range m.guard.Problem.Pools {
		var lots []*lot
		for _, name := range pool.VMs {
			if l := m.lots[name]; l != nil {
				lots = append(lots, l)
			}
		}
		for _, r := range bothResources {
			if r.of(m.ledger.Free(i)) < 0 {
				(&auction{market: m, pool: i, resource: r, lots: lots}).run()
			}
		}
	}
	const harm = 0.5
	for i, p := range planners {
		for v := range p.vms {
			if pool, yielded := p.yielded[v]; yielded && p.next.loss() > wished[i]+harm && (p.missed || p.next.missChance() > 0.5) {
				p.shortOf = pool
			}
		}
	}
}

func (m *market) give(l *lot, size resources.Size) {
	l.size = size
	m.ledger.Set(l.vm.Name, size)
	for _, t := range l.tenants {
		if t.next.sizes[t.v] != size {
			t.next.set(t.v, size)
		}
	}
}

// cost is the weighted loss of giving a VM another size.
func (l *lot) cost(size resources.Size) (cost float64) {
	for _, t := range l.tenants {
		cost += t.app.Priority() * (t.next.with(t.v, size) - t.next.loss())
	}
	return cost
}

// auction divides one resource of one pool.
type auction struct {
	*market
	pool     int
	resource resource
	lots     []*lot
	// offers has each lot's next cut, until its plans change.
	offers map[*lot]offer
}

// offer is another size for a lot, with its cost for each unit of the resource that changes hands.
type offer struct {
	size resources.Size
	rate float64
}

func (a *auction) free() int64 { return a.resource.of(a.ledger.Free(a.pool)) }

func (a *auction) run() {
	a.offers = map[*lot]offer{}
	a.trim(nil)
	// Trimming is greedy, so it can leave everyone a little short where it is better to serve some in full.
	const mostTrades = 6
	for range mostTrades {
		if !a.trade() {
			break
		}
	}
	a.preferPresent()
	var starving bool
	for _, l := range a.lots {
		for _, t := range l.tenants {
			if a.resource.of(l.size) < a.resource.of(l.wish) {
				t.yielded[t.v] = a.guard.Problem.Pools[a.pool].Name
				starving = starving || t.missed
			}
		}
	}
	for _, l := range a.lots {
		for _, t := range l.tenants {
			if starving && a.resource == memory && !t.missed {
				t.past.Pace.press()
			}
		}
	}
}

// step is the next size of a lot in a direction, or its present one if there is none.
func (a *auction) step(l *lot, direction int64, share float64) resources.Size {
	r, amount := a.resource, a.resource.of(l.size)
	span := resources.Span{Floor: l.span.Floor, Ceiling: l.wish}
	if len(l.vm.Shapes) == 0 {
		return r.moved(l.vm, span, l.size, amount+direction*max(int64(share*float64(amount)), r.grid(l.vm).Step))
	}
	next := l.size
	for _, shape := range l.vm.Shapes {
		if fits(l.vm, span, shape) && direction*(r.of(shape)-amount) > 0 && (next == l.size || direction*(r.of(shape)-r.of(next)) < 0) {
			next = shape
		}
	}
	return next
}

func (a *auction) offer(l *lot, size resources.Size) offer {
	if size == l.size {
		return offer{size: size, rate: math.Inf(1)}
	}
	return offer{size: size, rate: l.cost(size) / math.Abs(float64(l.vm.Count()*(a.resource.of(size)-a.resource.of(l.size))))}
}

// move gives a lot another size and returns the cost.
func (a *auction) move(l *lot, size resources.Size) float64 {
	cost := l.cost(size)
	a.give(l, size)
	for _, t := range l.tenants {
		for _, vm := range t.vms {
			delete(a.offers, a.market.lots[vm.Name])
		}
	}
	return cost
}

// trim cuts until the pool fits or nothing more can be cut, and returns the cost.
func (a *auction) trim(spared *lot) (cost float64) {
	const finest, coarsest = 0.02, 0.2
	capacity := float64(a.resource.of(a.guard.Problem.Pools[a.pool].Limit()))
	for a.free() < 0 {
		var cheapest *lot
		for _, l := range a.lots {
			if _, known := a.offers[l]; !known {
				a.offers[l] = a.offer(l, a.step(l, -1, min(max(float64(-a.free())/capacity/3, finest), coarsest)))
			}
			if l != spared && a.offers[l].size != l.size && (cheapest == nil || a.offers[l].rate < a.offers[cheapest].rate) {
				cheapest = l
			}
		}
		if cheapest == nil {
			break
		}
		cost += a.move(cheapest, a.offers[cheapest].size)
	}
	return cost
}

// trade gives more to the lot that gains most by it, at the others' expense, if that lowers the total loss.
func (a *auction) trade() bool {
	var buyer *lot
	var best offer
	for _, l := range a.lots {
		for _, size := range []resources.Size{a.step(l, 1, 0.04), a.step(l, 1, 0.25), a.step(l, 1, 1)} {
			if o := a.offer(l, size); o.rate < best.rate {
				buyer, best = l, o
			}
		}
	}
	if buyer == nil {
		return false
	}
	return a.attempt(0, func() float64 { return a.move(buyer, best.size) + a.trim(buyer) })
}

// preferPresent keeps the present division unless the new one is clearly better, or a miss is new.
func (a *auction) preferPresent() {
	const clearly = 0.02
	var margin float64
	for _, l := range a.lots {
		if pace := l.tenants[0].past.Pace; pace.Missing > 0 && pace.Missing <= diagnosis {
			return
		}
		if t := l.tenants[0]; a.resource.of(l.size) != a.resource.of(t.now.Sizes[t.v]) {
			margin += t.app.Priority() * (t.inertia() + clearly*t.next.missChance()*missCost + l.vm.ResizeCost/growthHorizon)
		}
	}
	a.attempt(margin, func() (cost float64) {
		for _, l := range a.lots {
			now := a.guard.Seen.Config.VMs[l.vm.Name]
			if len(l.vm.Shapes) == 0 {
				now = a.resource.with(l.size, a.resource.of(now))
			}
			cost += a.move(l, now)
		}
		return cost
	})
}

// attempt makes a change, and takes it back unless it costs less than limit and leaves no pool fuller than it may be.
func (a *auction) attempt(limit float64, change func() float64) bool {
	before, room := make([]resources.Size, len(a.lots)), min(a.free(), 0)
	for i, l := range a.lots {
		before[i] = l.size
	}
	if change() < limit && a.free() >= room {
		return true
	}
	for i, l := range a.lots {
		if l.size != before[i] {
			a.move(l, before[i])
		}
	}
	return false
}
