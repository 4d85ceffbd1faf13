package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

// sizer is a rule for one VM. From the VM's size and what it used, it says what the VM should have.
type sizer func(size resources.Size, used sim.Demand) sim.Demand

// rule is a contender that sees utilisation only.
type rule struct {
	name string
	// start returns the sizer of one tier of an application whose parameters have the given values.
	start func(w *world, app tuner.App, tier int, values map[string]int64) sizer
}

// deadBand is the relative difference that both rules ignore.
const deadBand = 0.1

// percentileRule restates the Vertical Pod Autoscaler: the 90th percentile of CPU and the peak of memory,
// plus 15%; full memory counts as 20% more. Its history starts as a whole run of the same load on the largest
// VM, before any release, so it never has to learn.
var percentileRule = rule{"Percentile rule", func(w *world, app tuner.App, tier int, values map[string]int64) sizer {
	workload := w.Workloads[app.Name]
	var history []sim.Demand
	for interval := range w.Intervals {
		in := sim.Input{VMs: w.largest(app), Parameters: values, Load: workload.Load(interval)}
		history = append(history, workload.Model.Evaluate(in).Tiers[tier])
	}
	return func(size resources.Size, used sim.Demand) sim.Demand {
		if used.Memory > 0.98*float64(size.Memory) {
			used.Memory *= 1.2
		}
		history = append(history[1:], used)
		cpu := each(history, func(d sim.Demand) float64 { return d.CPU })
		slices.Sort(cpu)
		peak := slices.Max(each(history, func(d sim.Demand) float64 { return d.Memory }))
		return sim.Demand{
			CPU:    recommend(size.CPU, stat.Quantile(0.5, stat.Empirical, cpu, nil), stat.Quantile(0.9, stat.Empirical, cpu, nil)),
			Memory: recommend(size.Memory, peak, peak),
		}
	}
}}

// recommend moves to the high percentile if the size is below the median or outside the dead band.
// Each is the upper edge of a bucket 5% wide, plus the margin.
func recommend(current int64, median, high float64) float64 {
	withMargin := func(used float64) float64 { return 1.15 * math.Pow(1.05, math.Ceil(math.Log(used)/math.Log(1.05))) }
	if float64(current) < withMargin(median) {
		return withMargin(high)
	}
	return outsideDeadBand(current, withMargin(high))
}

// thresholdRule restates the Horizontal Pod Autoscaler for sizes: aim at 65% of CPU and 75% of memory,
// grow at once, and shrink to the highest wish of the last five intervals.
var thresholdRule = rule{"Threshold rule", func(*world, tuner.App, int, map[string]int64) sizer {
	var wishes []sim.Demand
	return func(size resources.Size, used sim.Demand) sim.Demand {
		wishes = append(wishes[max(0, len(wishes)-4):], sim.Demand{
			CPU:    outsideDeadBand(size.CPU, used.CPU/0.65),
			Memory: outsideDeadBand(size.Memory, used.Memory/0.75),
		})
		var highest sim.Demand
		for _, wish := range wishes {
			highest = sim.Demand{CPU: max(highest.CPU, wish.CPU), Memory: max(highest.Memory, wish.Memory)}
		}
		return highest
	}
}}

func outsideDeadBand(current int64, wanted float64) float64 {
	if math.Abs(wanted/float64(current)-1) <= deadBand {
		return float64(current)
	}
	return wanted
}

// alone leaves the parameters as they are.
func (r rule) alone() contender {
	return contender{r.name, func(w *world) sim.Policy { return r.policy(w, w.Initial) }}
}

// advised is given, free of charge, the parameter values that suit each application's busiest interval.
func (r rule) advised() contender {
	return contender{r.name + ", parameters given", func(w *world) sim.Policy { return r.policy(w, w.peakPlans()) }}
}

func (r rule) policy(w *world, values tuner.Config) sim.Policy {
	sizers := map[string]sizer{}
	for _, app := range w.Problem.Apps {
		for tier, vm := range app.VMs {
			sizers[vm] = r.start(w, app, tier, values.Parameters[app.Name])
		}
	}
	return func(seen tuner.Observation) tuner.Config {
		wanted := seen.Config.Clone().VMs
		for vm, usage := range seen.Usage {
			size := seen.Config.VMs[vm]
			used := sim.Demand{CPU: *usage.CPU * float64(size.CPU), Memory: *usage.Memory * float64(size.Memory)}
			wanted[vm] = fit(w.vms[vm], sizers[vm](size, used))
			if limits, limited := seen.Limits[vm]; limited && !seen.MayRestart {
				wanted[vm] = wanted[vm].Max(limits.Live.Floor)
			}
		}
		next := tuner.Config{VMs: wanted, Parameters: values.Parameters}
		w.shareHosts(seen.Config, next)
		return next
	}
}

// shareHosts cuts the wishes on an overfull host in proportion, as a scheduler's weights would.
func (w *world) shareHosts(current, next tuner.Config) {
	for _, host := range w.Problem.Pools {
		asked := sim.Total(next, host.VMs)
		for _, name := range host.VMs {
			vm, wish := w.vms[name], next.VMs[name]
			next.VMs[name] = resources.Size{
				CPU:    vm.CPU.Floor(min(wish.CPU, wish.CPU*host.Capacity.CPU/asked.CPU)),
				Memory: vm.Memory.Floor(min(wish.Memory, wish.Memory*host.Capacity.Memory/asked.Memory)),
			}
		}
		// A VM's minimum can defeat the cut.
		if given := sim.Total(next, host.VMs); given.Min(host.Capacity) != given {
			for _, name := range host.VMs {
				next.VMs[name] = current.VMs[name]
			}
		}
	}
}

// peakPlans is the cheapest configuration for each application's own busiest interval.
func (w *world) peakPlans() tuner.Config {
	config := w.Initial.Clone()
	for _, app := range w.Problem.Apps {
		load, peak := w.Workloads[app.Name].Load, 0
		for interval := range w.Intervals {
			if load(interval) > load(peak) {
				peak = interval
			}
		}
		w.cheapest(app, peak).writeTo(config, app)
	}
	return config
}
