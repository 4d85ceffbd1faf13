package main

import (
	"math/rand/v2"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	// speedUp is how much faster the simulator is than the paper's testbed, where 3000 clients sent 2800 requests
	// a minute.
	speedUp = 3000 * perClient / (2800.0 / 60)
	// terminals is how many clients a warehouse has in TPC-C.
	terminals = 10
)

// paperSLO is the paper's SLA: answers in 5 of its seconds, and 95% of what is asked for, however much that is.
var paperSLO = tuner.SLO{ResponseTime: 5 / speedUp, MaxErrorRatio: 0.05, Throughput: 1e9}

// The paper's experiments.
var (
	closedMixes   = paperMixes.closed()
	closedMemory  = shortOfMemory.closed()
	closedThreads = fiftyThreads.closed()
	closedFleet   = fleetCluster.closed()
)

// closed gives a scenario the paper's SLA, and its clients, who wait for each answer.
func (s scenario) closed() scenario {
	return scenario{s.name, s.intervals, func(st stage) {
		s.set(st)
		for i, app := range st.Problem.Apps {
			workload := st.Workloads[app.Name]
			workload.Think = 1 / perClient
			if _, isDatabase := workload.Model.(sim.Database); isDatabase {
				workload.Think = terminals / perWarehouse
			}
			st.Workloads[app.Name] = workload
			st.Problem.Apps[i].SLO = paperSLO
		}
	}}
}

// promising is the share of random configurations that fit the hosts and meet every SLO in an interval.
// That is the paper's own measure of how tight its hosts are.
func (l *lab) promising(interval int) float64 {
	const draws = 500
	random := rand.New(rand.NewPCG(l.Problem.Seed, uint64(interval)))
	var good float64
	for range draws {
		if l.meetsAll(l.randomConfig(random), interval) {
			good++
		}
	}
	return good / draws
}

func (l *lab) meetsAll(config tuner.Config, interval int) bool {
	for _, app := range l.Problem.Apps {
		in := l.Input(app, config, interval)
		if !l.Workloads[app.Name].ModelAt(interval).Evaluate(in).Meets(app.SLO, in.Load) {
			return false
		}
	}
	return true
}

// randomConfig divides all of each host between its two VMs, so that no configuration fails for leaving some idle.
func (l *lab) randomConfig(random *rand.Rand) tuner.Config {
	draw := func(r resources.Range, most int64) int64 { return r.Floor(r.Min + random.Int64N(most-r.Min+r.Step)) }
	config := l.Initial.Clone()
	for _, host := range l.Problem.Pools {
		first, second := l.vms[host.VMs[0]], l.vms[host.VMs[1]]
		size := resources.Size{
			CPU:    draw(first.CPU, host.Capacity.CPU-second.CPU.Min),
			Memory: draw(first.Memory, host.Capacity.Memory-second.Memory.Min),
		}
		config.VMs[first.Name], config.VMs[second.Name] = size, host.Capacity.Minus(size)
	}
	for _, app := range l.Problem.Apps {
		for _, p := range app.Parameters {
			config.Parameters[app.Name][p.Name] = draw(p.Range, p.Range.Max)
		}
	}
	return config
}
