package operation

import (
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
)

// Resume brings a record's operations into line with a fresh snapshot, before anything is decided. It removes those
// whose target has left the policy, and finds those that a pass began without saving it. It only edits the record.
func Resume(g *observe.Group) {
	unasked := func(op *record.Operation) bool { return !op.Requested }
	if !g.Cluster.Auto() && g.Has(unasked) {
		// Calling one off would be a write. A platform finishes it or gives it up by itself.
		g.Record.Operations = slices.DeleteFunc(g.Record.Operations, unasked)
		g.Log(v1alpha1.Decision{Action: v1alpha1.ActionAbandon, Reason: "the mode was changed during a change"})
	}
	g.Record.Operations = slices.DeleteFunc(g.Record.Operations, func(op *record.Operation) bool {
		if op.Kind != record.SetParameter {
			return g.VM(op.Target.VM) == nil
		}
		p := g.Parameter(op.Target)
		return p == nil || !ptr.Equal(p.State.Tuned, &op.To.Parameter)
	})
	for _, op := range g.Record.Operations {
		m := g.VM(op.Target.VM).Machine(op.Target.Machine)
		switch {
		case m == nil || op.Begun():
		case begun(op, *m):
			op.Phase, op.Since, op.Deadline, op.Asked = record.Running, g.Now, g.Now.Add(m.Deadline), op.To.Size
			announce(g, op)
		case op.Kind == record.Restart && m.Boot != op.Boot:
			// It has started anew by itself, so what was checked for the last boot is checked again.
			op.Phase = record.Planned
		}
	}
}

func begun(op *record.Operation, m platform.Machine) bool {
	switch op.Kind {
	case record.Resize:
		return m.Requested == op.To.Size && op.From.Size != op.To.Size
	case record.Restart:
		// The size is written first, so it shows even a restart that was only half asked for.
		sized := op.From != op.To
		down := m.Boot != op.Boot || !op.Undo && !observe.Resizable(m)
		return op.Phase == record.Admitted && m.Requested == op.To.Size && (sized || down)
	default:
		return false
	}
}

// Outdate follows a long absence of the operator, or a jump of the clock. What was decided before is not begun,
// but for the way back of a machine that is down. What is on its way gets its time anew.
func Outdate(g *observe.Group) {
	for _, vm := range g.VMs {
		for machine := range vm.State.Permits {
			vm.State.Permits[machine] = g.Now.Add(permitLife / 2)
		}
	}
	for _, op := range g.Record.Operations {
		m := g.VM(op.Target.VM).Machine(op.Target.Machine)
		if op.Kind == record.Restart && op.UnderWay() && m != nil && m.Boot == op.Boot && observe.Steady(*m) {
			op.Phase = record.Cancelled
		}
		if p := g.Parameter(op.Target); p != nil && op.UnderWay() && !op.Undo && !confirmed(p, op.To.Parameter) {
			op.Phase = record.Cancelled
		}
		op.Since, op.Deadline = g.Now, g.Now.Add(verifyPatience(g.Cluster))
	}
	if Drop(g, func(op *record.Operation) bool {
		return op.Kind != record.Restart || !op.Undo || g.VM(op.Target.VM).Unsteady() == nil
	}) {
		g.Log(v1alpha1.Decision{
			Action: v1alpha1.ActionAbandon,
			Reason: "the operator was away for so long that the measurements behind the change are out of date",
		})
	}
}
