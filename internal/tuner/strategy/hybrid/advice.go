package hybrid

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// advice is a recommendation. It has only the knobs that it would change.
type advice struct {
	Sizes  map[string]advised[resources.Size] `json:"sizes,omitempty"`
	Values map[string]advised[int64]          `json:"values,omitempty"`
	Basis  basis                              `json:"basis,omitzero"`
}

// basis is what advice rests on. The posterior samples differ by chance from one interval to the next, so advice is
// reviewed only when its basis moves.
type basis struct {
	// Fingerprint identifies the configuration and the bounds.
	Fingerprint uint32 `json:"setting"`
	// Uses has the load, and then each VM's CPU and memory in use, at the highest recent load.
	Uses     []float64 `json:"uses"`
	Troubled bool      `json:"troubled,omitempty"`
}

// fingerprint identifies the parameters and the policy, and the sizes where they are the strategy's to choose.
func (p *planner) fingerprint() uint32 {
	hash := fnv.New32a()
	fmt.Fprint(hash, p.now.Values, p.app.Parameters, p.app.SLO, p.guard.Problem.Goal, p.guard.Seen.Passive)
	if p.guard.Planned() {
		return hash.Sum32()
	}
	for v, vm := range p.vms {
		// The hash is stored, so it takes the numbers of a size and not its wording.
		fmt.Fprintf(hash, "%d %d %d %d %d %d",
			p.now.Sizes[v], vm.Replicas, vm.CPU, vm.Memory, vm.Shapes, vm.MemoryOverhead)
		for _, pool := range p.guard.Pools(vm.Name) {
			fmt.Fprintf(hash, "%d", p.guard.Problem.Pools[pool].Capacity)
		}
	}
	return hash.Sum32()
}

func (p *planner) basis(cases []demand.Case) basis {
	load := demand.Quantile(cases, 0.5)
	b := basis{Fingerprint: p.fingerprint(), Uses: []float64{noise.Round(load)}, Troubled: p.past.Schedule.Troubled > 0}
	present := p.candidate(p.now.Values, []demand.Case{{Load: load, Chance: 1}})
	for v := range p.vms {
		usedCPU, usedMemory := present.use(v)
		b.Uses = append(b.Uses, noise.Round(usedCPU), noise.Round(usedMemory))
	}
	return b
}

func (b basis) like(other basis) bool {
	const tolerance = 0.08
	return b.Fingerprint == other.Fingerprint && b.Troubled == other.Troubled &&
		slices.EqualFunc(b.Uses, other.Uses, func(x, y float64) bool { return math.Abs(x-y) <= tolerance*max(x, y) })
}

type advised[T any] struct {
	Value  T      `json:"value"`
	Reason string `json:"reason"`
}

// repeat writes the advice into a plan. A VM that another application has advised on gets the larger size.
func (a *advice) repeat(plan guard.Plan, app tuner.App, now tuner.Config) {
	for _, name := range app.VMs {
		size, known := now.VMs[name]
		if !known {
			continue
		}
		best := advised[resources.Size]{Value: size}
		if a != nil && a.Sizes[name].Reason != "" {
			best = a.Sizes[name]
		}
		if reason, shared := plan.Reasons[tuner.Knob{Name: name}]; shared {
			best.Value = best.Value.Max(plan.Config.VMs[name])
			if best.Value == plan.Config.VMs[name] || best.Reason == "" {
				best.Reason = reason
			}
		}
		plan.Resize(name, best.Value, best.Reason)
	}
	for _, p := range app.Parameters {
		if a != nil && a.Values[p.Name].Reason != "" {
			plan.Set(app.Name, p.Name, a.Values[p.Name].Value, a.Values[p.Name].Reason)
		}
	}
}

// adviceHorizon is short, so that advice which cannot be tried takes few chances.
const adviceHorizon = 10

// advise finds the best configuration known, were restarts free.
func (p *planner) advise(pools *allocator) {
	waits := slices.ContainsFunc(p.app.Parameters, func(parameter tuner.Parameter) bool {
		return parameter.NeedsRestart
	})
	if p.guard.Planned() {
		p.adviseValues(pools, waits)
		return
	}
	limited := slices.ContainsFunc(p.vms, func(vm tuner.VM) bool {
		_, limited := p.guard.Seen.Limits[vm.Name]
		return limited
	})
	if !p.guard.Seen.Passive && !waits && !limited {
		if p.found.values != nil && p.found.gain <= 0 {
			p.record(p.held, scoredValues{}, p.cases)
		} else {
			p.record(p.next, p.found, p.cases)
		}
		return
	}

	// Advice is followed rarely, so it has to serve the highest recent load.
	const firstImpressions = 10
	cases := p.past.Demand.Peak(p.jitter())
	basis := p.basis(cases)
	if p.past.Model.Clock > firstImpressions && p.past.Advice != nil && p.past.Advice.Basis.like(basis) {
		return
	}
	found := scoredValues{values: p.now.Values}
	spans := pools.narrow(p, p.spans(guard.Eventually))
	if p.guard.Seen.Passive || waits {
		s := p.newSearch(demand.Quantile(cases, 0.05), spans, guard.Eventually)
		s.horizon = adviceHorizon
		found = s.run()
	}
	best := p.candidate(found.values, cases)
	best.optimise(p.now.Sizes, spans)

	const clearly, share = 0.06, 0.1
	standing := p.standing(cases, spans)
	if loss := best.loss(); standing.loss() < loss+clearly+share*max(loss-1, 0)+missCost*best.missChance()/2 {
		best = standing
	}
	p.record(best, found, cases)
	p.past.Advice.Basis = basis
}

// standing is the last advice as far as it is still allowed, or else the present configuration.
func (p *planner) standing(cases []demand.Case, spans []resources.Span) *candidate {
	last := p.past.Advice
	values := slices.Clone(p.now.Values)
	if last == nil {
		last = &advice{}
	}
	for k, parameter := range p.app.Parameters {
		a, known := last.Values[parameter.Name]
		if known && parameter.Range.Holds(a.Value) && (p.guard.Seen.Passive || parameter.NeedsRestart) {
			values[k] = a.Value
		}
	}
	o := p.candidate(values, cases)
	for v, vm := range p.vms {
		if a, known := last.Sizes[vm.Name]; known && vm.Allows(a.Value) {
			o.set(v, a.Value.Min(spans[v].Ceiling))
		}
	}
	return o
}

func (p *planner) record(o *candidate, found scoredValues, cases []demand.Case) {
	var a advice
	for v, vm := range p.vms {
		if o.sizes[v] != p.now.Sizes[v] {
			tuner.Put(&a.Sizes, vm.Name, advised[resources.Size]{Value: o.sizes[v], Reason: p.sizeReason(o, v, cases)})
		}
	}
	for k, parameter := range p.app.Parameters {
		if o.values[k] != p.now.Values[k] {
			reason := p.valueReason(o, k, found, cases)
			tuner.Put(&a.Values, parameter.Name, advised[int64]{Value: o.values[k], Reason: reason})
		}
	}
	p.past.Advice = &a
}
