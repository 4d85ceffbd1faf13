package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	loads "cotuner.io/cotuner/internal/cli/trace"
	"cotuner.io/cotuner/internal/sim"
)

// weekLoad is a named load of which one week is scored. A busy hour has 1.
type weekLoad struct {
	name string
	// curve gives the load for a seed.
	curve func(seed uint64) sim.Curve
	// past is how much is known of the time before.
	past time.Duration
}

func (l weekLoad) options(seed uint64, busy float64) (sim.Curve, time.Duration) {
	curve := l.curve(seed)
	return func(at time.Duration) float64 { return busy * curve(at) }, l.past
}

func workweek(seed uint64) sim.Curve { return sim.Workweek(1).Varied(seed, 0.08) }

var (
	plainWeek = weekLoad{"Workweek", workweek, 2 * sim.Week}
	rushWeek  = weekLoad{"Workweek with a rush each morning", func(seed uint64) sim.Curve {
		return workweek(seed).Times(2, sim.Every(sim.Day, 8*time.Hour, 30*time.Minute))
	}, 2 * sim.Week}
	crowdWeek = weekLoad{"Workweek with crowds", func(seed uint64) sim.Curve {
		return workweek(seed).Times(2, sim.AtRandom(seed+1, 0.02, 30*time.Minute))
	}, 2 * sim.Week}

	generatedWeeks = []weekLoad{plainWeek, rushWeek, crowdWeek}
)

// recordedWeeks scores each file's last week, or for choosing constants its second.
func recordedWeeks(files []traceFile, second bool) ([]weekLoad, error) {
	weeks := make([]weekLoad, len(files))
	for i, file := range files {
		rows, err := file.rows(loads.Options{})
		if err != nil {
			return nil, err
		}
		if weeks[i], err = file.week(rows, second); err != nil {
			return nil, err
		}
	}
	return weeks, nil
}

// week takes the 99th percentile of the scored week for a busy hour. Rows are played at their own times, with
// straight lines between them, so that a missing row shifts no later one.
func (f traceFile) week(rows loads.Trace, second bool) (weekLoad, error) {
	times := make([]time.Duration, len(rows.Loads))
	for i := range times {
		times[i] = time.Duration(i) * f.step
		if rows.Times != nil {
			times[i] = rows.Times[i].Sub(rows.Times[0])
		}
	}
	start := (times[len(times)-1] + f.step - sim.Week).Round(sim.Day)
	if start < sim.Week {
		return weekLoad{}, fmt.Errorf("%s needs two weeks of load", f.path)
	}
	if second {
		start = sim.Week
	}
	from, _ := slices.BinarySearch(times, start)
	to, _ := slices.BinarySearch(times, start+sim.Week)
	scored := slices.Sorted(slices.Values(rows.Loads[from:to]))
	if len(scored) == 0 || scored[len(scored)*99/100] == 0 {
		return weekLoad{}, fmt.Errorf("%s has next to no load in the week that is scored", f.path)
	}
	busy := scored[len(scored)*99/100]

	curve := func(at time.Duration) float64 {
		next, _ := slices.BinarySearch(times, start+at)
		next = min(max(next, 1), len(times)-1)
		share := min(max(float64(start+at-times[next-1])/float64(times[next]-times[next-1]), 0), 1)
		return (rows.Loads[next-1] + share*(rows.Loads[next]-rows.Loads[next-1])) / busy
	}
	return weekLoad{filepath.Base(f.path), func(uint64) sim.Curve { return curve }, min(start, 2*sim.Week)}, nil
}
