package model

import (
	"math"
	"slices"

	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	mostSamples = 40
	// mostCount is how many intervals a sample averages over.
	mostCount = 16
	// averagedLoad is the difference in the logarithm of the load within which intervals are averaged.
	averagedLoad = 0.04
)

// sample is the mean of the intervals that ran one configuration at one load. The keys are short because
// samples are most of the stored state.
type sample struct {
	Values []int64 `json:"p"`
	VMs    []use   `json:"v"`
	Load   float64 `json:"l"`
	Served float64 `json:"x"`
	// Time is the response time or, if Failing, the one that would miss the SLO by as much.
	Time    float64 `json:"t"`
	Failing bool    `json:"f,omitempty"`
	Guessed bool    `json:"g,omitempty"`
	Count   float64 `json:"n"`
	// Clock is when the sample was last added to.
	Clock int `json:"k"`
	// Odd is the direction in which the last interval was an outlier, or zero.
	Odd int `json:"o,omitempty"`
}

// use is one VM's part of a sample. CPU and Memory are the amounts in use, or zero if unknown.
type use struct {
	Size [2]int64 `json:"s"`
	// Others is the number of replicas beside this one.
	Others int64   `json:"r,omitempty"`
	CPU    float64 `json:"c,omitempty"`
	Memory float64 `json:"m,omitempty"`
	// CPUShift and MemoryShift are what the application has changed by since, as a logarithm and in MiB.
	CPUShift    float64 `json:"dc,omitempty"`
	MemoryShift float64 `json:"dm,omitempty"`
}

func (u use) count() float64  { return float64(u.Others + 1) }
func (u use) cores() float64  { return float64(u.Size[0]) / 1000 }
func (u use) memory() float64 { return float64(u.Size[1]) }

// alignColumns carries the samples over an edit of the application. A new parameter or VM is taken to
// have always been as it is now.
func (m *Model) alignColumns() {
	s := m.state
	names := make([]string, len(m.scales))
	for k, a := range m.scales {
		names[k] = a.Name
	}
	if slices.Equal(names, s.Parameters) && slices.Equal(m.app.VMs, s.VMs) {
		return
	}
	for i := range s.Samples {
		old := &s.Samples[i]
		old.Values = realign(old.Values, s.Parameters, names, func(k int) int64 { return m.now.Values[k] })
		old.VMs = realign(old.VMs, s.VMs, m.app.VMs, func(v int) use { return m.emptyUse(v) })
	}
	s.Caches = realign(s.Caches, s.VMs, m.app.VMs, func(int) cache { return cache{} })
	s.Parameters = append([]string(nil), names...)
	s.VMs = append([]string(nil), m.app.VMs...)
}

func realign[T any](columns []T, from, to []string, fresh func(int) T) []T {
	var aligned []T
	for i, name := range to {
		if old := slices.Index(from, name); old >= 0 {
			aligned = append(aligned, columns[old])
		} else {
			aligned = append(aligned, fresh(i))
		}
	}
	return aligned
}

func (m *Model) emptyUse(v int) use {
	return use{Size: [2]int64{max(m.now.Sizes[v].CPU, 1), max(m.now.Sizes[v].Memory, 1)}, Others: m.now.Counts[v] - 1}
}

// strain is the reading's ratio to the SLO. Failures that rise toward their limit are the first sign of
// a full queue, so they count before they miss it.
func (m *Model) strain() float64 {
	const fastest, forgetting, telling, near = 1e-3, 0.02, 0.2, 0.75
	s, slo, usual := m.now.Sample, m.app.SLO, &m.state.UsualErrors
	strain := max(slo.Strain(s), fastest)
	if slo.MaxErrorRatio == 0 || strain > 1 {
		return strain
	}
	*usual = noise.Round(min(s.ErrorRatio, *usual+forgetting*(s.ErrorRatio-*usual)))
	if m.state.Clock == 1 {
		*usual = noise.Round(s.ErrorRatio)
	}
	if excess := (s.ErrorRatio - 2**usual) / slo.MaxErrorRatio; excess > telling {
		return max(strain, near+(1-near)*excess)
	}
	return strain
}

func (m *Model) newSample() sample {
	now, slo, strain := m.now, m.app.SLO, m.strain()
	latest := sample{
		Values:  append([]int64(nil), now.Values...),
		Load:    noise.Round(now.Load),
		Served:  noise.Round(now.Served),
		Time:    noise.Round(strain * m.unit),
		Failing: slo.FailureStrain(now.Sample) >= strain,
		Guessed: now.Guessed,
		Count:   1,
		Clock:   m.state.Clock,
	}
	if now.Sample.Silent {
		latest.Served = latest.Load
	}
	for v, usage := range now.Usage {
		u := m.emptyUse(v)
		if usage.CPU != nil && !now.Sample.Silent {
			u.CPU = noise.Round(max(*usage.CPU, 0.001) * float64(u.Size[0]))
		}
		if usage.Memory != nil && !m.watchCache(v, *usage.Memory, strain <= 1) {
			u.Memory = noise.Round(*usage.Memory * u.memory())
		}
		latest.VMs = append(latest.VMs, u)
	}
	return latest
}

