package cycle

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// BudgetPool is the name of the pool that spec.budget makes.
const BudgetPool = "spec.budget"

// pose states the cluster as the tuner sees it, with the configuration and limits that it has now.
func (p *pass) pose() (tuner.Problem, tuner.Observation) {
	spec := p.cluster.Spec
	problem := tuner.NewProblem(uint64(spec.Seed))
	problem.Goal, problem.Bands = tuner.Goal(spec.Goal), p.bands()
	problem.Interval, problem.RequiredHistory = p.cluster.Interval, p.cluster.RequiredHistory
	problem.Restarts, problem.Zone = p.cluster.Restarts.Exists(), p.cluster.Restarts.Zone()
	seen := tuner.Observation{
		Time:   p.now,
		Config: tuner.Config{}.Clone(), Limits: map[string]tuner.Limits{}, Frozen: map[tuner.Knob]bool{},
		MayRestart: p.mayRestart(), WindowOpened: p.cluster.Restarts.Opened(p.now), Passive: !p.cluster.Auto(),
	}

	for _, g := range p.groups {
		if p.untuned(g) == nil {
			problem.VMs = append(problem.VMs, g.vm())
			seen.Config.VMs[g.Name], seen.Limits[g.Name] = g.size(), p.posedLimits(g)
			seen.Frozen[tuner.Knob{Name: g.Name}] = p.frozen(g) != nil
		}
	}
	for _, a := range p.apps {
		if a.blocked() == nil {
			app, values := p.poseApp(a)
			problem.Apps, seen.Config.Parameters[a.Name] = append(problem.Apps, app), values
		}
		for _, s := range a.settings {
			seen.Frozen[tuner.Knob{App: a.Name, Name: s.Name}] = p.held(s) != nil
		}
	}
	problem.Pools = p.pools(seen.Config.VMs)
	return problem, seen
}

func (p *pass) bands() tuner.Bands {
	bands := tuner.NewProblem(0).Bands
	if given := p.cluster.Spec.Utilization; given != nil {
		bands = tuner.Bands{CPU: band(given.CPU, bands.CPU), Memory: band(given.Memory, bands.Memory)}
	}
	return bands
}

func band(given *v1alpha1.Band, otherwise tuner.Band) tuner.Band {
	if given == nil {
		return otherwise
	}
	return tuner.Band{Low: float64(given.Low) / 100, High: float64(given.High) / 100}
}

// untuned says why a group is left out of the problem, or is nil.
func (p *pass) untuned(g *group) *fault.Fault {
	covered := slices.ContainsFunc(g.tenants, func(a *app) bool { return a.blocked() == nil })
	if g.fault == nil && !covered && p.cluster.Spec.Goal != v1alpha1.GoalUtilization {
		return fault.New(fault.NotCovered, "no working AppTuning lists it, so it is held as it is; add one, or set goal: Utilization")
	}
	return g.fault
}

func (g *group) vm() tuner.VM {
	first := g.machines[0]
	cpu, memory, _ := g.ranges()
	return tuner.VM{
		Name: g.Name, Replicas: int64(len(g.machines)), CPU: cpu, Memory: memory, Shapes: first.Shapes,
		MemoryOverhead: g.overhead(), Migrates: first.Migrates,
		ExcludesCache: g.Usage == nil || g.Usage.Memory == "" || g.Usage.Cache != "",
		ResizeCost:    first.ResizeCost, RestartCost: first.RestartCost,
	}
}

// Finer steps than these would only make changes that are not worth their cost.
const usualCPUStep, usualMemoryStep = 100, 128

// ranges lays grids over the user's bounds. A resource with no bounds, or none that it can meet, stays as it is.
func (g *group) ranges() (cpu, memory resources.Range, problem *fault.Fault) {
	size, unit := g.size(), g.machines[0].Step
	cpu, memory = resources.Fixed(size.CPU), resources.Fixed(size.Memory)
	lay := func(into *resources.Range, resource string, low, high, unit, usual int64) {
		if laid, found := grid(low, high, max(unit, 1), usual); found {
			*into = laid
		} else {
			problem = fault.New("BoundsEmpty", "the %s bounds hold no size that the VM can take (it moves in steps of %s); widen them",
				resource, g.machines[0].Step.String())
		}
	}
	if g.CPU != nil {
		lay(&cpu, "cpu", g.CPU.Min.MilliValue(), g.CPU.Max.MilliValue(), unit.CPU, usualCPUStep)
	}
	if g.Memory != nil {
		lay(&memory, "memory", (g.Memory.Min.Value()+resources.MiB-1)/resources.MiB, resources.Mebibytes(g.Memory.Max), unit.Memory, usualMemoryStep)
	}
	return cpu, memory, problem
}

// grid takes the usual step, or a finer one where the bounds are narrow.
func grid(low, high, unit, usual int64) (resources.Range, bool) {
	const enoughSteps = 8
	multiple := (usual + unit - 1) / unit
	for multiple > 1 && (high-low)/(multiple*unit) < enoughSteps {
		multiple /= 2
	}
	step := multiple * unit
	laid := resources.Range{Min: (low + step - 1) / step * step, Max: high / step * step, Step: step}
	return laid, laid.Min <= laid.Max
}

// frozen says why a group is not resized now, or is nil.
func (p *pass) frozen(g *group) *fault.Fault {
	if hold := g.state.Hold.Active(p.now); hold != nil && !g.state.Hold.MayGrow {
		return hold
	}
	return cmp.Or(g.managed(), g.unlessAll(resizable))
}

