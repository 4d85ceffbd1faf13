package hybrid

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/forecast"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/model"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// planner is one application during one interval.
type planner struct {
	guard   *guard.Guard
	app     tuner.App
	vms     []tuner.VM
	past    *learning
	options Options

	now       model.Reading
	missed    bool
	model     *model.Model
	objective *objective
	forecast  forecast.Prediction
	cases     []demand.Case
	// free is the memory that each VM has unused.
	free  []float64
	stays map[float64]float64

	// held keeps the present parameter values, and next is the plan. They may be the same.
	held, next *outlook
	// found is the application agent's choice, if next takes it.
	found candidate
	// shortOf is the pool that cannot give what the SLO needs, and yielded the pool that each VM gave way in.
	shortOf string
	yielded map[int]string
}

func newPlanner(g *guard.Guard, app tuner.App, past *learning, options Options, needs map[string]int64) *planner {
	p := &planner{
		guard: g, app: app, past: past, options: options, missed: g.Verdict(app.Name) == tuner.Missed,
		now: model.Reading{Sample: g.Seen.Apps[app.Name]}, stays: map[float64]float64{}, yielded: map[int]string{},
	}
	p.app.VMs = nil
	for _, name := range app.VMs {
		if vm, tuned := g.VM(name); tuned {
			p.app.VMs, p.vms = append(p.app.VMs, name), append(p.vms, vm)
			p.now.Sizes, p.now.Usage = append(p.now.Sizes, g.Seen.Config.VMs[name]), append(p.now.Usage, g.Seen.Usage[name])
			p.now.Needs, p.now.Counts = append(p.now.Needs, needs[name]), append(p.now.Counts, vm.Count())
		}
	}
	for _, parameter := range app.Parameters {
		p.now.Values = append(p.now.Values, g.Seen.Config.Parameters[app.Name][parameter.Name])
	}
	p.learn()
	return p
}

func (p *planner) learn() {
	past, lead := p.past, max(p.app.Lead, 1)
	p.now.Served = past.Demand.Observe(p.app.SLO, p.now.Sample, p.guard.Undoing(p.app.Name))
	p.now.Load, p.now.Guessed = past.Demand.Level, past.Demand.Guessed
	past.Pace.observe(p.now.Load, p.missed)
	past.Forecast.Observe(past.Demand.Reading)
	p.forecast = past.Forecast.Predict(lead)
	p.model = model.Learn(p.guard.Problem, p.app, &past.Model, p.now)

	var coming float64
	if p.forecast.Trusted && !p.options.NoForecast {
		coming = p.forecast.Value
	}
	p.cases = past.Demand.Cases(lead, p.jitter(), coming)
	p.learnBill()
	p.objective = newObjective(p.guard.Problem, past.Bill, p.model.TimeNoise())

	const sameLoad = 0.05
	if p.missed && past.Pace.Missing == 1 && math.Abs(past.Demand.Moved()) < sameLoad && !p.guard.Undoing(p.app.Name) {
		past.Aftermath.observe(missCost)
	} else {
		past.Aftermath.observe(0)
	}
}

// jitter is how much the work of a request varies from one interval to the next, measuring error aside.
func (p *planner) jitter() float64 { return 0.6 * p.model.CPUNoise() }

// learnBill follows the price of comfortable sizes, not of the present ones, which may be far too large.
func (p *planner) learnBill() {
	const busy, fill, span, least = 0.75, 0.85, 100, 0.05
	prospects := p.model.Predict(nil, p.now.Values, p.now.Load)
	var bill float64
	for v, vm := range p.vms {
		var usedCPU, usedMemory float64
		for _, prospect := range prospects {
			usedCPU, usedMemory = usedCPU+prospect.VMs[v].CPU/model.Worlds, usedMemory+prospect.VMs[v].Memory/model.Worlds
		}
		size := tuner.Size{CPU: vm.CPU.Ceil(int64(usedCPU / busy)), Memory: vm.Memory.Ceil(int64(usedMemory / fill))}
		if usedCPU == 0 {
			size.CPU = p.now.Sizes[v].CPU
		}
		bill += p.guard.Problem.Price(size.Times(vm.Count()))
		p.free = append(p.free, min(max(float64(p.now.Sizes[v].Memory)-usedMemory, 0), usedMemory))
	}
	p.past.Bill = noise.Round(max(p.past.Bill+(bill-p.past.Bill)/float64(min(p.past.Model.Clock, span)), least))
}

// spans are the sizes that each VM may take, pools aside.
func (p *planner) spans(reach guard.Reach) []tuner.Span {
	spans := make([]tuner.Span, len(p.vms))
	for v, vm := range p.vms {
		spans[v] = p.guard.Span(vm.Name, reach)
		if pace := p.past.Pace; p.missed && pace.Missing <= diagnosis || p.guard.Seen.Passive && pace.Troubled > 0 {
			spans[v].Floor = p.now.Sizes[v]
		}
		spans[v].Floor.Memory = max(spans[v].Floor.Memory, min(p.leastMemory(v), spans[v].Ceiling.Memory))
		if p.now.Sample.Silent {
			spans[v].Ceiling.CPU = p.now.Sizes[v].CPU
		}
		if reach == guard.Now && p.guard.Seen.Limits[vm.Name].OneWayCPU {
			spans[v].Ceiling.CPU = min(spans[v].Ceiling.CPU, p.earnedCPU(v))
		}
	}
	return spans
}