// distance is roughly the number of doublings that separate two samples.
func (m *Model) distance(a, b sample) float64 {
	sum := gap(a.Load, b.Load) * 4
	for k := range m.scales {
		switch scale := &m.scales[k]; {
		case a.Values[k] == b.Values[k]:
		case scale.Unordered:
			sum++
		default:
			sum += gap(scale.magnitude(a.Values[k]), scale.magnitude(b.Values[k]))
		}
	}
	for v := range a.VMs {
		x, y := a.VMs[v], b.VMs[v]
		sum += gap(x.cores()*x.count()/a.Served, y.cores()*y.count()/b.Served) + gap(x.memory(), y.memory())/4
	}
	return math.Sqrt(sum)
}

// gap is the square of a relative difference that is close to that of the logarithms, and cheaper.
func gap(a, b float64) float64 {
	d := 2 * (a - b) / (a + b)
	return d * d
}

func (m *Model) measureDistances(latest sample) {
	// Old samples count as distant ones, since applications change.
	const ageing = 1000
	m.distances = m.distances[:0]
	for _, s := range m.state.Samples {
		m.distances = append(m.distances, m.distance(s, latest)+min(float64(latest.Clock-s.Clock)/ageing, 2))
	}
}

// store averages the latest interval into the sample of the same situation, or adds it as a new one.
func (m *Model) store(latest sample) {
	s := m.state
	for i, old := range slices.Backward(s.Samples) {
		if m.same(old, latest) {
			s.Samples = append(slices.Delete(s.Samples, i, i+1), m.merge(old, latest))
			return
		}
	}
	s.Samples = append(s.Samples, latest)
	if len(s.Samples) > mostSamples {
		i := m.mostRedundant()
		s.Samples = slices.Delete(s.Samples, i, i+1)
	}
}

func (m *Model) same(old, latest sample) bool {
	if !slices.Equal(old.Values, latest.Values) || gap(old.Load, latest.Load) > averagedLoad*averagedLoad {
		return false
	}
	for v, u := range old.VMs {
		if u.Size != latest.VMs[v].Size || u.Others != latest.VMs[v].Others || u.CPUShift != 0 || u.MemoryShift != 0 {
			return false
		}
	}
	return true
}

func (m *Model) merge(old, latest sample) sample {
	s, spread := m.state, math.Sqrt(1+1/old.Count)
	deviation := math.Log(latest.Time / old.Time)
	limit := noise.Outlier * m.TimeNoise() * spread
	s.TimeNoise.Add(deviation/spread, priorTimeNoise)
	if math.Abs(deviation) > limit {
		// One outlier is bad luck. A second one, or a collapse, means that the application has changed.
		const collapse = 1.7
		latest.Odd = int(math.Copysign(1, deviation))
		if old.Odd == latest.Odd || math.Abs(deviation) > collapse || latest.Failing && old.Failing {
			latest.Odd = 0
			return latest
		}
		deviation = math.Copysign(limit/2, deviation)
		latest.Failing = old.Failing
	}

	latest.Count = min(old.Count+1, mostCount)
	mean := func(a, b float64) float64 { return noise.Round(a + (b-a)/latest.Count) }
	for v := range latest.VMs {
		was, u := old.VMs[v], &latest.VMs[v]
		if was.CPU > 0 && u.CPU > 0 {
			s.CPUNoise.Add(math.Log(u.CPU/latest.Served/was.CPU*old.Served)/spread, priorCPUNoise)
			u.CPU = mean(was.CPU, u.CPU)
		} else {
			u.CPU = max(was.CPU, u.CPU)
		}
		if was.Memory > 0 && u.Memory > 0 {
			s.MemoryNoise.Add(math.Log(u.Memory/was.Memory)/spread, priorMemoryNoise)
			u.Memory = mean(was.Memory, u.Memory)
		} else {
			u.Memory = max(was.Memory, u.Memory)
		}
	}
	latest.Load = mean(old.Load, latest.Load)
	latest.Served = mean(old.Served, latest.Served)
	latest.Time = noise.Round(old.Time * math.Exp(deviation/latest.Count))
	return latest
}

// mostRedundant is the sample whose loss would teach least: light, old, and close to one with the same outcome.
func (m *Model) mostRedundant() int {
	const protected, halfLife = 4, 300
	samples := m.state.Samples
	nearest := make([]float64, len(samples))
	for i := range nearest {
		nearest[i] = math.Inf(1)
		for j := range i {
			d := m.distance(samples[i], samples[j]) + math.Sqrt(gap(samples[i].Time, samples[j].Time))
			nearest[i] = min(nearest[i], d)
			nearest[j] = min(nearest[j], d)
		}
	}
	scores := nearest[:len(samples)-protected]
	for i := range scores {
		age := float64(m.state.Clock - samples[i].Clock)
		scores[i] = (scores[i] + 0.05) * math.Sqrt(samples[i].Count) / (1 + age/halfLife)
	}
	return slices.Index(scores, slices.Min(scores))
}
