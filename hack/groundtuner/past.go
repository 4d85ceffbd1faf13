package main

import (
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
// mean of rates and the peak of memory. No query shows the parameters, so their past values are unknown.
func (p past) fill(into *history.State, problem tuner.Problem, start time.Time) {
	each := max(int(history.Step(problem.Interval)/problem.Interval), 1)
	windows := func(count int, read func(at time.Time, from, to int)) {
		for to := count%each + each; to <= count; to += each {
			read(start.Add(-time.Duration(count-to)*problem.Interval), to-each, to)
		}
	}
	for name, series := range p.VMs {
		var uses []history.Use
		windows(len(series.CPU), func(at time.Time, from, to int) {
			usage := tuner.Usage{
				CPU: new(stat.Mean(series.CPU[from:to], nil)), Memory: new(slices.Max(series.Memory[from:to])),
			}
			uses = append(uses, history.Use{Time: at, Size: p.Config.VMs[name], Count: 1, Usage: usage})
		})
		into.VM(name).Fill(uses, start)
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
