package engine_test

import (
	"math"
	"math/rand/v2"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

const mib = 1 << 20

// lab is a shop as real servers show it: a fixed number of users, noisy short windows, parameters in bytes,
// no measure of offered load, and perhaps a page cache that fills the database's memory.
type lab struct {
	problem   tuner.Problem
	config    tuner.Config
	pageCache bool
	random    *rand.Rand
	state     engine.State
}

// labInterval is the truth about one interval.
type labInterval struct {
	config                   tuner.Config
	throughput, responseTime float64
	decision                 tuner.Decision
}

func newLab(seed uint64, goal tuner.Goal, size resources.Size, threads, poolMiB int64) *lab {
	problem := tuner.NewProblem(seed)
	problem.Goal, problem.RequiredHistory = goal, 0
	for _, name := range []string{"web", "db"} {
		problem.VMs = append(problem.VMs, tuner.VM{
			Name: name, MemoryOverhead: tuner.DefaultMemoryOverhead, ResizeCost: 0.03,
			CPU:    resources.Range{Min: 1000, Max: 8000, Step: 1000},
			Memory: resources.Range{Min: 384, Max: 2048, Step: 128},
		})
	}
	problem.Apps = []tuner.App{{
		Name: "shop", VMs: []string{"web", "db"},
		SLO: tuner.SLO{ResponseTime: 0.2, MaxErrorRatio: tuner.DefaultMaxErrorRatio},
		Parameters: []tuner.Parameter{
			{
				Name: "threads", VM: "web", Range: resources.Range{Min: 2, Max: 128, Step: 2}, MemoryPerUnit: 0.25,
				MaxShrink: 0.5,
			},
			{
				Name: "pool", VM: "db", Range: resources.Range{Min: 32 * mib, Max: 1024 * mib, Step: 32 * mib},
				MemoryPerUnit: 1.0 / mib, MaxShrink: tuner.DefaultMaxShrink,
			},
			{
				Name: "keys", VM: "db", Range: resources.Range{Min: 8 * mib, Max: 64 * mib, Step: 8 * mib},
				MemoryPerUnit: 1.0 / mib,
			},
		},
	}}
	return &lab{
		problem: problem,
		config: tuner.Config{
			VMs: map[string]resources.Size{"web": size, "db": size},
			Parameters: map[string]map[string]int64{
				"shop": {"threads": threads, "pool": poolMiB * mib, "keys": 16 * mib},
			},
		},
		random: rand.New(rand.NewPCG(seed, 1)),
	}
}

// solve balances the users against the servers. A vCPU is worth 0.15 of a core.
func (l *lab) solve() (throughput, responseTime float64, busy [2]float64) {
	const users, think, wait, hotMiB = 120, 0.5, 0.04, 290
	values := l.config.Parameters["shop"]
	work := [2]float64{0.0015, 0.0008 + 0.002*max(1-float64(values["pool"])/mib/hotMiB, 0)}
	low, high := 0.0, users/think
	for range 40 {
		throughput, responseTime = (low+high)/2, wait
		for i, name := range []string{"web", "db"} {
			cores := 0.15 * float64(l.config.VMs[name].CPU) / 1000
			busy[i] = throughput * work[i] / cores
			responseTime += work[i] + work[i]/cores*3*busy[i]/max(1-busy[i], 1e-9)
		}
		if taken := throughput * responseTime / float64(values["threads"]); taken >= 1 ||
			throughput*(think+responseTime*(1+math.Pow(taken, 8)/(1-taken)/float64(values["threads"]))) > users {
			high = throughput
		} else {
			low = throughput
		}
	}
	return throughput, users/throughput - think, busy
}

func (l *lab) run(intervals int) []labInterval {
	noisy := func(v, sd float64) float64 { return v * math.Exp(sd*l.random.NormFloat64()) }
	var history []labInterval
	for range intervals {
		throughput, responseTime, busy := l.solve()
		used := [2]float64{200, 110 + float64(min(l.config.Parameters["shop"]["pool"]/mib, 300))}
		if l.pageCache {
			used[1] = 0.98 * float64(l.config.VMs["db"].Memory)
		}
		seen := tuner.Observation{
			Config: l.config,
			Apps: map[string]tuner.Sample{
				"shop": {Throughput: noisy(throughput, 0.05), ResponseTime: noisy(responseTime, 0.2)},
			},
			Usage: map[string]tuner.Usage{},
		}
		for i, name := range []string{"web", "db"} {
			memory := noisy(used[i], 0.01) / float64(l.config.VMs[name].Memory)
			seen.Usage[name] = tuner.Usage{CPU: new(min(noisy(busy[i], 0.08), 1)), Memory: new(min(memory, 1))}
		}
		decision := engine.Step(engine.Hybrid, l.problem, &l.state, seen)
		history = append(history, labInterval{
			config: l.config, throughput: throughput, responseTime: responseTime, decision: decision,
		})
		l.config = decision.Config
	}
	return history
}
