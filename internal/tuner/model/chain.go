package model

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// chain moves a posterior sample by the Metropolis rule.
type chain struct {
	terms   []term
	columns *columns
	targets []target
	// pull is each sample's share in the shift of the base that offsets a change of a term.
	pull   []float64
	random *rand.Rand

	posteriorSample *posteriorSample
	// delays is the posterior sample's prediction for each sample, and trial that of a proposal.
	delays, trial []float64
	fit           float64
}

func (m *Model) newChain(random *rand.Rand) *chain {
	c := &chain{terms: m.terms, random: random}
	c.columns, c.targets = m.readSamples()
	n := len(c.targets)
	c.pull = make([]float64, n)
	c.delays = make([]float64, n)
	c.trial = make([]float64, n)
	total := 1e-9
	for i, t := range c.targets {
		if t.low == t.high {
			c.pull[i] = t.weight / square(t.low)
			total += c.pull[i]
		}
	}
	for i := range c.pull {
		c.pull[i] /= total
	}
	return c
}

// improve spends a fixed amount of work on a posterior sample.
func (c *chain) improve(w *posteriorSample, effort int) {
	const work, overhead = 2000, 12
	c.posteriorSample = w
	for i := range c.delays {
		c.delays[i] = w.base
	}
	for j, p := range w.parts {
		c.accumulate(c.delays, j, p, 1)
	}
	c.fit = c.logLikelihood(c.delays)
	c.findCause()

	for range effort * work / (len(c.targets) + overhead) {
		if j := c.random.IntN(len(c.terms) + 1); j < len(c.terms) {
			c.moveTerm(j)
		} else {
			c.moveBase()
		}
	}
	w.fit = c.fit
}

// replaceRefuted restarts the posterior samples that are stuck with a poor fit from ones that fit well.
func (c *chain) replaceRefuted(posterior []posteriorSample) {
	const tolerated = 6
	ranked := slices.Clone(posterior)
	slices.SortStableFunc(ranked, func(a, b posteriorSample) int { return cmp.Compare(b.fit, a.fit) })
	limit := ranked[len(ranked)/8].fit - tolerated
	ranked = slices.DeleteFunc(ranked, func(w posteriorSample) bool { return w.fit < limit })
	for i := range posterior {
		if posterior[i].fit < limit {
			posterior[i] = ranked[c.random.IntN(len(ranked))]
			posterior[i].parts = slices.Clone(posterior[i].parts)
			c.improve(&posterior[i], 1)
		}
	}
}

func (c *chain) accumulate(delays []float64, j int, p part, sign float64) {
	if p.shape == absent {
		return
	}
	for i, unit := range c.columns.of(j, p.shape) {
		delay := p.size * unit
		if delay > largestDelay {
			delay = largestDelay
		}
		delays[i] += sign * delay
	}
}

func (c *chain) logLikelihood(delays []float64) float64 {
	const overflowing = 1e200
	product, sum := 1.0, 0.0
	for i := range c.targets {
		t := &c.targets[i]
		bound := t.low
		if delays[i] > t.high {
			bound = t.high
		} else if delays[i] >= bound {
			continue
		}
		factor := 1 + t.weight*gap(max(delays[i], 1e-9), bound)
		for range 1 + t.repeats {
			product *= factor
		}
		if product > overflowing {
			product, sum = 1, sum+math.Log(product)
		}
	}
	return -(freedom + 1) / 2.0 * (sum + math.Log(product))
}

// replace fills trial with the delays that another part would give.
func (c *chain) replace(j int, p part) {
	copy(c.trial, c.delays)
	c.accumulate(c.trial, j, c.posteriorSample.parts[j], -1)
	c.accumulate(c.trial, j, p, 1)
}

