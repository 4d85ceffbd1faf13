package week

import "cotuner.io/cotuner/internal/tuner/noise"

// Usual is what a VM does at this hour of the day when no job runs. CPU is the millicores of all its machines,
// memory the MiB of one, and load the requests per second of all its applications.
type Usual struct {
	// CPU and Memory are the use at no load, and CPUPerLoad and MemoryPerLoad what a request a second adds.
	// Without an application, they are the use in an ordinary hour.
	CPU           float64 `json:"cpu,omitempty"`
	CPUPerLoad    float64 `json:"cpuPerLoad,omitempty"`
	Memory        float64 `json:"memory,omitempty"`
	MemoryPerLoad float64 `json:"memoryPerLoad,omitempty"`
	// Load is the peak that this hour mostly has: in load or, without an application, in CPU.
	Load float64 `json:"load,omitempty"`
	// Low is what this hour has nearly always had, likewise.
	Low float64 `json:"low,omitempty"`
	// JobHour means that a job runs at some time in this hour on most days, and JobNext the same of the next hour.
	JobHour bool `json:"jobHour,omitempty"`
	JobNext bool `json:"jobNext,omitempty"`
}

// Use is clearly above the usual if it exceeds it by a share and by an amount.
const (
	cpuShare, cpuAmount       = 1.3, 200
	memoryShare, memoryAmount = 1.15, 128
	loadShare                 = 1.3
)

// Job reports whether a VM uses clearly more than its load explains.
func (u Usual) Job(cpu, memory, load, machines float64) bool {
	return cpu > cpuShare*(u.CPU+u.CPUPerLoad*load)+cpuAmount*machines ||
		memory > memoryShare*(u.Memory+u.MemoryPerLoad*load/machines)+memoryAmount
}

// Busier reports whether the load is clearly higher than this hour mostly has it.
func (u Usual) Busier(load float64) bool { return load > loadShare*u.Load+1 }

// BusierCPU is Busier for a VM with no application.
func (u Usual) BusierCPU(cpu float64) bool { return cpu > cpuShare*u.Load+cpuAmount }

// Collapsed reports whether the load, or without an application the CPU, is far below what this hour nearly always has.
func (u Usual) Collapsed(level float64) bool {
	const far = 0.25
	return level < far*u.Low
}

func (s *vmHistory) usual(w work, memory memoryPlan) Usual {
	const ordinary, low = 0.75, 0.2
	peaks := s.series(func(i int) float64 { return s.hours[i].PeakCPU })
	levels := s.load
	u := Usual{CPU: w.present.base, CPUPerLoad: w.present.slope, MemoryPerLoad: memory.present.slope}
	// The last day sets the level, so that a leak is not taken for a job.
	u.Memory = quantile(last(s.series(func(i int) float64 {
		return s.hours[i].Memory - u.MemoryPerLoad*s.peakLoad[i]/s.hours[i].Count
	}), hoursInDay), 0.5)
	if len(s.apps) == 0 {
		levels = s.series(func(i int) float64 { return s.hours[i].CPU })
		// A job may last all night, so only the quieter half of the hours is surely without one.
		u.CPU = quantile(last(levels, hoursInWeek), 0.5)
		u.Memory = quantile(last(s.series(func(i int) float64 { return s.hours[i].Memory }), hoursInWeek), 0.5)
	}

	// Until there is an earlier day, the last hours stand in for it.
	thisHour := func(hourly []float64) []float64 {
		if days := sameHour(hourly, 0); len(days) > 0 {
			return days
		}
		return last(hourly[:len(hourly)-1], 2)
	}
	usualLoad := quantile(thisHour(s.peakLoad), ordinary)
	u.Load = usualLoad
	u.Low = quantile(thisHour(levels), low)
	if len(s.apps) == 0 {
		u.Load = quantile(thisHour(peaks), ordinary)
	}
	machines := float64(s.vm.Count())
	u.JobHour = u.Job(quantile(thisHour(peaks), 0.5), 0, usualLoad, machines)
	u.JobNext = u.Job(quantile(sameHour(peaks, 1), 0.5), 0, quantile(sameHour(s.peakLoad, 1), ordinary), machines)
	for _, figure := range []*float64{&u.CPU, &u.CPUPerLoad, &u.Memory, &u.MemoryPerLoad, &u.Load, &u.Low} {
		*figure = noise.Round(*figure)
	}
	return u
}
