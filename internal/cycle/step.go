package cycle

import (
	"context"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
)

// stage is how far one part of a step has come. A later stage outweighs an earlier one.
type stage int

const (
	done stage = iota
	// blocked waits for another part of the step.
	blocked
	moving
	failed
)

type progress struct {
	stage stage
	why   *fault.Fault
}

func (a progress) and(b progress) progress {
	if b.stage > a.stage {
		return b
	}
	return a
}

func (a progress) timedOut() progress {
	return waiting(failed, fault.TimedOut, "it did not finish in time: %s", a.why.Message)
}

func waiting(at stage, reason fault.Reason, format string, args ...any) progress {
	return progress{stage: at, why: fault.New(reason, format, args...)}
}

// patience is how long a parameter may take to show: a kubelet needs a minute or two to pass on a ConfigMap.
func (p *pass) patience() time.Duration { return max(3*time.Minute, 2*p.cluster.Interval) }

func (p *pass) extendDeadline(by time.Duration) {
	if deadline := p.now.Add(by); deadline.After(p.record.Step.Deadline) {
		p.record.Step.Deadline = deadline
	}
}

// apply takes every part of the step as far as is safe now. The order is not planned: each write
// checks for itself that memory and the budget allow it, and otherwise waits for the others.
func (p *pass) apply(ctx context.Context) {
	type part struct {
		progress
		giveUp func(progress)
	}
	var parts []part
	for _, a := range p.apps {
		for _, s := range a.settings {
			parts = append(parts, part{p.applySetting(ctx, s), func(last progress) { p.abandonSetting(s, last) }})
		}
	}
	for _, g := range p.groups {
		resized := p.applyGroup(ctx, g)
		parts = append(parts,
			part{resized, func(last progress) { p.abandonGroup(ctx, g, last) }},
			part{p.applyScale(ctx, g, resized), func(last progress) { p.abandonScale(g, last) }},
		)
	}

	// A failure leaves work behind it: a value to put back, or parts that can no longer go on.
	busy := slices.ContainsFunc(parts, func(part part) bool { return part.stage >= moving })
	overdue := p.now.After(p.record.Step.Deadline)
	for _, part := range parts {
		switch {
		case part.stage == done:
		case part.stage == moving && overdue:
			part.giveUp(part.timedOut())
		case part.stage == failed || overdue || !busy:
			part.giveUp(part.progress)
		case p.report.Applying == nil || part.stage == moving:
			p.report.Applying = part.why
		}
	}
	if overdue || !busy {
		p.finish()
	}
}

// finish ends the step. What is left in it has landed.
func (p *pass) finish() {
	step := p.record.Step
	for _, a := range p.apps {
		for _, s := range a.settings {
			if _, found := step.Parameters[s.key()]; found && !s.state.Hold.Lasting() {
				s.state.Hold = record.Hold{}
			}
		}
	}
	for name := range step.VMs {
		g := p.group(name)
		g.state.Hold, p.record.ResizeTime = record.Hold{}, p.now.Sub(step.Started)
		for _, m := range g.machines {
			put(&g.state.Sized, m.Name, record.Sized{Boot: m.Boot, Size: m.Requested})
		}
	}
	p.report.Applying = nil
	p.endStep()
	p.openWindow()
}

// dropStep ends the step where it stands. Parameters that are not yet confirmed go back.
func (p *pass) dropStep(why string) {
	for appName, remembered := range p.record.Apps {
		for name, state := range remembered.Parameters {
			confirmed := ptr.Equal(state.Stored, state.Tuned) && ptr.Equal(state.Running, state.Tuned)
			if change, found := p.stepChange(appName + "/" + name); found && !confirmed {
				takeBack(state, change)
			}
		}
	}
	p.log(v1alpha1.Decision{Action: v1alpha1.ActionAbandon, Reason: why})
	p.endStep()
}

// backOff holds a knob for twice as long after each failure, and for the rest of the restart window
// if a restart was spent on it. A part that was only blocked may be tried again at once.
func (p *pass) backOff(hold *record.Hold, target string, last progress, restarted bool) {
	p.log(v1alpha1.Decision{Action: v1alpha1.ActionAbandon, Target: target, Reason: last.why.Message})
	if last.stage != failed || hold.Lasting() {
		return
	}
	const mostDoublings = 6
	hold.Failures++
	pause := p.cluster.Interval << min(hold.Failures, mostDoublings)
	if restarted {
		pause = max(pause, p.cluster.Restarts.Length)
	}
	hold.Fault, hold.Until = last.why, p.now.Add(pause)
}
