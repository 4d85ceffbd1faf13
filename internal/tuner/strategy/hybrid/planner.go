package hybrid

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/demand"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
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
	// start is where the search stood before this interval's plan.
	start rollback

	now       model.Reading
	missed    bool
	model     *model.Model
	objective *objective
	forecast  forecast.Prediction
	cases     []demand.Case
	// free is the memory that each VM has unused.
	free []float64

	// held keeps the present parameter values, and next is the plan. They may be the same.
	held, next *candidate
	// found is the application agent's choice, if next takes it.
	found scoredValues
	// shortOf is the pool that cannot give what the SLO needs, and yielded the pool that each VM gave way in.
	shortOf string
	yielded map[int]string
}

func newPlanner(g *guard.Guard, app tuner.App, past *learning, options Options, needs map[string]int64) *planner {
	p := &planner{
		guard: g, app: app, past: past, options: options, missed: g.Verdict(app.Name) == tuner.Missed,
		now: model.Reading{Sample: g.Seen.Apps[app.Name]}, yielded: map[int]string{},
	}
	p.app.VMs = nil
	for _, name := range app.VMs {
		if vm, tuned := g.VM(name); tuned {
			p.app.VMs = append(p.app.VMs, name)
			p.vms = append(p.vms, vm)
			p.now.Sizes = append(p.now.Sizes, g.Seen.Config.VMs[name])
			p.now.Usage = append(p.now.Usage, g.Seen.Usage[name])
			p.now.Needs = append(p.now.Needs, needs[name])
			p.now.Counts = append(p.now.Counts, vm.Count())
		}
	}
	for _, parameter := range app.Parameters {
		p.now.Values = append(p.now.Values, g.Seen.Config.Parameters[app.Name][parameter.Name])
	}
	p.learn()
	p.start = past.checkpoint()
	return p
}

func (p *planner) learn() {
	past, lead := p.past, max(p.app.Lead, 1)
	p.now.Served = past.Demand.Observe(p.app.SLO, p.now.Sample, p.guard.Undoing(p.app.Name))
	p.now.Load, p.now.Guessed = past.Demand.Level, past.Demand.Guessed
	if p.guard.Planned() {
		past.Schedule.observeWeek(p.missed)
	} else {
		past.Schedule.observe(p.now.Load, p.missed)
	}
	past.Forecast.Observe(past.Demand.Reading)
	p.forecast = past.Forecast.Predict(lead)
	p.model = model.Learn(p.guard.Problem, p.app, &past.Model, p.now)

	p.cases = past.Demand.Cases(lead, p.jitter())
	p.learnBill()
	p.objective = newObjective(p.guard, past.Bill, p.model.TimeNoise())
	if past.Schedule.Pressed > 0 {
		// Another application lacks memory, and the allocator can take only what lies idle. A high price makes
		// this one lower the parameters that hold memory.
		const scarcity = 5
		p.objective.gibPrice *= scarcity
	}
}

// jitter is how much the work of a request varies from one interval to the next, measuring error aside.
func (p *planner) jitter() float64 { return 0.6 * p.model.CPUNoise() }

// learnBill follows the price of comfortable sizes, not of the present ones, which may be far too large.
func (p *planner) learnBill() {
	const busy, fill, span, least = 0.75, 0.85, 100, 0.05
	predictions := p.model.Predict(nil, p.now.Values, p.now.Load)
	var bill float64
	for v, vm := range p.vms {
		var usedCPU, usedMemory float64
		for _, prediction := range predictions {
			usedCPU += prediction.VMs[v].CPU / model.PosteriorSamples
			usedMemory += prediction.VMs[v].Memory / model.PosteriorSamples
		}
		size := resources.Size{
			CPU: vm.CPU.Ceil(int64(usedCPU / busy)), Memory: vm.Memory.Ceil(int64(usedMemory / fill)),
		}
		if usedCPU == 0 {
			size.CPU = p.now.Sizes[v].CPU
		}
		bill += p.guard.Problem.Price(size.Times(vm.Count()))
		p.free = append(p.free, min(max(float64(p.now.Sizes[v].Memory)-usedMemory, 0), usedMemory))
	}
	p.past.Bill = noise.Round(max(p.past.Bill+(bill-p.past.Bill)/float64(min(p.past.Model.Clock, span)), least))
}

