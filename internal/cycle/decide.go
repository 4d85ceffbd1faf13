package cycle

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/record"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// decide asks the tuner, and records a step if anything is to be written.
func (p *pass) decide(samples map[string]tuner.Sample) {
	p.report.Late = p.Clock.Now().Sub(p.windowEnd())
	p.report.Measured = true
	p.record.Intervals++
	for _, a := range p.apps {
		for _, s := range a.settings {
			// The VM has shrunk under a value that its server lost.
			if s.lost() && s.group.unsteady() == nil && !s.group.hasNewcomer() && !s.fits(*s.state.Tuned) {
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
	decision := p.Tuner(engine.Strategy(p.cluster.Spec.Strategy), problem, &p.record.Engine, seen)

	step := &record.Step{Started: p.now, Deadline: p.now.Add(p.patience()), MayRestart: seen.MayRestart}
	repairs := false
	for _, g := range p.groups {
		p.planResize(step, g, seen.Config, decision)
	}
	for _, a := range p.apps {
		p.noteVerdict(a, decision.Apps[a.Name])
		for _, s := range a.settings {
			p.planChange(step, s, seen.Config, decision)
			repairs = repairs || s.lagging()
		}
	}
	if len(step.VMs)+len(step.Parameters) == 0 && !repairs {
		p.openWindow(nil, false)
		return
	}
	p.record.Step, p.record.Window = step, nil
	p.again = true
}

func (p *pass) planResize(step *record.Step, g *group, now tuner.Config, decision tuner.Decision) {
	from, posed := now.VMs[g.Name]
	advised := g.state.Recommended
	if g.state.Recommended = nil; !posed {
		return
	}
	to, best := decision.Config.VMs[g.Name], decision.Recommended.VMs[g.Name]
	g.state.Recommended = &best
	entry := v1alpha1.Decision{Target: g.Name, From: FormatSize(from), Reason: decision.Reasons[tuner.Knob{Name: g.Name}]}
	switch {
	case p.cluster.Auto() && to != from:
		entry.Action, entry.To = v1alpha1.ActionChange, FormatSize(to)
		put(&step.VMs, g.Name, record.Resize{From: from, To: to})
	case p.cluster.Auto() && g.hasNewcomer() && cmp.Or(g.unsteady(), g.state.Hold.Active(p.now)) == nil:
		entry = v1alpha1.Decision{Action: v1alpha1.ActionChange, Target: g.Name, To: FormatSize(from), Reason: "a new replica is brought to the size of the others"}
		put(&step.VMs, g.Name, record.Resize{From: from, To: from})
	case best != from && !ptr.Equal(advised, &best):
		entry.Action, entry.To = v1alpha1.ActionRecommend, FormatSize(best)
	default:
		return
	}
	p.log(entry)
}

func (p *pass) planChange(step *record.Step, s *setting, now tuner.Config, decision tuner.Decision) {
	from, posed := now.Parameters[s.app.Name][s.Name]
	advised := s.state.Recommended
	if s.state.Recommended = nil; !posed {
		return
	}
	to, best := decision.Config.Parameters[s.app.Name][s.Name], decision.Recommended.Parameters[s.app.Name][s.Name]
	s.state.Recommended = &best
	entry := v1alpha1.Decision{Target: s.key(), From: s.Scale.Display(from), Reason: decision.Reasons[tuner.Knob{App: s.app.Name, Name: s.Name}]}
	switch {
	case p.cluster.Auto() && to != from:
		entry.Action, entry.To = v1alpha1.ActionChange, s.Scale.Display(to)
		put(&step.Parameters, s.key(), record.Change{From: from, Returns: ptr.Equal(s.state.Former, &to)})
		s.state.Tuned, s.state.Former = &to, &from
	case s.lost():
		entry = v1alpha1.Decision{Action: v1alpha1.ActionChange, Target: s.key(), To: entry.From, Reason: "a server has lost its tuned value, so it is set again"}
	case best != from && !ptr.Equal(advised, &best):
		entry.Action, entry.To = v1alpha1.ActionRecommend, s.Scale.Display(best)
	default:
		return
	}
	p.log(entry)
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

// Quantities writes a size as the API has it.
func Quantities(size tuner.Size) v1alpha1.Size {
	return v1alpha1.Size{
		CPU:    *resource.NewMilliQuantity(size.CPU, resource.DecimalSI),
		Memory: *resource.NewQuantity(size.Memory*mebibyte, resource.BinarySI),
	}
}

// FormatSize writes a size for people.
func FormatSize(size tuner.Size) string {
	quantities := Quantities(size)
	return fmt.Sprintf("%s CPU, %s", &quantities.CPU, &quantities.Memory)
}
