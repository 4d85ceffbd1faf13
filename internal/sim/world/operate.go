package world

import (
	"context"
	"errors"
	"time"

	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// Operator is the operator's own loop, at work in a world.
type Operator struct {
	cycle.Runner

	Record record.Record
	// Watch, if set, gets the report of each pass.
	Watch func(cycle.Report)

	world *World
}

// Operator returns a loop that has yet to see the policy.
func (w *World) Operator() *Operator {
	return &Operator{world: w, Runner: cycle.Runner{
		KubeVirt: w, Xen: w, Client: &w.files, Relocator: new(relocation.Relocator), Clock: w, Tuner: engine.Step,
	}}
}

// Run goes on until a time after sim.Epoch.
func (o *Operator) Run(ctx context.Context, until time.Duration) error {
	const mostPassesAtOnce = 10_000
	w := o.world
	for passes := 0; passes < mostPassesAtOnce; passes++ {
		report, err := o.Advance(ctx, w.cluster, &o.Record, w)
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
