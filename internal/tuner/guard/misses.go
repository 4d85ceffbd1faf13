package guard

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// This file tells a shortage from noise and from trouble elsewhere. A miss that is neither is held: it teaches
// nothing, and buys and gives up nothing.

const (
	// abrupt is the factor by which strain must jump, with no rise in load, for the cause to seem to lie elsewhere.
	abrupt = 2
	// newNormal is how long an abrupt miss may be blamed on something else, and newNormalIfGradual any other.
	// After that the strategy may grow VMs in search of a cure.
	newNormal, newNormalIfGradual = 24 * time.Hour, 6 * time.Hour
)

// misses is what is remembered of an application's misses.
type misses struct {
	// Run counts the intervals in a row that missed the SLO, and Since is when the first of them ended.
	Run   int       `json:"run,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Disturbed counts the misses since then that were measured while a change was under way.
	Disturbed int `json:"disturbed,omitempty"`
	// Odds is the chance that a good interval is followed by a miss.
	Odds float64 `json:"odds,omitempty"`
	// Strain and Load are from the good intervals before the run.
	Strain float64 `json:"strain,omitempty"`
	Load   float64 `json:"load,omitempty"`
	// Expected means that the run came bit by bit, or with a rise in load, as a shortage does.
	// Gradual means that it began so, whatever has been tried since.
	Expected bool `json:"expected,omitempty"`
	Gradual  bool `json:"gradual,omitempty"`
	// Recurring means that when it began, the application was known to miss at some load day after day.
	Recurring bool `json:"recurring,omitempty"`
	// Own means that it is the strategy's to cure. LastOwn is when a run last was, or had a shortage behind it.
	Own     bool      `json:"own,omitempty"`
	LastOwn time.Time `json:"lastOwn,omitzero"`
	// Attempt is how things stood when the strategy took over.
	Attempt *attempt `json:"attempt,omitempty"`
	Test    *test    `json:"test,omitempty"`
	// Untested names the parameters whose test waits, until nothing is short or they can be raised.
	Untested []string `json:"untested,omitempty"`
	// Retested names those that have been given a second turn in this run.
	Retested []string `json:"retested,omitempty"`
}

// patience is how many misses in a row are more than chance would bring in a month.
func (m *misses) patience() int {
	const rarely, fewest, most = 3e-5, 2, 6
	return int(min(max(math.Ceil(math.Log(rarely)/math.Log(max(m.Odds, rarely))), fewest), most))
}

// mayBeChance reports whether single misses are so common that the present run proves nothing against a change.
func (m *misses) mayBeChance() bool { return m.patience() > 2 && m.inARow() < m.patience()-1 }

// inARow is the length of the present run of misses, disturbed or not.
func (m *misses) inARow() int { return m.Run + m.Disturbed }

// countDisturbed follows the run through a sample that says nothing about its cause.
func (m *misses) countDisturbed(strain float64) {
	m.Disturbed++
	if strain <= 1 {
		m.Run, m.Disturbed, m.Own = 0, 0, false
	}
}

func (m *misses) count(now time.Time, strain float64, sample tuner.Sample) {
	const oddsSpan, goodSpan = 100, 3
	m.Disturbed = 0
	if m.Run == 0 {
		m.Odds -= m.Odds / oddsSpan
	}
	switch {
	case strain > 1 && m.Run == 0:
		m.Run, m.Since = 1, now
		m.Expected = m.Expected && m.Test != nil
	case strain > 1:
		m.Run++
	default:
		// Only a miss that passes by itself is a sign of noise.
		if m.Run > 0 && m.LastOwn.Before(m.Since) && m.Test == nil {
			m.Odds += 1.0 / oddsSpan
		}
		if m.Run > 0 || m.Strain == 0 {
			m.Strain = strain
		}
		m.Run, m.Own = 0, false
		m.Strain = noise.Round(m.Strain + (strain-m.Strain)/goodSpan)
		m.Load = noise.Round(sample.Throughput)
	}
	m.Odds = noise.Round(m.Odds)
}

// attempt is the strategy's turn at a miss. If it does not ease the miss, the parameters return.
type attempt struct {
	Values map[string]int64 `json:"values"`
	Strain float64          `json:"strain"`
	Age    int              `json:"age,omitempty"`
	Failed bool             `json:"failed,omitempty"`
}

// diagnose holds an application while its miss may be noise, is being tested, or is not its own.
func (g *Guard) diagnose(app tuner.App, m *misses) {
	g.recallPast(app, m)
	g.repeatUnmadeRaises(app)
	if m.Test != nil {
		g.continueTest(app, m)
	}
	short := m.Run > 0 && (g.Undoing(app.Name) || g.anyShortage(app))
	g.startTests(app, m, short)
	testing := m.Test != nil || g.forces(app)
	m.Own = m.Run >= m.patience() && (g.chronic(m) || m.Expected && !testing)
	if !testing && !short {
		g.followAttempt(app, m)
	}
	if m.Own || short {
		m.LastOwn = g.Seen.Time
	}
	if !short {
		g.holdMiss(app, m, testing)
	}
}

// startTests notes how a miss began, and tests the parameters once it lasts and nothing is short.
func (g *Guard) startTests(app tuner.App, m *misses, short bool) {
	if sample := g.Seen.Apps[app.Name]; m.Run == m.patience() && m.Test == nil {
		m.Expected = m.risen(sample) || app.SLO.Strain(sample) < abrupt*m.Strain
		m.Gradual = m.Expected
		m.Untested = g.suspects(app)
	}
	if m.Run < m.patience() || g.Seen.Passive || g.chronic(m) {
		m.Untested, m.Retested = nil, nil
	} else if m.Test == nil && !short && !g.forces(app) {
		g.beginTest(app, m)
	}
}

// holdMiss says why a miss with no shortage behind it is not acted on.
func (g *Guard) holdMiss(app tuner.App, m *misses, testing bool) {
	switch described := Describe(app.SLO, g.Seen.Apps[app.Name]); {
	case testing:
		g.holds[app.Name] = "testing whether a parameter is too low: " + described
	case m.Run == 0 || m.Own:
	case m.Run < m.patience():
		g.holds[app.Name] = "holding, as so short a miss may be noise: " + described
	default:
		g.elsewhere[app.Name] = true
		g.holds[app.Name] = "holding, as the cause seems to lie elsewhere: " +
			"nothing is short and no parameter is known to help, yet " + described
	}
}

// chronic reports whether a miss is how things now are, so that there are no good times to compare it with.
func (g *Guard) chronic(m *misses) bool {
	lasted := g.Seen.Time.Sub(m.Since)
	return m.Run > 0 && (m.Strain == 0 || m.Recurring || lasted > newNormal || m.Gradual && lasted > newNormalIfGradual)
}

// recallPast lets the history stand in for good intervals, for an application that misses at first sight.
// It also knows a miss that keeps coming back.
func (g *Guard) recallPast(app tuner.App, m *misses) {
	starved := slices.ContainsFunc(app.VMs, func(vm string) bool {
		return g.week[vm] != nil && g.week[vm].Starved != ""
	})
	if m.Run == 1 {
		m.Recurring = starved
	}
	if loads := g.Loads(app); m.Strain == 0 && !starved {
		m.Strain = min(loads.Strain, 1)
		m.Load = loads.Peak
	}
}

// followAttempt gives the strategy some intervals to ease a miss, and otherwise takes back what it changed.
func (g *Guard) followAttempt(app tuner.App, m *misses) {
	const length = 8
	strain := app.SLO.Strain(g.Seen.Apps[app.Name])
	values := g.Seen.Config.Parameters[app.Name]
	a := m.Attempt
	switch {
	case a != nil && a.Failed && !g.chronic(m):
	case m.Run == 0 || g.chronic(m) || g.Seen.Passive:
		m.Attempt = nil
		return
	case m.Own && (a == nil || worse*strain < a.Strain):
		m.Attempt = &attempt{Values: maps.Clone(values), Strain: noise.Round(strain)}
		return
	case a == nil || !a.Failed && (app.Among(g.Seen.Unmade) || app.Among(g.Seen.Pending)):
		return
	default:
		a.Age++
		if a.Age < length {
			return
		}
		a.Failed, m.Expected, m.Own = true, false, false
	}
	m.Attempt = nil
	for _, p := range app.Parameters {
		former, known := a.Values[p.Name]
		if known && former != values[p.Name] && p.Range.Holds(former) && a.Age < 3*length {
			const reason = "no change eased the miss, so the former value returns"
			g.forced[tuner.Knob{App: app.Name, Name: p.Name}] = forcedValue{value: former, reason: reason}
			m.Attempt = a
		}
	}
	a.Age++
}

// anyShortage reports whether one of an application's VMs is out of memory, or has kept it waiting for CPU.
func (g *Guard) anyShortage(app tuner.App) bool {
	m := &g.state.Apps.Recall(app.Name).Misses
	return slices.ContainsFunc(app.VMs, func(vm string) bool {
		return g.memoryFull(vm) || m.Run >= m.patience() && g.queues(app, vm)
	})
}

// risen reports whether the load is higher than before the run, by more than few requests explain.
func (m *misses) risen(sample tuner.Sample) bool {
	return sample.Load() > Busier*m.Load+math.Sqrt(m.Load)/2
}

// Suffers reports whether an application misses its SLO for a cause that tuning may cure.
func (g *Guard) Suffers(app string) bool {
	return g.verdicts[app] == tuner.Missed && g.holds[app] == ""
}

// MissedFor is the number of intervals in a row that have missed an application's SLO.
func (g *Guard) MissedFor(app string) int { return g.state.Apps.Recall(app).Misses.Run }

// Collapsed says why a VM's present use is no sign of what it needs, or is empty.
func (g *Guard) Collapsed(vm string) string {
	need, share := g.week[vm], g.Seen.Usage[vm].CPU
	if need == nil {
		return ""
	}
	const elsewhere = "%s is far below what this hour nearly always has, so the cause seems to lie elsewhere"
	load, measured := g.throughput(vm)
	switch {
	case measured && need.Usual.Collapsed(load):
		return fmt.Sprintf(elsewhere, "traffic, at "+Figure(load)+" requests/s,")
	case len(g.appsOn[vm]) > 0 || g.vms[vm].Scaling == nil:
		// CPU also rests between the runs of a job. Only the count of machines would follow it down.
	case share != nil && need.Usual.Collapsed(*share*float64(g.total(vm).CPU)):
		return fmt.Sprintf(elsewhere, "CPU use")
	}
	return ""
}

// throughput is the sum over a VM's applications, if it has any and all of them were measured.
func (g *Guard) throughput(vm string) (total float64, measured bool) {
	for _, app := range g.appsOn[vm] {
		sample, known := g.Seen.Apps[app.Name]
		if !known {
			return 0, false
		}
		total += sample.Throughput
	}
	return total, len(g.appsOn[vm]) > 0
}
