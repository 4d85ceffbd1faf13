package guard

import (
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
)

// test raises one parameter after another for an interval, until the miss eases.
type test struct {
	// Left names the parameters that are still to be tried, the present one first.
	Left []string `json:"left"`
	// Former is that one's value before, and Strain the miss then.
	Former int64   `json:"former"`
	Strain float64 `json:"strain"`
	// Eased is the strain under the raised value, if it was clearly lower.
	Eased float64 `json:"eased,omitempty"`
	// Age counts the intervals spent on this parameter.
	Age int `json:"age,omitempty"`
}

// forcedValue is a parameter's value that the guard sets, whatever the strategy proposes.
type forcedValue struct {
	value  int64
	reason string
	// lasting means that the VM may grow for it.
	lasting bool
}

// Limited reports whether a lower value of a parameter has lately missed the SLO.
func (g *Guard) Limited(app, parameter string) bool { return g.leastValue(app, parameter) > 0 }

func (g *Guard) leastValue(app, parameter string) int64 {
	return g.state.Apps.Recall(app).Limits[parameter].at(g.Seen.Time)
}

func (g *Guard) keepValue(app, parameter string, value int64) {
	record := g.state.Apps.Recall(app)
	for name, limit := range record.Limits {
		if limit.at(g.Seen.Time) == 0 {
			delete(record.Limits, name)
		}
	}
	tuner.Put(&record.Limits, parameter, kept{value, g.Seen.Time.Add(history.Kept).Truncate(time.Hour)})
}

// keepCure marks a parameter as a limit if raising it, and nothing else, has ended a miss.
func (g *Guard) keepCure(app tuner.App, cure *trial) {
	for name, before := range cure.Parameters {
		if now := g.Seen.Config.Parameters[app.Name][name]; len(cure.Parameters) == 1 && now > before && !cure.Undo {
			g.keepValue(app.Name, name, now)
		}
	}
}

// beginTest starts with the parameters that are known limits.
func (g *Guard) beginTest(app tuner.App, m *misses) {
	var limits, others []string
	for _, p := range app.Parameters {
		value := g.Seen.Config.Parameters[app.Name][p.Name]
		switch _, high := g.Interval(app.Name, p, Now); {
		case p.Unordered || p.NeedsRestart || high <= value || raised(p, value, testRaise) <= value:
		case !g.hasRoomFor(app.Name, p, raised(p, value, testRaise), value):
		case g.Limited(app.Name, p.Name):
			limits = append(limits, p.Name)
		default:
			others = append(others, p.Name)
		}
	}
	names := slices.Concat(limits, others)
	g.testNext(app, m, names[:min(len(names), mostTested)])
}

// hasRoomFor reports whether a parameter's VM has, at present, the memory for at least a third of a raise.
func (g *Guard) hasRoomFor(app string, p tuner.Parameter, to, from int64) bool {
	next := g.Seen.Config.Clone()
	next.Parameters[app][p.Name] = from + (to-from+2)/3
	need := g.plannedNeeds(next)[p.VM]
	return need == g.needs[p.VM] ||
		float64(need+g.undeclaredNow(p.VM)) <= MemoryFill*float64(g.Seen.Config.VMs[p.VM].Memory)
}

func (g *Guard) testNext(app tuner.App, m *misses, left []string) {
	m.Test = nil
	left = slices.DeleteFunc(left, func(name string) bool { _, found := app.Parameter(name); return !found })
	if len(left) == 0 {
		return
	}
	p, _ := app.Parameter(left[0])
	sample, value := g.Seen.Apps[app.Name], g.Seen.Config.Parameters[app.Name][p.Name]
	m.Test = &test{Left: left, Former: value, Strain: noise.Round(app.SLO.Strain(sample))}
	g.forced[tuner.Knob{App: app.Name, Name: p.Name}] = forcedValue{
		value: raised(p, value, testRaise),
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
	t := m.Test
	strain := app.SLO.Strain(g.Seen.Apps[app.Name])
	knob := tuner.Knob{App: app.Name, Name: p.Name}
	isRaised := g.Seen.Config.Parameters[app.Name][p.Name] > p.Range.Ceil(t.Former)
	eased := isRaised && t.Age == 1 && (strain <= 1 || worse*strain < t.Strain)
	returned := !isRaised && t.Eased > 0 && strain > max(worse*t.Eased, 1)
	untried := t.Age == 1 && t.Eased == 0 && len(t.Left) > 1
	restore := func(reason string) { g.forced[knob] = forcedValue{value: t.Former, reason: reason} }
	switch {
	case eased && m.Expected || returned:
		g.raiseLimit(app, p, t.Former)
		m.Test, m.Expected, m.LastOwn = nil, true, g.Seen.Time
	case eased:
		// Trouble elsewhere may have ended just then, so the miss has to come back too.
		t.Eased = noise.Round(strain)
		restore("the application did better with the higher value; the former one returns to rule out chance")
	case isRaised:
		restore("the higher value did not help, so the former one returns")
		if untried && !g.anyShortage(app) {
			g.testNext(app, m, t.Left[1:])
		}
	case strain > 1 && untried:
		g.testNext(app, m, t.Left[1:])
	default:
		m.Test = nil
	}
}

// raiseLimit gives a parameter that was too low for the present load room for the week's peak.
func (g *Guard) raiseLimit(app tuner.App, p tuner.Parameter, tooLow int64) {
	const room, most = 1.25, 2
	sample := g.Seen.Apps[app.Name]
	factor := room * max(g.Loads(app).Peak, sample.Load()) / max(sample.Throughput, 1e-3)
	value := raised(p, tooLow, min(max(factor, room*testRaise), most))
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
		value: g.leastValue(knob.App, knob.Name), lasting: true,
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

// MayGrowForParameters reports whether a VM may be grown so that its parameters can be. Under the week's plan that
// takes a limit that a test has found, or a miss that does not pass.
func (g *Guard) MayGrowForParameters(vm string) bool {
	return g.week == nil || slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool {
		lasting := func(p tuner.Parameter) bool { return g.forced[tuner.Knob{App: app.Name, Name: p.Name}].lasting }
		return g.Suffers(app.Name) && g.chronic(&g.state.Apps.Recall(app.Name).Misses) ||
			slices.ContainsFunc(app.Parameters, lasting)
	})
}
