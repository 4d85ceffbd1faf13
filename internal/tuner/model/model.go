// Package model learns how one application responds to its VMs, its parameters and its load.
//
// It knows nothing about a parameter but its range and its declared memory. What it has learnt is a set of
// posterior samples, each a complete explanation of the measured samples. Where they agree the model is sure,
// and where they differ a change is a risk or a chance.
package model

import (
	"cmp"
	"math"
	"math/rand/v2"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// PosteriorSamples is how many explanations are kept.
const PosteriorSamples = 32

// The scatter of each measurement until it has been seen.
const (
	priorTimeNoise   = 0.1
	priorCPUNoise    = 0.04
	priorMemoryNoise = 0.02
)

// State is what is remembered of one application.
type State struct {
	// Parameters and VMs name the columns of the samples.
	Parameters []string `json:"parameters,omitempty"`
	VMs        []string `json:"vms,omitempty"`
	// Samples is in order of last use.
	Samples []sample `json:"samples,omitempty"`
	// Caches has, for each VM, the evidence that its memory use is only a cache.
	Caches []cache `json:"caches,omitempty"`
	Clock  int     `json:"clock,omitempty"`

	// UsualErrors is the share of requests that fail at the best of times.
	UsualErrors float64 `json:"usualErrors,omitempty"`

	TimeNoise   noise.Estimate `json:"timeNoise,omitzero"`
	CPUNoise    noise.Estimate `json:"cpuNoise,omitzero"`
	MemoryNoise noise.Estimate `json:"memoryNoise,omitzero"`

	Latency latencyState `json:"latency,omitzero"`
}

// Reading is one interval of an application. Its slices follow the application's parameters and VMs.
type Reading struct {
	Values []int64
	Sizes  []resources.Size
	Usage  []tuner.Usage
	// Counts is how many machines share the load of each VM.
	Counts []int64
	// Needs is the memory that each VM's overhead and parameters are declared to take.
	Needs  []int64
	Sample tuner.Sample
	// Load is the demand and Served the rate that was met of it. Guessed means that Load is only inferred.
	Load, Served float64
	Guessed      bool
}

// Model predicts from the present reading.
type Model struct {
	app   tuner.App
	state *State
	now   Reading
	// unit is the SLO's response time, in which all predicted times are given.
	unit   float64
	scales []Scale
	// homes has the index of each parameter's VM, or -1.
	homes []int
	// distances has each sample's distance from the present.
	distances   []float64
	cpu, memory []*regression
	work        workspace
	terms       []term
	posterior   []posteriorSample
	// recent has each term's delays as last worked out for two loads, the most that a search predicts for.
	// Further loads overwrite them in turn.
	recent [2][]termDelays
	// scratch holds the features of one prediction.
	scratch struct{ cpu, memory []float64 }
}

// Learn adds a reading to state and fits the model to all that state holds.
func Learn(problem tuner.Problem, app tuner.App, state *State, now Reading) *Model {
	m := &Model{app: app, state: state, now: now, unit: cmp.Or(app.SLO.ResponseTime, 1)}
	for _, p := range app.Parameters {
		m.scales = append(m.scales, NewScale(p))
		home := -1
		for v, name := range app.VMs {
			if name == p.VM {
				home = v
			}
		}
		m.homes = append(m.homes, home)
	}
	state.Clock++
	m.alignColumns()
	latest := m.newSample()
	m.measureDistances(latest)
	m.followShifts(latest)
	m.store(latest)
	m.measureDistances(latest)

	// The draws behind CPU and memory are the same in every interval, so that only evidence changes a decision.
	m.fitResources(problem.Random(app.Name, 0))
	m.fitLatency(problem.Random(app.Name, state.Clock))
	return m
}

// Scales has the scale of each parameter.
func (m *Model) Scales() []Scale { return m.scales }

// TimeNoise is the standard deviation of the logarithm of a measured response time.
func (m *Model) TimeNoise() float64 { return m.state.TimeNoise.Value(priorTimeNoise) }

// CPUNoise is the same for the CPU that a request takes.
func (m *Model) CPUNoise() float64 { return m.state.CPUNoise.Value(priorCPUNoise) }

// MemoryNoise is the same for memory in use.
func (m *Model) MemoryNoise() float64 { return m.state.MemoryNoise.Value(priorMemoryNoise) }

// Proven is the lowest position at which a parameter has met the SLO. A value at a lower load counts as higher in
// proportion, and one at a higher load as somewhat lower.
func (m *Model) Proven(k int) float64 {
	proven := math.Inf(1)
	for _, s := range m.state.Samples {
		if s.Time <= m.unit {
			busier := math.Log(m.now.Load / s.Served)
			proven = min(proven, m.scales[k].Position(s.Values[k])+max(busier, busier/2))
		}
	}
	return proven
}

func pick(random *rand.Rand, count int, weight func(int) float64) int {
	var total float64
	for i := range count {
		total += weight(i)
	}
	left := total * random.Float64()
	for i := range count - 1 {
		left -= weight(i)
		if left < 0 {
			return i
		}
	}
	return count - 1
}

// Scale puts a parameter on a logarithmic scale, on which equal steps tend to have equal effects.
type Scale struct {
	tuner.Parameter
	// offset makes the lowest value positive.
	offset    float64
	Low, High float64
}

// NewScale returns the scale of a parameter.
func NewScale(p tuner.Parameter) Scale {
	a := Scale{Parameter: p}
	if p.Range.Min <= 0 {
		a.offset = max(float64(p.Range.Max-p.Range.Min)/10, 1) - float64(p.Range.Min)
	}
	a.Low = a.Position(p.Range.Min)
	a.High = a.Position(p.Range.Max)
	return a
}

// Position is where a value lies on the scale.
func (a Scale) Position(value int64) float64 { return math.Log(a.magnitude(value)) }

func (a Scale) magnitude(value int64) float64 { return max(float64(value)+a.offset, 0.5) }

// Value is the value on the grid that is nearest to a position.
func (a Scale) Value(position float64) int64 { return a.Range.Nearest(math.Exp(position) - a.offset) }

// Free reports whether the parameter has more than one value to choose from.
func (a Scale) Free() bool { return a.Range.Min < a.Range.Top() }

// mostChoices is how many choices of an unordered parameter are told apart.
const mostChoices = 32

// Choices are the values of an unordered parameter.
func (a Scale) Choices() []int64 {
	var values []int64
	for value := a.Range.Min; value <= a.Range.Max && len(values) < mostChoices; value += max(a.Range.Step, 1) {
		values = append(values, value)
	}
	return values
}
