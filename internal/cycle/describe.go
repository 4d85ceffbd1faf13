package cycle

import (
	"cmp"
	"fmt"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Describe reports on a snapshot. The report keeps none of the record alive.
func Describe(g *observe.Group) Report {
	rec := g.Record
	report := Report{
		Decided: g.Decided, Decisions: rec.Decisions, Intervals: rec.Intervals, Savings: rec.Savings,
		Placement: rec.Relocation, PlacementFault: rec.PlacementFault, Cadence: rec.Cadence,
		Restored: !g.Policy.Leaving() || len(rec.Operations) == 0 && rec.Restored == g.Policy.Revision(),
	}
	report.Placement.Machines, report.FreezeFault = nil, g.Cluster.FreezeFault(g.Now)
	for _, op := range rec.Operations {
		report.Applying = fault.New(fault.Applying, "a decision is being applied")
		if op.To.Host != "" && op.Begun() {
			move := relocation.Move{
				VM: op.Target.VM, Machine: op.Target.Machine, From: op.From.Host, To: op.To.Host, Reason: op.Reason,
			}
			report.Moving = append(report.Moving, ActiveMove{Move: move, Started: op.Since})
		}
	}
	for _, request := range rec.Requests {
		report.Requests = append(report.Requests, request.RequestStatus)
	}
	for _, vm := range g.VMs {
		report.VMs = append(report.VMs, describeVM(vm))
	}
	for _, app := range g.Apps {
		report.Apps = append(report.Apps, describeApp(app))
	}
	return report
}

func describeVM(vm *observe.VM) VMReport {
	state := vm.State
	report := VMReport{
		Name: vm.Name, Replicas: len(vm.Machines), Original: state.Original, Missing: vm.Fault, Held: vm.Untuned(),
	}
	if vm.Fault != nil {
		return report
	}
	report.Size, report.Total = vm.Size(), vm.Total()
	report.Recommended, report.RecommendedReplicas = state.Recommended, state.Scale.Recommended
	report.Made = state.Made(vm.Point(), vm.Total())
	if !vm.OptedOutOfAdvice() {
		report.Possible = state.Possible(vm.Point())
	}
	report.Method = state.Method
	report.Usage, report.UsageFault = state.Usage, state.UsageFault
	if report.Held == nil {
		report.UsageFault = cmp.Or(report.UsageFault, state.Backlog.Fault)
	}
	report.Evidence, report.Deferred, report.Waiting = state.Evidence, state.Wait, waitsFor(vm)

	_, _, emptyBounds := vm.Ranges()
	report.Held = cmp.Or(report.Held, state.Hold.Active(vm.Group.Now), vm.Managed(), emptyBounds, state.Unraised)
	if vm.OptedOut() == nil {
		report.Held = cmp.Or(report.Held, vm.ScaleHeld())
	}
	for _, m := range vm.Machines {
		if m.Progress == platform.Unreachable || m.Progress == platform.Refused {
			report.Held = cmp.Or(report.Held, observe.Trouble(m))
		}
		if len(m.Obstacles) > 0 {
			report.Held = cmp.Or(report.Held, m.Obstacles[0].About(m.Name))
		}
	}
	return report
}

// waitsFor says why a VM is not at its recommended size.
func waitsFor(vm *observe.VM) string {
	cluster, now, best := vm.Group.Cluster, vm.Group.Now, vm.State.Recommended
	if vm.Unclaimed() > 0 {
		return fmt.Sprintf("it keeps %s for what its servers start with, which no parameter tunes any more; "+
			"if they no longer do, remove that from the machine's annotation cotuner.io/boot-settings",
			resources.Gi(vm.Unclaimed()))
	}
	if request := vm.Request(); request != nil {
		return fmt.Sprintf("request %s: %s", request.ID, request.Message)
	}
	if best == nil || *best == vm.Size() {
		return vm.State.Scale.Note
	}
	live := vm.Limits().Live.Holds(*best)
	switch {
	case !cluster.Auto():
		return "mode is Recommend"
	case vm.OptedOut() != nil:
		return vm.OptedOut().Message
	case vm.Freeze() != nil && best.Max(vm.Size()) != *best:
		return "it waits for " + vm.Freeze().String()
	case vm.State.Wait != "" && (live || cluster.Restarts.Open(now)):
		// Only the tuner's own wait stands in the way.
		return ""
	case live:
		return "on its way"
	case vm.OptOut() == platform.NoRestarts:
		return "it needs a restart, which it has ruled out with " + v1alpha1.OptOutKey
	case cluster.Restarts.Open(now):
		return "it needs a restart, and the restart window is open"
	case cluster.Restarts.Exists():
		return "it needs a restart; the restart window opens on " + calendar.Format(cluster.Restarts.Next(now))
	}
	return "it needs a restart; set spec.restartWindow to allow one"
}

func describeApp(app *observe.App) AppReport {
	report := AppReport{App: app.App, Blocked: app.Blocked(), Last: *app.State, Cadence: app.Group.Record.Cadence}
	report.Last.Parameters, report.Last.Lockouts = nil, nil
	if report.Blocked == nil {
		report.Unread = app.State.Backlog.Fault
	}
	for _, p := range app.Parameters {
		report.Parameters = append(report.Parameters, describeParameter(p))
	}
	return report
}

func describeParameter(p *observe.Parameter) ParameterReport {
	report := ParameterReport{Name: p.Name, Scale: p.Scale, Stored: p.Stored.Value, Recommended: p.State.Recommended}
	report.Original = p.State.Original
	if p.On.Fault != nil {
		return report
	}
	report.Broken, report.Held = p.Unwritable(), cmp.Or(p.Held(), p.ServerFault)
	if len(p.Running) > 0 {
		_, highest := p.Spread()
		report.Current = &highest
	}
	if freeze := p.On.Freeze(); freeze != nil && p.App.Group.Cluster.Auto() {
		report.Waiting = "it changes only against a miss during " + freeze.String()
	}
	return report
}