func (c *chain) moveTerm(j int) {
	t, old := c.terms[j], c.posteriorSample.parts[j]
	var next part
	var odds float64
	switch move := c.random.Float64(); {
	case old.shape == absent || move < 0.3:
		// Leaving and entering must be proposed equally often.
		next = t.draw(c.random)
		if old.shape == absent && (next.shape == absent || move >= 0.3) {
			return
		}
	case move < 0.75:
		next = t.part(old.shape, old.anchor+c.stride()/t.shapes[old.shape].steepness)
		odds = t.anchor.logDensity(next.anchor) - t.anchor.logDensity(old.anchor)
	default:
		// Another shape with the same delay in one of the samples.
		shape := t.drawShape(c.random)
		i := c.random.IntN(len(c.targets))
		delay := old.size * c.columns.of(j, old.shape)[i]
		unit := c.columns.of(j, shape)[i]
		if delay < 1e-100 || unit < 1e-100 {
			return
		}
		next = t.part(shape, math.Log(delay/unit)/t.shapes[shape].steepness)
		odds = t.anchor.logDensity(next.anchor) - t.anchor.logDensity(old.anchor)
		odds += math.Log(t.shapes[old.shape].steepness / t.shapes[shape].steepness)
	}
	c.replace(j, next)
	var shift float64
	if c.random.IntN(4) > 0 {
		shift = dot(c.pull, c.delays) - dot(c.pull, c.trial)
	}
	if c.accept(shift, odds) {
		c.posteriorSample.parts[j] = next
	}
}

func (c *chain) moveBase() {
	factor := c.stride() / 2
	copy(c.trial, c.delays)
	c.accept(c.posteriorSample.base*(math.Exp(factor)-1), factor)
}

// stride mixes small steps with large ones, since one sample leaves much room and forty leave little.
func (c *chain) stride() float64 {
	return c.random.NormFloat64() * [...]float64{0.1, 0.4, 1.5}[c.random.IntN(3)]
}

// accept shifts the base under trial, and takes both by the Metropolis rule.
func (c *chain) accept(shift, odds float64) bool {
	const leastBase = 1e-4
	base := c.posteriorSample.base + shift
	if base < leastBase {
		return false
	}
	if shift != 0 {
		before := math.Log(c.posteriorSample.base)
		after := math.Log(base)
		odds += logBase.logDensity(after) - after - logBase.logDensity(before) + before
		for i := range c.trial {
			c.trial[i] += shift
		}
	}
	fit := c.logLikelihood(c.trial)
	odds += fit - c.fit
	if odds < 0 && -odds > c.random.ExpFloat64() {
		return false
	}
	c.posteriorSample.base, c.fit, c.delays, c.trial = base, fit, c.trial, c.delays
	return true
}

// findCause looks for the cause of a sample that is far slower than the posterior sample expects, since a random walk
// would take many intervals to find it. It draws causes that are just large enough, and picks one of them,
// or none, by prior and likelihood.
func (c *chain) findCause() {
	const suspects, surprise = 40, 2.5
	odd, worst := absent, surprise*surprise/freedom
	for i, t := range c.targets {
		if c.delays[i] < t.low {
			// The chance factor lets each unexplained sample have its turn.
			if strain := t.weight * gap(c.delays[i], t.low) * (0.3 + 0.7*c.random.Float64()); strain > worst {
				odd, worst = i, strain
			}
		}
	}
	if odd == absent {
		return
	}
	want := c.targets[odd]
	sd := math.Sqrt(1 / (freedom * want.weight))
	chosen, cause, total := absent, part{}, 0.5
	for range suspects {
		j := c.random.IntN(len(c.terms))
		t, old := c.terms[j], c.posteriorSample.parts[j]
		shape := t.drawShape(c.random)
		unit := c.columns.of(j, shape)[odd]
		if unit < 1e-100 {
			continue
		}
		room := math.Log(want.high / want.low)
		delay := want.low*math.Exp(room*c.random.Float64()) - c.delays[odd]
		width := room + surprise*sd*want.low/delay
		if old.shape != absent {
			delay += old.size * c.columns.of(j, old.shape)[odd]
		}
		steepness := t.shapes[shape].steepness
		next := t.part(shape, math.Log(delay/unit)/steepness)
		c.replace(j, next)
		density := t.presence * math.Exp(t.anchor.logDensity(next.anchor)) / (t.anchor.sd * math.Sqrt(2*math.Pi))
		prior := density * width / steepness
		weight := prior * math.Exp(min(c.logLikelihood(c.trial)-c.fit, 100)) * float64(len(c.terms)) / suspects
		total += weight
		if c.random.Float64()*total < weight {
			chosen, cause = j, next
		}
	}
	if chosen != absent {
		c.replace(chosen, cause)
		c.posteriorSample.parts[chosen] = cause
		c.delays, c.trial = c.trial, c.delays
		c.fit = c.logLikelihood(c.delays)
	}
}
