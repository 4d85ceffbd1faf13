package main

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/strategy/hybrid"
	"cotuner.io/cotuner/internal/tuner/strategy/published"
)

// contender is a way of tuning. Start returns a policy with no memory of other runs.
type contender struct {
	name  string
	start func(*lab) sim.Policy
}

// tuning is the operator's engine, set up in some way.
type tuning struct {
	name     string
	strategy engine.Strategy
	goal     tuner.Goal
	options  engine.Options
	// unguarded takes the safety rules from Published and its rivals.
	unguarded bool
}

var (
	defaultTuning = tuning{name: "Hybrid", strategy: engine.Hybrid, goal: tuner.Efficiency}
	paperTuning   = tuning{name: "Published", strategy: engine.Published, goal: tuner.Performance}

	// The paper's rivals, with its constants.
	simplexOnly = paperVariant("Simplex only", published.Options{NoLearning: true, Tolerance: 0.1})
	basicRL     = paperVariant("Basic RL", published.Options{NoSimplex: true, Unguided: true, Exploration: 0.05})

	ablations = []tuning{
		without("Simplex search", hybrid.Options{NoSimplex: true}),
	}
)

func paperVariant(name string, options published.Options) tuning {
	t := paperTuning
	t.name, t.options.Published = name, options
	return t
}

func without(part string, options hybrid.Options) tuning {
	t := defaultTuning
	t.name, t.options.Hybrid = part, options
	return t
}

func (t tuning) step(problem tuner.Problem, state *engine.State, seen tuner.Observation) tuner.Config {
	problem.Goal = t.goal
	if t.unguarded {
		return stepUnguarded(t.options.Published, problem, state, seen)
	}
	return engine.StepWith(t.strategy, t.options, problem, state, seen).Config
}

func (t tuning) policy(problem tuner.Problem) sim.Policy {
	var state engine.State
	return func(seen tuner.Observation) tuner.Config { return t.step(problem, &state, seen) }
}

func (t tuning) coordinated() contender {
	return contender{t.name, func(l *lab) sim.Policy { return t.policy(l.Problem) }}
}

func (t tuning) vmOnly() contender {
	return contender{t.name + ", VMs only", func(l *lab) sim.Policy {
		return t.policy(withFixedParameters(l.Problem, l.Initial))
	}}
}

func (t tuning) applicationOnly() contender {
	return contender{t.name + ", applications only", func(l *lab) sim.Policy {
		problem := l.Problem
		problem.VMs = slices.Clone(problem.VMs)
		for i, vm := range problem.VMs {
			size := l.Initial.VMs[vm.Name]
			problem.VMs[i].CPU, problem.VMs[i].Memory = resources.Fixed(size.CPU), resources.Fixed(size.Memory)
		}
		return t.policy(problem)
	}}
}

// perHost runs an engine for each host. It tunes that host's VMs and their parameters, and knows of no others.
func (t tuning) perHost() contender {
	return contender{t.name + ", each host alone", func(l *lab) sim.Policy {
		var policies []sim.Policy
		for _, host := range l.Problem.Pools {
			policies = append(policies, t.policy(onHost(l.Problem, host)))
		}
		return func(seen tuner.Observation) tuner.Config {
			next := seen.Config.Clone()
			for i, host := range l.Problem.Pools {
				answer := policies[i](seen)
				for _, vm := range host.VMs {
					next.VMs[vm] = answer.VMs[vm]
				}
				for _, app := range onHost(l.Problem, host).Apps {
					for _, p := range app.Parameters {
						next.Parameters[app.Name][p.Name] = answer.Parameters[app.Name][p.Name]
					}
				}
			}
			return next
		}
	}}
}

// waking leaves the parameters alone for the first intervals, then tunes everything.
func (t tuning) waking(asleep int) contender {
	return contender{t.name, func(l *lab) sim.Policy {
		var state engine.State
		problem, interval := withFixedParameters(l.Problem, l.Initial), 0
		return func(seen tuner.Observation) tuner.Config {
			if interval++; interval > asleep {
				problem = l.Problem
			}
			return t.step(problem, &state, seen)
		}
	}}
}

var untuned = contender{"No tuning", func(*lab) sim.Policy {
	return func(tuner.Observation) tuner.Config { return tuner.Config{} }
}}

func withFixedParameters(problem tuner.Problem, values tuner.Config) tuner.Problem {
	problem.Apps = slices.Clone(problem.Apps)
	for i, app := range problem.Apps {
		fixed := slices.Clone(app.Parameters)
		for j, p := range fixed {
			fixed[j].Range = resources.Fixed(values.Parameters[app.Name][p.Name])
		}
		problem.Apps[i].Parameters = fixed
	}
	return problem
}

func onHost(whole tuner.Problem, host tuner.Pool) tuner.Problem {
	elsewhere := func(vm string) bool { return !slices.Contains(host.VMs, vm) }
	problem := whole
	problem.Pools, problem.Apps = []tuner.Pool{host}, nil
	problem.VMs = slices.DeleteFunc(slices.Clone(whole.VMs), func(vm tuner.VM) bool { return elsewhere(vm.Name) })
	for _, app := range whole.Apps {
		app.VMs = slices.DeleteFunc(slices.Clone(app.VMs), elsewhere)
		app.Parameters = slices.DeleteFunc(slices.Clone(app.Parameters),
			func(p tuner.Parameter) bool { return elsewhere(p.VM) })
		if len(app.VMs) > 0 {
			problem.Apps = append(problem.Apps, app)
		}
	}
	return problem
}
