package observe

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner"
)

// Measure samples the window that has just ended, and counts the machines of each VM with replicas.
func (g *Group) Measure(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	parallel.Each(g.VMs, parallelism, func(vm *VM) {
		vm.State.Usage, vm.State.UsageFault, vm.State.Beside = tuner.Usage{}, nil, nil
		if g.unbroken(g.Record.Window.VMs[vm.Name], vm.fingerprint()) || vm.stalled() {
			vm.measureUsage(ctx)
		}
		if vm.Replicas != nil && vm.Untuned() == nil {
			vm.readFleet(ctx)
		}
	})
	parallel.Each(g.Apps, parallelism, func(app *App) {
		state := app.State
		state.Measured, state.Reading, state.Sample, state.SampleFault = g.Now, nil, nil, nil
		if app.Blocked() == nil {
			state.Sample, state.SampleFault = app.judge(ctx)
		}
	})
}

// stalled reports whether a live change has kept the VM waiting for the whole window. Its guests still run,
// so their use is worth showing. It is measured as a share of their size, which must not have changed meanwhile.
func (vm *VM) stalled() bool {
	g := vm.Group
	window := g.Record.Window
	throughout := func(since time.Time) bool { return g.Now.Sub(since) >= g.Cluster.Measured() }
	same := throughout(window.Start) && vm.boots() == window.Boots[vm.Name] && vm.sizes() == window.Sizes[vm.Name]
	return same && vm.Fault == nil && !vm.Restarting() && vm.Has(func(op *record.Operation) bool {
		return op.UnderWay() && op.Target.Machine != "" && throughout(op.Since)
	})
}

func (vm *VM) readFleet(ctx context.Context) {
	scaler, scales := vm.Platform.(platform.Scaler)
	if !scales {
		vm.FleetFault = fault.New("ScalingUnsupported", "its platform cannot start and stop machines; remove replicas")
		return
	}
	fleet, err := scaler.Fleet(ctx, vm.Group.Cluster.Namespace, vm.VM, &vm.State.Scale.Added)
	if err != nil {
		vm.FleetFault = fault.From(err, "ScalingFailed")
		return
	}
	vm.Fleet = &fleet
}

// judge returns a sample only if the whole window ran under one verified configuration. The exception is
// harm during or right after a change, which must reach the tuner as soon as it can be undone.
func (a *App) judge(ctx context.Context) (*tuner.Sample, *fault.Fault) {
	if i := slices.IndexFunc(a.VMs, (*VM).Restarting); i >= 0 {
		return nil, fault.New(fault.ConfigurationUnverified, "%s is restarting", a.VMs[i].Name)
	}
	onTrial := a.State.Trial != nil && !a.inTransit()
	sample, problem := a.sample(ctx)
	a.State.Reading = sample
	if problem != nil && !onTrial {
		sample = nil
	}
	if a.Group.unbroken(a.Group.Record.Window.Apps[a.Name], a.fingerprint()) {
		return sample, problem
	}

	why := "a VM or server restarted, moved or was changed during the window"
	if cause := a.unverified(); cause != nil {
		why = cause.Message
	}
	problem = cmp.Or(problem, fault.New(fault.ConfigurationUnverified, "%s", why))
	switch {
	case onTrial && a.crashed():
		return &tuner.Sample{Silent: true}, problem
	case onTrial && sample != nil && a.SLO.Strain(*sample) > 1:
		return sample, problem
	}
	return nil, problem
}

// sample runs an application's queries. If Prometheus works but the throughput's series are gone,
// it returns a silent sample with the fault.
func (a *App) sample(ctx context.Context) (*tuner.Sample, *fault.Fault) {
	queries := a.Spec.Metrics
	var sample tuner.Sample
	var first *fault.Fault
	ask := func(into *float64, field string, query v1alpha1.WindowedQuery, most float64) {
		if query == "" || first != nil {
			return
		}
		value, problem := a.Group.ask(ctx, "metrics."+field, query, platform.Machine{}, most)
		*into = value
		// An idle application has no ratios: they are 0/0, or their series are gone.
		if problem != nil && (!sample.Silent || !vanished(problem)) {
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
	return f.Reason == fault.Empty || f.Reason == fault.Stale || f.Reason == fault.NotANumber
}

// measureUsage takes a pool's mean CPU, as its members share the load, but its fullest memory, as each must fit.
func (vm *VM) measureUsage(ctx context.Context) {
	size, state := vm.Size(), vm.State
	var cpu, memory []float64
	for _, m := range vm.Machines {
		queries := m.UsageQueries(vm.Usage)
		ask := func(into *[]float64, field string, query v1alpha1.WindowedQuery, has, nominal int64) {
			share, problem := vm.Group.ask(ctx, "usage."+field+" of "+m.Name, query, m, prometheus.MostShare)
			if problem == nil {
				*into = append(*into, share*float64(has)/float64(max(nominal, 1)))
			}
			// Only the first fault is kept, so this one shows only if the query for CPU has worked.
			state.UsageFault = cmp.Or(state.UsageFault, m.WhyNoMemoryUse(query, problem))
		}
		ask(&cpu, "cpu", queries.CPU, m.Size.CPU, size.CPU)
		ask(&memory, "memory", queries.Memory, m.Size.Memory, size.Memory)
	}
	if len(cpu) == len(vm.Machines) {
		var sum float64
		for _, share := range cpu {
			sum += share
		}
		state.Usage.CPU = new(min(sum/float64(len(cpu)), 1))
	}
	if len(memory) == len(vm.Machines) {
		fullest := slices.Index(memory, slices.Max(memory))
		state.Usage.Memory = new(min(memory[fullest], 1))
		state.Beside = new(vm.beside(int64(*state.Usage.Memory * float64(size.Memory))))
		vm.measureCache(ctx, vm.Machines[fullest])
	}
}

// measureCache takes an absent series for no fault, as many guests do not report their cache.
func (vm *VM) measureCache(ctx context.Context, m platform.Machine) {
	query := m.UsageQueries(vm.Usage).Cache
	if query == "" {
		return
	}
	share, problem := vm.Group.ask(ctx, "usage.cache of "+m.Name, query, m, prometheus.MostShare)
	switch {
	case problem == nil:
		vm.State.Usage.Cache = new(min(share*float64(m.Size.Memory)/float64(max(vm.Size().Memory, 1)), 1))
	case !vanished(problem):
		vm.State.UsageFault = cmp.Or(vm.State.UsageFault, problem)
	}
}

// ask runs a query about a machine, which is zero for an application's.
func (g *Group) ask(
	ctx context.Context, name string, query v1alpha1.WindowedQuery, m platform.Machine, most float64,
) (float64, *fault.Fault) {
	asked := m.Query(query, g.Cluster.Namespace, g.Cluster.Measured())
	if !g.sharesUsage() {
		asked.By = ""
	}
	value, err := g.Metrics.Value(ctx, asked, g.measuredAt().Add(-g.Cluster.Cadence.Delay))
	if err != nil {
		return 0, fault.From(err, fault.Unreachable).About("query " + name)
	}
	bounded := prometheus.Within(value, most)
	if math.IsNaN(bounded) {
		return 0, fault.New("OutOfRange",
			"query %s gave %.4g; times are in seconds, and ratios run from 0 to 1", name, value)
	}
	return bounded, nil
}
