package cycle

import (
	"cmp"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Report is the state of a cluster after one call to Advance.
type Report struct {
	// Due is when there is more to do.
	Due time.Time
	// Measured is set if this call ended a window, Late after it was due.
	Measured bool
	Late     time.Duration
	// Decided holds what this call decided.
	Decided []v1alpha1.Decision
	// Restored means that deleted objects may go: their originals are back, as far as they can be.
	Restored bool
	// Applying says what the step in progress waits for.
	Applying *fault.Fault

	VMs  []VMReport
	Apps []AppReport
}

// VMReport is the state of one entry of spec.vms.
type VMReport struct {
	Name     string
	Replicas int
	// RecommendedReplicas is zero for an entry that is not scaled.
	RecommendedReplicas int64
	// Size is that of one replica, and Total that of all.
	Size, Total resources.Size
	Recommended *resources.Size
	Original    *record.VMPoint
	Usage       tuner.Usage
	// UsageFault says why use is unknown, in the last window or in the past.
	UsageFault *fault.Fault
	// Missing says why the entry has no machine, and Held why it cannot be tuned freely.
	Missing, Held *fault.Fault
	// Waiting says why it is not at its recommended size, if nothing else does.
	Waiting string
	// Evidence is what Recommended rests on. Deferred says what a saving waits for, and until when.
	Evidence, Deferred string
}

// Message says why the entry is not at its recommended size, and what a saving waits for.
func (r VMReport) Message() string {
	obstacle := r.Waiting
	if r.Held != nil {
		obstacle = r.Held.Message
	}
	if obstacle == "" || r.Deferred == "" {
		return obstacle + r.Deferred
	}
	return r.Deferred + "; " + obstacle
}

// AppReport is the state of one AppTuning.
type AppReport struct {
	policy.App

	// Blocked says why the application is not tuned at all.
	Blocked *fault.Fault
	// Unread says why its past cannot be read.
	Unread     *fault.Fault
	Last       record.App
	Parameters []ParameterReport
}

// ParameterReport is the state of one parameter. A value that is unknown is nil.
type ParameterReport struct {
	Name                         string
	Scale                        parameter.Scale
	Current, Stored, Recommended *int64
	// Broken needs the user's attention. Held also covers what passes by itself.
	Broken, Held *fault.Fault
}

func (p *pass) describe() {
	const fastestPoll, slowestPoll = 100 * time.Millisecond, 5 * time.Second
	poll := p.Clock.Now().Add(min(max(p.cluster.Interval/20, fastestPoll), slowestPoll))
	switch {
	case p.again:
		p.report.Due = p.now
	case p.record.Window == nil || p.polling && poll.Before(p.windowEnd()):
		p.report.Due = poll
	default:
		p.report.Due = p.windowEnd()
	}
	if !p.readAt.IsZero() && p.readAt.Before(p.report.Due) {
		p.report.Due = p.readAt
	}
	p.report.Restored = p.record.Step == nil && p.record.Restored == p.record.Revision
	for _, g := range p.groups {
		p.report.VMs = append(p.report.VMs, p.describeGroup(g))
	}
	for _, a := range p.apps {
		report := AppReport{App: a.App, Blocked: a.blocked(), Last: *a.state}
		if report.Blocked == nil {
			report.Unread = a.state.Backlog.Fault
		}
		for _, s := range a.settings {
			report.Parameters = append(report.Parameters, p.describeSetting(s))
		}
		p.report.Apps = append(p.report.Apps, report)
	}
}

func (p *pass) describeGroup(g *group) VMReport {
	report := VMReport{Name: g.Name, Replicas: len(g.machines), Original: g.state.Original, Missing: g.fault, Held: p.untuned(g)}
	if g.fault != nil {
		return report
	}
	report.Size, report.Total = g.size(), g.total(running)
	report.Recommended, report.Usage, report.UsageFault = g.state.Recommended, g.state.Usage, g.state.UsageFault
	if report.Held == nil {
		report.UsageFault = cmp.Or(report.UsageFault, g.state.Backlog.Fault)
	}

	report.Evidence, report.Deferred = g.state.Evidence, g.state.Wait

	_, _, emptyBounds := g.ranges()
	report.Held = cmp.Or(report.Held, g.state.Hold.Active(p.now), g.managed(), emptyBounds, p.scaleHeld(g))
	report.RecommendedReplicas = g.state.Scale.Recommended
	for _, m := range g.machines {
		if m.Progress == platform.Unreachable || m.Progress == platform.Refused {
			report.Held = cmp.Or(report.Held, fault.New("VM"+fault.Reason(m.Progress), "%s: %s", m.Name, m.Detail))
		}
		if len(m.Obstacles) > 0 {
			report.Held = cmp.Or(report.Held, m.Obstacles[0].About(m.Name))
		}
	}

	switch best := report.Recommended; {
	case best == nil || *best == report.Size:
		report.Waiting = g.state.Scale.Note
	case !p.cluster.Auto():
		report.Waiting = "mode is Recommend"
	case report.Deferred != "" && (p.limits(g).Live.Holds(*best) || p.cluster.Restarts.Open(p.now)):
		// Only the tuner's own wait stands in the way.
	case p.limits(g).Live.Holds(*best):
		report.Waiting = "on its way"
	case p.cluster.Restarts.Open(p.now):
		report.Waiting = "it needs a restart, and the restart window is open"
	case p.cluster.Restarts.Exists():
		report.Waiting = "it needs a restart; the restart window opens at " + p.cluster.Restarts.Next(p.now).Format(time.RFC3339)
	default:
		report.Waiting = "it needs a restart; set spec.restartWindow to allow one"
	}
	return report
}

func (p *pass) describeSetting(s *setting) ParameterReport {
	report := ParameterReport{Name: s.Name, Scale: s.Scale, Stored: s.stored.Value, Recommended: s.state.Recommended}
	if s.group.fault != nil {
		return report
	}
	report.Broken, report.Held = s.unwritable(), cmp.Or(p.held(s), s.serverFault)
	if len(s.running) > 0 {
		_, highest := s.spread()
		report.Current = &highest
	}
	return report
}
