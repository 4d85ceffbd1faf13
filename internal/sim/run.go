package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
)

// Policy answers an observation with the next configuration. What it leaves out stays as it is.
type Policy func(tuner.Observation) tuner.Config

// Interval is the truth about one interval, free of noise.
type Interval struct {
	Config tuner.Config
	Apps   map[string]Outcome
	// Restarted names the VMs that the change to Config restarted.
	Restarted []string
	// Refused says why the answer to this interval was not applied.
	Refused error
}

// Outcome is how one application fared.
type Outcome struct {
	Result
	Load float64
	Met  bool
}

// Run plays the scenario against a policy. Every policy meets the same loads, noise and gaps.
func (s *Scenario) Run(policy Policy) []Interval {
	random := rand.New(rand.NewPCG(s.Problem.Seed, 0x73696d))
	machines := newMachines(s)
	history := make([]Interval, 0, s.Intervals)
	var previous map[string]Outcome
	for interval := range s.Intervals {
		now := Interval{Config: machines.config, Restarted: machines.restarted}
		now.Apps = s.play(interval, now, previous)

		observation := s.observe(now, random)
		observation.Time = Epoch.Add(time.Duration(interval+1) * s.Problem.Interval)
		observation.Limits = machines.limits()
		observation.MayRestart = s.MayRestart != nil && s.MayRestart(interval)
		now.Refused = machines.apply(policy(observation), observation.MayRestart)
		history = append(history, now)
		previous = now.Apps
	}
	return history
}

func (s *Scenario) play(interval int, now Interval, previous map[string]Outcome) map[string]Outcome {
	outcomes := make(map[string]Outcome, len(s.Problem.Apps))
	for _, app := range s.Problem.Apps {
		in := s.Input(app, now.Config, interval)
		in.Restarted = slices.ContainsFunc(app.VMs, func(vm string) bool { return slices.Contains(now.Restarted, vm) })
		if before, ok := previous[app.Name]; ok {
			in.Cache = &before.Cache
		}
		result := s.Workloads[app.Name].ModelAt(interval).Evaluate(in)
		outcomes[app.Name] = Outcome{Result: result, Load: in.Load, Met: result.Meets(app.SLO, in.Load)}
	}
	return outcomes
}

func (s *Scenario) observe(now Interval, random *rand.Rand) tuner.Observation {
	observation := tuner.Observation{
		Config: now.Config.Clone(),
		Apps:   make(map[string]tuner.Sample, len(now.Apps)),
		Usage:  make(map[string]tuner.Usage, len(now.Config.VMs)),
	}
	noise := func(share float64) float64 { return math.Exp(share * s.Noise * random.NormFloat64()) }
	for _, app := range s.Problem.Apps {
		outcome := now.Apps[app.Name]
		sample := s.sample(outcome, noise(1), noise(1.0/3))
		if random.Float64() >= s.Missing {
			observation.Apps[app.Name] = sample
		}
		for i, vm := range app.VMs {
			cpu, memory := outcome.Tiers[i].Utilization(now.Config.VMs[vm])
			cpu, memory = min(1, cpu*noise(1.0/3)), min(1, memory*noise(1.0/3))
			if random.Float64() >= s.Missing {
				observation.Usage[vm] = tuner.Usage{CPU: &cpu, Memory: &memory}
			}
		}
	}
	return observation
}

func (s *Scenario) sample(outcome Outcome, timeNoise, rateNoise float64) tuner.Sample {
	var offered float64
	if !s.HideOffered {
		offered = outcome.Load * rateNoise
	}
	if outcome.Throughput == 0 {
		return tuner.Sample{Silent: true, Offered: offered}
	}
	throughput := outcome.Throughput
	if s.CountFailures {
		throughput = outcome.Load
	}
	return tuner.Sample{
		ResponseTime: outcome.ResponseTime * timeNoise,
		Throughput:   throughput * rateNoise,
		ErrorRatio:   outcome.ErrorRatio,
		Offered:      offered,
	}
}
