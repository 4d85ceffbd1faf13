package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/model"
	"cotuner.io/cotuner/internal/tuner/simplex"
)

// This file is the paper's application agent: it chooses parameter values.

// search looks for the parameter values that are most worth running next.
type search struct {
	*planner
	load float64
	// ceilings and paid are the most that each VM can have, and what it cannot cheaply give back.
	ceilings, paid []resources.Size
	// low and high bound each parameter.
	low, high []int64
	// proven is how low each has been seen to work.
	proven []float64
	// horizon is for how many intervals a gain will be enjoyed.
	horizon float64
	// mayProbe means that a search under the week's plan can count on taking back a change that turns out badly.
	mayProbe bool
	reach    guard.Reach

	predictions []model.Prediction
	present     [model.PosteriorSamples]float64
	// weekly values the present parameters for the coming week. It is nil during a miss, and without a week's plan.
	weekly *[model.PosteriorSamples]weekLoss
	// trouble means that the present values are expected to miss the SLO at any size.
	trouble bool
}

// scoredValues is a set of values with its score against the present ones. Lower is better.
type scoredValues struct {
	values []int64
	score  float64
	// gain is the mean fall in the loss of an interval, and helps the share of the posterior samples that gain.
	gain, helps float64
	// memory is the share of the bill that it adds in memory, under the week's plan.
	memory float64
	motive motive
}

// motive is why some values were chosen, or zero for a gain that the search expects.
type motive int

const (
	// leaping is a trial beyond a parameter's threshold, and leapFailed the way back from one.
	leaping motive = iota + 1
	leapFailed
	// savedTooLittle is a parameter's return to the value that it had before a search.
	savedTooLittle
)

func (p *planner) newSearch(load float64, spans []resources.Span, reach guard.Reach) *search {
	s := &search{planner: p, load: load, reach: reach}
	for v, span := range spans {
		s.paid = append(s.paid, p.paid(v))
		most := resources.Size{CPU: p.vms[v].CPU.Max, Memory: p.vms[v].Memory.Max}
		s.ceilings = append(s.ceilings, span.Ceiling.Min(most).Max(span.Floor))
	}
	s.predictions = p.model.Predict(nil, p.now.Values, load)
	var risk float64
	for w := range s.present {
		var miss float64
		s.present[w], miss = s.lossOnceSized(&s.predictions[w])
		risk += miss / model.PosteriorSamples
	}
	const worrying = 0.4
	s.trouble = risk > worrying
	if p.guard.Planned() && !p.missed {
		s.trouble = false
		s.weekly = new([model.PosteriorSamples]weekLoss)
		s.weigh(s.weekly, p.now.Values)
	}
	down, up := s.trustRegion()
	for k, a := range p.model.Scales() {
		low, high := p.guard.Interval(p.app.Name, a.Parameter, reach)
		if !a.Free() {
			low, high = p.now.Values[k], p.now.Values[k]
		} else if !a.Unordered {
			position := a.Position(p.now.Values[k])
			low = max(low, min(a.Value(position-down), a.Range.Below(p.now.Values[k])))
			high = min(high, max(a.Value(position+up), a.Range.Ceil(p.now.Values[k]+1)))
		}
		if undeclared(a) && p.guard.OutOfMemory(a.VM) {
			// A VM that has run out does not show how much more the parameter would take.
			high = min(high, p.now.Values[k])
		}
		s.low = append(s.low, low)
		s.high = append(s.high, high)
		s.proven = append(s.proven, p.model.Proven(k))
	}
	return s
}

// paid is what a VM cannot cheaply give back.
func (p *planner) paid(v int) resources.Size {
	switch vm := p.vms[v]; {
	case p.guard.Planned() && !p.missed && p.guard.CanSave(vm.Name):
		return resources.Size{}
	case p.guard.Planned() || costly(vm):
		return p.now.Sizes[v]
	default:
		return p.guard.Seen.Limits[vm.Name].Live.Floor
	}
}

// costly reports whether resizing a VM costs so much that small savings wait long to be collected.
func costly(vm tuner.VM) bool { return vm.ResizeCost > 0.3 }

// trustRegion is how far down and up its scale a parameter may move at once. Too little of something is the
// commoner fault, so a miss widens the region upward first.
func (s *search) trustRegion() (down, up float64) {
	const stubborn = 2
	switch {
	case s.trouble && s.past.Schedule.Missing > stubborn:
		return 2, 3
	case s.trouble && s.missed:
		return 0.7, 3
	case s.trouble:
		return 0.5, 0.7
	}
	return 0.5, 0.5
}

// run scans each parameter for the promising region, then lets Simplex move them together inside it.
func (s *search) run() scoredValues {
	const mostScanned = 8
	best := scoredValues{values: s.now.Values}
	scales := s.model.Scales()
	var moving []int
	for i := range scales {
		// With many parameters, each interval looks at the next few.
		k := (i + mostScanned*s.past.Model.Clock) % len(scales)
		if s.low[k] == s.high[k] || len(moving) == mostScanned && !s.trouble {
			continue
		}
		moving = append(moving, k)
		from := best.values
		for _, value := range s.scan(k) {
			values := slices.Clone(from)
			values[k] = value
			if c := s.evaluate(values); c.score < best.score {
				best = c
			}
		}
	}
	moving = slices.DeleteFunc(moving, func(k int) bool { return scales[k].Unordered })
	if s.options.NoSimplex || len(moving) < 2 || best.score == 0 {
		return best
	}
	return s.refine(best, moving[:min(len(moving), mostScanned)])
}

func (s *search) scan(k int) []int64 {
	a, now := s.model.Scales()[k], s.now.Values[k]
	values := a.Choices()
	if !a.Unordered {
		values = []int64{s.toward(k, now-a.Range.Step), s.toward(k, now+a.Range.Step)}
		moves := []float64{-0.7, -0.35, -0.15, 0.15, 0.35, 0.7}
		if s.trouble {
			moves = []float64{-2, -0.7, 0.3, 0.7, 1.2, 1.8, 2.6}
		}
		for _, move := range moves {
			values = append(values, s.toward(k, a.Value(a.Position(now)+move)))
		}
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value int64) bool { return value == now })
}

func (s *search) toward(k int, want int64) int64 {
	return s.model.Scales()[k].Range.Toward(s.now.Values[k], want, s.low[k], s.high[k])
}

// refine moves several parameters at once. Its reflections trade one against another, which a scan cannot do where
// they share a VM's memory.
func (s *search) refine(best scoredValues, moving []int) scoredValues {
	const step, tolerance, evaluations = 0.25, 0.005, 20
	scales, from := s.model.Scales(), best.values
	bounds := func(k int) (low, width float64) {
		low = scales[k].Position(s.low[k])
		return low, max(scales[k].Position(s.high[k])-low, 1e-9)
	}
	start := make([]float64, len(moving))
	for i, k := range moving {
		low, width := bounds(k)
		start[i] = (scales[k].Position(from[k]) - low) / width
	}
	simplex.Minimize(func(point []float64) float64 {
		values := slices.Clone(from)
		for i, k := range moving {
			if low, width := bounds(k); point[i] != start[i] {
				values[k] = s.toward(k, scales[k].Value(low+point[i]*width))
			}
		}
		c := s.evaluate(values)
		if c.score < best.score {
			best = c
		}
		return c.score
	}, simplex.Vertex{Point: start, Value: best.score}, step, tolerance, len(moving)+evaluations)
	return best
}