// limits is what all machines of a group can safely reach.
func (p *pass) limits(g *group) tuner.Limits {
	size := g.size()
	limits := g.machines[0].Limits
	for _, m := range g.machines[1:] {
		limits.Live, limits.Restart = overlap(limits.Live, m.Limits.Live), overlap(limits.Restart, m.Limits.Restart)
	}
	// Nothing shrinks under an application that cannot be watched, in a guest that is not ready, or soon after a failure.
	growsOnly := slices.ContainsFunc(g.tenants, func(a *app) bool { return a.blocked() != nil }) ||
		g.unsteady() != nil || g.state.Hold.MayGrow && g.state.Hold.Active(p.now) != nil
	for _, span := range []*resources.Span{&limits.Live, &limits.Restart} {
		span.Floor, span.Ceiling = span.Floor.Min(size), span.Ceiling.Max(size)
		if growsOnly {
			span.Floor = size
		} else if g.memoryUnknown() {
			span.Floor.Memory = size.Memory
		}
	}
	return limits
}

// posedLimits also keeps the tuner from shrinking a group on a past that is partly unread.
func (p *pass) posedLimits(g *group) tuner.Limits {
	limits := p.limits(g)
	if p.cluster.Auto() && p.unread(g) {
		limits.Live.Floor, limits.Restart.Floor = g.size(), g.size()
	}
	return limits
}

func overlap(a, b resources.Span) resources.Span {
	return resources.Span{Floor: a.Floor.Max(b.Floor), Ceiling: a.Ceiling.Min(b.Ceiling)}
}

func (p *pass) poseApp(a *app) (tuner.App, map[string]int64) {
	app := tuner.App{
		Name: a.Name, VMs: a.Spec.VMs, SLO: a.SLO, Weight: float64(a.Spec.SLO.Weight),
		Lead: 1 + int(p.record.ResizeTime/p.cluster.Interval),
	}
	values := map[string]int64{}
	for _, s := range a.settings {
		if s.value() == nil {
			continue
		}
		posed := s.Parameter.Parameter
		posed.Range, posed.BootValue = p.openRange(s), s.outOfReach()
		app.Parameters, values[s.Name] = append(app.Parameters, posed), *s.value()
	}
	return app, values
}

// openRange is the part of a setting's range that can be tried now.
func (p *pass) openRange(s *setting) resources.Range {
	low, high := s.Range.Min, min(s.Range.Max, s.newMemberCeiling())
	if s.state.TooLow != nil {
		low = *s.state.TooLow + s.Range.Step
	}
	if s.state.TooHigh != nil {
		high = min(high, *s.state.TooHigh-s.Range.Step)
	}
	if low > high {
		return resources.Fixed(*s.value())
	}
	return resources.Range{Min: low, Max: s.Range.Floor(high), Step: s.Range.Step}
}

// held says why a setting is not changed, or is nil.
func (p *pass) held(s *setting) *fault.Fault {
	return cmp.Or(s.unwritable(), s.state.Hold.Active(p.now), s.managed())
}

const unbounded = math.MaxInt64 / 4

// budgetLeft is what the budget has not yet given out. It is negative if the VMs are over it.
func (p *pass) budgetLeft() resources.Size {
	left := resources.Size{CPU: unbounded, Memory: unbounded}
	if budget := p.cluster.Spec.Budget; budget != nil && budget.CPU != nil {
		left.CPU = budget.CPU.MilliValue()
	}
	if budget := p.cluster.Spec.Budget; budget != nil && budget.Memory != nil {
		left.Memory = resources.Mebibytes(*budget.Memory)
	}
	for _, g := range p.groups {
		left = left.Minus(g.total(committed)).Minus(g.promised)
	}
	return left
}

// pools gives the budget and each host what its posed VMs have, plus what it has left.
func (p *pass) pools(posed map[string]resources.Size) []tuner.Pool {
	pools := map[string]*tuner.Pool{}
	join := func(name string, left resources.Size, g *group) {
		pool := recall(&pools, name)
		if pool.Name == "" {
			*pool = tuner.Pool{Name: name, Capacity: left}
		}
		pool.Capacity = pool.Capacity.Plus(posed[g.Name].Times(int64(len(g.machines))))
		pool.VMs = append(pool.VMs, g.Name)
	}
	left := p.budgetLeft()
	for _, g := range p.groups {
		if _, found := posed[g.Name]; !found {
			continue
		}
		if p.cluster.Spec.Budget != nil {
			join(BudgetPool, left, g)
		}
		// All replicas get one size, so the host with the least room speaks for them.
		if m := tightest(g.machines); m.Spare != nil {
			join(hostPool(m), *m.Spare, g)
		}
	}

	var sorted []tuner.Pool
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool := *pools[name]
		pool.Capacity = resources.Size{CPU: capacity(pool.Capacity.CPU), Memory: capacity(pool.Capacity.Memory)}
		sorted = append(sorted, pool)
	}
	return sorted
}

func tightest(machines []platform.Machine) platform.Machine {
	return slices.MinFunc(machines, func(a, b platform.Machine) int {
		return cmp.Compare(ptr.Deref(a.Spare, resources.Size{}).Memory, ptr.Deref(b.Spare, resources.Size{}).Memory)
	})
}

func hostPool(m platform.Machine) string { return "host " + m.Host }

// capacity writes an amount as tuner.Pool has it, where zero means no bound.
func capacity(amount int64) int64 {
	if amount > unbounded/2 {
		return 0
	}
	return max(amount, 1)
}
