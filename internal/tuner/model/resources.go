package model

import (
	"math"
	"math/rand/v2"
	"slices"

	"cotuner.io/cotuner/internal/tuner/guard"
)

// Both regressions have features that are zero at the present values and load, so their first weight is
// the present use and their second is the effect of load.

// cpuFeatures explain the logarithm of the CPU that a request takes.
func (m *Model) cpuFeatures(into []float64, values []int64, load float64) []float64 {
	into = append(into[:0], 1, math.Log(load/m.now.Load))
	for k := range m.scales {
		a := &m.scales[k]
		if a.Unordered {
			into = a.appendChoices(into, values[k], m.now.Values[k])
			continue
		}
		value := a.magnitude(values[k])
		now := a.magnitude(m.now.Values[k])
		low := min(a.magnitude(a.Range.Min), now)
		high := max(a.magnitude(a.Range.Max), now)
		// A straight line, a slope and a bend around the present value, a rise at the low end, and a steep
		// one where the value is small for the load.
		short := bounded(max(now/value*load/m.now.Load-1, 0))
		lowEnd := 3*low/(value+2*low) - 3*low/(now+2*low)
		steep := short * short / (1 + short/4)
		into = append(into, bounded((value-now)/high), 2*(value-now)/(value+now), gap(value, now), lowEnd, steep)
	}
	return into
}

func (a Scale) appendChoices(into []float64, value, now int64) []float64 {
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
	for k, a := range m.scales {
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
		prior = append(prior, belief{0.05 * reach, 0.15 * reach}, belief{0, 0.06 * reach}, belief{0.005, 0.02 * reach},
			belief{0.05, 0.25 * reach}, belief{0, 0.004})
	}
	return prior
}

// logCost is the logarithm of the CPU that a sample's requests would each take of a VM today.
func (s sample) logCost(v int) float64 {
	u := s.VMs[v]
	return math.Log(u.CPU*u.count()/s.Served) + u.CPUShift
}

func (m *Model) fitCPU(v int) *regression {
	r := newRegression(m.cpuPrior(v), &m.work)
	var features []float64
	var present float64
	for i, s := range slices.Backward(m.state.Samples) {
		if u := s.VMs[v]; u.CPU > 0 {
			cost := s.logCost(v)
			if r.empty() {
				present = cost
			}
			// A far costlier sample is in another regime, and says little about slopes in this one.
			misfit := 0.005 + 0.02*m.distances[i] + 0.25*square(cost-present)
			if m.shortOfMemory(s, v) {
				misfit += 3
			} else if s.Failing {
				misfit += 0.03 + 0.3*indicator(s.Guessed)
			}
			features = m.cpuFeatures(features, s.Values, s.Load)
			r.add(features, cost, square(m.CPUNoise())/s.Count+square(misfit))
		}
	}
	return r.solve()
}

// shortOfMemory reports whether a guest was so short of memory that it may have burnt CPU on finding some.
func (m *Model) shortOfMemory(s sample, v int) bool {
	return s.VMs[v].Memory > (guard.MemoryFill+0.03)*s.VMs[v].memory() && s.Time > m.unit
}

// bounded keeps a sample from a very different load or range from overflowing a feature or an exponent.
// The branch is faster than min and max.
func bounded(x float64) float64 {
	const bound = 30
	if math.Abs(x) > bound {
		return math.Copysign(bound, x)
	}
	return x
}

func square(x float64) float64 { return x * x }

// memoryFeatures explain the memory that a VM uses beyond what its parameters declare. A parameter may
// take memory by itself, or for each request. The load is that of one replica.
func (m *Model) memoryFeatures(into []float64, v int, values []int64, load float64) []float64 {
	busier := bounded(load * float64(m.now.Counts[v]) / m.now.Load)
	into = append(into[:0], 1, busier-1)
	for k := range m.scales {
		a := &m.scales[k]
		if a.Unordered {
			into = a.appendChoices(into, values[k], m.now.Values[k])
			continue
		}
		value := a.magnitude(values[k])
		now := a.magnitude(m.now.Values[k])
		typical := max(now, a.magnitude(a.Range.Max)/5)
		if m.homes[k] != v {
			into = append(into, bounded((value-now)/typical))
			continue
		}
		into = append(into, bounded((value-now)/typical), bounded((value*busier-now)/typical))
	}
	return into
}

