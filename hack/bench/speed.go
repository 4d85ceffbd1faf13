package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// processorTime is the CPU time that work takes, garbage collection included. Unlike the clock, it does
// not count the time that other programs take.
func processorTime(work func()) time.Duration {
	now := func() time.Duration {
		var usage syscall.Rusage
		// It fails only for a bad argument.
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	start := now()
	work()
	return now() - start
}

// timeDecisions times one engine for ever more applications. It replays recorded observations, so that the
// simulator's own time is left out.
func timeDecisions(counts []int) ([]*table, error) {
	t := newTable("speed", "Applications", "VMs", "Hybrid, ms each", "Published, ms each", "Hybrid's state, KiB each")
	for _, count := range counts {
		s := crowd(count).labs(1)[0]
		row := []string{fmt.Sprint(count), fmt.Sprint(len(s.Problem.VMs))}
		var states [2]engine.State
		for i, strategy := range []tuning{defaultTuning, paperTuning} {
			var recorded []tuner.Observation
			policy := strategy.policy(s.Problem)
			s.Run(func(seen tuner.Observation) tuner.Config {
				recorded = append(recorded, seen)
				return policy(seen)
			})
			spent := processorTime(func() {
				for _, seen := range recorded {
					strategy.step(s.Problem, &states[i], seen)
				}
			})
			row = append(row, fmt.Sprintf("%.3f", 1000*spent.Seconds()/float64(count*len(recorded))))
		}
		stored, err := json.Marshal(states[0])
		if err != nil {
			return nil, err
		}
		t.add(append(row, fmt.Sprintf("%.1f", float64(len(stored))/1024/float64(count)))...)
	}
	return []*table{t}, nil
}

// crowd is shops and databases by turns, under a load that rises and falls, and one budget.
func crowd(count int) scenario {
	return scenario{"Crowd", 2 * cycleLength, func(s stage) {
		for i := range count {
			if name := fmt.Sprint("app", i); i%2 == 0 {
				s.AddShop(name, s.shop(), sim.Daily(cycleLength, 150, 600))
			} else {
				s.AddDatabase(name, s.database(), sim.Daily(cycleLength, 50, 200))
			}
		}
		var vms []string
		for _, vm := range s.Problem.VMs {
			vms = append(vms, vm.Name)
		}
		s.AddHost("budget", sim.Total(s.Initial, vms), vms...)
	}}
}
