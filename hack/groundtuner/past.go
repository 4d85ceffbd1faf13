package main

import (
	"maps"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// past is what Prometheus holds at the start: one value for each interval, all under one configuration.
type past struct {
	Config tuner.Config
	Apps   map[string]struct{ Throughput, ResponseTime []float64 }
	VMs    map[string]struct{ CPU, Memory []float64 }
}

// fill gives the tuner what the operator's range queries would: a reading for each history.Step, with the
// mean of rates and the peak of memory, which for a VM is reduced to hours. No query shows the parameters, so their
// past values are unknown.
func (p past) fill(into *history.State, problem tuner.Problem, start time.Time) {
	each := max(int(history.Step(problem.Interval)/problem.Interval), 1)
	windows := func(count int, read func(at time.Time, from, to int)) {
		for to := count%each + each; to <= count; to += each {
			read(start.Add(-time.Duration(count-to)*problem.Interval), to-each, to)
		}
	}
	for name, series := range p.VMs {
		size := p.Config.VMs[name]
		cpu, memory := map[time.Time][]float64{}, map[time.Time][]float64{}
		windows(len(series.CPU), func(at time.Time, from, to int) {
			hour := at.Add(-time.Second).Truncate(time.Hour)
			cpu[hour] = append(cpu[hour], min(stat.Mean(series.CPU[from:to], nil), 1)*float64(size.CPU))
			memory[hour] = append(memory[hour], min(slices.Max(series.Memory[from:to]), 1)*float64(size.Memory))
		})
		began := slices.SortedFunc(maps.Keys(cpu), time.Time.Compare)
		var hours []history.VMHour
		for _, hour := range began {
			hours = append(hours, history.VMHour{
				CPU: stat.Mean(cpu[hour], nil), PeakCPU: slices.Max(cpu[hour]), Memory: slices.Max(memory[hour]),
				Cache: math.NaN(), HadCPU: float64(size.CPU), HadMemory: float64(size.Memory), Count: 1,
			})
		}
		first := start
		if len(began) > 0 {
			first = began[0]
		}
		into.VM(name).FillHours(first, hours, start, problem.Interval)
	}
	for name, series := range p.Apps {
		var services []history.Service
		windows(len(series.Throughput), func(at time.Time, from, to int) {
			sample := tuner.Sample{
				Throughput:   stat.Mean(series.Throughput[from:to], nil),
				ResponseTime: stat.Mean(series.ResponseTime[from:to], nil),
			}
			services = append(services, history.Service{Time: at, Sample: sample})
		})
		into.App(name).Fill(services, start)
	}
}
