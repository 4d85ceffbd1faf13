package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/replicas"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

// busyLoad is the requests per second that a trace's 99th percentile is scaled to: work for about 20 machines.
const busyLoad = 4000

// fleetScore sums up one run over a trace.
type fleetScore struct {
	// machines is the mean of those that serve or boot, so VM-hours for each hour.
	machines                     float64
	missed, served, responseTime float64
	starts                       float64
}

// scalingResult is how each policy did on one trace.
type scalingResult struct {
	withSVR, withoutSVR, fixed fleetScore
	sweep                      []autoscalerRun
}

func judgeScaling(intervals int, paths []string) ([]*table, error) {
	generated := []trace{
		generate("Day of 48 intervals, 5% noise", sim.Daily(48, 100, 700), 0.05, intervals),
		generate("Day of 960 intervals, 5% noise", sim.Daily(960, 100, 700), 0.05, intervals),
		generate("Bursts: 50% noise", sim.Steady(100), 0.5, intervals),
	}
	first, results, err := scalingTable("scaling", generated)
	if err != nil {
		return nil, err
	}
	tables := []*table{first}
	if daily := results[0]; daily.withSVR.missed > daily.rival(daily.withSVR).missed/2 {
		err = fmt.Errorf("%s: more than half the autoscaler's missed intervals", generated[0].name)
	}
	if len(paths) == 0 {
		return tables, err
	}
	traces := make([]trace, len(paths))
	for i, path := range paths {
		var unread error
		if traces[i], unread = readTrace(path); unread != nil {
			return tables, unread
		}
	}
	second, _, failed := scalingTable("scaling-traces", traces)
	if failed != nil {
		return tables, failed
	}
	return append(tables, second), err
}

func scalingTable(name string, traces []trace) (*table, []scalingResult, error) {
	t := newTable(name, "Load", "Policy", "Machines", "Missed", "HPA missed, at equal machines", "Served", "Response time", "Starts")
	results := make([]scalingResult, len(traces))
	for i, tr := range traces {
		r := &results[i]
		if err := r.measure(tr); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", tr.name, err)
		}
		row := func(load, policy string, s fleetScore, rival string) {
			t.add(load, policy, decimal(s.machines), percent(s.missed), rival, fmt.Sprintf("%.2f%%", 100*s.served),
				fmt.Sprintf("%.1f ms", 1000*s.responseTime), fmt.Sprintf("%.0f", s.starts))
		}
		rival := r.rival(r.withSVR)
		row(tr.name, "CoTuner", r.withSVR, percent(rival.missed))
		row("", "Without SVR", r.withoutSVR, percent(r.rival(r.withoutSVR).missed))
		row("", fmt.Sprintf("HPA at %.0f%%, window %d", 100*rival.target, rival.window), rival.fleetScore, "")
		row("", "Fixed count", r.fixed, "")
	}
	return t, results, nil
}

func (r *scalingResult) measure(tr trace) error {
	busy := slices.Sorted(slices.Values(tr.values))[len(tr.values)*99/100]
	if busy == 0 {
		return errors.New("the load is nearly always zero")
	}
	play := func(into *fleetScore, policy replicastest.Policy) error {
		farm := replicastest.NewFarm(1, func(interval int) float64 { return busyLoad * tr.values[interval] / busy })
		const comfortable = 180
		farm.Serving = min(int64(farm.Load(0)/comfortable)+1, farm.Group.Max)
		history, err := farm.Run(len(tr.values), policy)
		*into = scoreFleet(history)
		return err
	}
	var group errgroup.Group
	group.Go(func() error {
		return play(&r.withSVR, replicastest.Tuned(engine.Hybrid, replicas.Options{}, &engine.State{}))
	})
	group.Go(func() error {
		return play(&r.withoutSVR, replicastest.Tuned(engine.Hybrid, replicas.Options{NoForecast: true}, &engine.State{}))
	})
	r.sweep = autoscalerSweep()
	for i := range r.sweep {
		group.Go(func() error { return play(&r.sweep[i].fleetScore, r.sweep[i].policy()) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return play(&r.fixed, fixedCount(int64(math.Round(r.withSVR.machines))))
}

func scoreFleet(history []replicastest.Interval) (s fleetScore) {
	var load, waited float64
	share := 1 / float64(len(history))
	for _, now := range history {
		present := now.Serving + now.Booting
		s.machines += share * float64(present)
		s.starts += 100 * share * float64(max(now.Decision.Replicas[replicastest.Web].Count-present, 0))
		if !now.Met {
			s.missed += share
		}
		load, s.served, waited = load+now.Load, s.served+now.Throughput, waited+now.Load*now.ResponseTime
	}
	s.served, s.responseTime = s.served/load, waited/load
	return s
}

// rival is the autoscaler's best run at the same cost. A tie goes to it: each window may spend as much as its
// cheapest target that is no cheaper than ours.
func (r *scalingResult) rival(ours fleetScore) autoscalerRun {
	allowance := map[int]float64{}
	for _, run := range r.sweep {
		if most, found := allowance[run.window]; run.machines >= ours.machines && (!found || run.machines < most) {
			allowance[run.window] = run.machines
		}
	}
	best := autoscalerRun{fleetScore: fleetScore{missed: math.Inf(1)}}
	for _, run := range r.sweep {
		if run.machines <= max(allowance[run.window], ours.machines) && run.missed < best.missed {
			best = run
		}
	}
	return best
}