// undeclaredMemory is the MiB that a VM is measured to use beyond its declared need.
func (p *planner) undeclaredMemory(v int) float64 {
	share := p.now.Usage[v].Memory
	if share == nil {
		return 0
	}
	return max(*share*float64(p.now.Sizes[v].Memory)-float64(p.now.Needs[v]), 0)
}

// rare is the chance of a load that parameters need not be ready for.
const rare = 0.05

// plan lets the application agent and then the VM agent have their turn.
func (p *planner) plan(pools *allocator) {
	wide := p.spans(guard.Now)
	free := func(vm string) bool { return p.guard.MayGrowForParameters(vm) || p.guard.Contested(vm) }
	if p.guard.Planned() && !slices.ContainsFunc(p.app.VMs, free) {
		wide = p.pinned()
	}
	spans := pools.narrow(p, wide)
	values, undone := p.undone()
	if p.guard.Undoing(p.app.Name) {
		p.rejectChange(values)
	}
	p.held = p.candidate(values, p.cases)
	p.next = p.held
	heldLoss := p.size(p.held, spans)

	// Silence with no sign of requests says nothing about parameters.
	if mute := p.now.Sample.Silent && p.now.Sample.Offered == 0; !undone && !mute {
		p.tuneParameters(spans, heldLoss)
	}
	for v, size := range p.next.sizes {
		if p.heldBackByPool(v, size, spans[v], wide[v]) {
			for v := range wide {
				wide[v].Floor = wide[v].Floor.Max(p.next.sizes[v].Min(p.now.Sizes[v]))
			}
			p.size(p.next, wide)
			break
		}
	}
}

// mayTune reports whether it is the application agent's turn: when its wait is over, or at once if the SLO
// is newly missed or a change of load puts it at risk.
func (p *planner) mayTune(trouble bool) bool {
	const risen = 0.05
	schedule := p.past.Schedule
	conditionsChanged := schedule.Calm < dwellIntervals || p.past.Demand.Moved() > risen && !schedule.resting()
	newMiss := p.missed && schedule.Missing <= urgentIntervals
	urgent := newMiss || conditionsChanged && (trouble || p.held.missChance() > rare/2)
	// A restart is judged alone, or undoing a parameter would undo it too.
	return urgent && trouble || !p.restarts(p.held) && (urgent || schedule.due())
}

func (p *planner) tuneParameters(spans []resources.Span, heldLoss float64) {
	const learningHorizon, restingHorizon = 80, 25
	if p.reviewLeap() {
		return
	}
	if p.guard.Planned() && !p.missed {
		p.tuneForWeek(spans)
		return
	}
	s := p.newSearch(p.peakLoad(), spans, guard.Now)
	schedule := p.past.Schedule
	if !p.mayTune(s.trouble) || p.leap(spans) {
		return
	}
	s.horizon = learningHorizon
	if slices.ContainsFunc(p.vms, costly) {
		s.horizon /= 2
	}
	if schedule.resting() && (!s.trouble || schedule.Missing == searchIntervals) {
		s.horizon = restingHorizon
	}

	// The search assumes ideal sizes at one load, so its choice is checked against the real sizes at every load.
	// No VM shrinks for the new values until their saving has been measured.
	spans = slices.Clone(spans)
	for v := range spans {
		spans[v].Floor = spans[v].Floor.Max(p.held.sizes[v].Min(p.now.Sizes[v]))
	}
	if found := s.run(); found.score < 0 {
		changed := p.candidate(found.values, p.cases)
		risk := p.size(changed, spans) - heldLoss + found.gain
		if found.score+risk+p.addedResizeCost(changed, s) < 0 {
			p.next, p.found = changed, found
		}
	}
}

// restarts reports whether reaching a candidate's sizes restarts a VM.
func (p *planner) restarts(o *candidate) bool {
	for v, vm := range p.vms {
		if p.guard.Seen.Restarts(vm.Name, o.sizes[v]) {
			return true
		}
	}
	return false
}

// addedResizeCost is what a change of parameters costs in resizes that the present values would not need.
// Only trouble is worth a restart, or CPU that cannot be given back.
func (p *planner) addedResizeCost(changed *candidate, s *search) (cost float64) {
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

// heldBackByPool reports whether a pool kept a VM from growing further.
func (p *planner) heldBackByPool(v int, size resources.Size, narrow, wide resources.Span) bool {
	const near = 1.3
	return slices.ContainsFunc(bothResources[:], func(r resource) bool {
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
