package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"cotuner.io/cotuner/internal/resources"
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

// mostParameters is as many as an AppTuning may have.
const mostParameters = 32

// timeDecisions times one engine for ever more applications, and then for one with the most parameters.
func timeDecisions(counts []int) ([]*table, error) {
	t := newTable("speed", "Applications", "VMs", "Parameters each", "Hybrid, ms each", "Published, ms each",
		"Hybrid's state, KiB each")
	for _, sc := range append(crowds(counts), manyParameters) {
		l := sc.labs(1)[0]
		apps := l.Problem.Apps
		hybridTime, state := timeDecision(l, defaultTuning)
		paperTime, _ := timeDecision(l, paperTuning)
		stored, err := json.Marshal(state)
		if err != nil {
			return nil, err
		}
		each := func(format string, total float64) string { return fmt.Sprintf(format, total/float64(len(apps))) }
		t.add(fmt.Sprint(len(apps)), fmt.Sprint(len(l.Problem.VMs)), fmt.Sprint(len(apps[0].Parameters)),
			each("%.3f", 1000*hybridTime.Seconds()), each("%.3f", 1000*paperTime.Seconds()),
			each("%.1f", float64(len(stored))/1024))
	}
	return []*table{t}, nil
}

// timeDecision returns the mean time of a decision, and the last state. It replays recorded observations, so that
// the simulator's own time is left out.
func timeDecision(l *lab, strategy tuning) (mean time.Duration, state engine.State) {
	var recorded []tuner.Observation
	policy := strategy.policy(l.Problem)
	l.Run(func(seen tuner.Observation) tuner.Config {
		recorded = append(recorded, seen)
		return policy(seen)
	})
	spent := processorTime(func() {
		for _, seen := range recorded {
			strategy.step(l.Problem, &state, seen)
		}
	})
	return spent / time.Duration(len(recorded)), state
}

// manyParameters is a shop whose own two parameters are hidden among others that do nothing.
var manyParameters = scenario{"Many parameters", 2 * cycleLength, func(s stage) {
	s.AddShop("shop", s.shop(), sim.Daily(cycleLength, 150, 600))
	shop := &s.Problem.Apps[0]
	for i := len(shop.Parameters); i < mostParameters; i++ {
		idle := tuner.Parameter{
			Name: fmt.Sprint("idle", i), VM: shop.VMs[i%2], Range: resources.Range{Min: 10, Max: 1000, Step: 10},
		}
		shop.Parameters = append(shop.Parameters, idle)
		s.Initial.Parameters["shop"][idle.Name] = 100
	}
}}

func crowds(counts []int) (scenarios []scenario) {
	for _, count := range counts {
		scenarios = append(scenarios, crowd(count))
	}
	return scenarios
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
