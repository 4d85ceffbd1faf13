package cycle

import (
	"cmp"
	"context"
	"math"
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner"
)

// measure samples the window that has just ended, and returns the samples that the tuner may use.
func (p *pass) measure(ctx context.Context) map[string]tuner.Sample {
	inParallel(p.groups, func(g *group) {
		g.state.Usage, g.state.UsageFault, g.state.Beside = tuner.Usage{}, nil, nil
		if unbroken(p.record.Window.VMs[g.Name], g.fingerprint()) {
			p.measureUsage(ctx, g)
		}
	})
	inParallel(p.apps, func(a *app) {
		a.state.Measured, a.state.Sample, a.state.SampleFault = p.now, nil, nil
		if a.blocked() == nil {
			a.state.Sample, a.state.SampleFault = p.judge(ctx, a)
		}
	})
	samples := map[string]tuner.Sample{}
	for _, a := range p.apps {
		if a.state.Sample != nil {
			samples[a.Name] = *a.state.Sample
		}
	}
	return samples
}

// judge returns a sample only if the whole window ran under one verified configuration. The exception is
// harm right after a change, which must reach the tuner as soon as it can be undone.
func (p *pass) judge(ctx context.Context, a *app) (*tuner.Sample, *fault.Fault) {
	trial := p.onTrial(a) && !a.inTransit()
	sample, problem := p.sample(ctx, a)
	if problem != nil && !trial {
		sample = nil
	}
	if unbroken(p.record.Window.Apps[a.Name], a.fingerprint()) {
		return sample, problem
	}

	why := "a VM or server restarted, moved or was changed during the window"
	if cause := a.unverified(); cause != nil {
		why = cause.Message
	}
	problem = cmp.Or(problem, fault.New(fault.ConfigurationUnverified, "%s", why))
	switch {
	case trial && p.crashed(a):
		return &tuner.Sample{Silent: true}, problem
	case trial && sample != nil && a.SLO.Strain(*sample) > 1:
		return sample, problem
	}
	return nil, problem
}

// sample runs an application's queries. If Prometheus works but the throughput's series are gone,
// it returns a silent sample with the fault.
func (p *pass) sample(ctx context.Context, a *app) (*tuner.Sample, *fault.Fault) {
	queries := a.Spec.Metrics
	var sample tuner.Sample
	var first *fault.Fault
	// An idle application has no ratios: they are 0/0, or their series are gone.
	ask := func(into *float64, field string, query v1alpha1.WindowedQuery, most float64) {
		if query == "" || first != nil {
			return
		}
		value, problem := p.ask(ctx, "metrics."+field, query, platform.Machine{}, most)
		if *into = value; problem != nil && (!sample.Silent || !vanished(problem)) {
			first = problem
		}
	}

	ask(&sample.Throughput, "throughput", queries.Throughput, prometheus.MostRate)
	if first != nil && vanished(first) {
		return &tuner.Sample{Silent: true}, first
	}
	sample.Silent = sample.Throughput == 0
	ask(&sample.ErrorRatio, "errorRatio", queries.ErrorRatio, prometheus.MostRatio)
	ask(&sample.Offered, "offeredLoad", queries.OfferedLoad, prometheus.MostRate)
	if !sample.Silent {
		ask(&sample.ResponseTime, "responseTime", queries.ResponseTime, prometheus.MostSeconds)
	}
	if first != nil {
		return nil, first
	}
	return &sample, nil
}

func vanished(f *fault.Fault) bool {
	return slices.Contains([]fault.Reason{fault.Empty, fault.Stale, fault.NotANumber}, f.Reason)
}

// measureUsage takes a pool's mean CPU, as its members share the load, but its fullest memory, as each must fit.
func (p *pass) measureUsage(ctx context.Context, g *group) {
	size := g.size()
	var cpu, memory []float64
	for _, m := range g.machines {
		queries := m.UsageQueries(g.Usage)
		ask := func(into *[]float64, field string, query v1alpha1.WindowedQuery, has, nominal int64) {
			share, problem := p.ask(ctx, "usage."+field+" of "+m.Name, query, m, prometheus.MostShare)
			if g.state.UsageFault = cmp.Or(g.state.UsageFault, problem); problem == nil {
				*into = append(*into, share*float64(has)/float64(max(nominal, 1)))
			}
		}
		ask(&cpu, "cpu", queries.CPU, m.Size.CPU, size.CPU)
		ask(&memory, "memory", queries.Memory, m.Size.Memory, size.Memory)
	}
	if len(cpu) == len(g.machines) {
		var sum float64
		for _, share := range cpu {
			sum += share
		}
		g.state.Usage.CPU = new(min(sum/float64(len(cpu)), 1))
	}
	if len(memory) == len(g.machines) {
		fullest := slices.Index(memory, slices.Max(memory))
		g.state.Usage.Memory = new(min(memory[fullest], 1))
		g.state.Beside = new(int64(*g.state.Usage.Memory*float64(size.Memory)) - g.state.Coupled)
		p.measureCache(ctx, g, g.machines[fullest])
	}
}

// measureCache takes an absent series for no fault, as many guests do not report their cache.
func (p *pass) measureCache(ctx context.Context, g *group, m platform.Machine) {
	query := m.UsageQueries(g.Usage).Cache
	if query == "" {
		return
	}
	switch share, problem := p.ask(ctx, "usage.cache of "+m.Name, query, m, prometheus.MostShare); {
	case problem == nil:
		g.state.Usage.Cache = new(min(share*float64(m.Size.Memory)/float64(max(g.size().Memory, 1)), 1))
	case !vanished(problem):
		g.state.UsageFault = cmp.Or(g.state.UsageFault, problem)
	}
}

func (p *pass) ask(ctx context.Context, name string, query v1alpha1.WindowedQuery, m platform.Machine, most float64) (float64, *fault.Fault) {
	value, err := p.metrics.Value(ctx, prometheus.Query{
		Text: string(query), Window: p.cluster.Interval - p.cluster.Settle, Namespace: p.cluster.Namespace, VM: m.Name,
	}, p.now)
	bounded := prometheus.Within(value, most)
	switch {
	case err != nil:
		return 0, fault.From(err, fault.Unreachable).About("query " + name)
	case math.IsNaN(bounded):
		return 0, fault.New("OutOfRange", "query %s gave %.4g; times are in seconds, and ratios run from 0 to 1", name, value)
	}
	return bounded, nil
}
