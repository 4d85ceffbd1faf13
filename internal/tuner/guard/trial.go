package guard

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// This file keeps each change on trial from its decision until a sample has judged it.

// trial holds the former values of what a decision changed.
type trial struct {
	Parameters map[string]int64          `json:"parameters,omitempty"`
	VMs        map[string]resources.Size `json:"vms,omitempty"`
	// Counts has the number of machines before a scale-in.
	Counts map[string]int64 `json:"counts,omitempty"`
	// Undo marks a change that was itself an undo, which is never undone in turn.
	Undo bool `json:"undo,omitempty"`
	// Restart marks a change that restarted a VM. Live then names the VMs that were resized without one.
	Restart bool     `json:"restart,omitempty"`
	Live    []string `json:"live,omitempty"`
}

func (t *trial) empty() bool { return len(t.Parameters)+len(t.VMs)+len(t.Counts) == 0 }

// only is the part of a trial that is about some of an application's knobs.
func (t *trial) only(app tuner.App, wanted func(tuner.Knob) bool) trial {
	part := trial{Undo: t.Undo}
	for _, p := range app.Parameters {
		if before, changed := t.Parameters[p.Name]; changed && wanted(tuner.Knob{App: app.Name, Name: p.Name}) {
			tuner.Put(&part.Parameters, p.Name, before)
			part.Restart = part.Restart || t.Restart && p.NeedsRestart
		}
	}
	for _, name := range app.VMs {
		if !wanted(tuner.Knob{Name: name}) {
			continue
		}
		if before, changed := t.VMs[name]; changed {
			part.addVM(name, before, t.Restart && !slices.Contains(t.Live, name))
		}
		if before, changed := t.Counts[name]; changed {
			tuner.Put(&part.Counts, name, before)
		}
	}
	return part
}

func (t *trial) addVM(name string, before resources.Size, restarts bool) {
	tuner.Put(&t.VMs, name, before)
	if restarts {
		t.Restart = true
	} else if !slices.Contains(t.Live, name) {
		t.Live = append(t.Live, name)
	}
}

// add takes in an earlier trial, whose former values are the ones to return to.
func (t *trial) add(earlier trial) {
	tuner.PutAll(&t.Parameters, earlier.Parameters)
	tuner.PutAll(&t.VMs, earlier.VMs)
	tuner.PutAll(&t.Counts, earlier.Counts)
	t.Restart = t.Restart || earlier.Restart
	t.Live = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Live, earlier.Live))))
}

// wait keeps a trial open beside those of later decisions.
func (r *appRecord) wait(open trial) {
	if open.empty() {
		return
	}
	for i, earlier := range r.Waiting {
		if earlier.Undo == open.Undo {
			open.add(earlier)
			r.Waiting[i] = open
			return
		}
	}
	r.Waiting = append(r.Waiting, open)
}

// takeLanded closes an application's trials, but for what is still under way. It returns what has taken effect, or nil.
func (g *Guard) takeLanded(app tuner.App, record *appRecord) (landed *trial) {
	open := record.Waiting
	if record.Trial != nil {
		open = append(open, *record.Trial)
	}
	record.Trial, record.Waiting = nil, nil
	for _, asked := range open {
		record.wait(asked.only(app, func(knob tuner.Knob) bool { return g.Seen.Pending[knob] }))
		switch part := g.landed(app, asked); {
		case part.empty():
		case landed == nil || landed.Undo && !part.Undo:
			landed = &part
		case landed.Undo == part.Undo:
			part.add(*landed)
			landed = &part
		}
	}
	return landed
}

// landed is the part of a trial that has taken effect in full.
func (g *Guard) landed(app tuner.App, asked trial) trial {
	now := g.Seen.Config
	part := asked.only(app, func(knob tuner.Knob) bool {
		if knob.App != "" {
			return !g.Seen.Pending[knob] && asked.Parameters[knob.Name] != now.Parameters[app.Name][knob.Name]
		}
		return !g.Seen.Pending[knob] && asked.VMs[knob.Name] != now.VMs[knob.Name]
	})
	part.Counts = nil
	for _, name := range app.VMs {
		if before := asked.Counts[name]; before > g.vms[name].Count() && !g.Seen.Pending[tuner.Knob{Name: name}] {
			tuner.Put(&part.Counts, name, before)
		}
	}
	return part
}

// openTrials opens a trial for each application that the decision changes under traffic.
func (g *Guard) openTrials(next tuner.Config) {
	for _, app := range g.Problem.Apps {
		record := g.state.Apps.Recall(app.Name)
		sample := g.Seen.Apps[app.Name]
		unused := sample.Silent && sample.Offered == 0 && !record.Down
		if !g.judged(app.Name) || g.Seen.Passive || unused {
			continue
		}
		if change := g.trialOf(app, next); !change.empty() {
			record.Trial = &change
			g.rememberUndo(app, record, next)
		}
	}
}

func (g *Guard) trialOf(app tuner.App, next tuner.Config) trial {
	now := g.Seen.Config
	change := trial{Undo: g.Undoing(app.Name)}
	for _, p := range app.Parameters {
		if before := now.Parameters[app.Name][p.Name]; before != next.Parameters[app.Name][p.Name] {
			tuner.Put(&change.Parameters, p.Name, before)
			change.Restart = change.Restart || p.NeedsRestart
		}
	}
	for _, name := range app.VMs {
		if before := now.VMs[name]; before != next.VMs[name] {
			change.addVM(name, before, g.Seen.Restarts(name, next.VMs[name]))
		}
	}
	return change
}
