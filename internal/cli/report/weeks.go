package report

import (
	"math"
	"time"

	"github.com/go-analyze/charts"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/tuner/history"
)

// This file turns the hourly history into use, size and advice.

// level is one resource of some VMs in one hour, in cores or GiB. What is unknown is zero.
type level struct{ used, had, advised float64 }

// weeks has a level for each hour that is kept, oldest first.
type weeks struct{ cpu, memory []level }

func (r *Run) weeksOf(name string, now record.VMPoint) (w weeks) {
	past := r.Past.VMs[name]
	if past == nil {
		return w
	}
	advised := r.state(name).Advised(now).Total()
	known := func(used, had, advised float64) level {
		if math.IsNaN(used + had) {
			return level{}
		}
		return level{used, had, advised}
	}
	for _, hour := range past.Hours(r.last().Time) {
		w.cpu = append(w.cpu, known(hour.PeakCPU/1000, hour.HadCPU*hour.Count/1000, float64(advised.CPU)/1000))
		w.memory = append(w.memory,
			known(hour.Memory*hour.Count/1024, hour.HadMemory*hour.Count/1024, float64(advised.Memory)/1024))
	}
	return w
}

// allWeeks adds up the VMs that ran in the last interval.
func (r *Run) allWeeks() (sum weeks) {
	add := func(sum *[]level, hours []level) {
		if *sum == nil && hours != nil {
			*sum = make([]level, len(hours))
		}
		for i, hour := range hours {
			(*sum)[i] = level{(*sum)[i].used + hour.used, (*sum)[i].had + hour.had, (*sum)[i].advised + hour.advised}
		}
	}
	for name, now := range r.last().VMs {
		w := r.weeksOf(name, now)
		add(&sum.cpu, w.cpu)
		add(&sum.memory, w.memory)
	}
	return sum
}

// firstKnown is the index of the first hour with any use, or else the number of hours.
func (w weeks) firstKnown() int {
	for i := range w.cpu {
		if w.cpu[i].had > 0 || w.memory[i].had > 0 {
			return i
		}
	}
	return len(w.cpu)
}

// weeklyFigures draws the hours from an index on. It takes two to make a line.
func (r *Run) weeklyFigures(w weeks, from int) []figure {
	if len(w.cpu)-from < 2 {
		return nil
	}
	draw := func(title, unit string, hours []level) figure {
		f := figure{
			Title: title, Unit: unit, Names: []string{"used", "advised", "allocated"},
			start: history.Start(r.last().Time, from), slice: time.Hour, values: make([][]float64, 3),
		}
		for _, hour := range hours[from:] {
			for i, value := range []float64{hour.used, hour.advised, hour.had} {
				if hour.had == 0 {
					value = charts.GetNullValue()
				}
				f.values[i] = append(f.values[i], value)
			}
		}
		return f
	}
	return []figure{
		draw("CPU use", "cores, sum of peaks", w.cpu),
		draw("Memory use", "GiB, sum of peaks", w.memory),
	}
}
