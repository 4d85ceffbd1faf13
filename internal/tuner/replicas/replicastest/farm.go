// Package replicastest simulates a tier of web servers whose machines take time to boot.
package replicastest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// The names in a farm's problem.
const (
	Web  = "web"
	Shop = "shop"
)

// Farm is a shop whose load is spread evenly over its web servers, in front of a database that is never short.
type Farm struct {
	Problem tuner.Problem
	Scaling tuner.Scaling
	Model   sim.Shop
	Load    sim.Load
	// Initial and Serving are what the farm starts with.
	Initial tuner.Config
	Serving int64
	// Noise is as in sim.Scenario.
	Noise float64
	// OneWayCPU means that no machine ever gets less CPU.
	OneWayCPU bool
	// Disturb, if set, may change what is observed.
	Disturb func(interval int, seen *tuner.Observation)
}

// NewFarm returns two machines of a fixed size, which carry about 250 requests per second each and boot in three
// intervals.
func NewFarm(seed uint64, load sim.Load) *Farm {
	size := resources.Size{CPU: 1000, Memory: 2048}
	problem := tuner.NewProblem(seed)
	problem.RequiredHistory = 0
	problem.VMs = []tuner.VM{{
		Name: Web, CPU: resources.Fixed(size.CPU), Memory: resources.Fixed(size.Memory),
		MemoryOverhead: tuner.DefaultMemoryOverhead,
	}}
	problem.Apps = []tuner.App{{
		Name: Shop, VMs: []string{Web}, Lead: 1,
		SLO: tuner.SLO{ResponseTime: 0.05, MaxErrorRatio: tuner.DefaultMaxErrorRatio},
	}}
	return &Farm{
		Problem: problem, Model: sim.NewShop(), Load: load, Serving: 2, Noise: 0.05,
		Scaling: tuner.Scaling{Min: 1, Max: 64, NewSize: size, Boot: 3, Patience: 10},
		Initial: tuner.Config{
			VMs: map[string]resources.Size{Web: size}, Parameters: map[string]map[string]int64{Shop: {}},
		},
	}
}

// Policy decides one interval. It may leave out the configuration.
type Policy func(tuner.Problem, tuner.Scaling, tuner.Observation) tuner.Decision

// Tuned is the operator's own policy.
func Tuned(strategy engine.Strategy, state *engine.State) Policy {
	return func(problem tuner.Problem, scaling tuner.Scaling, seen tuner.Observation) tuner.Decision {
		problem.VMs[0].Scaling = &scaling
		return engine.Step(strategy, problem, state, seen)
	}
}

// Interval is the truth about one interval, and the answer to it.
type Interval struct {
	sim.Outcome

	Serving, Booting int64
	Size             resources.Size
	Decision         tuner.Decision
}

// Run plays the farm against a policy, until an answer breaks a rule. Every policy meets the same loads and noise.
func (f *Farm) Run(intervals int, policy Policy) ([]Interval, error) {
	random := rand.New(rand.NewPCG(f.Problem.Seed, 0x6661726d))
	config, serving := f.Initial.Clone(), f.Serving
	// arrivals has the first interval in which each booting machine serves.
	var arrivals []int
	history := make([]Interval, 0, intervals)
	for interval := range intervals {
		for len(arrivals) > 0 && arrivals[0] <= interval {
			arrivals, serving = arrivals[1:], serving+1
		}
		now := Interval{Serving: serving, Booting: int64(len(arrivals)), Size: config.VMs[Web]}
		now.Outcome = f.play(f.Load(interval), serving, config)
		seen := f.observe(now, config, random)
		if f.Disturb != nil {
			f.Disturb(interval, &seen)
		}
		problem, scaling := f.buildProblem(now)
		now.Decision = policy(problem, scaling, seen)
		history = append(history, now)
		if seen.Passive || scaling.Frozen {
			continue
		}
		if now.Decision.Config.VMs != nil {
			config = now.Decision.Config
		}
		count := now.Decision.Replicas[Web].Count
		if err := f.check(now, config.VMs[Web], count); err != nil {
			return history, fmt.Errorf("interval %d: %w", interval, err)
		}
		serving = min(serving, count)
		arrivals = arrivals[:min(len(arrivals), int(count-serving))]
		for len(arrivals) < int(count-serving) {
			arrivals = append(arrivals, interval+1+f.Scaling.Boot)
		}
	}
	return history, nil
}

