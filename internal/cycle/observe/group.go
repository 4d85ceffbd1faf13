package observe

import (
	"cmp"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
)

// Group is the snapshot that the phases of one pass hand on.
type Group struct {
	Policy policy.Group
	// Cluster is the policy's, with an interval that fits the record's cadence.
	Cluster *policy.Cluster
	Record  *record.Record
	Metrics application.Querier
	// Now is when the snapshot was begun.
	Now time.Time

	VMs  []*VM
	Apps []*App

	// Decided holds what this pass has logged.
	Decided []v1alpha1.Decision
}

// VM returns nil for a name that is not in the group.
func (g *Group) VM(name string) *VM {
	if i := slices.IndexFunc(g.VMs, func(vm *VM) bool { return vm.Name == name }); i >= 0 {
		return g.VMs[i]
	}
	return nil
}

// Parameter returns nil for a target that is not a parameter of the group.
func (g *Group) Parameter(target record.Target) *Parameter {
	if vm := g.VM(target.VM); vm != nil {
		if i := slices.IndexFunc(vm.Parameters, func(p *Parameter) bool { return p.Target() == target }); i >= 0 {
			return vm.Parameters[i]
		}
	}
	return nil
}

// Has reports whether any of the group's operations matches.
func (g *Group) Has(match func(*record.Operation) bool) bool {
	return slices.ContainsFunc(g.Record.Operations, match)
}

// Log adds a decision to the record.
func (g *Group) Log(decision v1alpha1.Decision) {
	decision.Time.Time = g.Now.Truncate(time.Second)
	decision.Reason = fault.Unnamed(cmp.Or(decision.Machine, decision.Target), decision.Reason)
	g.Decided = append(g.Decided, decision)
	all := append([]v1alpha1.Decision{decision}, g.Record.Decisions...)
	g.Record.Decisions = all[:min(len(all), record.KeptDecisions)]
}
