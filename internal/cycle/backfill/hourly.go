package backfill

import (
	"math"

	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/history"
)

// hourly is what Prometheus gives for one machine and hour. What is unknown is NaN.
type hourly struct{ meanCores, peakCores, peakBytes, cachedBytes, cores, bytes float64 }

// hour takes use for unknown if its size is, or if it is far beyond that size.
func (h hourly) hour(memoryScale float64) history.VMHour {
	cores, bytes := prometheus.Within(h.cores, mostCores), prometheus.Within(h.bytes, mostBytes)
	share := func(used, size float64) float64 { return min(prometheus.Within(used/size, prometheus.MostShare), 1) }
	cpu, memory := cores*1000, bytes*memoryScale/resources.MiB
	hour := history.VMHour{
		CPU: share(h.meanCores, cores) * cpu, PeakCPU: share(h.peakCores, cores) * cpu,
		Memory: share(h.peakBytes, bytes) * memory, Cache: share(h.cachedBytes, bytes) * memory,
		HadCPU: cpu, HadMemory: memory, Count: math.NaN(),
	}
	if !known(hour.PeakCPU) {
		hour.CPU = math.NaN()
	}
	if known(cores) || known(bytes) {
		hour.Count = 1
	}
	return hour
}