func (f *Farm) play(load float64, serving int64, config tuner.Config) sim.Outcome {
	database := resources.Size{CPU: 64000, Memory: 65536}
	result := f.Model.Evaluate(sim.Input{
		VMs: []resources.Size{config.VMs[Web], database}, Parameters: config.Parameters[Shop],
		Load: load / float64(serving),
	})
	result.Throughput *= float64(serving)
	return sim.Outcome{Result: result, Load: load, Met: result.Meets(f.Problem.Apps[0].SLO, load)}
}

func (f *Farm) observe(now Interval, config tuner.Config, random *rand.Rand) tuner.Observation {
	noise := func(share float64) float64 { return math.Exp(share * f.Noise * random.NormFloat64()) }
	rate := noise(1.0 / 3)
	cpu, memory := now.Tiers[0].Utilization(now.Size)
	seen := tuner.Observation{
		Config: config.Clone(),
		Apps: map[string]tuner.Sample{Shop: {
			Silent: now.Throughput == 0, ResponseTime: now.ResponseTime * noise(1), Throughput: now.Throughput * rate,
			ErrorRatio: now.ErrorRatio, Offered: now.Load * rate,
		}},
		Usage: map[string]tuner.Usage{
			Web: {CPU: new(min(1, cpu*noise(1.0/3))), Memory: new(min(1, memory*noise(1.0/3)))},
		},
	}
	if vm := f.Problem.VMs[0]; f.OneWayCPU {
		span := resources.Span{
			Floor:   resources.Size{CPU: now.Size.CPU, Memory: vm.Memory.Min},
			Ceiling: resources.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max},
		}
		seen.Limits = map[string]tuner.Limits{Web: {Live: span, Restart: span, OneWayCPU: true}}
	}
	return seen
}

// buildProblem takes what the booting machines hold out of the pools.
func (f *Farm) buildProblem(now Interval) (tuner.Problem, tuner.Scaling) {
	problem, scaling := f.Problem, f.Scaling
	problem.VMs, problem.Pools = []tuner.VM{f.Problem.VMs[0]}, nil
	problem.VMs[0].Replicas, scaling.Booting = now.Serving, now.Booting
	for _, pool := range f.Problem.Pools {
		pool.Capacity = pool.Limit().Minus(now.Size.Times(now.Booting))
		problem.Pools = append(problem.Pools, pool)
	}
	return problem, scaling
}

func (f *Farm) check(now Interval, size resources.Size, count int64) error {
	present := now.Serving + now.Booting
	vm := f.Problem.VMs[0]
	switch {
	case count < min(f.Scaling.Min, now.Serving) || count > max(f.Scaling.Max, present):
		return fmt.Errorf("%d machines are outside the bounds", count)
	case size != now.Size && (vm.CPU.Floor(size.CPU) != size.CPU || vm.Memory.Floor(size.Memory) != size.Memory):
		return fmt.Errorf("%v is off the grid", size)
	case f.OneWayCPU && size.CPU < now.Size.CPU:
		return fmt.Errorf("CPU cannot go from %dm to %dm", now.Size.CPU, size.CPU)
	}
	// Machines are resized before any stops, and those that boot keep their size until they serve.
	total := size.Times(now.Serving + max(count-present, 0)).Plus(now.Size.Times(now.Booting))
	for _, pool := range f.Problem.Pools {
		if most := pool.Limit().Max(now.Size.Times(present)); total.Max(most) != most {
			return fmt.Errorf("%s cannot hold %v", pool.Name, total)
		}
	}
	return nil
}
