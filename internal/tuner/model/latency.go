package model

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"

	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// latencyState is the posterior samples of response time, kept so that sampling goes on where it stopped.
type latencyState struct {
	// Layout identifies the terms and their priors. When it changes, the posterior samples are drawn afresh.
	Layout uint32 `json:"layout,omitempty"`
	// Reference is the load at which anchors hold.
	Reference float64 `json:"reference,omitempty"`
	// PosteriorSamples has a row for each: its base, then the shape and the anchor of each term, in thousandths.
	PosteriorSamples [][]int32 `json:"worlds,omitempty"`
	// Missing counts the intervals in a row that missed the SLO.
	Missing int `json:"missing,omitempty"`
}

const absent = -1

// part is a term in one posterior sample.
type part struct {
	shape  int
	anchor float64
	// size is exp(steepness * anchor).
	size float64
}

type posteriorSample struct {
	base  float64
	parts []part
	// fit is the logarithm of the likelihood.
	fit float64
}

func (t term) part(shape int, anchor float64) part {
	if shape == absent {
		return part{shape: absent}
	}
	const largestExponent = 200
	return part{shape: shape, anchor: anchor, size: math.Exp(min(t.shapes[shape].steepness*anchor, largestExponent))}
}

func (t term) drawShape(random *rand.Rand) int {
	return pick(random, len(t.shapes), func(i int) float64 { return t.shapes[i].odds })
}

func (t term) draw(random *rand.Rand) part {
	if random.Float64() >= t.presence {
		return part{shape: absent}
	}
	return t.part(t.drawShape(random), t.anchor.mean+t.anchor.sd*random.NormFloat64())
}

// logBase is the prior of the logarithm of the delay that nothing changes.
var logBase = belief{-1.4, 0.9}

func (b belief) logDensity(x float64) float64 { return -square((x-b.mean)/b.sd) / 2 }

func (m *Model) fitLatency(random *rand.Rand) {
	const farLoad, longMiss, reopened = 2.3, 100, 10
	state := &m.state.Latency
	m.listTerms()
	state.Missing = min(state.Missing+1, longMiss)
	if m.app.SLO.Strain(m.now.Sample) <= 1 {
		state.Missing = 0
	}
	loadMoved := math.Abs(math.Log(m.now.Load/state.Reference)) > farLoad
	fresh := m.layout() != state.Layout || len(state.PosteriorSamples) != PosteriorSamples || loadMoved
	if fresh {
		state.Layout = m.layout()
		state.Reference = noise.Round(m.now.Load)
	}

	c := m.newChain(random)
	m.posterior = make([]posteriorSample, PosteriorSamples)
	for i := range m.posterior {
		w := &m.posterior[i]
		if !fresh {
			*w = m.decode(state.PosteriorSamples[i])
			if state.Missing > 1 && state.Missing <= reopened && i%4 == state.Missing%4 {
				// While the SLO is missed, some posterior samples must look for a cause that tuning can cure.
				w.base = min(w.base, math.Exp(logBase.mean))
				w.parts[0] = part{shape: absent}
			}
			c.improve(w, 1+min(state.Missing, 1))
			continue
		}
		w.base = math.Exp(logBase.mean + logBase.sd*random.NormFloat64())
		for _, t := range m.terms {
			w.parts = append(w.parts, t.draw(random))
		}
		const burnIn = 4
		c.improve(w, burnIn)
	}
	c.replaceRefuted(m.posterior)
	state.PosteriorSamples = make([][]int32, PosteriorSamples)
	for i, w := range m.posterior {
		state.PosteriorSamples[i] = encode(w)
	}
}

func (m *Model) layout() uint32 {
	hash := fnv.New32a()
	fmt.Fprint(hash, m.unit)
	for _, t := range m.terms {
		fmt.Fprint(hash, t.kind, t.index, t.value, t.anchor.sd)
	}
	return hash.Sum32()
}

const thousandths = 1000

func encode(w posteriorSample) []int32 {
	row := make([]int32, 1, 1+2*len(w.parts))
	row[0] = int32(math.Round(thousandths * math.Log(w.base)))
	for _, p := range w.parts {
		row = append(row, int32(p.shape), int32(math.Round(thousandths*p.anchor)))
	}
	return row
}

func (m *Model) decode(row []int32) posteriorSample {
	w := posteriorSample{base: math.Exp(float64(row[0]) / thousandths), parts: make([]part, len(m.terms))}
	for i, t := range m.terms {
		w.parts[i] = t.part(int(row[1+2*i]), float64(row[2+2*i])/thousandths)
	}
	return w
}

// target is what one sample demands of a posterior sample: a delay between low and high, give or take.
type target struct {
	low, high float64
	// weight is the inverse of the variance of the logarithm, over the likelihood's degrees of freedom.
	weight float64
	// repeats is how many more times the sample counts, which makes it harder to dismiss.
	repeats int
}

// freedom is the degrees of freedom of the Student likelihood, whose tails let a posterior sample dismiss an outlier.
const freedom = 4

// target reads a sample. In a jam the measured time depends on the clients, so it only bounds the delay, and
// where a full CPU or memory explains the jam it says nothing about other causes.
func (m *Model) target(i int, busiest, fullest float64) target {
	const jammed, bounding = 2, 0.08
	s := m.state.Samples[i]
	delay := s.Time / m.unit
	misfit := 0.02 + 0.05*m.distances[i]
	if busiest > 0 {
		// Near saturation, a small error in utilisation is a large one in time.
		misfit += 0.15 * m.CPUNoise() / math.Sqrt(s.Count) * busiest / (1 - min(busiest, 0.9))
	}
	t := target{low: delay, high: delay}
	switch {
	case busiest > guard.Full-m.CPUNoise() || fullest > guard.Full && delay > 1:
		t.low, t.high = 0, 1.2*delay
		if delay > jammed || s.Failing {
			t.high = largestDelay
		} else if busiest > guard.Full-m.CPUNoise() {
			t.low = delay / 1.5
			misfit = min(misfit, 2*bounding)
		}
	case s.Failing:
		t.low = jammed
		t.high = 30 * delay
		misfit = min(misfit, bounding)
	case delay > jammed:
		t.low = jammed
		t.high = 2 * delay
		misfit = min(misfit, bounding)
	case delay > 1:
		misfit += 0.05
	}
	// A miss teaches most, and one that is going on must be explained even at the cost of older samples.
	if t.low > 1 {
		t.repeats = 1
		if i == len(m.state.Samples)-1 {
			t.repeats = 1 + 2*min(m.state.Latency.Missing, 3)
		}
	}
	t.weight = 1 / (freedom * (square(m.TimeNoise())/s.Count + square(misfit)))
	return t
}
