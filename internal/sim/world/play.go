package world

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// endless stands in for a shop's own database, which is never what a web server waits for.
var endless = resources.Size{CPU: 1024_000, Memory: 1 << 20}

// use is what each serving machine of an entry needs.
type use struct {
	sim.Demand

	pageCache   float64
	outOfMemory bool
}

func (w *World) startTick(start time.Duration) {
	w.tickStart, w.changed = start, true
	for _, e := range w.entries {
		for _, t := range e.tiers {
			t.cache = t.warmed
		}
	}
}

// play works out what happens from now until the next tick or change, and what monitoring shows of it.
func (w *World) play() {
	w.changed = false
	w.startFrame(w.now)
	w.noise.reset(uint64(w.cluster.Spec.Seed), w.tickStart)
	load := w.options.Load(w.tickStart)
	trouble, troubled := w.options.trouble(w.tickStart)
	w.rates = rates{}
	for _, e := range w.entries {
		e.use = use{}
		for _, m := range e.machines {
			w.rates.size, w.rates.machines = w.rates.size.Plus(m.size), w.rates.machines+1
		}
	}
	for _, a := range w.apps {
		result := a.serve(w.tickStart, load, trouble)
		w.showApp(a, result, load*(1+trouble.Overcount))
		if a.slo != nil {
			w.rates.offered += load
			w.rates.served += result.Throughput
			w.rates.missing = w.rates.missing || !troubled && !result.Meets(*a.slo, load)
		}
	}
	for _, e := range w.entries {
		w.showEntry(e)
		if e.use.outOfMemory && !e.outOfMemory {
			w.log(Kill, e.machines[0], e.machines[0].size)
		}
		e.outOfMemory = e.use.outOfMemory
		if e.outOfMemory {
			e.leakFreed = w.now
		}
	}
}

// serve sends a load through the tiers. Each sees only what the one before has let through.
func (a *app) serve(at time.Duration, load float64, trouble Trouble) sim.Result {
	var total sim.Result
	passed, delay := 1.0, trouble.Delay.Seconds()
	for _, t := range a.tiers {
		result := t.serve(at, load*passed, delay)
		total.ResponseTime += result.ResponseTime
		passed, delay = passed*(1-result.ErrorRatio), 0
	}
	passed *= 1 - trouble.Failing
	total.Throughput = load * passed
	if load > 0 {
		total.ErrorRatio = 1 - passed
	}
	return total
}

// serve spreads a load evenly over the machines, of which each application has an equal share.
func (t *tier) serve(at time.Duration, load, delay float64) sim.Result {
	e := t.entry
	count, size := e.serving()
	if count == 0 {
		return sim.Result{ErrorRatio: 1}
	}
	quorate := count >= e.guest.Quorum
	if !quorate {
		load = 0
	}
	tenants := int64(len(e.tiers))
	beside := e.guest.beside(at, e.leakFreed)
	result := t.model.Evaluate(sim.Input{
		VMs:        []resources.Size{{CPU: max(size.CPU/tenants, 1), Memory: max(size.Memory/tenants, 1)}, endless},
		Parameters: t.values, Load: load / float64(count), Cache: t.cache, Delay: delay,
		Beside: sim.Demand{CPU: beside.CPU / float64(tenants), Memory: beside.Memory/float64(tenants) + t.otherMemory},
	})
	t.warmed = new(result.Cache)
	e.use.CPU += min(result.Tiers[0].CPU, float64(size.CPU/tenants))
	e.use.Memory += min(result.Tiers[0].Memory, float64(size.Memory/tenants))
	e.use.pageCache += result.PageCache
	e.use.outOfMemory = e.use.outOfMemory || result.OutOfMemory
	if !quorate {
		result.ErrorRatio = 1
	}
	return result
}
