package cycle

import (
	"cmp"
	"context"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// decide asks the tuner, and records a step if anything is to be written.
func (p *pass) decide(ctx context.Context, samples map[string]tuner.Sample) {
	p.report.Late = p.Clock.Now().Sub(p.windowEnd())
	p.report.Measured = true
	p.record.Intervals++
	for _, a := range p.apps {
		for _, s := range a.settings {
			// The VM has shrunk under a value that its server or file lost.
			if s.lagging() && len(s.running) > 0 && s.group.unsteady() == nil && !s.group.hasNewcomer() && !s.fits(*s.state.Tuned) {
				lowest, _ := s.spread()
				s.state.Tuned = &lowest
			}
		}
	}

	problem, seen := p.pose()
	seen.Apps, seen.Usage = samples, map[string]tuner.Usage{}
	for _, vm := range problem.VMs {
		seen.Usage[vm.Name] = p.record.VMs[vm.Name].Usage
	}
	p.offerScaling(ctx, problem.VMs)
	decision := p.Tuner(engine.Strategy(p.cluster.Spec.Strategy), problem, &p.record.State, seen)
	p.closeTrials()

	for _, a := range p.apps {
		p.noteVerdict(a, decision.Apps[a.Name])
	}
	p.chronicle()

	for _, g := range p.groups {
		p.planResize(g, seen, decision)
		if count, scalable := decision.Replicas[g.Name]; scalable {
			p.planScale(g, count)
		}
	}
	for _, a := range p.apps {
		for _, s := range a.settings {
			p.planChange(s, seen, decision)
		}
	}
	if step := p.record.Step; step != nil {
		step.MayRestart = seen.MayRestart
	} else {
		p.openWindow()
	}
	if p.record.Window != nil && p.report.Late > p.cluster.Interval/10 {
		p.stagger()
	}
}

// step returns the step in progress, and begins one if there is none.
func (p *pass) step() *record.Step {
	if p.record.Step == nil {
		trials := ptr.Deref(p.record.Window, record.Window{}).Trials
		p.record.Step, p.record.Window = &record.Step{Started: p.now, Trials: trials}, nil
	}
	p.extendDeadline(p.patience())
	p.again = true
	return p.record.Step
}

func (p *pass) planResize(g *group, seen tuner.Observation, decision tuner.Decision) {
	knob := tuner.Knob{Name: g.Name}
	from, posed := seen.Config.VMs[g.Name]
	if !posed {
		g.state.Recommended, g.state.Evidence, g.state.Wait = nil, "", ""
		return
	}
	to, best := decision.Config.VMs[g.Name], decision.Recommended.VMs[g.Name]
	evidence, wait := cmp.Or(decision.Evidence[g.Name], decision.Reasons[knob]), decision.Waits[g.Name]
	if p.unread(g) {
		wait = waitUnread
		// Advice does not fall on a past that may lack the peak.
		if least := ptr.Deref(g.state.Recommended, from).Min(from); best.Max(least) != best {
			best, evidence = best.Max(least), ""
		}
	}
	if usage := seen.Usage[g.Name]; usage.CPU == nil && usage.Memory == nil && g.state.Recommended != nil && to == from {
		// An interval without metrics is no reason for other advice.
		best = *g.state.Recommended
	}
	standing := best != from && ptr.Equal(g.state.Recommended, &best)
	if evidence != "" || !standing {
		g.state.Evidence = evidence
	}
	g.state.Recommended, g.state.Wait = &best, wait
	free := !seen.Passive && !seen.Frozen[knob]
	switch {
	case free && to != from:
		p.resizeTo(g, to, decision.Reasons[knob])
	case free && g.hasNewcomer():
		p.resizeTo(g, from, reasonNewcomer)
	case best != from && !standing:
		p.log(v1alpha1.Decision{Action: v1alpha1.ActionRecommend, Target: g.Name, From: from.String(), To: best.String(), Reason: decision.Reasons[knob]})
	}
}

func (p *pass) resizeTo(g *group, to resources.Size, reason string) {
	from := g.size()
	g.keepOriginal()
	put(&p.step().VMs, g.Name, record.Resize{From: from, To: to})
	p.log(v1alpha1.Decision{Action: v1alpha1.ActionChange, Target: g.Name, From: from.String(), To: to.String(), Reason: reason})
}

func (p *pass) planChange(s *setting, seen tuner.Observation, decision tuner.Decision) {
	knob := tuner.Knob{App: s.app.Name, Name: s.Name}
	from, posed := seen.Config.Parameters[s.app.Name][s.Name]
	advised := s.state.Recommended
	if s.state.Recommended = nil; !posed {
		return
	}
	to, best := decision.Config.Parameters[s.app.Name][s.Name], decision.Recommended.Parameters[s.app.Name][s.Name]
	s.state.Recommended = &best
	switch {
	case !seen.Passive && !seen.Frozen[knob] && to != from:
		p.change(s, to, decision.Reasons[knob])
	case s.lagging() && s.unwritable() == nil:
		p.step()
		p.log(v1alpha1.Decision{Action: v1alpha1.ActionChange, Target: s.key(), To: s.Scale.Display(*s.state.Tuned), Reason: "a server or the file lacks this value, so it is set again"})
	case best != from && !ptr.Equal(advised, &best):
		p.log(v1alpha1.Decision{Action: v1alpha1.ActionRecommend, Target: s.key(), From: s.Scale.Display(from), To: s.Scale.Display(best), Reason: decision.Reasons[knob]})
	}
}

func (p *pass) change(s *setting, to int64, reason string) {
	from := *s.value()
	put(&p.step().Parameters, s.key(), record.Change{From: from, Returns: ptr.Equal(s.state.Former, &to) || ptr.Equal(s.state.Original, &to)})
	s.state.Original, s.state.Tuned, s.state.Former = cmp.Or(s.state.Original, &from), &to, &from
	p.log(v1alpha1.Decision{Action: v1alpha1.ActionChange, Target: s.key(), From: s.Scale.Display(from), To: s.Scale.Display(to), Reason: reason})
}

// noteVerdict logs the start of a hold, but not each interval of it.
func (p *pass) noteVerdict(a *app, report tuner.AppReport) {
	if why := cmp.Or(a.blocked(), a.state.SampleFault); why != nil && report.Verdict != tuner.Missed {
		report.Verdict, report.Summary, a.state.Sample = tuner.Unknown, "holding: "+why.Message, nil
	}
	if (report.Verdict == tuner.Unknown || report.Verdict == tuner.Idle) && report.Verdict != a.state.Report.Verdict {
		p.log(v1alpha1.Decision{Action: v1alpha1.ActionHold, Target: a.Name, Reason: report.Summary})
	}
	a.state.Report = report
}
