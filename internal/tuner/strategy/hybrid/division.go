package hybrid

import (
	"math"

	"cotuner.io/cotuner/internal/resources"
)

// division shares out one resource of one pool.
type division struct {
	*allocator
	pool     int
	resource resource
	claims   []*claim
	// options has each claim's next cut, until a plan that depends on it changes.
	options map[*claim]option
}

// option is another size for a claim, with its cost for each unit of the resource that changes hands.
type option struct {
	size resources.Size
	rate float64
}

func (d *division) free() int64 { return d.resource.of(d.ledger.Free(d.pool)) }

func (d *division) run() {
	d.options = map[*claim]option{}
	d.trim(nil)
	// Trimming is greedy, so it can leave everyone a little short where it is better to serve some in full.
	const mostTransfers = 6
	for range mostTransfers {
		if !d.transfer() {
			break
		}
	}
	d.preferPresent()
	var starving bool
	for _, c := range d.claims {
		for _, t := range c.claimants {
			if d.resource.of(c.size) < d.resource.of(c.desired) {
				t.yielded[t.v] = d.guard.Problem.Pools[d.pool].Name
				starving = starving || t.missed
			}
		}
	}
	for _, c := range d.claims {
		for _, t := range c.claimants {
			if starving && d.resource == memory && !t.missed {
				t.past.Schedule.press()
			}
		}
	}
}

// step is the next size of a claim in a direction, or its present one if there is none.
func (d *division) step(c *claim, direction int64, share float64) resources.Size {
	r, amount := d.resource, d.resource.of(c.size)
	span := resources.Span{Floor: c.span.Floor, Ceiling: c.desired}
	if len(c.vm.Shapes) == 0 {
		return r.moved(c.vm, span, c.size, amount+direction*max(int64(share*float64(amount)), r.grid(c.vm).Step))
	}
	next := c.size
	for _, shape := range c.vm.Shapes {
		nearer := next == c.size || direction*(r.of(shape)-r.of(next)) < 0
		if fits(c.vm, span, shape) && direction*(r.of(shape)-amount) > 0 && nearer {
			next = shape
		}
	}
	return next
}

func (d *division) option(c *claim, size resources.Size) option {
	if size == c.size {
		return option{size: size, rate: math.Inf(1)}
	}
	amount := c.vm.Count() * (d.resource.of(size) - d.resource.of(c.size))
	return option{size: size, rate: c.cost(size) / math.Abs(float64(amount))}
}

// move gives a claim another size and returns the cost.
func (d *division) move(c *claim, size resources.Size) float64 {
	cost := c.cost(size)
	d.give(c, size)
	for _, t := range c.claimants {
		for _, vm := range t.vms {
			delete(d.options, d.allocator.claims[vm.Name])
		}
	}
	return cost
}

// trim cuts until the pool fits or nothing more can be cut, and returns the cost.
func (d *division) trim(spared *claim) (cost float64) {
	const finest, coarsest = 0.02, 0.2
	capacity := float64(d.resource.of(d.guard.Problem.Pools[d.pool].Limit()))
	for d.free() < 0 {
		var cheapest *claim
		for _, c := range d.claims {
			if _, known := d.options[c]; !known {
				d.options[c] = d.option(c, d.step(c, -1, min(max(float64(-d.free())/capacity/3, finest), coarsest)))
			}
			cheaper := cheapest == nil || d.options[c].rate < d.options[cheapest].rate
			if c != spared && d.options[c].size != c.size && cheaper {
				cheapest = c
			}
		}
		if cheapest == nil {
			break
		}
		cost += d.move(cheapest, d.options[cheapest].size)
	}
	return cost
}

// transfer gives more to the claim that gains most by it, at the others' expense, if that lowers the total loss.
func (d *division) transfer() bool {
	var receiver *claim
	var best option
	for _, c := range d.claims {
		for _, size := range []resources.Size{d.step(c, 1, 0.04), d.step(c, 1, 0.25), d.step(c, 1, 1)} {
			if o := d.option(c, size); o.rate < best.rate {
				receiver, best = c, o
			}
		}
	}
	if receiver == nil {
		return false
	}
	return d.attempt(0, func() float64 { return d.move(receiver, best.size) + d.trim(receiver) })
}

// preferPresent keeps the present division unless the planned one is clearly better, or a miss is new.
func (d *division) preferPresent() {
	const clearly = 0.02
	var margin float64
	for _, c := range d.claims {
		if schedule := c.claimants[0].past.Schedule; schedule.Missing > 0 && schedule.Missing <= urgentIntervals {
			return
		}
		if t := c.claimants[0]; d.resource.of(c.size) != d.resource.of(t.now.Sizes[t.v]) {
			cost := t.requiredGain() + clearly*t.next.missChance()*missCost + c.vm.ResizeCost/growthHorizon
			margin += t.app.Priority() * cost
		}
	}
	d.attempt(margin, func() (cost float64) {
		for _, c := range d.claims {
			now := d.guard.Seen.Config.VMs[c.vm.Name]
			if len(c.vm.Shapes) == 0 {
				now = d.resource.with(c.size, d.resource.of(now))
			}
			cost += d.move(c, now)
		}
		return cost
	})
}

// attempt makes a change, and takes it back unless it costs less than limit and leaves no pool fuller than it may be.
func (d *division) attempt(limit float64, change func() float64) bool {
	before := make([]resources.Size, len(d.claims))
	room := min(d.free(), 0)
	for i, c := range d.claims {
		before[i] = c.size
	}
	if change() < limit && d.free() >= room {
		return true
	}
	for i, c := range d.claims {
		if c.size != before[i] {
			d.move(c, before[i])
		}
	}
	return false
}