// leastMemory is what experience demands for a VM, whatever the model says. A full VM shows only that it needs
// more, not how much more, so it grows by half. If it is always full of cache, other causes are tried first.
func (p *planner) leastMemory(v int) int64 {
	const lastResort = 3
	now, share := p.now.Sizes[v].Memory, p.now.Usage[v].Memory
	if p.missed && share != nil && *share >= guard.Exhausted && (!p.model.Cached(v) || p.past.Pace.Missing == lastResort) {
		return now + now/2
	}
	return min(p.setbackMemory(p.vms[v].Name), now)
}

// earnedCPU is the most that measurements justify for a VM that cannot give CPU back: none while it is not
// busy, and otherwise twice what it has. A guess of hidden load is no measurement.
func (p *planner) earnedCPU(v int) int64 {
	busy := 0.55
	if p.missed && p.past.Pace.Missing <= 2 {
		// A miss makes every remedy look worthwhile, so those that can be taken back go first.
		busy = 0.8
	}
	now, share := p.now.Sizes[v].CPU, p.now.Usage[v].CPU
	if share == nil {
		return now
	}
	asked := *share
	if !p.now.Guessed {
		asked *= p.now.Load / p.now.Served
	}
	if asked < busy && !p.guard.Saturated(p.vms[v].Name) {
		return now
	}
	most := max(2*now, p.vms[v].CPU.Ceil(now+1))
	if next := slices.IndexFunc(p.vms[v].Shapes, func(s tuner.Size) bool { return s.CPU > now && s.CPU <= most }); next < 0 && p.vms[v].Shapes != nil {
		return p.vms[v].CPU.Max
	}
	return most
}

// plan lets the application agent and then the VM agent have their turn.
func (p *planner) plan(m *market) {
	const rare, learningHorizon, restingHorizon = 0.05, 50, 25
	wide := p.spans(guard.Now)
	spans := m.narrow(p, wide)
	values, undone := p.undone()
	if p.guard.Undoing(p.app.Name) {
		p.recordSetback(values)
	}
	p.held = p.outlook(values, p.cases)
	p.next = p.held
	heldLoss := p.size(p.held, spans)

	s := p.newSearch(demand.Quantile(p.cases, rare), spans, guard.Now)
	pace := &p.past.Pace
	s.horizon, s.curious = learningHorizon, !p.options.NoProbes && !s.trouble
	if pace.resting() && (!s.trouble || pace.Missing == curiosity) {
		s.horizon, s.curious = restingHorizon, false
	}
	// A restart is judged alone, or undoing a parameter would undo it too.
	urgent := p.missed && pace.Missing <= diagnosis || pace.Calm < dwell && (s.trouble || p.held.missChance() > rare/2)
	// Silence with no sign of requests says nothing about parameters.
	mute := p.now.Sample.Silent && p.now.Sample.Offered == 0
	if !undone && !mute && (urgent && s.trouble || !p.restarts(p.held) && (urgent || pace.due())) {
		if found := s.run(); found.score < 0 {
			// The VM agent sees every load and the real sizes, so it has the last word on the next interval.
			changed := p.outlook(found.values, p.cases)
			risk := p.size(changed, spans) - heldLoss + found.gain
			if found.score+risk+p.probeCost(changed, s) < 0 {
				p.next, p.found = changed, found
			}
		}
	}
	for v, size := range p.next.sizes {
		if p.pinched(v, size, spans[v], wide[v]) {
			p.size(p.next, wide)
			break
		}
	}
}

// restarts reports whether reaching an outlook's sizes restarts a VM.
func (p *planner) restarts(o *outlook) bool {
	for v, vm := range p.vms {
		if limits, limited := p.guard.Seen.Limits[vm.Name]; limited && !limits.Live.Holds(o.sizes[v]) {
			return true
		}
	}
	return false
}

// probeCost is what a change of parameters costs in resizes that the present values would not need. A probe is
// never worth CPU that cannot be given back.
func (p *planner) probeCost(changed *outlook, s *search) (cost float64) {
	if p.restarts(changed) && !s.trouble {
		return math.Inf(1)
	}
	for v, vm := range p.vms {
		size, held := changed.sizes[v], p.held.sizes[v]
		if size.CPU > max(held.CPU, p.now.Sizes[v].CPU) && p.guard.Seen.Limits[vm.Name].OneWayCPU && !s.trouble {
			return math.Inf(1)
		}
		if size != p.now.Sizes[v] && held == p.now.Sizes[v] {
			cost += vm.ResizeCost / float64(len(p.vms))
		}
	}
	return cost
}

// pinched reports whether a pool kept a VM from growing further.
func (p *planner) pinched(v int, size tuner.Size, narrow, wide tuner.Span) bool {
	const near = 1.3
	return slices.ContainsFunc(resources[:], func(r resource) bool {
		ceiling := r.of(narrow.Ceiling)
		return ceiling < r.of(wide.Ceiling) && int64(near*float64(r.of(size)))+r.grid(p.vms[v]).Step > ceiling
	})
}

// undone is the parameter values that the guard is about to restore, or else the present ones.
func (p *planner) undone() (values []int64, undone bool) {
	values = slices.Clone(p.now.Values)
	for k, parameter := range p.app.Parameters {
		if before, restored := p.guard.Restores(p.app.Name, parameter.Name); restored {
			values[k], undone = before, true
		}
	}
	return values, undone
}
