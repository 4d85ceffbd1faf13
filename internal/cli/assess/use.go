package assess

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

const (
	hoursInDay  = 24
	daysInWeek  = 7
	hoursInWeek = daysInWeek * hoursInDay

	// idleCPU, in millicores, is more than a guest needs for its own housekeeping.
	idleCPU = 100
)

// use is that of one machine in each hour, from the first that is known to the present one. It is in millicores and
// MiB, and NaN where it is unknown.
type use struct{ meanCPU, peakCPU, memory []float32 }

func useOf(hours []history.VMHour) use {
	first := slices.IndexFunc(hours, func(h history.VMHour) bool { return !math.IsNaN(h.CPU) || !math.IsNaN(h.Memory) })
	if first < 0 {
		return use{}
	}
	hours = hours[first:]
	u := use{make([]float32, len(hours)), make([]float32, len(hours)), make([]float32, len(hours))}
	for i, h := range hours {
		count := machinesIn(h)
		u.meanCPU[i], u.peakCPU[i], u.memory[i] = float32(h.CPU/count), float32(h.PeakCPU/count), float32(h.Memory)
	}
	return u
}

func machinesIn(h history.VMHour) float64 { return max(math.Round(h.Count), 1) }

// highest is the peak of the last so many hours, or -1 if none of them is known.
func highest(hourly []float32, hours int) float64 {
	peak := -1.0
	for _, figure := range hourly[max(len(hourly)-hours, 0):] {
		if float64(figure) > peak {
			peak = float64(figure)
		}
	}
	return peak
}

func (u use) cpuKnown() bool    { return highest(u.meanCPU, hoursInDay) >= 0 }
func (u use) memoryKnown() bool { return highest(u.memory, hoursInDay) >= 0 }

func (u use) idle() bool { return u.cpuKnown() && highest(u.meanCPU, hoursInWeek) < idleCPU }

// pressed reports whether use may be above its band right now. Only then does the last interval add to the advice,
// so the other VMs are spared its queries.
func (u use) pressed(size resources.Size) bool {
	const lately = 2
	bands := tuner.NewProblem(0).Bands
	return highest(u.peakCPU, lately) > bands.CPU.High*float64(size.CPU) ||
		highest(u.memory, lately) > bands.Memory.High*float64(size.Memory)
}
