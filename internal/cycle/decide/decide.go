// Package decide turns snapshots into planned operations. It does no I/O and reads no clock:
// it edits only the groups' records.
package decide

import (
	"slices"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// Tuner is engine.Step, unless a test scripts the decisions.
type Tuner func(engine.Strategy, tuner.Problem, *engine.State, tuner.Observation) tuner.Decision

// Needed reports whether a measured window is worth a decision. While changes are under way that takes
// something new: a sample, or a VM that is short of something. Nothing is decided while originals are put back.
func Needed(g *observe.Group) bool {
	if g.Policy.Leaving() {
		return false
	}
	sampled := func(app *observe.App) bool { return app.State.Sample != nil }
	pressed := func(vm *observe.VM) bool {
		busy := func(share *float64) bool { return share != nil && *share >= guard.MemoryFill }
		return !vm.Has(underWay) && (busy(vm.State.Usage.CPU) || busy(vm.State.Usage.Memory))
	}
	return !g.Has(underWay) || slices.ContainsFunc(g.Apps, sampled) || slices.ContainsFunc(g.VMs, pressed)
}

func underWay(op *record.Operation) bool { return op.UnderWay() }

// Decide asks the tuner about some measured groups of one cluster together, so that it can divide what they share.
// budgetLeft is what the cluster's budget has not given out.
func Decide(ask Tuner, groups []*observe.Group, budgetLeft resources.Size) {
	var state engine.State
	for _, g := range groups {
		prepare(g)
		state.Add(g.Record.State)
	}
	problem, seen := buildProblem(groups, budgetLeft)
	decision := ask(engine.Strategy(groups[0].Cluster.Spec.Strategy), problem, &state, seen)

	for _, g := range groups {
		members := g.Policy.Members()
		g.Record.State = state.Part(members.VMs, members.Apps)
		g.Record.Intervals++
		for _, app := range g.Apps {
			closeTrial(app)
			noteVerdict(app, decision.Apps[app.Name])
		}
		appendHistory(g)
		planGroup(g, seen, decision)
		followRequests(g)
	}
}

// prepare drops what the last decision has not begun. It is decided afresh, on the new measurements.
func prepare(g *observe.Group) {
	operation.Drop(g, func(op *record.Operation) bool {
		goesBack := op.Undo && op.Kind == record.Restart
		return !op.Requested && !goesBack && !g.VM(op.Target.VM).Has((*record.Operation).Begun)
	})
	for _, vm := range g.VMs {
		for _, p := range vm.Parameters {
			if len(p.Running) > 0 && (outgrowsVM(p) || storedOutOfBounds(p)) {
				lowest, _ := p.Spread()
				p.State.Tuned = &lowest
			}
		}
		if vm.Fleet != nil {
			checkFleet(vm)
		} else {
			vm.State.Scale.Fault, vm.State.Scale.Recommended = vm.FleetFault, 0
		}
	}
}

// outgrowsVM reports whether a VM has shrunk under a tuned value that its server or file lost.
func outgrowsVM(p *observe.Parameter) bool {
	return p.Lagging() && p.On.Unsteady() == nil && !p.On.HasNewcomer() && !p.Fits(*p.State.Tuned)
}

// storedOutOfBounds reports whether the bounds rule out a tuned value that only waits for the next start.
// The tuner sees what runs, so it would never replace that one.
func storedOutOfBounds(p *observe.Parameter) bool {
	tuned := p.State.Tuned
	lowest, _ := p.Spread()
	return p.NeedsRestart && tuned != nil && p.Operation() == nil && !p.Range.Holds(*tuned) && p.Range.Holds(lowest)
}

// closeTrial ends a trial that this interval has judged. The first interval after a restart judges none,
// as caches are cold.
func closeTrial(app *observe.App) {
	trial := app.State.Trial
	switch {
	case trial == nil || app.Disturbed():
	case app.Blocked() != nil:
		app.State.Trial = nil
	case trial.AfterRestart && !trial.Warm:
		trial.Warm = true
	case app.State.Sample != nil:
		app.State.Trial = nil
	}
}
