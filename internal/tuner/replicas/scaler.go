package replicas

import (
	"cmp"
	"maps"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/history/forecast"
)

// scaler is one VM during one interval.
type scaler struct {
	tuner.Scaling

	guard   *guard.Guard
	problem tuner.Problem
	vm      tuner.VM
	apps    []tuner.App
	seen    tuner.Observation
	past    *learning

	size    resources.Size
	serving int64
	// cpu and memory are utilisations, or nil.
	cpu, memory *float64

	// The rest is known once the tuner has decided.
	decision *tuner.Decision
	// measured means that the interval shows the work, and healthy that it also shows no application in trouble.
	measured, healthy bool
	// suffering is the application that misses its SLO by most, or nil. strain is the highest of all applications.
	suffering *tuner.App
	strain    float64
	// work is the cores that the VM was asked for.
	work         float64
	expectedWork expectedWork
	// wantsFewer means that a scale-in is called for, even if it is not yet due.
	wantsFewer bool
}

func newScaler(g *guard.Guard, vm tuner.VM, past *learning) *scaler {
	scaling := *vm.Scaling
	scaling.Max = max(scaling.Max, 1)
	scaling.Min = min(max(scaling.Min, 1), scaling.Max)
	scaling.Frozen = scaling.Frozen || g.Seen.Passive
	usage := g.Seen.Usage[vm.Name]
	return &scaler{
		Scaling: scaling, guard: g, problem: g.Problem, vm: vm, apps: g.AppsOn(vm.Name), seen: g.Seen, past: past,
		size: g.Seen.Config.VMs[vm.Name], serving: vm.Count(), cpu: usage.CPU, memory: usage.Memory,
	}
}

// byWeight gives the most important applications the first claim on the pools.
func byWeight(scalers []*scaler) []*scaler {
	weight := func(s *scaler) float64 { return s.guard.Weight(s.vm.Name) }
	return slices.SortedStableFunc(slices.Values(scalers), func(a, b *scaler) int {
		return cmp.Compare(weight(b), weight(a))
	})
}

// forgetUnmade keeps a change of the count that was never begun from counting as tried, or as failed.
func (s *scaler) forgetUnmade() {
	if !s.seen.Unmade[tuner.Knob{Name: s.vm.Name}] {
		return
	}
	past := s.past
	past.Arrival.Asked = min(past.Arrival.Asked, s.present())
	if past.Trial != nil && past.Trial.From <= s.serving {
		past.Trial, past.Calm = nil, calmIntervals
	}
	if past.Probe.From >= s.present() {
		past.Probe.From = 0
	}
	if past.Probe.First >= s.present() {
		past.Probe.First = 0
	}
}

func (s *scaler) pending() bool { return s.seen.Pending[tuner.Knob{Name: s.vm.Name}] }

func (s *scaler) present() int64 { return s.serving + s.Booting }

// lead is how far ahead to look. A forecast is trusted for one lead only, so it does not follow every quicker boot.
func (s *scaler) lead() int {
	if lead := min(max(s.Boot, 0)+1, forecast.MaxLead); lead > s.past.Lead || lead < s.past.Lead-1 {
		s.past.Lead = lead
	}
	return s.past.Lead
}

func (s *scaler) followsBands() bool { return s.problem.Goal == tuner.Utilization }

func cores(millicores int64) float64 { return float64(max(millicores, 1)) / 1000 }

// learn reads the interval, with the tuner's verdicts on it.
func (s *scaler) learn(decision *tuner.Decision) {
	s.decision = decision
	unserved := s.judge()
	if !s.measured {
		s.past.Work.skip(s.lead())
		return
	}
	// A saturated CPU hides how much more is asked of it.
	const hidden, mostUnserved = 1.25, 3
	if *s.cpu >= guard.Full && unserved <= 1 {
		unserved = hidden
	}
	s.work = *s.cpu * cores(s.size.CPU) * float64(s.serving) * min(max(unserved, 1), mostUnserved)
	if s.guard.Disturbed(s.vm.Name) {
		s.past.Work.skip(s.lead())
		s.expectedWork = expectedWork{plan: plan{Expected: s.work, High: s.work}, source: "present load"}
		return
	}
	seasonal, _ := s.guard.Forecast(s.vm.Name)
	s.expectedWork = s.past.Work.observe(s.work, s.lead(), seasonal != nil)
	s.past.Capacity.observe(s)
	s.learnFootprint()
}

