package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/sim/world/worldtest"
)

//go:embed farm.yaml
var farmPolicy []byte

const (
	// busyLoad is the requests per second of a busy hour: work for about 8 machines. The farm starts with twice that.
	busyLoad, firstCount = 2000, 16
	farmBootTime         = 3 * time.Minute
)

// farmTrial starts with more machines than any load needs.
func farmTrial(ctx context.Context, load weekLoad, seed uint64) (trial, error) {
	policy, err := worldtest.Policy(ctx, farmPolicy)
	if err != nil {
		return trial{}, err
	}
	policy.Cluster.Spec.Seed = int64(seed)
	t := trial{Policy: policy, scored: sim.Week}
	t.Load, t.Past = load.options(seed, busyLoad)
	t.Guests = map[string]world.Guest{"web": {Count: firstCount, BootTime: farmBootTime}}
	return t, nil
}

// bestCount returns the trial with the best fixed count in place from the start, and no past.
func bestCount(ctx context.Context, t trial) (best trial, err error) {
	t.Past = 0
	least := math.Inf(1)
	for count := range 2 * firstCount {
		t.Guests = map[string]world.Guest{"web": {Count: count + 1}}
		o, err := t.play(ctx, leaveAlone)
		if err != nil {
			return t, err
		}
		if o.cost() < least {
			best, least = t, o.cost()
		}
		// More machines would only cost more.
		if o.Bill >= least {
			break
		}
	}
	return best, nil
}

// judgeScaling fails if, on a generated load, CoTuner costs more than the autoscaler with its usual target.
func judgeScaling(ctx context.Context, short bool, recorded []weekLoad) ([]*table, error) {
	generated := generatedWeeks
	if short {
		generated = []weekLoad{rushWeek}
	}
	first, results, err := scalingTable(ctx, "scaling", generated)
	if err != nil {
		return nil, err
	}
	tables := []*table{first}
	var failures []error
	for i, r := range results {
		if ours, theirs := r.tuned.excess(r.fixed), r.usual.excess(r.fixed); ours > theirs {
			failures = append(failures,
				fmt.Errorf("%s: the excess is %.2f, but the autoscaler has %.2f", generated[i].name, ours, theirs))
		}
	}
	if len(recorded) == 0 {
		return tables, errors.Join(failures...)
	}
	second, _, err := scalingTable(ctx, "scaling-traces", recorded)
	if err != nil {
		return tables, err
	}
	return append(tables, second), errors.Join(failures...)
}

// scalingResult is how each way of scaling did under one load.
type scalingResult struct {
	tuned, usual, fixed outcome
	// best is the autoscaler with the target that, in hindsight, costs least.
	best       outcome
	bestTarget float64
}

func scalingTable(ctx context.Context, name string, loads []weekLoad) (*table, []scalingResult, error) {
	results := make([]scalingResult, len(loads))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, load := range loads {
		group.Go(func() error { return results[i].measure(ctx, load) })
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	t := newTable(name, "Load", "Scaled by", "Machines", "Missed", "Served", "Starts a day", "Excess")
	for i, r := range results {
		row := func(load, policy string, o outcome) {
			starts := float64(o.Events[world.Start]) * float64(sim.Day) / float64(o.scored)
			t.add(load, policy, decimal(o.Machines), finePercent(o.Missed), finePercent(o.Served),
				fmt.Sprintf("%.0f", starts), decimal(o.excess(r.fixed)))
		}
		row(loads[i].name, "CoTuner", r.tuned)
		row("", fmt.Sprintf("HPA at %.0f%%", 100*usualTarget), r.usual)
		row("", fmt.Sprintf("HPA at its best, %.0f%%", 100*r.bestTarget), r.best)
		row("", "Best fixed count", r.fixed)
	}
	return t, results, nil
}

func (r *scalingResult) measure(ctx context.Context, load weekLoad) error {
	t, err := farmTrial(ctx, load, 1)
	if err != nil {
		return err
	}
	best, err := bestCount(ctx, t)
	if err != nil {
		return err
	}
	if r.fixed, err = best.play(ctx, leaveAlone); err != nil {
		return err
	}
	var failures []error
	play := func(drive driver) outcome {
		o, err := t.play(ctx, drive)
		failures = append(failures, err)
		return o
	}
	r.tuned = play(operate)
	t.Past = 0
	r.usual = play(autoscaling(usualTarget))
	r.best, r.bestTarget = r.usual, usualTarget
	for percent := 20; percent <= 90; percent += 2 {
		target := float64(percent) / 100
		if o := play(autoscaling(target)); o.excess(r.fixed) < r.best.excess(r.fixed) {
			r.best, r.bestTarget = o, target
		}
	}
	return errors.Join(failures...)
}
