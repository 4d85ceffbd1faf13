package record

import (
	"math"
	"math/rand/v2"
	"time"

	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/history"
)

// problemOf gives the tuner wide bounds, and lets it change anything at once.
func problemOf(group policy.Group) (tuner.Problem, tuner.Config) {
	problem, config := tuner.NewProblem(1), tuner.Config{}.Clone()
	problem.RequiredHistory = 0
	for _, vm := range group.VMs {
		problem.VMs = append(problem.VMs, tuner.VM{
			Name: vm.Name, Replicas: 1, MemoryOverhead: tuner.DefaultMemoryOverhead,
			CPU:    resources.Range{Min: 1000, Max: 16000, Step: 1000},
			Memory: resources.Range{Min: 1024, Max: 32768, Step: 128},
		})
		config.VMs[vm.Name] = resources.Size{CPU: 8000, Memory: 16384}
	}
	for _, given := range group.Apps {
		slo := tuner.SLO{ResponseTime: 0.2, MaxErrorRatio: tuner.DefaultMaxErrorRatio}
		app := tuner.App{Name: given.Name, VMs: given.Spec.VMs, SLO: slo, Weight: 1, Lead: 1}
		config.Parameters[app.Name] = map[string]int64{}
		for _, p := range given.Parameters {
			bounds := resources.Range{Min: 10, Max: 1000, Step: 10}
			app.Parameters = append(app.Parameters, tuner.Parameter{Name: p.Name, VM: p.VM, Range: bounds})
			config.Parameters[app.Name][p.Name] = 200
		}
		problem.Apps = append(problem.Apps, app)
	}
	return problem, config
}

// learn runs the real tuner on a noisy load that swings, and notes what a pass would.
func learn(r *Record, group policy.Group, strategy engine.Strategy, intervals int) {
	problem, config := problemOf(group)
	random := rand.New(rand.NewPCG(2, 2))
	about := func(usual float64) float64 { return usual * math.Exp(0.1*random.NormFloat64()) }
	for range intervals {
		r.Intervals++
		at := now.Add(time.Duration(r.Intervals) * problem.Interval)
		seen := tuner.Observation{Time: at, Config: config}
		point := Point{Time: at}
		load := 300 + 200*math.Sin(float64(r.Intervals)/15)
		for name, size := range config.VMs {
			tuner.Put(&point.VMs, name, VMPoint{Size: size, Replicas: 1})
		}
		for _, vm := range problem.VMs {
			size := config.VMs[vm.Name]
			cpu, memory := about(5*load)/float64(size.CPU), about(2000)/float64(size.Memory)
			tuner.Put(&seen.Usage, vm.Name, tuner.Usage{CPU: new(min(cpu, 0.99)), Memory: new(min(memory, 1))})
		}
		for _, app := range problem.Apps {
			idle := 1 - *seen.Usage[app.VMs[0]].CPU
			sample := tuner.Sample{Throughput: about(load), ResponseTime: about(0.05) / idle}
			tuner.Put(&seen.Apps, app.Name, sample)
			tuner.Put(&point.Apps, app.Name, AppPoint{
				Verdict: tuner.Missed, Objective: 0.2, ResponseTime: float32(sample.ResponseTime),
				Load: float32(sample.Throughput), Forecast: float32(about(load)),
				Parameters: config.Parameters[app.Name],
			})
		}
		decision := engine.Step(strategy, problem, &r.State, seen)
		for name, usage := range seen.Usage {
			tuner.Put(&r.VMs, name, &VM{Usage: usage, Evidence: decision.Reasons[tuner.Knob{Name: name}]})
		}
		for name, sample := range seen.Apps {
			tuner.Put(&r.Apps, name, &App{Measured: at, Reading: &sample, Sample: &sample, Report: decision.Apps[name]})
		}
		config, r.History = decision.Config, r.History.Add(point)
	}
}

// addNoisyWeeks gives each member five weeks in which every figure strays at random, by about the share spread.
func addNoisyWeeks(past *history.State, members policy.Members, spread float64) {
	random := rand.New(rand.NewPCG(1, 1))
	about := func(usual float64) float64 { return usual * math.Exp(spread*random.NormFloat64()) }
	var times []time.Time
	for at := now.Add(-history.Kept); at.Before(now); at = at.Add(30 * time.Minute) {
		times = append(times, at)
	}
	for _, name := range members.VMs {
		var uses []history.Use
		for _, at := range times {
			usage := tuner.Usage{CPU: new(about(0.3)), Memory: new(about(0.4)), Cache: new(about(0.2))}
			uses = append(uses, history.Use{Time: at, Size: resources.Size{CPU: 8000, Memory: 32768}, Usage: usage})
		}
		past.VM(name).Fill(uses, now)
	}
	for _, name := range members.Apps {
		var services []history.Service
		for _, at := range times {
			sample := tuner.Sample{Throughput: about(300), ResponseTime: about(0.1), ErrorRatio: about(0.002)}
			services = append(services, history.Service{Time: at, Sample: sample})
		}
		past.App(name).Fill(services, now)
	}
}
