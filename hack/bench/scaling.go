package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/sim/world/worldtest"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

//go:embed farm.yaml
var farmPolicy []byte

const (
	// busyLoad is the requests per second of a busy hour: work for about 8 machines. The farm starts with twice that.
	busyLoad, firstCount = 2000, 16
	farmBootTime         = 3 * time.Minute
)

// farmLoad is a named load, and how much of its past is known.
type farmLoad struct {
	name string
	load sim.Curve
	past time.Duration
}

// farmLoad scores the week after a trace's first two, or else its last. Its 99th percentile becomes busyLoad.
func (f traceFile) farmLoad() (farmLoad, error) {
	tr, err := f.read()
	if err != nil {
		return farmLoad{}, err
	}
	past := min(time.Duration(len(tr.values))*f.step-sim.Week, 2*sim.Week)
	busy := slices.Sorted(slices.Values(tr.values))[len(tr.values)*99/100]
	if past < sim.Week || busy == 0 {
		return farmLoad{}, fmt.Errorf("%s needs two weeks of load that is not nearly always zero", f.path)
	}
	rows := sim.Ramps(f.step, tr.values...)
	return farmLoad{tr.name, func(at time.Duration) float64 { return busyLoad * rows(at+past) / busy }, past}, nil
}

// judgeScaling fails if, on a generated load, CoTuner costs more than the autoscaler with its usual target.
func judgeScaling(ctx context.Context, short bool, files []traceFile) ([]*table, error) {
	week := sim.Workweek(busyLoad).Varied(1, 0.08)
	rush := sim.Every(sim.Day, 8*time.Hour, 30*time.Minute)
	generated := []farmLoad{
		{"Workweek", week, 2 * sim.Week},
		{"Workweek with a rush each morning", week.Times(2, rush), 2 * sim.Week},
		{"Workweek with crowds", week.Times(2, sim.AtRandom(2, 0.02, 30*time.Minute)), 2 * sim.Week},
	}
	if short {
		generated = generated[1:2]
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
	if len(files) == 0 {
		return tables, errors.Join(failures...)
	}
	recorded := make([]farmLoad, len(files))
	for i, file := range files {
		if recorded[i], err = file.farmLoad(); err != nil {
			return tables, err
		}
	}
	second, _, err := scalingTable(ctx, "scaling-traces", recorded)
	if err != nil {
		return tables, err
	}
	return append(tables, second), errors.Join(failures...)
}

// scalingResult is how each way of scaling did under one load.
type scalingResult struct {
	tuned, withoutSVR, usual, fixed outcome
	// best is the autoscaler with the target that, in hindsight, costs least.
	best       outcome
	bestTarget float64
}

func scalingTable(ctx context.Context, name string, loads []farmLoad) (*table, []scalingResult, error) {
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
		row("", "CoTuner without SVR", r.withoutSVR)
		row("", fmt.Sprintf("HPA at %.0f%%", 100*usualTarget), r.usual)
		row("", fmt.Sprintf("HPA at its best, %.0f%%", 100*r.bestTarget), r.best)
		row("", "Best fixed count", r.fixed)
	}
	return t, results, nil
}

func (r *scalingResult) measure(ctx context.Context, load farmLoad) error {
	policy, err := worldtest.Policy(ctx, farmPolicy)
	if err != nil {
		return err
	}
	var failures []error
	play := func(count int, past time.Duration, drive driver) outcome {
		guests := map[string]world.Guest{"web": {Count: count, BootTime: farmBootTime}}
		t := trial{policy, world.Options{Load: load.load, Past: past, Guests: guests}, sim.Week}
		o, err := t.play(ctx, drive)
		failures = append(failures, err)
		return o
	}
	r.tuned, r.withoutSVR = play(firstCount, load.past, operate), play(firstCount, load.past, operateWithoutSVR)
	r.usual = play(firstCount, 0, autoscaling(usualTarget))

	var fixed []outcome
	for count := range 2 * firstCount {
		fixed = append(fixed, play(count+1, 0, leaveAlone))
	}
	r.fixed = slices.MinFunc(fixed, func(a, b outcome) int { return cmp.Compare(a.cost(), b.cost()) })
	r.best, r.bestTarget = r.usual, usualTarget
	for percent := 20; percent <= 90; percent += 2 {
		target := float64(percent) / 100
		if o := play(firstCount, 0, autoscaling(target)); o.excess(r.fixed) < r.best.excess(r.fixed) {
			r.best, r.bestTarget = o, target
		}
	}
	return errors.Join(failures...)
}

func operateWithoutSVR(ctx context.Context, w *world.World, _ *policy.Cluster, until time.Duration) error {
	var options engine.Options
	options.Replicas.NoForecast = true
	operator := w.Operator()
	operator.Tuner = func(s engine.Strategy, p tuner.Problem, state *engine.State, o tuner.Observation) tuner.Decision {
		return engine.StepWith(s, options, p, state, o)
	}
	return operator.Run(ctx, until)
}
