package cycle

import (
	"context"
	"slices"

	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/resources"
)

// place follows each decision, in either mode. It reads the hosts, which decide may not, and plans moves.
func (r *Runner) place(ctx context.Context, groups []*observe.Group, budgetLeft resources.Size) {
	cluster, spec := groups[0].Cluster, groups[0].Cluster.Spec.Placement
	if spec == nil || cluster.Leaving() {
		for _, g := range groups {
			g.Record.Relocation.Off()
			g.Record.PlacementFault = nil
		}
		return
	}
	if slices.ContainsFunc(groups, func(g *observe.Group) bool {
		return g.Has(func(op *record.Operation) bool { return op.To.Host != "" })
	}) {
		return
	}

	var state relocation.State
	for _, g := range groups {
		state.Add(g.Record.Relocation)
	}
	var trouble *fault.Fault
	if err := relocation.Plan(ctx, relocation.Cluster{
		Platforms: r.Platforms, Metrics: groups[0].Metrics, Now: groups[0].Now, State: &state,
		Goal: placement.Goal(spec.Goal), Cooldown: spec.Cooldown.Duration, Window: cluster.Measured(),
		Delay:    cluster.Cadence.Delay,
		Machines: decide.Movable(groups, budgetLeft),
	}); err != nil {
		trouble = fault.From(err, "PlacementFailed")
	}
	for _, g := range groups {
		g.Record.Relocation, g.Record.PlacementFault = state.Part(g.Policy.Members().VMs), trouble
	}
	if cluster.Auto() {
		decide.PlanMoves(groups, state.Plan)
	}
}
