package guard

import (
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

type appRecord struct {
	// Strain, Load and Served are from the last interval with answered requests.
	Served float64 `json:"served,omitempty"`
	Strain float64 `json:"strain,omitempty"`
	Load   float64 `json:"load,omitempty"`
	// Down means that a change silenced the application, and that it has not answered since.
	Down bool `json:"down,omitempty"`
	// Trial is the last change, until a sample has judged it.
	Trial *trial `json:"trial,omitempty"`
	// Waiting has the parts of earlier changes that were still under way, or that no clean sample has cleared.
	// Undos are kept apart from the rest, so there are at most two.
	Waiting []trial `json:"waiting,omitempty"`
	// Undoing and Regrowing hold the parameter values and the sizes that an undo has yet to reach.
	Undoing   map[string]int64          `json:"undoing,omitempty"`
	Regrowing map[string]resources.Size `json:"regrowing,omitempty"`
	// Bearable is the strain at which an undo has gone far enough.
	Bearable float64 `json:"bearable,omitempty"`
	Misses   misses  `json:"misses,omitzero"`
	// Limits has the parameters that have lately been too low.
	Limits map[string]limit `json:"limits,omitempty"`
	// Cuts has the parameters that have lately been lowered.
	Cuts map[string]cut `json:"cuts,omitempty"`
	// Stall is kept until the end of a miss shows what it says of the workers.
	Stall *stall `json:"stall,omitempty"`
}

type undo struct {
	parameters map[string]int64
	vms        map[string]resources.Size
	counts     map[string]int64
	// grown has the former sizes of the VMs that the change grew. They return only to make room for vms.
	grown  map[string]resources.Size
	reason string
	// urgent means that requests already fail, so a deep cut to a parameter can do no more harm.
	urgent bool
}

// Undoing reports whether the application's last change hurt it and is being taken back. Whatever a
// strategy proposes, what hurt then returns, and the application's VMs do not shrink.
func (g *Guard) Undoing(app string) bool { return g.undo[app] != nil }

// undoingOn reports whether any application on a VM is Undoing.
func (g *Guard) undoingOn(vm string) bool {
	return slices.ContainsFunc(g.appsOn[vm], func(app tuner.App) bool { return g.Undoing(app.Name) })
}

// Restores is the value that an undo returns a parameter to, if there is one.
func (g *Guard) Restores(app, parameter string) (int64, bool) {
	return g.undo[app].parameter(parameter)
}

// Regrows is the size that an undo returns a VM to, or zero.
func (g *Guard) Regrows(app, vm string) resources.Size {
	if back := g.undo[app]; back != nil {
		return back.vms[vm]
	}
	return resources.Size{}
}

func (g *Guard) judge(app tuner.App) {
	record := g.state.Apps.Recall(app.Name)
	sample, known := g.Seen.Apps[app.Name]
	if !known {
		g.verdicts[app.Name] = tuner.Unknown
		return
	}
	landed := g.takeLanded(app, record)
	unfinished := g.takeUnfinished(app, record)
	record.Down = sample.Silent && (record.Down || landed != nil)
	if g.idle(app, sample) {
		if !record.Down {
			g.verdicts[app.Name] = tuner.Idle
			return
		}
		if landed == nil || landed.Undo {
			g.holds[app.Name] = "holding: no request has been answered since a change, and none is known to arrive"
		}
	}

	strain := app.SLO.Strain(sample)
	if g.Seen.Disturbed[app.Name] {
		record.Misses.countDisturbed(strain)
	} else {
		record.Misses.count(g.Seen.Time, strain, sample)
	}
	g.verdicts[app.Name] = tuner.Met
	if strain > 1 {
		g.verdicts[app.Name] = tuner.Missed
		if !g.Seen.Passive && (g.Problem.Goal != tuner.Utilization || sample.Silent) {
			g.undoIfHurt(app, record, landed, unfinished)
		}
	}
	g.learn(app, record, landed)
}

// learn takes from a sample that has its verdict what later intervals are compared with.
func (g *Guard) learn(app tuner.App, record *appRecord, landed *trial) {
	if g.Seen.Disturbed[app.Name] {
		// Such a sample can show harm, but may be too early to show that there is none.
		if landed != nil && g.verdicts[app.Name] == tuner.Met {
			record.wait(*landed)
		}
		return
	}
	if g.week != nil {
		g.findCause(app, record, landed)
	}
	if sample := g.Seen.Apps[app.Name]; !sample.Silent && g.Measured(app.Name) {
		record.Strain = app.SLO.Strain(sample)
		record.Load = sample.Load()
		record.Served = served(sample)
	}
}

// findCause remembers what ended a miss, and looks into one that goes on.
func (g *Guard) findCause(app tuner.App, record *appRecord, landed *trial) {
	if landed != nil && g.verdicts[app.Name] == tuner.Met && record.Strain > 1 {
		g.keepCure(app, landed)
	}
	g.recordCuts(app, record, landed)
	if g.holds[app.Name] == "" && g.Problem.Goal != tuner.Utilization {
		g.diagnose(app, &record.Misses)
		g.measureWorkers(app, record)
		g.readyWorkers(app, record)
	}
}

// idle reports whether an application is silent with no sign that anything is wrong.
func (g *Guard) idle(app tuner.App, s tuner.Sample) bool {
	return s.Silent && s.Offered == 0 && s.ErrorRatio == 0 && !slices.ContainsFunc(app.VMs, g.memoryFull)
}

// undoIfHurt decides whether a miss undoes the last change.
func (g *Guard) undoIfHurt(app tuner.App, record *appRecord, landed *trial, unfinished undo) {
	sample := g.Seen.Apps[app.Name]
	switch {
	case landed != nil && landed.Restart && !sample.Silent && !slices.ContainsFunc(app.VMs, g.shortOfMemory):
		// A cold start alone explains a poor first interval, so the next one judges the change.
		landed.Restart, record.Trial = false, landed
		g.holds[app.Name] = "holding for an interval after a restart: " + Describe(app.SLO, sample)
	case landed != nil && g.week != nil && record.Misses.mayBeChance() && app.SLO.FailureStrain(sample) == 0:
		// This application often misses by chance, so the change stays on trial.
		record.Trial = landed
	case landed != nil && !landed.Undo && record.hurtBy(app.SLO, sample):
		g.takeBack(app, landed, record)
		record.Bearable = 1
		if record.Strain > 1 {
			record.Bearable = worse * record.Strain
		}
	case len(unfinished.parameters)+len(unfinished.vms) > 0 && app.SLO.Strain(sample) > record.Bearable:
		unfinished.reason = "still undoing a change that hurt, in safe steps: " + Describe(app.SLO, sample)
		g.undo[app.Name] = &unfinished
	}
}

func served(s tuner.Sample) float64 { return s.Throughput * (1 - s.ErrorRatio) }

// hurtBy reports whether a sample that misses the SLO is worse than the one before. An application that
// already missed it and now serves more is not: a server that sheds load flatters its response time.
func (r *appRecord) hurtBy(slo tuner.SLO, s tuner.Sample) bool {
	if r.Strain <= 1 || s.Silent {
		return true
	}
	return slo.Strain(s) > worse*r.Strain && served(s) < Busier*r.Served
}

func (g *Guard) shortOfMemory(vm string) bool {
	share := g.Seen.Usage[vm].Memory
	return share == nil || *share >= MemoryFill
}

func (g *Guard) takeBack(app tuner.App, hurt *trial, before *appRecord) {
	sample := g.Seen.Apps[app.Name]
	back := undo{
		vms:    map[string]resources.Size{},
		grown:  map[string]resources.Size{},
		counts: hurt.Counts,
		urgent: sample.Silent || sample.ErrorRatio > app.SLO.MaxErrorRatio,
		reason: fmt.Sprintf("undo: %s after the last change, from %.0f%% of the SLO before it",
			Describe(app.SLO, sample), 100*before.Strain),
	}
	// Quick failures raise throughput too, so with them only offered load shows that more was asked.
	busier := sample.Load() > Busier*before.Load && !sample.Silent && (!back.urgent || sample.Offered > 0)
	if !busier {
		back.parameters = hurt.Parameters
	}
	for name, before := range back.parameters {
		switch now := g.Seen.Config.Parameters[app.Name][name]; {
		case g.week == nil:
		case now > before:
			g.forgetCapacity(app.Name, name)
		case len(hurt.Parameters) == 1:
			g.keepValue(app.Name, name, before)
		}
	}
	for name, size := range hurt.VMs {
		now := g.Seen.Config.VMs[name]
		if busier && !g.shortOfMemory(name) {
			size.Memory = min(size.Memory, now.Memory)
		}
		if now.Max(size) != now {
			back.vms[name] = size
		} else {
			back.grown[name] = size
		}
	}
	if len(back.parameters)+len(back.vms)+len(back.counts) > 0 {
		g.undo[app.Name] = &back
	}
}

// rememberUndo notes where the undo in a decision has to get to.
func (g *Guard) rememberUndo(app tuner.App, record *appRecord, next tuner.Config) {
	for _, p := range app.Parameters {
		goal, undone := g.Restores(app.Name, p.Name)
		if _, changed := record.Trial.Parameters[p.Name]; !undone || !changed {
			continue
		}
		if value := next.Parameters[app.Name][p.Name]; value <= p.Range.Ceil(goal) {
			goal = value
		}
		tuner.Put(&record.Undoing, p.Name, goal)
	}
	for name, before := range record.Trial.VMs {
		if goal := g.Regrows(app.Name, name).Min(next.VMs[name]); before.Max(goal) != before {
			tuner.Put(&record.Regrowing, name, goal)
		}
	}
}

// takeUnfinished returns what the last undo has not reached, as it goes in steps or was not carried out.
// What is still under way stays in the record.
func (g *Guard) takeUnfinished(app tuner.App, record *appRecord) (unfinished undo) {
	values, sizes := record.Undoing, record.Regrowing
	record.Undoing, record.Regrowing = nil, nil
	for name, goal := range values {
		if g.Seen.Pending[tuner.Knob{App: app.Name, Name: name}] {
			tuner.Put(&record.Undoing, name, goal)
		} else if goal != g.Seen.Config.Parameters[app.Name][name] {
			tuner.Put(&unfinished.parameters, name, goal)
		}
	}
	for name, goal := range sizes {
		if now, known := g.Seen.Config.VMs[name]; g.Seen.Pending[tuner.Knob{Name: name}] {
			tuner.Put(&record.Regrowing, name, goal)
		} else if known && now.Max(goal) != now {
			tuner.Put(&unfinished.vms, name, goal)
		}
	}
	return unfinished
}

func (u *undo) parameter(name string) (int64, bool) {
	if u == nil {
		return 0, false
	}
	value, undone := u.parameters[name]
	return value, undone
}

// Describe states a sample against its SLO, for a reason or a summary.
func Describe(slo tuner.SLO, s tuner.Sample) string {
	switch {
	case s.Silent:
		return "no request was answered"
	case s.ErrorRatio > slo.MaxErrorRatio:
		return fmt.Sprintf("%.1f%% of requests failed (limit %.1f%%)", 100*s.ErrorRatio, 100*slo.MaxErrorRatio)
	case slo.FailureStrain(s) > 1:
		return fmt.Sprintf("%s of %s requests/s were served", Figure(s.Throughput), Figure(s.Offered))
	}
	return fmt.Sprintf("response time %s ms (SLO %s ms) at %s requests/s",
		Figure(1000*s.ResponseTime), Figure(1000*slo.ResponseTime), Figure(s.Load()))
}

// Figure prints a measurement to about three digits, without an exponent.
func Figure(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}
