package model

import (
	"math"
	"math/rand/v2"

	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// Both regressions have features that are zero at the present values and load, so their first weight is
// the present use and their second is the effect of load.

// cpuFeatures explain the logarithm of the CPU that a request takes.
func (m *Model) cpuFeatures(into []float64, values []int64, load float64) []float64 {
	into = append(into[:0], 1, math.Log(load/m.now.Load))
	for k, a := range m.axes {
		if a.Unordered {
			into = a.appendChoices(into, values[k], m.now.Values[k])
			continue
		}
		value, now := a.magnitude(values[k]), a.magnitude(m.now.Values[k])
		low, high := min(a.magnitude(a.Range.Min), now), max(a.magnitude(a.Range.Max), now)
		// A straight line, a curve and a bend at the low end.
		into = append(into, (value-now)/high, math.Log(value/now)/max(a.High-a.Low, 1), 3*low/(value+2*low)-3*low/(now+2*low))
	}
	return into
}

func (a Axis) appendChoices(into []float64, value, now int64) []float64 {
	for _, choice := range a.Choices() {
		into = append(into, indicator(value == choice)-indicator(now == choice))
	}
	return into
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (m *Model) cpuPrior(v int) []belief {
	prior := []belief{{0, 30}, {-0.02, 0.08}}
	for k, a := range m.axes {
		reach := 1.0
		if m.homes[k] != v {
			reach = 0.6
		}
		if a.Unordered {
			for range a.Choices() {
				prior = append(prior, belief{0, 0.1 * reach})
			}
			continue
		}
		prior = append(prior, belief{0.05 * reach, 0.15 * reach}, belief{0, 0.12 * reach}, belief{0.05, 0.25 * reach})
	}
	return prior
}

func (m *Model) fitCPU(v int) *regression {
	r := newRegression(m.cpuPrior(v))
	var features []float64
	for i, s := range m.state.Samples {
		if u := s.VMs[v]; u.CPU > 0 {
			misfit := 0.005 + 0.02*m.distances[i]
			if u.Memory > guard.MemoryFill*u.memory() && s.Time > m.unit {
				// A guest that is short of memory burns CPU on finding it.
				misfit += 0.3
			}
			features = m.cpuFeatures(features, s.Values, s.Served)
			r.add(features, math.Log(u.CPU/s.Served)+u.CPUShift, square(m.CPUNoise())/s.Count+square(misfit))
		}
	}
	return r.solve()
}

func square(x float64) float64 { return x * x }

// memoryFeatures explain the memory that a VM uses beyond what its parameters declare. A parameter may
// take memory by itself, or for each request.
func (m *Model) memoryFeatures(into []float64, v int, values []int64, load float64) []float64 {
	busier := load / m.now.Load
	into = append(into[:0], 1, busier-1)
	for k, a := range m.axes {
		if a.Unordered {
			into = a.appendChoices(into, values[k], m.now.Values[k])
			continue
		}
		value, now := a.magnitude(values[k]), a.magnitude(m.now.Values[k])
		typical := max(now, a.magnitude(a.Range.Max)/5)
		if m.homes[k] != v {
			into = append(into, (value-now)/typical)
			continue
		}
		into = append(into, (value-now)/typical, (value*busier-now)/typical)
	}
	return into
}

func (m *Model) memoryPrior(v int) []belief {
	prior := []belief{{0, 30}, {0.15, 0.2}}
	for k, a := range m.axes {
		switch {
		case a.Unordered:
			for range a.Choices() {
				prior = append(prior, belief{0, 0.1})
			}
		case m.homes[k] != v:
			prior = append(prior, belief{0, 0.02})
		case a.MemoryPerUnit > 0:
			prior = append(prior, belief{0, 0.1}, belief{0, 0.03})
		default:
			prior = append(prior, belief{0.08, 0.15}, belief{0.08, 0.15})
		}
	}
	return prior
}

// declared is the memory that the application's parameters are declared to take in a VM.
func (m *Model) declared(v int, values []int64) (total float64) {
	for k, a := range m.axes {
		if m.homes[k] == v {
			total += a.MemoryPerUnit * float64(values[k])
		}
	}
	return total
}

// Need is the memory that a VM must have for its overhead and for every parameter in it.
func (m *Model) Need(v int, values []int64) float64 {
	need := float64(m.now.Needs[v])
	for k, a := range m.axes {
		if m.homes[k] == v {
			need += a.Memory(values[k]) - a.Memory(m.now.Values[k])
		}
	}
	return need
}

func (m *Model) fitMemory(v int) *regression {
	const leastScale = 200
	r := newRegression(m.memoryPrior(v))
	r.scale = leastScale
	for _, s := range m.state.Samples {
		if u := s.VMs[v]; u.Memory > 0 {
			r.scale = max(u.Memory-m.declared(v, s.Values), leastScale)
		}
	}
	var features []float64
	for i, s := range m.state.Samples {
		u := s.VMs[v]
		if u.Memory == 0 {
			continue
		}
		used, misfit := u.Memory, 0.004+0.015*m.distances[i]
		if s.Guessed {
			misfit += 0.08
		}
		if m.exhausted(s, v) {
			// The need was more than could be seen.
			used, misfit = 1.2*used, misfit+0.15
		}
		features = m.memoryFeatures(features, v, s.Values, s.Load)
		variance := square(used/r.scale) * (square(m.MemoryNoise())/s.Count + square(misfit))
		r.add(features, (used+u.MemoryShift-m.declared(v, s.Values))/r.scale, variance)
	}
	return r.solve()
}

func (m *Model) exhausted(s sample, v int) bool {
	return s.VMs[v].Memory >= guard.Exhausted*s.VMs[v].memory() && s.Time > m.unit
}

func (m *Model) fitResources(random *rand.Rand) {
	for v := range m.app.VMs {
		m.cpu, m.memory = append(m.cpu, m.fitCPU(v)), append(m.memory, m.fitMemory(v))
		m.cpu[v].draw(random)
		m.memory[v].draw(random)
	}
}

// followShifts notices that the application itself has changed, as after a release: its use of a resource is
// far from anything that the model expects. The old samples then move with it and keep what they teach
// about the parameters.
func (m *Model) followShifts(latest sample) {
	const surprise = 4
	for v, u := range latest.VMs {
		var cpuShift, memoryShift float64
		if r := m.fitCPU(v); u.CPU > 0 && r.rows > 0 && !m.exhausted(latest, v) {
			mean, sd := r.intercept()
			mean += r.mean[1] * math.Log(latest.Served/m.now.Load)
			if shift := math.Log(u.CPU/latest.Served) - mean; math.Abs(shift) > surprise*math.Hypot(sd, m.CPUNoise()) {
				cpuShift = shift
			}
		}
		if r := m.fitMemory(v); u.Memory > 0 && r.rows > 0 && !latest.Guessed {
			mean, sd := r.intercept()
			shift := u.Memory - m.declared(v, latest.Values) - mean*r.scale
			if math.Abs(shift) > surprise*math.Hypot(sd*r.scale, (m.MemoryNoise()+0.01)*u.Memory) && (shift > 0 || !m.exhausted(latest, v)) {
				memoryShift = shift
			}
		}
		for i := range m.state.Samples {
			old := &m.state.Samples[i].VMs[v]
			old.CPUShift, old.MemoryShift = noise.Round(old.CPUShift+cpuShift), noise.Round(old.MemoryShift+memoryShift)
		}
	}
}

// smoothed is a sample's use of a VM, with the regressions filling its gaps and taking out part of its noise.
func (m *Model) smoothed(s sample, v int) (cpu, memory float64) {
	u := s.VMs[v]
	if r := m.cpu[v]; r.rows > 0 {
		cpu = s.Served * math.Exp(dot(r.mean, m.cpuFeatures(nil, s.Values, s.Served))-u.CPUShift)
		if u.CPU > 0 {
			cpu += (u.CPU - cpu) * s.Count / (s.Count + 1)
		}
	}
	switch r := m.memory[v]; {
	case u.Memory > 0:
		memory = u.Memory
	case r.rows > 0:
		memory = m.declared(v, s.Values) + r.scale*dot(r.mean, m.memoryFeatures(nil, v, s.Values, s.Load)) - u.MemoryShift
	default:
		memory = m.Need(v, s.Values)
	}
	return cpu, memory
}
