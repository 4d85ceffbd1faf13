package guard

import (
	"maps"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// This file finds out whether a miss comes from a parameter that is too low, such as a pool of threads.
// From outside, that looks just like a slow dependency.

const (
	// testRaise is the factor by which a test raises a parameter. One bounded shrink takes it back.
	testRaise = 1.3
	// mostTested bounds the parameters of one test, and so the intervals for which it keeps the strategy waiting.
	mostTested = 6
	// limitRoom is the factor of its need to which a limit is raised, and mostRaise the most that one step multiplies
	// it by.
	limitRoom, mostRaise = 1.25, 2
	// pinned is the share of a known capacity from which throughput is taken to stand at it.
	pinned = 0.95
)

// test raises one parameter after another for an interval, until the miss eases.
type test struct {
	// Left names the parameters that are still to be tried, the present one first.
	Left []string `json:"left"`
	// Former is that one's value before, and Strain the miss then.
	Former int64   `json:"former"`
	Strain float64 `json:"strain"`
	// Failed is the share of requests that failed then, if that was too many.
	Failed float64 `json:"failed,omitempty"`
	// Likely means that there was reason to take it for the limit, so that relief is no chance.
	Likely bool `json:"likely,omitempty"`
	// Eased is the strain under the raised value, if it was clearly lower.
	Eased float64 `json:"eased,omitempty"`
	// Age counts the intervals spent on this parameter.
	Age int `json:"age,omitempty"`
}

// easedBy reports whether a sample under the raised value is clearly better. A full backlog keeps the response time
// high until the last failure has gone, so failures count by themselves.
func (t *test) easedBy(slo tuner.SLO, s tuner.Sample) bool {
	strain := slo.Strain(s)
	failing := func(share float64) float64 { return max(slo.FailureStrain(tuner.Sample{ErrorRatio: share}), 1) }
	fewerFail := worse*failing(s.ErrorRatio) < failing(t.Failed)
	moreSucceed := t.Failed > 0 && 1-s.ErrorRatio > Busier*(1-t.Failed)
	return strain <= 1 || worse*strain < t.Strain || !s.Silent && (fewerFail || moreSucceed)
}

// relapsed reports whether a miss that had eased is back under the former value.
func (t *test) relapsed(slo tuner.SLO, s tuner.Sample) bool {
	return t.Eased > 0 && (slo.Strain(s) > max(worse*t.Eased, 1) || !t.easedBy(slo, s))
}

// forcedValue is a parameter's value that the guard sets, whatever the strategy proposes.
type forcedValue struct {
	value  int64
	reason string
	// mayGrow means that the VM may grow for it.
	mayGrow bool
}

// Limited reports whether a lower value of a parameter has lately missed the SLO.
func (g *Guard) Limited(app, parameter string) bool { return g.leastValue(app, parameter) > 0 }

func (g *Guard) leastValue(app, parameter string) int64 {
	return g.state.Apps.Recall(app).Limits[parameter].at(g.Seen.Time)
}

// limit is the least value of a parameter that is known not to miss the SLO.
type limit struct {
	kept

	// Carries is the requests per second that one worker can serve, or zero if that is not known.
	Carries float64 `json:"carries,omitempty"`
}

// keptForWeeks keeps a parameter's value for as long as the history does.
func (g *Guard) keptForWeeks(value int64) kept {
	return kept{value, g.Seen.Time.Add(history.Kept).Truncate(time.Hour)}
}

func (g *Guard) keepValue(app, parameter string, value int64) {
	record := g.state.Apps.Recall(app)
	maps.DeleteFunc(record.Limits, func(_ string, known limit) bool { return known.at(g.Seen.Time) == 0 })
	known := record.Limits[parameter]
	known.kept = g.keptForWeeks(value)
	tuner.Put(&record.Limits, parameter, known)
}

// keepCure marks a parameter as a limit if raising it, and nothing else, has ended a miss.
func (g *Guard) keepCure(app tuner.App, cure *trial) {
	for name, before := range cure.Parameters {
		if now := g.Seen.Config.Parameters[app.Name][name]; len(cure.Parameters) == 1 && now > before && !cure.Undo {
			g.keepValue(app.Name, name, now)
		}
	}
}

// suspects names the parameters to test, those that were lowered first and then the known limits.
func (g *Guard) suspects(app tuner.App) []string {
	var cuts, limits, others []string
	for _, p := range app.Parameters {
		_, lowered := g.state.Apps.Recall(app.Name).Cuts[p.Name]
		switch {
		case lowered:
			cuts = append(cuts, p.Name)
		case g.Limited(app.Name, p.Name):
			limits = append(limits, p.Name)
		default:
			others = append(others, p.Name)
		}
	}
	return slices.Concat(cuts, limits, others)
}

// beginTest tests the suspects that can be raised now. The others wait for as long as the miss lasts.
func (g *Guard) beginTest(app tuner.App, m *misses) {
	var ready, waiting []string
	for _, name := range m.Untested {
		switch p, found := app.Parameter(name); {
		case !found || p.Unordered || p.NeedsRestart:
		case !g.testable(app, p):
			waiting = append(waiting, name)
		case len(ready) < mostTested:
			ready = append(ready, name)
		}
	}
	m.Untested = waiting
	g.testNext(app, m, ready)
}

func (g *Guard) testable(app tuner.App, p tuner.Parameter) bool {
	value := g.Seen.Config.Parameters[app.Name][p.Name]
	_, high := g.Interval(app.Name, p, Now)
	to := raised(p, value, testRaise)
	return min(high, to) > value && (g.hasRoomFor(app.Name, p, to, value) || g.mayGrowToTest(app, p))
}

func (g *Guard) mayGrowToTest(app tuner.App, p tuner.Parameter) bool {
	return g.growsFreely(p.VM) || g.likelyLimit(app, p) || g.overdueCut(app, p)
}

// likelyLimit reports whether the load by itself points to a parameter, which is cause enough to grow any VM for it.
func (g *Guard) likelyLimit(app tuner.App, p tuner.Parameter) bool {
	return g.outgrewCut(app, p) || g.workersFull(app, p)
}

// hasRoomFor reports whether a parameter's VM has, at present, the memory for at least a third of a raise.
func (g *Guard) hasRoomFor(app string, p tuner.Parameter, to, from int64) bool {
	next := g.Seen.Config.Clone()
	next.Parameters[app][p.Name] = p.Range.Ceil(from + (to-from+2)/3)
	need := g.plannedNeeds(next)[p.VM]
	return need == g.needs[p.VM] ||
		float64(need+g.undeclaredNow(p.VM)) <= MemoryFill*float64(g.Seen.Config.VMs[p.VM].Memory)
}

// growsFreely reports whether a VM can have the memory for any one raise at once, and give it back as easily.
func (g *Guard) growsFreely(name string) bool {
	vm, tuned := g.vms[name]
	grown := g.Seen.Config.VMs[name]
	grown.Memory = min(mostRaise*grown.Memory, vm.Memory.Top())
	return tuned && !slow(vm, g.Seen) && len(vm.Shapes) == 0 && !g.Seen.Restarts(name, grown)
}

func (g *Guard) testNext(app tuner.App, m *misses, left []string) {
	m.Test = nil
	left = slices.DeleteFunc(left, func(name string) bool { _, found := app.Parameter(name); return !found })
	if len(left) == 0 {
		return
	}
	p, _ := app.Parameter(left[0])
	sample, value := g.Seen.Apps[app.Name], g.Seen.Config.Parameters[app.Name][p.Name]
	m.Test = &test{Left: left, Former: value, Strain: noise.Round(app.SLO.Strain(sample)), Likely: g.likelyLimit(app, p)}
	if sample.ErrorRatio > app.SLO.MaxErrorRatio {
		m.Test.Failed = noise.Round(sample.ErrorRatio)
	}
	g.forced[tuner.Knob{App: app.Name, Name: p.Name}] = forcedValue{
		value: raised(p, value, testRaise), mayGrow: g.mayGrowToTest(app, p),
		reason: Describe(app.SLO, sample) + " with CPU and memory to spare; " +
			"this is raised to test whether it is the limit, and goes back if it is not",
	}
}

func (g *Guard) continueTest(app tuner.App, m *misses) {
	const longest = 10
	t, sample := m.Test, g.Seen.Apps[app.Name]
	p, found := app.Parameter(t.Left[0])
	strain := app.SLO.Strain(sample)
	knob := tuner.Knob{App: app.Name, Name: p.Name}
	switch {
	case g.Seen.Pending[knob]:
		return
	case g.Seen.Unmade[knob] && t.Age == 0 && strain > 1:
		g.testNext(app, m, t.Left)
		return
	}
	t.Age++
	if !found || t.Age > longest {
		m.Test = nil
		return
	}
	g.judgeTest(app, m, p)
}

// judgeTest takes a test's next step from what the last one did to the miss.
func (g *Guard) judgeTest(app tuner.App, m *misses, p tuner.Parameter) {
	t, sample := m.Test, g.Seen.Apps[app.Name]
	strain := app.SLO.Strain(sample)
	knob := tuner.Knob{App: app.Name, Name: p.Name}
	isRaised := g.Seen.Config.Parameters[app.Name][p.Name] > p.Range.Ceil(t.Former)
	eased := isRaised && t.Age == 1 && t.easedBy(app.SLO, sample)
	untried := t.Age == 1 && t.Eased == 0 && len(t.Left) > 1
	restore := func(reason string) { g.forced[knob] = forcedValue{value: t.Former, reason: reason} }
	switch {
	case eased && (m.Expected || t.Likely) || !isRaised && t.relapsed(app.SLO, sample):
		g.raiseLimit(app, p, t.Former)
		m.Test, m.Expected, m.LastOwn = nil, true, g.Seen.Time
		// Another may be too low as well.
		m.Untested = slices.Concat(t.Left[1:], m.Untested)
	case eased:
		// Trouble elsewhere may have ended just then, so the miss has to come back too.
		t.Eased = noise.Round(strain)
		restore("the application did better with the higher value; the former one returns to rule out chance")
	case isRaised:
		restore("the higher value did not help, so the former one returns")
		if g.anyShortage(app) && t.Age == 1 {
			m.retestLater(t.Left)
		} else if untried {
			g.testNext(app, m, t.Left[1:])
		}
	case strain > 1 && untried:
		g.testNext(app, m, t.Left[1:])
	default:
		m.Test = nil
	}
}

// retestLater puts a test off for a shortage that may have hidden what its raise did. The raise may also have caused
// the shortage, so each parameter gets only one more turn.
func (m *misses) retestLater(left []string) {
	if slices.Contains(m.Retested, left[0]) {
		left = left[1:]
	} else {
		m.Retested = append(m.Retested, left[0])
	}
	m.Untested = slices.Concat(left, m.Untested)
}

// raiseLimit gives a parameter that was too low for the present load room for the week's peak.
func (g *Guard) raiseLimit(app tuner.App, p tuner.Parameter, tooLow int64) {
	sample := g.Seen.Apps[app.Name]
	factor := limitRoom * max(g.Loads(app).Peak, sample.Load()) / max(sample.Throughput, 1e-3)
	value := raised(p, tooLow, min(max(factor, limitRoom*testRaise), mostRaise))
	g.keepValue(app.Name, p.Name, value)
	g.forceLimit(tuner.Knob{App: app.Name, Name: p.Name})
}

// repeatUnmadeRaises asks again for the value that a test found necessary, if that change was never begun.
func (g *Guard) repeatUnmadeRaises(app tuner.App) {
	for _, p := range app.Parameters {
		knob := tuner.Knob{App: app.Name, Name: p.Name}
		if g.Seen.Unmade[knob] && g.leastValue(app.Name, p.Name) > g.Seen.Config.Parameters[app.Name][p.Name] {
			g.forceLimit(knob)
		}
	}
}

func (g *Guard) forceLimit(knob tuner.Knob) {
	g.forced[knob] = forcedValue{
		value: g.leastValue(knob.App, knob.Name), mayGrow: true,
		reason: "the application did better when this was raised, so it gets room for the week's peak",
	}
}

func raised(p tuner.Parameter, value int64, factor float64) int64 {
	return max(p.Range.Floor(int64(factor*float64(value))), p.Range.Ceil(value+1))
}

// forces reports whether the guard sets any of an application's parameters in this interval.
func (g *Guard) forces(app tuner.App) bool {
	return slices.ContainsFunc(app.Parameters, func(p tuner.Parameter) bool {
		_, forced := g.forced[tuner.Knob{App: app.Name, Name: p.Name}]
		return forced
	})
}

// MayGrowForParameters reports whether a VM may be grown so that parameters can rise within their bounds. Under the
// week's plan that takes a raise by the guard that allows it, or a miss that does not pass.
func (g *Guard) MayGrowForParameters(vm string) bool {
	return g.week == nil || slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool {
		mayGrow := func(p tuner.Parameter) bool {
			return p.VM == vm && g.forced[tuner.Knob{App: app.Name, Name: p.Name}].mayGrow
		}
		return g.Suffers(app.Name) && g.chronic(&g.state.Apps.Recall(app.Name).Misses) ||
			slices.ContainsFunc(app.Parameters, mayGrow)
	})
}
