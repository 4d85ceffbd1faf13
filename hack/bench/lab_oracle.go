package main

import (
	"maps"
	"math"
	"slices"
	"sync"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

// lab is a scenario, with the cheapest way to meet each SLO worked out on demand.
type lab struct {
	*sim.Scenario
	vms map[string]tuner.VM

	mutex sync.Mutex
	plans map[situation]plan
}

// situation is all that an application's cheapest plan depends on.
type situation struct {
	app   string
	model sim.Model
	load  float64
}

// plan is a configuration of one application.
type plan struct {
	sim.Input
	// bill is infinite if the plan cannot meet the SLO.
	bill float64
}

func newLab(s *sim.Scenario) *lab {
	l := &lab{Scenario: s, vms: map[string]tuner.VM{}, plans: map[situation]plan{}}
	for _, vm := range s.Problem.VMs {
		l.vms[vm.Name] = vm
	}
	return l
}

// oracle knows the models and the next interval's load. It ignores hosts and KubeVirt's limits, so it can
// only run where its plans fit.
var oracle = contender{"Knows the model", func(l *lab) sim.Policy {
	interval := 0
	return func(seen tuner.Observation) tuner.Config {
		interval++
		for _, app := range l.Problem.Apps {
			l.cheapest(app, interval).writeTo(seen.Config, app)
		}
		return seen.Config
	}
}}

func (p plan) writeTo(config tuner.Config, app tuner.App) {
	config.Parameters[app.Name] = maps.Clone(p.Parameters)
	for i, vm := range app.VMs {
		config.VMs[vm] = p.VMs[i]
	}
}

// cheapest returns the least costly plan found that meets an application's SLO in an interval, once warm.
// The load is rounded up by at most 1%, so that similar intervals share a search.
func (l *lab) cheapest(app tuner.App, interval int) plan {
	workload := l.Workloads[app.Name]
	load := math.Exp(math.Ceil(100*math.Log(workload.Load(interval))) / 100)
	at := situation{app.Name, workload.ModelAt(interval), load}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if _, known := l.plans[at]; !known {
		l.plans[at] = l.search(app, at)
	}
	return l.plans[at]
}

// search tries every value of one parameter at a time, until no change lowers the bill.
func (l *lab) search(app tuner.App, at situation) plan {
	values := map[string]int64{}
	for _, p := range app.Parameters {
		values[p.Name] = p.Range.Nearest(float64(p.Range.Min+p.Range.Max) / 2)
	}
	best := l.size(app, at, values, math.Inf(1))
	for improved := true; improved; {
		improved = false
		for _, p := range app.Parameters {
			for value := p.Range.Min; value <= p.Range.Max; value += p.Range.Step {
				values = maps.Clone(best.Parameters)
				values[p.Name] = value
				if candidate := l.size(app, at, values, best.bill); candidate.bill < best.bill {
					best, improved = candidate, true
				}
			}
		}
	}
	return best
}

// size starts from what the parameters use, and buys the step that gains most for its price until the SLO
// is met. It gives up at the limit.
func (l *lab) size(app tuner.App, at situation, values map[string]int64, limit float64) plan {
	in := sim.Input{VMs: l.largest(app), Parameters: values, Load: at.load, Think: l.Workloads[app.Name].Think}
	largest := at.model.Evaluate(in)
	if !largest.Meets(app.SLO, at.load) {
		return plan{in, math.Inf(1)}
	}
	for i, vm := range app.VMs {
		in.VMs[i] = fit(l.vms[vm], largest.Tiers[i])
	}
	for {
		bill := l.bill(in.VMs)
		if bill >= limit {
			return plan{in, math.Inf(1)}
		}
		result := at.model.Evaluate(in)
		if result.Meets(app.SLO, at.load) {
			return plan{in, bill}
		}
		in = l.bestStep(app, at.model, in, result)
	}
}

func (l *lab) bestStep(app tuner.App, model sim.Model, in sim.Input, now sim.Result) sim.Input {
	// A failed request weighs as much as ten seconds of waiting.
	pain := func(r sim.Result) float64 { return r.ResponseTime + 10*r.ErrorRatio }
	best, bestGain := in, math.Inf(-1)
	for i, name := range app.VMs {
		vm := l.vms[name]
		for _, step := range []resources.Size{{CPU: vm.CPU.Step}, {Memory: vm.Memory.Step}} {
			next := in
			next.VMs = slices.Clone(in.VMs)
			next.VMs[i] = in.VMs[i].Plus(step)
			if next.VMs[i].CPU > vm.CPU.Max || next.VMs[i].Memory > vm.Memory.Max {
				continue
			}
			if gain := (pain(now) - pain(model.Evaluate(next))) / l.Problem.Price(step); gain > bestGain {
				best, bestGain = next, gain
			}
		}
	}
	return best
}

func (l *lab) largest(app tuner.App) []resources.Size {
	sizes := make([]resources.Size, len(app.VMs))
	for i, vm := range app.VMs {
		sizes[i] = resources.Size{CPU: l.vms[vm].CPU.Top(), Memory: l.vms[vm].Memory.Top()}
	}
	return sizes
}

func (l *lab) bill(sizes []resources.Size) float64 {
	var bill float64
	for _, size := range sizes {
		bill += l.Problem.Price(size)
	}
	return bill
}

// fit returns the smallest size that holds a demand, or the largest if none does.
func fit(vm tuner.VM, demand sim.Demand) resources.Size {
	return resources.Size{
		CPU:    vm.CPU.Ceil(int64(math.Ceil(demand.CPU))),
		Memory: vm.Memory.Ceil(int64(math.Ceil(demand.Memory))),
	}
}
