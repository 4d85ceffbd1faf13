package model

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	// leastShift is how many standard deviations from the model make a change of the application.
	leastShift = 4
	// leastJump is how many from the sample before make it worth a regression to find out.
	leastJump = 2
)

// followShifts notices that the application itself has changed, as after a release: its use of a resource is
// far from what the model expects, and no parameter has moved. The old samples then move with it and keep what they
// teach about the parameters.
func (m *Model) followShifts(latest sample) {
	n := len(m.state.Samples)
	if n == 0 || !slices.Equal(m.state.Samples[n-1].Values, latest.Values) {
		return
	}
	before := m.state.Samples[n-1]
	for v := range latest.VMs {
		cpuShift := m.cpuShift(before, latest, v)
		memoryShift := m.memoryShift(before, latest, v)
		for i := range m.state.Samples {
			old := &m.state.Samples[i].VMs[v]
			old.CPUShift = noise.Round(old.CPUShift + cpuShift)
			old.MemoryShift = noise.Round(old.MemoryShift + memoryShift)
		}
	}
}

// cpuShift is the change in the logarithm of the CPU that a request takes, or zero if it may be noise.
func (m *Model) cpuShift(before, latest sample, v int) float64 {
	if latest.VMs[v].CPU <= 0 || m.shortOfMemory(latest, v) || latest.Failing && latest.Guessed {
		return 0
	}
	if math.Abs(latest.logCost(v)-before.logCost(v)) < leastJump*m.CPUNoise() {
		return 0
	}
	r := m.fitCPU(v)
	mean, sd := r.intercept()
	shift := latest.logCost(v) - mean
	if !r.empty() && math.Abs(shift) > leastShift*math.Hypot(sd, m.CPUNoise()) {
		return shift
	}
	return 0
}

// memoryShift is the change in the MiB in use, or zero if it may be noise.
func (m *Model) memoryShift(before, latest sample, v int) float64 {
	used := latest.VMs[v].Memory
	if used <= 0 || latest.Guessed || latest.Served <= 0.8*latest.Load {
		return 0
	}
	scatter := (m.MemoryNoise() + 0.01) * used
	if math.Abs(used-before.VMs[v].Memory) < leastJump*scatter {
		return 0
	}
	r := m.fitMemory(v)
	mean, sd := r.intercept()
	shift := used - m.declared(v, latest.Values) - mean*r.scale
	certain := !r.empty() && math.Abs(shift) > leastShift*math.Hypot(sd*r.scale, scatter)
	if certain && (shift > 0 || !m.exhausted(latest, v)) {
		return shift
	}
	return 0
}
