package decide

import (
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
)

// Notice takes in what cannot wait for the window to end: edits, jumps in time, other writers, memory that was
// taken away, new replicas, requests and a deletion.
func Notice(g *observe.Group) {
	operation.Resume(g)
	noticeTime(g)
	edited := noticeEdits(g)
	noticeOtherWriters(g, edited)
	for _, vm := range g.VMs {
		if vm.OptOut() != platform.NoOptOut {
			dropRuledOut(vm)
		}
		dropFrozen(vm)
		relieveShortfall(vm)
		initReplicas(vm)
	}
	noticeRequests(g)
	if g.Policy.Leaving() && g.Record.Restored != g.Policy.Revision() && len(g.Record.Operations) == 0 {
		planRestore(g)
	}
}

// dropRuledOut drops what a VM has opted out of since it was planned. The way back from a failure still goes on.
func dropRuledOut(vm *observe.VM) {
	operation.Drop(vm.Group, func(op *record.Operation) bool {
		return op.Target.VM == vm.Name && !op.Undo && (op.Kind == record.Restart || vm.OptedOut() != nil)
	})
}

// noticeTime carries on after the operator was away, or its clock has jumped.
func noticeTime(g *observe.Group) {
	const longestPass = 5 * time.Minute
	window, interval := g.Record.Window, g.Cluster.Interval
	switch {
	case window == nil:
		// An upgrade or a regrouping has left no window, so only the deadlines tell how long ago that was.
		if g.Has(func(op *record.Operation) bool { return g.Now.Sub(op.Deadline) > longestPass }) {
			operation.Outdate(g)
		}
	case g.Now.Sub(g.WindowEnd()) > max(interval, longestPass):
		operation.Outdate(g)
	case window.Start.Sub(g.Now) > interval+time.Minute:
		operation.Outdate(g)
		setBack(g, window.Start.Sub(g.Now))
	}
}

// setBack follows a clock that was set back, so that nothing waits for a time that has moved away.
func setBack(g *observe.Group, by time.Duration) {
	shift := func(times ...*time.Time) {
		for _, at := range times {
			if !at.IsZero() {
				*at = at.Add(-by)
			}
		}
	}
	for _, vm := range g.VMs {
		shift(&vm.State.Hold.Until, &vm.State.Hold.GrowAt, &vm.State.Scale.Hold.Until, &vm.State.Scale.Asked)
		for _, p := range vm.Parameters {
			shift(&p.State.Hold.Until)
		}
	}
	for _, app := range g.Apps {
		shift(&app.State.Measured)
	}
	for key, rest := range g.Record.Relocation.Machines {
		shift(&rest.Since)
		g.Record.Relocation.Machines[key] = rest
	}
	for i := range g.Record.Decisions {
		if at := &g.Record.Decisions[i].Time.Time; at.After(g.Now) {
			*at = g.Now.Truncate(time.Second)
		}
	}
	g.Record.History = slices.DeleteFunc(g.Record.History, func(point record.Point) bool {
		return point.Time.After(g.Now)
	})
	g.Record.Window = nil
}

// noticeEdits gives each edited member a clean slate, but keeps what was learnt. It reports whether there was one.
func noticeEdits(g *observe.Group) bool {
	vms := slices.DeleteFunc(slices.Clone(g.VMs), func(vm *observe.VM) bool { return !vm.Edited() })
	apps := slices.DeleteFunc(slices.Clone(g.Apps), func(app *observe.App) bool { return !app.Edited() })
	if len(vms)+len(apps) == 0 {
		return false
	}
	// What has not begun may be outside the new bounds. What has is followed to its end.
	if operation.Drop(g, func(op *record.Operation) bool {
		if p := g.Parameter(op.Target); p != nil {
			return p.App.Edited() && op.From != op.To
		}
		return g.VM(op.Target.VM).Edited() && !op.Undo
	}) {
		g.Log(v1alpha1.Decision{Action: v1alpha1.ActionAbandon, Reason: "the policy was edited before a change began"})
	}
	for _, vm := range vms {
		state := vm.State
		state.Revision = vm.Revision
		state.Hold, state.Scale.Hold, state.Scale.Count, state.Backlog.Retry = record.Hold{}, record.Hold{}, 0, time.Time{}
	}
	for _, app := range apps {
		app.State.Revision, app.State.Backlog.Retry = g.Cluster.AppRevision(app.App), time.Time{}
		for _, p := range app.Parameters {
			p.State.Hold, p.State.TooLow, p.State.TooHigh = record.Hold{}, nil, nil
		}
	}
	resumeYielded(g)
	return true
}
