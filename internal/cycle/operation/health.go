package operation

import (
	"slices"
	"time"

	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/week"
)

// After a restart the applications must be as well as they were, before the next machine goes down.

const (
	// warmUpIntervals is how long an application may be slow on cold caches.
	warmUpIntervals = 4
	// worse is the factor by which an application that already missed its SLO must decline to be harmed.
	worse = 1.3
	// HoldAfterHarm keeps a saving that broke an application from being tried again in every window.
	HoldAfterHarm = week.Length
)

// verifyPatience leaves room for the last interval of warming up to end.
func verifyPatience(cluster *policy.Cluster) time.Duration {
	return max((warmUpIntervals+2)*cluster.Interval, cluster.Patience())
}

func (d restart) verify() progress {
	g, name := d.group, d.op.Target.Machine
	resize := d.later(record.Resize)
	switch {
	case d.runs() && observe.Steady(*d.machine):
	case resize != nil && resize.UnderWay():
		return waiting(blocked, "Verifying", "%s is being resized after its restart", name)
	case g.Now.After(d.op.Deadline):
		return waiting(failed, fault.Unhealthy, "%s did not stay up after its restart", name)
	default:
		return waiting(moving, "Verifying", "%s is not ready after its restart", name)
	}
	result := progress{}
	if g.Now.Sub(d.op.Since) < g.Cluster.Settle {
		result = waiting(moving, "Verifying", "%s is settling after its restart", name)
	}
	for _, app := range d.vm.Apps {
		if health := d.health(app); app.Fault == nil && health.stage > result.stage {
			result = health
		}
	}
	if result.stage != failed && d.later(record.Restart) != nil {
		// That one takes over the permit, and is verified in turn.
		return progress{}
	}
	return result
}

// later is another operation of some kind on the same machine, or nil.
func (d restart) later(kind record.Kind) *record.Operation {
	for _, other := range d.group.Record.Operations {
		if other != d.op && other.Kind == kind && other.Target == d.op.Target {
			return other
		}
	}
	return nil
}

func (d restart) health(app *observe.App) progress {
	name, reading := d.op.Target.Machine, app.State.Reading
	since := app.State.Measured.Sub(d.op.Since)
	before, knownBefore := d.op.Before[app.Name]
	unasked := reading != nil && reading.Silent && reading.Offered == 0
	switch {
	case since < d.group.Cluster.Interval || reading == nil || unasked && !knownBefore:
		return waiting(watching, "Verifying", "%s has yet to be measured after the restart of %s", app.Name, name)
	case unasked && before.Silent:
		return progress{}
	}

	bearable := Bearable(app.SLO, before)
	// Growth for an application that was overloaded already is not the cause of slower answers.
	merelySlow := app.SLO.FailureStrain(*reading) <= bearable
	if app.SLO.Strain(*reading) <= bearable || merelySlow && d.op.Grows() && !d.op.ForParameters && d.missedBefore() {
		return progress{}
	}
	stage := watching
	if !merelySlow || since >= warmUpIntervals*d.group.Cluster.Interval {
		stage = failed
	}
	return waiting(stage, fault.Unhealthy,
		"%s is not well after the restart of %s: %s", app.Name, name, guard.Describe(app.SLO, *reading))
}

// Bearable is the most strain that is no harm, for an application with a reading from before a change.
func Bearable(slo tuner.SLO, before tuner.Sample) float64 {
	if strain := slo.Strain(before); strain > 1 && (!before.Silent || before.Offered > 0) {
		return worse * strain
	}
	return 1
}

// missedBefore reports whether one of the machine's applications missed its SLO before the restart.
func (d restart) missedBefore() bool {
	return slices.ContainsFunc(d.vm.Apps, func(app *observe.App) bool {
		before, known := d.op.Before[app.Name]
		return known && !before.Silent && app.SLO.Strain(before) > 1
	})
}
