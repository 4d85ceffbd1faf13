package cycle

import (
	"context"
	"fmt"
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// movable is the cluster as the relocator sees it.
func (p *pass) movable() relocation.Cluster {
	cluster := relocation.Cluster{State: &p.record.Relocation, Window: p.cluster.Interval - p.cluster.Settle}
	if spec := p.cluster.Spec.Placement; spec != nil {
		cluster.Goal, cluster.Cooldown = placement.Goal(spec.Goal), spec.Cooldown.Duration
	}
	for _, g := range p.groups {
		growth, wanted := g.growth(), p.wish(g)
		for _, m := range g.machines {
			cluster.Machines = append(cluster.Machines, relocation.Machine{Machine: m, CPU: g.state.Usage.CPU, Growth: growth, Wanted: wanted})
		}
	}
	return cluster
}

// growth is the most that a trusted forecast expects the load of the group's applications to rise by.
func (g *group) growth() float64 {
	growth := 1.0
	for _, a := range g.tenants {
		if forecast, sample := a.state.Report.Forecast, a.state.Sample; forecast != nil && forecast.Trusted && sample != nil && sample.Load() > 0 {
			growth = max(growth, forecast.Load/sample.Load())
		}
	}
	return growth
}

// wish is the size that a group is about to grow to, or would if there were room. The tuner never asks
// for more than the platform has, so the latter is read from a busy VM that has reached that limit.
func (p *pass) wish(g *group) resources.Size {
	if resize, resizing := p.stepResize(g); resizing {
		return resize.To
	}
	suffers := p.cluster.Spec.Goal == v1alpha1.GoalUtilization ||
		slices.ContainsFunc(g.tenants, func(a *app) bool { return a.state.Report.Verdict == tuner.Missed })
	if !suffers || p.untuned(g) != nil || p.frozen(g) != nil {
		return resources.Size{}
	}
	size, ceiling, bands := g.size(), p.limits(g).Live.Ceiling, p.bands()
	if spare := g.machines[0].Spare; spare != nil {
		ceiling = ceiling.Min(size.Plus(*spare))
	}
	cpu, memory, _ := g.ranges()
	left, replicas := p.budgetLeft(), int64(len(g.machines))
	more := func(grid resources.Range, has, ceiling, left int64, used *float64, band tuner.Band) int64 {
		if used == nil || *used <= band.High || has+grid.Step <= ceiling {
			return has
		}
		return max(has, grid.Floor(min(grid.Ceil(int64(float64(has)**used/band.High)+1), has+left/replicas)))
	}
	return resources.Size{
		CPU:    more(cpu, size.CPU, ceiling.CPU, left.CPU, g.state.Usage.CPU, bands.CPU),
		Memory: more(memory, size.Memory, ceiling.Memory, left.Memory, g.state.Usage.Memory, bands.Memory),
	}
}

// rebuilding reports whether one of the group's Xen domains is moving, which gives it a new Boot with no restart.
func (p *pass) rebuilding(g *group) bool {
	moving := p.record.Relocation.Moving
	return moving != nil && moving.Xen && moving.VM == g.Name
}

// planMoves follows each decision, in either mode.
func (p *pass) planMoves(ctx context.Context) {
	if p.record.PlacementFault = nil; p.cluster.Spec.Placement == nil {
		return
	}
	if _, err := p.Relocator.Plan(ctx, p.movable(), p.metrics); err != nil {
		p.record.PlacementFault = fault.From(err, "PlacementFailed")
	}
}

// makeMoves follows the move that is under way, and begins the next one between steps.
func (p *pass) makeMoves(ctx context.Context) {
	state := &p.record.Relocation
	var err error
	switch {
	case !p.cluster.Auto():
		// Calling it off would be a write. The platform finishes it or gives it up by itself.
		if state.Moving = nil; p.cluster.Spec.Placement == nil {
			*state = relocation.State{}
		}
	case p.cluster.Spec.Placement == nil || p.cluster.Leaving():
		err = p.Relocator.Cancel(ctx, p.movable())
	case state.Moving != nil || p.record.Step == nil:
		var report relocation.Report
		report, err = p.Relocator.Advance(ctx, p.movable())
		p.polling = p.polling || report.Busy
		for _, event := range report.Events {
			p.noteMove(event)
		}
	}
	if err != nil {
		p.record.PlacementFault = fault.From(err, "PlacementFailed")
	}
}

func (p *pass) noteMove(event relocation.Event) {
	decision := v1alpha1.Decision{Action: v1alpha1.ActionChange, Target: event.VM, From: "host " + event.From, To: "host " + event.To, Reason: event.Reason}
	if event.Outcome != relocation.Started {
		decision.Action, decision.Reason = v1alpha1.ActionAbandon, fmt.Sprintf("%s: %s", event.Machine, event.Detail)
	}
	if event.Outcome != relocation.Arrived {
		p.log(decision)
	}
	if event.Outcome != relocation.Started && event.Outcome != relocation.Dropped {
		p.spoilWindow()
	}
}
