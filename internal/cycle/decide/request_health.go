package decide

import (
	"cmp"
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// mostBlindIntervals is how long a step may go without the metrics to judge it by.
const mostBlindIntervals = 6

// judge takes in the window that has just ended. A restart is left to judge itself first, as caches are cold.
func (r request) judge() {
	restarting := r.has(func(op *record.Operation) bool { return op.Kind == record.Restart && op.Begun() })
	if !r.Unproven || r.Undoing != "" || restarting {
		return
	}
	switch harm := r.harm(); {
	case harm != "":
		r.Failure = harm
		r.holdAfterHarm(fault.New(fault.Unhealthy, "%s", harm))
	case r.busy():
	case r.measured():
		r.Unproven = false
	case r.Blind+1 < mostBlindIntervals:
		r.Blind++
	default:
		r.giveUp(r.whyUnmeasured())
	}
}

func (r request) whyUnmeasured() string {
	for _, p := range r.parameters() {
		if p.HalfRestarted() {
			return "only some replicas have restarted with the stored " + p.Key() + "; restart the others"
		}
	}
	return "the metrics that would show harm are unknown, so it neither goes on nor back"
}

// apps are the working applications on the request's VMs.
func (r request) apps() []*observe.App {
	return slices.DeleteFunc(slices.Clone(r.group.Apps), func(app *observe.App) bool {
		concerned := slices.ContainsFunc(app.VMs, func(vm *observe.VM) bool { return slices.Contains(r.VMs, vm.Name) })
		return app.Fault != nil || !concerned
	})
}

func (r request) readings() (readings map[string]tuner.Sample) {
	for _, app := range r.apps() {
		if reading := app.State.Reading; reading != nil {
			tuner.Put(&readings, app.Name, *reading)
		}
	}
	return readings
}

// harm says who is worse off than before the last step, or is empty.
func (r request) harm() string {
	for _, app := range r.apps() {
		reading := cmp.Or(app.State.Sample, app.State.Reading)
		before, known := r.Before[app.Name]
		if reading == nil || reading.Silent && reading.Offered == 0 && (!known || before.Silent) {
			continue
		}
		if app.SLO.Strain(*reading) > operation.Bearable(app.SLO, before) {
			return fmt.Sprintf("%s is not well after the change: %s", app.Name, guard.Describe(app.SLO, *reading))
		}
	}
	for _, c := range r.Changes {
		vm := r.group.VM(c.Target.VM)
		if used := vm.State.Usage.Memory; used != nil && *used >= guard.Full && vm.Fault == nil &&
			vm.Size().Memory < c.From.Size.Memory {
			return fmt.Sprintf("the memory of %s is %.0f%% full after the change", vm.Name, 100**used)
		}
	}
	return ""
}

// measured reports whether the window shows how the request's applications fare, or its VMs where there are none.
func (r request) measured() bool {
	apps := r.apps()
	if len(apps) == 0 {
		return !slices.ContainsFunc(r.vms(), func(vm *observe.VM) bool { return vm.State.Usage.Memory == nil })
	}
	return !slices.ContainsFunc(apps, func(app *observe.App) bool {
		return app.State.Reading == nil || app.State.SampleFault != nil && !app.State.Reading.Silent
	})
}

// holdAfterHarm keeps what has hurt from being tried again at once.
func (r request) holdAfterHarm(why *fault.Fault) {
	now, interval := r.group.Now, r.group.Cluster.Interval
	for _, c := range r.Changes {
		switch state := r.group.VM(c.Target.VM).State; c.Kind {
		case record.SetParameter:
			r.group.Parameter(c.Target).State.Hold.BackOff(why, now, interval, 0)
		case record.Scale:
			state.Scale.Hold.BackOff(why, now, interval, 0)
		default:
			state.Hold.BackOffResize(why, now, interval, operation.HoldAfterHarm, false)
		}
	}
}
