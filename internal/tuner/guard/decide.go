package guard

import (
	"cmp"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Plan is a configuration with the reason for each change in it.
type Plan struct {
	Config  tuner.Config
	Reasons map[tuner.Knob]string
}

// Resize plans a VM's size.
func (p Plan) Resize(vm string, size resources.Size, reason string) {
	p.Config.VMs[vm] = size
	p.Reasons[tuner.Knob{Name: vm}] = reason
}

// Set plans a parameter's value.
func (p Plan) Set(app, parameter string, value int64, reason string) {
	p.Config.Parameters[app][parameter] = value
	p.Reasons[tuner.Knob{App: app, Name: parameter}] = reason
}

// Proposal is what a strategy asks for.
type Proposal struct {
	// Next is to be run, and Best is to be recommended.
	Next, Best Plan
	// Earned names the VMs whose one-way growth rests on evidence other than saturation.
	Earned map[string]bool
	// Explores means that the strategy searches CPU sizes on live traffic, where they can be taken back at no cost.
	Explores bool
	// Reports may leave out the verdict, and the applications that were not measured.
	Reports map[string]tuner.AppReport
}

// Hold returns the proposal that changes nothing, for a strategy to fill in.
func (g *Guard) Hold() Proposal {
	return Proposal{Next: g.plan(), Best: g.plan(), Earned: map[string]bool{}, Reports: map[string]tuner.AppReport{}}
}

func (g *Guard) plan() Plan {
	return Plan{Config: g.Seen.Config.Clone(), Reasons: map[tuner.Knob]string{}}
}

// Decide makes a proposal safe, and records what it changes so that the next interval can judge it.
func (g *Guard) Decide(proposal Proposal) tuner.Decision {
	if g.week != nil {
		g.follow(proposal)
	}
	next := g.enforce(proposal.Next, Now, proposal.Earned)
	best := g.enforce(proposal.Best, Eventually, nil)
	for _, vm := range g.Problem.VMs {
		if why := g.whyOrderWaits(vm); why != "" {
			g.waits[vm.Name] = why
		}
	}
	g.openTrials(next.Config)
	if g.week != nil && !g.Seen.Passive {
		g.rememberRestarts(next.Config)
	}

	decision := tuner.Decision{
		Config:      next.Config,
		Recommended: best.Config,
		Reasons:     map[tuner.Knob]string{},
		Apps:        make(map[string]tuner.AppReport, len(g.Problem.Apps)),
	}
	now := g.Seen.Config
	for _, plan := range []Plan{best, next} {
		for knob, reason := range plan.Reasons {
			if knob.App == "" && plan.Config.VMs[knob.Name] != now.VMs[knob.Name] ||
				knob.App != "" && plan.Config.Parameters[knob.App][knob.Name] != now.Parameters[knob.App][knob.Name] {
				decision.Reasons[knob] = reason
			}
		}
	}
	for _, vm := range g.Problem.VMs {
		if need := g.week[vm.Name]; need != nil && need.Evidence != "" {
			tuner.Put(&decision.Evidence, vm.Name, need.Evidence)
		}
		if g.state.VMs.Recall(vm.Name).Cached {
			tuner.Put(&decision.Cached, vm.Name, true)
		}
		if waits := cmp.Or(g.missingEvidence(vm.Name), g.Collapsed(vm.Name), g.waits[vm.Name]); waits != "" {
			tuner.Put(&decision.Waits, vm.Name, waits)
		}
	}
	for _, app := range g.Problem.Apps {
		decision.Apps[app.Name] = g.report(app, proposal.Reports[app.Name])
	}
	return decision
}

func (g *Guard) report(app tuner.App, report tuner.AppReport) tuner.AppReport {
	report.Verdict, report.Elsewhere = g.verdicts[app.Name], g.elsewhere[app.Name]
	var collapsed string
	for _, name := range app.VMs {
		collapsed = cmp.Or(collapsed, g.Collapsed(name))
	}
	switch {
	case g.Undoing(app.Name):
		report.Summary, report.Settled, report.Undoing = g.undo[app.Name].reason, false, true
	case g.holds[app.Name] != "":
		report.Summary = g.holds[app.Name]
	case g.Seen.Disturbed[app.Name] && g.judged(app.Name):
		report.Summary = "a change is under way: " + Describe(app.SLO, g.Seen.Apps[app.Name])
		report.Settled = false
	case collapsed != "" && report.Verdict != tuner.Missed:
		report.Summary = "holding: " + collapsed
	case report.Summary != "":
	case report.Verdict == tuner.Unknown:
		report.Summary = "holding: this interval has no usable sample"
	case report.Verdict == tuner.Idle:
		report.Summary = "holding: the application has no traffic"
	default:
		report.Summary = Describe(app.SLO, g.Seen.Apps[app.Name])
	}
	return report
}
