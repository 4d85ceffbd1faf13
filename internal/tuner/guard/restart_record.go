package guard

import (
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// restartRecord is what is remembered of a VM's restarts. One counts from its decision on, unless it is never begun.
type restartRecord struct {
	// Last is when it was last restarted, and Saving when that was last done for a saving.
	Last   time.Time `json:"last,omitzero"`
	Saving time.Time `json:"saving,omitzero"`
	// Ordered is when its bounds first called for a restart in an open window, while they do.
	Ordered time.Time `json:"ordered,omitzero"`
	// From is the size before a restart for a saving, until an interval shows whether it was made.
	From resources.Size `json:"from,omitzero"`
	// Asked has the knobs that the last restart is for, until it is made. Meanwhile FormerLast and FormerSaving
	// keep the times from before it.
	Asked        []tuner.Knob `json:"asked,omitempty"`
	FormerLast   time.Time    `json:"formerLast,omitzero"`
	FormerSaving time.Time    `json:"formerSaving,omitzero"`
}

// ask notes the decision to restart for a knob.
func (r *restartRecord) ask(now time.Time, knob tuner.Knob, saving bool) {
	if len(r.Asked) == 0 {
		r.FormerLast, r.FormerSaving = r.Last, r.Saving
	}
	if !slices.Contains(r.Asked, knob) {
		r.Asked = append(r.Asked, knob)
	}
	r.Last = now
	if saving {
		r.Saving = now
	}
}

func (r *restartRecord) observe(seen tuner.Observation, vm string) {
	if !seen.Pending[tuner.Knob{Name: vm}] {
		if r.From == seen.Config.VMs[vm] {
			r.Saving = time.Time{}
		}
		r.From = resources.Size{}
	}
	if len(r.Asked) > 0 {
		r.followAsked(seen)
	}
	// The clock was set back.
	for _, t := range []*time.Time{&r.Last, &r.Saving, &r.Ordered} {
		if t.After(seen.Time) {
			*t = seen.Time
		}
	}
}

func (r *restartRecord) followAsked(seen tuner.Observation) {
	r.Asked = slices.DeleteFunc(r.Asked, func(knob tuner.Knob) bool { return seen.Unmade[knob] })
	if len(r.Asked) == 0 {
		r.Last, r.Saving = r.FormerLast, r.FormerSaving
	}
	made := func(knob tuner.Knob) bool { return !seen.Pending[knob] }
	if len(r.Asked) == 0 || slices.ContainsFunc(r.Asked, made) {
		r.Asked, r.FormerLast, r.FormerSaving = nil, time.Time{}, time.Time{}
	}
}

// rememberRestarts notes the restarts and the growth that a decision makes.
func (g *Guard) rememberRestarts(next tuner.Config) {
	now := g.Seen.Config
	for _, vm := range g.Problem.VMs {
		record := g.state.VMs.Recall(vm.Name)
		from := now.VMs[vm.Name]
		to := next.VMs[vm.Name]
		if !g.ordered(vm) {
			record.Restarts.Ordered = time.Time{}
		} else if g.Seen.MayRestart && record.Restarts.Ordered.IsZero() {
			record.Restarts.Ordered = g.Seen.Time
		}
		if to != from {
			record.Resized = g.Seen.Time
		}
		if to.CPU > from.CPU {
			record.Grown = g.Seen.Time
		}
		if g.Seen.Restarts(vm.Name, to) {
			saving := g.Problem.Price(to) < g.Problem.Price(from)
			record.Restarts.ask(g.Seen.Time, tuner.Knob{Name: vm.Name}, saving)
			if saving {
				record.Restarts.From = from
			}
		}
	}
	for _, app := range g.Problem.Apps {
		for _, p := range app.Parameters {
			from, to := now.Parameters[app.Name][p.Name], next.Parameters[app.Name][p.Name]
			if _, tuned := g.vms[p.VM]; tuned && p.NeedsRestart && to != from {
				saving := !g.cures(app.Name, to > from && !p.Unordered)
				g.state.VMs.Recall(p.VM).Restarts.ask(g.Seen.Time, tuner.Knob{App: app.Name, Name: p.Name}, saving)
			}
		}
	}
}
