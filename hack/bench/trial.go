package main

import (
	"context"
	"maps"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/week/season"
)

// trial is a policy and the world to run it in, in calendar time.
type trial struct {
	manifest.Policy
	world.Options

	// scored is how long the run lasts.
	scored time.Duration
	// sizesOnly keeps the search for the best fixed configuration from changing a parameter.
	sizesOnly bool
}

// clone returns a trial whose VMCluster and guests may be changed.
func (t trial) clone() trial {
	t.Cluster, t.Guests = t.Cluster.DeepCopy(), maps.Clone(t.Guests)
	for name, guest := range t.Guests {
		guest.Values = maps.Clone(guest.Values)
		t.Guests[name] = guest
	}
	return t
}

func (t trial) moveToXen() {
	for i := range t.Cluster.Spec.VMs {
		vm := &t.Cluster.Spec.VMs[i]
		vm.KubeVirt = nil
		vm.Xen = &v1alpha1.XenTarget{Domain: vm.Name}
	}
}

// driver runs a world from its start until a time.
type driver func(ctx context.Context, w *world.World, cluster *policy.Cluster, until time.Duration) error

func leaveAlone(ctx context.Context, w *world.World, _ *policy.Cluster, until time.Duration) error {
	return w.Advance(ctx, until)
}

func operate(ctx context.Context, w *world.World, _ *policy.Cluster, until time.Duration) error {
	return w.Operator().Run(ctx, until)
}

// operateWith is operate with a part of the forecast switched off.
func operateWith(options season.Options) driver {
	return func(ctx context.Context, w *world.World, _ *policy.Cluster, until time.Duration) error {
		operator := w.Operator()
		operator.Tuner = func(
			strategy engine.Strategy, problem tuner.Problem, state *engine.State, seen tuner.Observation,
		) tuner.Decision {
			return engine.StepWith(strategy, engine.Options{Season: options}, problem, state, seen)
		}
		return operator.Run(ctx, until)
	}
}

// operateUnwatched hides the AppTunings from the operator. The world goes on judging by their SLOs.
func operateUnwatched(ctx context.Context, w *world.World, cluster *policy.Cluster, until time.Duration) error {
	cluster.Apps = nil
	return operate(ctx, w, cluster, until)
}

// outcome is how a trial went.
type outcome struct {
	world.Score

	// vms counts the policy's VMs.
	vms    float64
	scored time.Duration
}

func (t trial) play(ctx context.Context, drive driver) (outcome, error) {
	cluster, problem := t.Resolve()
	if problem != nil {
		return outcome{}, problem
	}
	for _, app := range cluster.Apps {
		if app.Fault != nil {
			return outcome{}, app.Fault
		}
	}
	w, err := world.New(ctx, cluster, t.Options)
	if err != nil {
		return outcome{}, err
	}
	err = drive(ctx, w, cluster, t.scored)
	return outcome{w.Score(), float64(len(cluster.Spec.VMs)), t.scored}, err
}

// What a production owner would pay to avoid harm, in time of the application's own bill. A restart, a migration
// and a resize are of all its VMs, and missing the SLO costs a multiple of the time that it lasts.
const (
	killPrice      = 2 * sim.Day
	restartPrice   = sim.Day
	migrationPrice = time.Hour
	resizePrice    = 30 * time.Second
	missPrice      = 30
)

func (o outcome) kills() float64 { return float64(o.Events[world.Kill]) }

func (o outcome) restarts() float64 { return float64(o.Events[world.Restart]) / o.vms }

func (o outcome) migrations() float64 { return float64(o.Events[world.Migration]) / o.vms }

func (o outcome) resizes() float64 { return float64(o.Events[world.Resize]) / o.vms }

// harm is the price of all harm, in bills for the whole run.
func (o outcome) harm() float64 {
	hours := o.kills()*killPrice.Hours() + o.restarts()*restartPrice.Hours() + o.migrations()*migrationPrice.Hours()
	hours += o.resizes() * resizePrice.Hours()
	return hours/o.scored.Hours() + missPrice*o.Missed
}

// cost is the bill plus harm, in cores, for one who knows no other bill.
func (o outcome) cost() float64 { return o.Bill * (1 + o.harm()) }

func (o outcome) billAgainst(best outcome) float64 { return o.Bill / best.Bill }

// excess is how far the bill plus harm is above that of the best fixed configuration, in that one's bill.
func (o outcome) excess(best outcome) float64 { return o.Bill/best.Bill - 1 + o.harm() - best.harm() }