// judge sums up the applications' verdicts. It returns the largest ratio of a suffering application's load to its
// throughput.
func (s *scaler) judge() (unserved float64) {
	met, answering := 0, 0
	for i, app := range s.apps {
		verdict, sample := s.decision.Apps[app.Name].Verdict, s.seen.Apps[app.Name]
		if verdict == tuner.Idle || verdict == tuner.Met {
			met++
		}
		if verdict != tuner.Met && verdict != tuner.Missed || s.followsBands() && !sample.Silent {
			continue
		}
		strain := app.SLO.Strain(sample)
		if verdict == tuner.Missed && strain > s.strain {
			s.suffering = &s.apps[i]
		}
		s.strain = max(s.strain, strain)
		if sample.Silent {
			continue
		}
		answering++
		if s.guard.Suffers(app.Name) && sample.Throughput > 0 {
			unserved = max(unserved, sample.Load()/sample.Throughput)
		}
	}
	s.measured = s.showsWork(answering > 0)
	allMet := s.suffering == nil && (met == len(s.apps) || s.followsBands())
	s.healthy = s.measured && allMet && !s.guard.Disturbed(s.vm.Name)
	return unserved
}

// showsWork reports whether the CPU in use tells the work. An application that is being killed shows none that is
// true, and one that answers nothing looks idle, unless it is drowning.
func (s *scaler) showsWork(answering bool) bool {
	switch {
	case s.cpu == nil || s.outOfMemory():
		return false
	case s.suffering != nil:
		return answering || *s.cpu >= guard.Full
	}
	return answering || s.followsBands()
}

// planned is the size that the tuner has chosen.
func (s *scaler) planned() resources.Size {
	if s.seen.Passive {
		return s.decision.Recommended.VMs[s.vm.Name]
	}
	return s.decision.Config.VMs[s.vm.Name]
}

// strategyActs reports whether the strategy is changing anything of the suffering application.
func (s *scaler) strategyActs() bool {
	now, next, app := s.seen.Config, s.decision.Config, s.suffering
	return !maps.Equal(now.Parameters[app.Name], next.Parameters[app.Name]) ||
		slices.ContainsFunc(app.VMs, func(vm string) bool { return now.VMs[vm] != next.VMs[vm] })
}

// narrow keeps the tuner from doing with sizes what the count is about to do.
func (s *scaler) narrow(ledger *guard.Ledger) {
	// The week's plan allows for the count by itself.
	s.past.Arrival.observe(s)
	if s.Frozen || s.guard.Planned() {
		return
	}
	limits, limited := s.seen.Limits[s.vm.Name]
	if !limited {
		limits = tuner.Limits{Live: tuner.AnySize(), Restart: tuner.AnySize()}
	}
	given := limits
	room, _ := ledger.Room(s.vm, s.size.Max(s.NewSize))
	canAdd := s.past.Arrival.Pause == 0 && (s.Booting > 0 || s.serving < s.Max && room > 0)
	// A shape with more memory mostly has more CPU too.
	needsShape := len(s.vm.Shapes) > 0 && (s.memory == nil || *s.memory > s.problem.Bands.Memory.High)
	for _, span := range []*resources.Span{&limits.Live, &limits.Restart} {
		if limits.OneWayCPU && canAdd && !needsShape && s.size.CPU >= s.vm.CPU.Min {
			span.Ceiling.CPU = s.size.CPU
		}
		if limits.OneWayCPU && s.serving > s.Min && s.size.CPU <= s.vm.CPU.Max {
			span.Floor.CPU = s.size.CPU
		}
		if s.past.Calm+1 >= calmIntervals {
			span.Floor = s.size
		}
	}
	if limits != given {
		s.guard.Narrow(s.vm.Name, limits)
	}
}

// ceiling is the largest size that the machines can be given at once. It has no CPU that they could not give back.
func (s *scaler) ceiling(ledger *guard.Ledger) resources.Size {
	planned := s.planned()
	if len(s.vm.Shapes) > 0 || s.guard.Planned() || s.seen.Frozen[tuner.Knob{Name: s.vm.Name}] {
		return planned
	}
	most := ledger.Ceiling(s.vm.Name)
	limits, limited := s.seen.Limits[s.vm.Name]
	if limited {
		most = most.Min(limits.Live.Ceiling)
	}
	onGrid := func(grid resources.Range, has, most int64) int64 {
		if most < grid.Min {
			return has
		}
		return max(has, grid.Floor(most))
	}
	if !limits.OneWayCPU {
		planned.CPU = onGrid(s.vm.CPU, planned.CPU, most.CPU)
	}
	planned.Memory = onGrid(s.vm.Memory, planned.Memory, most.Memory)
	return planned
}