func (m *Model) memoryPrior(v int) []belief {
	prior := []belief{{0, 30}, {0.15, 0.2}}
	for k, a := range m.scales {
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
			prior = append(prior, belief{0.1, 0.2}, belief{0.1, 0.2})
		}
	}
	return prior
}

// declared is the memory that the application's parameters are declared to take in a VM.
func (m *Model) declared(v int, values []int64) (total float64) {
	for k, home := range m.homes {
		if home == v {
			total += m.scales[k].MemoryPerUnit * float64(values[k])
		}
	}
	return total
}

// Need is the memory that a VM must have for its overhead and for every parameter in it.
func (m *Model) Need(v int, values []int64) float64 {
	need := float64(m.now.Needs[v])
	for k, present := range m.now.Values {
		if values[k] != present && m.homes[k] == v {
			need += m.scales[k].Memory(values[k]) - m.scales[k].Memory(present)
		}
	}
	return need
}

func (m *Model) fitMemory(v int) *regression {
	const leastScale = 200
	r := newRegression(m.memoryPrior(v), &m.work)
	r.scale = leastScale
	for _, s := range m.state.Samples {
		if u := s.VMs[v]; u.Memory > 0 {
			r.scale = max(u.Memory-m.declared(v, s.Values), leastScale)
		}
	}
	var features []float64
	add := func(i int, used, misfit float64) {
		s := m.state.Samples[i]
		// In a jam, memory may follow the clients or the requests that are served.
		misfit += 0.015*m.distances[i] + 0.1*indicator(s.Guessed) + 0.4*max(math.Log(s.Load/s.Served)-0.1, 0)
		features = m.memoryFeatures(features, v, s.Values, s.Load/s.VMs[v].count())
		variance := square(used/r.scale) * (square(m.MemoryNoise())/s.Count + square(misfit))
		r.add(features, (used+s.VMs[v].MemoryShift-m.declared(v, s.Values))/r.scale, variance)
	}
	for i, s := range m.state.Samples {
		if s.VMs[v].Memory > 0 && !m.exhausted(s, v) {
			add(i, s.VMs[v].Memory, 0.004)
		}
	}
	r.solve()
	// Where memory ran out, the need was more than could be seen.
	const unseen = 1.15
	for i, s := range m.state.Samples {
		if least := unseen * s.VMs[v].Memory; m.exhausted(s, v) && (r.empty() || m.memoryOf(r, s, v) < least) {
			add(i, least, 0.06)
			r.solve()
		}
	}
	return r
}

// memoryOf is the memory that a regression expects a sample to have used.
func (m *Model) memoryOf(r *regression, s sample, v int) float64 {
	features := m.memoryFeatures(nil, v, s.Values, s.Load/s.VMs[v].count())
	return m.declared(v, s.Values) + r.scale*dot(r.mean, features) - s.VMs[v].MemoryShift
}

func (m *Model) exhausted(s sample, v int) bool {
	return s.VMs[v].Memory >= guard.Full*s.VMs[v].memory() && s.Time > m.unit
}

// fitResources draws from each regression before the next one takes the workspace.
func (m *Model) fitResources(random *rand.Rand) {
	for v := range m.app.VMs {
		m.cpu = append(m.cpu, m.fitCPU(v))
		m.cpu[v].draw(random)
		m.memory = append(m.memory, m.fitMemory(v))
		m.memory[v].draw(random)
	}
}

// smoothed is a sample's use of a VM, with the regressions filling its gaps and taking out part of its noise.
// features are the sample's cpuFeatures.
func (m *Model) smoothed(s sample, v int, features []float64) (cpu, memory float64) {
	u := s.VMs[v]
	if r := m.cpu[v]; !r.empty() {
		cpu = s.Served / u.count() * math.Exp(bounded(dot(r.mean, features)-u.CPUShift))
		if u.CPU > 0 {
			cpu += (u.CPU - cpu) * s.Count / (s.Count + 1)
		}
	}
	switch r := m.memory[v]; {
	case u.Memory > 0:
		memory = u.Memory
	case !r.empty():
		memory = m.memoryOf(r, s, v)
	default:
		memory = m.Need(v, s.Values)
	}
	return cpu, memory
}
