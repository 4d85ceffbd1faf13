package decide

import (
	"cmp"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/tuner"
)

// WaitUnread is what a saving waits for while a VM's past is being read.
const WaitUnread = "savings wait until its history has been read from Prometheus"

// planGroup notes the tuner's advice, and plans the operations that lead to its decision.
func planGroup(g *observe.Group, seen tuner.Observation, decision tuner.Decision) {
	for _, app := range g.Apps {
		if app.State.Report.Undoing {
			callOffSavings(g, app.Spec.VMs...)
		}
		for _, p := range app.Parameters {
			planParameter(p, seen, decision)
		}
	}
	for _, vm := range g.VMs {
		planVM(vm, seen, decision)
		stopHarmfulShrink(vm)
		if count, scalable := decision.Replicas[vm.Name]; scalable {
			planReplicas(vm, count)
		}
		operation.PlanLagging(vm)
		vm.State.Unraised = nil
		if vm.State.Recommended != nil {
			vm.State.Unraised = checkMinimums(vm)
		}
	}
}

func planParameter(p *observe.Parameter, seen tuner.Observation, decision tuner.Decision) {
	app, knob, advised := p.App.Name, tuner.Knob{App: p.App.Name, Name: p.Name}, p.State.Recommended
	from, stated := seen.Config.Parameters[app][p.Name]
	if !stated {
		p.State.Recommended = nil
		return
	}
	to, best := decision.Config.Parameters[app][p.Name], decision.Recommended.Parameters[app][p.Name]
	p.State.Recommended = &best
	switch {
	case !seen.Passive && !seen.Frozen[knob] && to != from:
		op := operation.PlanValue(p, to, decision.Reasons[knob])
		// A return is stored even if its restart is called off. Only harm is worth a file that no server runs.
		op.Undo = op.Undo && (!p.NeedsRestart || p.App.State.Report.Undoing)
	case best != from && !ptr.Equal(advised, &best) && !p.Lagging():
		p.App.Group.Log(v1alpha1.Decision{
			Action: v1alpha1.ActionRecommend, Target: p.Key(), Reason: decision.Reasons[knob],
			From: p.Scale.Display(from), To: p.Scale.Display(best), Method: operation.ParameterMethod(p),
		})
	}
}

func planVM(vm *observe.VM, seen tuner.Observation, decision tuner.Decision) {
	knob, state := tuner.Knob{Name: vm.Name}, vm.State
	from, stated := seen.Config.VMs[vm.Name]
	if !stated {
		state.Recommended, state.Method, state.Evidence, state.Wait = nil, "", "", ""
		return
	}
	state.Cached = decision.Cached[vm.Name]
	fresh := noteAdvice(vm, decision)
	to, free := decision.Config.VMs[vm.Name], !seen.Passive && !seen.Frozen[knob]
	switch {
	case free && to != from:
		planSize(vm, to, reasonToGrow(vm.Minimum().SizeFor, decision.Reasons[knob]), mayRestartVM(vm))
		return
	case free:
		evenOut(vm, mayRestartVM(vm))
	case !seen.Passive && !changing(vm):
		planMachines(vm, nil, "", mayRestartVM(vm))
	}
	if fresh {
		vm.Group.Log(v1alpha1.Decision{
			Action: v1alpha1.ActionRecommend, Target: vm.Name, Reason: decision.Reasons[knob],
			From: from.Exact(), To: state.Recommended.Exact(), Method: state.Method,
		})
	}
}

// noteAdvice reports whether the VM is advised a change that it was not advised before.
func noteAdvice(vm *observe.VM, decision tuner.Decision) (fresh bool) {
	state, size := vm.State, vm.Size()
	best, wait := decision.Recommended.VMs[vm.Name], decision.Waits[vm.Name]
	evidence := cmp.Or(decision.Evidence[vm.Name], decision.Reasons[tuner.Knob{Name: vm.Name}])
	if vm.Unread() {
		wait = WaitUnread
		// Advice does not fall on a past that may lack the peak.
		if least := ptr.Deref(state.Recommended, size).Min(size); best.Max(least) != best {
			best, evidence = best.Max(least), ""
		}
	}
	// An interval without metrics, or with a guest that is not ready, is no reason for other advice.
	blind := state.Usage.CPU == nil && state.Usage.Memory == nil || vm.Unsteady() != nil
	if blind && state.Recommended != nil && decision.Config.VMs[vm.Name] == size {
		best = *state.Recommended
	}
	standing := best != size && ptr.Equal(state.Recommended, &best)
	if evidence != "" || !standing {
		state.Evidence = evidence
	}
	state.Recommended, state.Method, state.Wait = &best, methodFor(vm, best), wait
	return best != size && !standing
}

// noteVerdict logs the start of a hold, but not each interval of it.
func noteVerdict(app *observe.App, report tuner.AppReport) {
	state := app.State
	if why := cmp.Or(app.Blocked(), state.SampleFault); why != nil && report.Verdict != tuner.Missed {
		report.Verdict, report.Summary, state.Sample = tuner.Unknown, "holding: "+why.Message, nil
	}
	held := report.Verdict == tuner.Unknown || report.Verdict == tuner.Idle
	if held && report.Verdict != state.Report.Verdict && app.Fault == nil {
		app.Group.Log(v1alpha1.Decision{Action: v1alpha1.ActionHold, Target: app.Name, Reason: report.Summary})
	}
	state.Report = report
}
