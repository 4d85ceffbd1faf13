package main

import (
	"context"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/tuner"
)

// owner follows a rule's advice for one VM, with more care than the rule itself has. Growth comes at once. A saving
// needs a week of history and a tenth of the bill, and on KubeVirt it waits for the window and comes once a week.
type owner struct {
	world   *world.World
	cluster *policy.Cluster
	vm      v1alpha1.VM
	rule    rule
	// maySave is when the next saving may be made.
	maySave time.Duration
}

// following drives a world by a rule, which first reads the past.
func following(newRule func() rule, past time.Duration) driver {
	return func(ctx context.Context, w *world.World, cluster *policy.Cluster, until time.Duration) error {
		var owners []*owner
		for _, vm := range cluster.Spec.VMs {
			o := &owner{world: w, cluster: cluster, vm: vm, rule: newRule(), maySave: sim.Week - past}
			for at := -past; at <= 0; at += cluster.Interval {
				o.observe(at)
			}
			owners = append(owners, o)
		}
		for at := cluster.Interval; at <= until; at += cluster.Interval {
			if err := w.Advance(ctx, at); err != nil {
				return err
			}
			for _, o := range owners {
				if err := o.act(ctx, at); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (o *owner) observe(at time.Duration) (known bool) {
	used, known := o.world.Used(o.vm.Name, at)
	if known {
		o.rule.observe(at, used)
	}
	return known
}

func (o *owner) act(ctx context.Context, at time.Duration) error {
	machines, err := o.world.Inspect(ctx, o.cluster.Namespace, o.vm)
	if err != nil || !o.observe(at) || machines[0].Progress != platform.Settled {
		return err
	}
	m := machines[0]
	if o.world.OutOfMemory(o.vm.Name) {
		o.rule.ranOut(at, float64(m.Size.Memory))
	}
	advice := o.rule.advise(at, m.Size)
	cpu, memory := sizeGrid(o.vm)
	wanted := fit(tuner.VM{CPU: cpu, Memory: memory}, advice)

	const worthwhile = 0.1
	prices := tuner.NewProblem(0)
	open := !m.Migrates || o.cluster.Restarts.Open(o.world.Now())
	if open && at >= o.maySave && prices.Price(wanted) <= (1-worthwhile)*prices.Price(m.Size) {
		if m.Migrates {
			o.maySave = at + sim.Week
		}
		if !m.Limits.Live.Holds(wanted) {
			return o.world.Restart(ctx, m, wanted)
		}
		return o.world.Resize(ctx, m, wanted)
	}
	// Memory within the rules' own dead band is not worth a migration.
	if wanted.CPU > m.Size.CPU || float64(wanted.Memory) > (1+worthwhile)*float64(m.Size.Memory) {
		return o.world.Resize(ctx, m, wanted.Max(m.Size).Min(m.Limits.Live.Ceiling))
	}
	return nil
}
