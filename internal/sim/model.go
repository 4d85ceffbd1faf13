// Package sim has queueing models of applications on VMs, the platforms' limits, and loads over time.
//
// A Scenario plays them against the tuner alone, in lab time. Package world plays them against the operator's
// whole loop, in calendar time. The models are pure functions; all noise is drawn from a seed.
// CPU is in millicores, memory in MiB, time in seconds and load in requests per second.
package sim

import (
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Model is an application whose behaviour can be computed.
type Model interface {
	// Evaluate returns what happens during one interval.
	Evaluate(Input) Result
}

// Input is what an application runs under during one interval.
type Input struct {
	// VMs has a size for each tier, in the order that the model states.
	VMs []resources.Size
	// Parameters lacks a parameter that has its default value.
	Parameters map[string]int64
	Load       float64
	// Think, if not zero, closes the population: Load times Think clients each wait for an answer, and then think
	// for that long. Load is then what they would ask of an application that answered at once.
	Think float64
	// Cache is the previous interval's Result.Cache. Nil means fully warm.
	Cache *float64
	// Restarted means that the application starts anew in this interval.
	Restarted bool
	// Beside is what the first VM spends on other things than requests, such as a job or a leak.
	Beside Demand
	// Delay is how long each request waits for a dependency.
	Delay float64
}

// Result is what happened during one interval.
type Result struct {
	// ResponseTime is the mean over all answers, so refusals, which are quick, lower it.
	ResponseTime float64
	// Throughput counts successful requests only.
	Throughput float64
	// ErrorRatio is the share of the requests that was refused, or arrived while the application was down.
	ErrorRatio float64
	// Tiers is in the order of Input.VMs.
	Tiers []Demand
	// OutOfMemory means that a tier was killed for needing more memory than its VM has.
	OutOfMemory bool
	// Cache is the MiB of warm data at the end of the interval.
	Cache float64
	// PageCache is the MiB of files that the first guest keeps in its free memory.
	PageCache float64
}

// Demand is the CPU and memory that a tier needed, which may be more than it had.
type Demand struct{ CPU, Memory float64 }

// Utilization returns the shares of a VM's CPU and memory that are in use.
func (d Demand) Utilization(size resources.Size) (cpu, memory float64) {
	return min(1, d.CPU/float64(size.CPU)), min(1, d.Memory/float64(size.Memory))
}

// Meets reports whether the result keeps the SLO under the given load.
func (r Result) Meets(slo tuner.SLO, load float64) bool {
	return r.ResponseTime <= slo.ResponseTime && r.ErrorRatio <= slo.MaxErrorRatio &&
		r.Throughput >= min(slo.Throughput, load)*(1-slo.MaxErrorRatio)
}

func (in Input) parameter(name string, fallback int64) float64 {
	if value, ok := in.Parameters[name]; ok {
		return float64(value)
	}
	return float64(fallback)
}

const (
	// guestMemory is what a guest needs before its application starts.
	guestMemory = 160
	// guestCPU is what an idle guest burns.
	guestCPU = 15
	// reclaimFrom is the memory utilisation at which a guest starts to spend CPU on finding free pages.
	reclaimFrom = 0.88
	// restartOutage is the share of an interval that an application takes to come back.
	restartOutage = 0.3
	// refusalTime is how long a refused request takes.
	refusalTime = 0.001
)

// tier is the work of one VM.
type tier struct {
	size resources.Size
	// cpuTime is the core-seconds that a request takes while memory is plentiful.
	cpuTime float64
	memory  float64
	// jobCPU is what other work would take, given the chance.
	jobCPU float64
}

// cores is what requests can have. The scheduler leaves them half of the VM, however much a job wants.
func (t tier) cores() float64 {
	all := max(1, float64(t.size.CPU-guestCPU))
	return max(all-t.jobCPU, all/2) / 1000
}

func (t tier) pressure() float64 { return t.memory / float64(t.size.Memory) }

// work is the core-seconds that a request takes. It doubles as memory fills up.
func (t tier) work() float64 {
	reclaim := min(1, max(0, t.pressure()-reclaimFrom)/(1-reclaimFrom))
	return t.cpuTime * (1 + reclaim*reclaim)
}

// uptime is the share of the interval between kills: the greater the shortage, the sooner the next.
func (t tier) uptime() float64 {
	if t.pressure() <= 1 {
		return 1
	}
	return max(0, 1-restartOutage-1.5*(t.pressure()-1))
}

// serve sends the load through the server and the tiers' CPUs.
func serve(in Input, s server, tiers ...tier) Result {
	var result Result
	uptime := 1.0
	if in.Restarted {
		uptime -= restartOutage
	}
	s.delay += in.Delay
	tiers[0].jobCPU = in.Beside.CPU
	tiers[0].memory += in.Beside.Memory
	for _, t := range tiers {
		s.addCPU(t.work(), t.cores())
		uptime = min(uptime, t.uptime())
		result.OutOfMemory = result.OutOfMemory || t.pressure() > 1
	}

	var admitted, responseTime float64
	sent := in.Load
	if in.Think > 0 {
		admitted = 1
		sent, responseTime = s.solveClosed(in.Load*in.Think, in.Think)
	} else {
		admitted, responseTime = s.solve(in.Load)
	}
	succeeded := admitted * uptime
	result.Throughput = sent * succeeded
	result.ResponseTime = succeeded*responseTime + (1-succeeded)*refusalTime
	if in.Load > 0 {
		result.ErrorRatio = 1 - succeeded
	}
	result.Tiers = make([]Demand, len(tiers))
	for i, t := range tiers {
		result.Tiers[i] = Demand{CPU: guestCPU + t.jobCPU + 1000*t.work()*result.Throughput, Memory: t.memory}
	}
	return result
}
