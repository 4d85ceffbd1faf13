package world

import (
	"context"
	"errors"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/sim"
)

// Operator is the operator's own loop, at work in a world.
type Operator struct {
	*cycle.Local

	// Watch, if set, gets the report of each pass.
	Watch func(cycle.Report)

	world *World
}

// Operator returns a loop that has yet to see the policy.
func (w *World) Operator() *Operator {
	platforms := platform.Set{v1alpha1.PlatformKubeVirt: w, v1alpha1.PlatformXen: w}
	runner := cycle.NewRunner(observe.Observer{Platforms: platforms, Client: &w.files, Clock: w},
		disruption.Unlimited{})
	return &Operator{world: w, Local: cycle.NewLocal(runner, w.cluster, w)}
}

// Run goes on until a time after sim.Epoch.
func (o *Operator) Run(ctx context.Context, until time.Duration) error {
	const mostPassesAtOnce = 10_000
	w := o.world
	for passes := 0; passes < mostPassesAtOnce; passes++ {
		report, err := o.Advance(ctx)
		if err != nil {
			return err
		}
		if o.Watch != nil {
			o.Watch(report)
		}
		due := report.Due.Sub(sim.Epoch)
		if due > w.now {
			passes = 0
		}
		if err := w.Advance(ctx, min(due, until)); err != nil || due > until {
			return err
		}
	}
	return errors.New("the loop makes no progress")
}
