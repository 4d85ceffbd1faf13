package model

import (
	"math"

	"cotuner.io/cotuner/internal/tuner/guard"
)

// A posterior sample explains response time as a base plus terms, none of them negative. Each term is one possible
// cause of delay, which a posterior sample may leave out. It has one of a few shapes and an anchor, which says
// how large it is:
//
//	delay = anchored * exp(steepness * (anchor - position + elasticity * log(load)))
//
// So every cause is convex, and a steep one is a cliff that stays invisible until it is near.

// anchored is a term's delay, in SLOs, where the position equals the anchor.
const anchored = 0.2

// largestDelay keeps sums exact enough to subtract from.
const largestDelay = 1e5

type kind int

const (
	// tooLow and tooHigh are a parameter's two ways of being wrong.
	tooLow kind = iota
	tooHigh
	// choice is the cost of one value of an unordered parameter.
	choice
	// crowding grows with load whatever is tuned: a disk, a lock or another service.
	crowding
	// queue is the time spent on a VM's CPU and waiting for it.
	queue
	// overload is the delay when the busiest CPU cannot keep up. It is large where requests keep coming, and
	// small where a few clients wait for their answers.
	overload
	// blindCPU stands in for queue where CPU use is not measured.
	blindCPU
	// pageCache falls with a VM's free memory.
	pageCache
)

type shape struct {
	steepness, elasticity float64
	// odds is the shape's share of the prior.
	odds float64
}

type term struct {
	kind kind
	// index is that of the parameter or of the VM.
	index int
	// home is the index of the VM whose replicas share the term's load, or -1.
	home int
	// value is the choice.
	value  int64
	shapes []shape
	// presence is the prior chance that the cause exists.
	presence float64
	anchor   belief
}

var (
	// Gentle shapes are diminishing returns, as of a cache; steep ones are limits, as of a pool of threads.
	lowShapes = [...]shape{
		{0.5, 0, 1}, {1, 0, 1.5}, {2, 0, 1}, {5, 0, 0.5},
		{1, 0.5, 0.5}, {2, 0.5, 0.5}, {6, 0.6, 0.5},
		{1, 1, 1}, {2, 1, 1.5}, {4, 1, 1}, {2, 1.4, 0.5}, {9, 1, 1}, {22, 1, 2},
	}
	highShapes     = []shape{{0.5, 0, 1}, {1, 0, 2}, {2, 0, 1}, {1, 1, 0.5}, {5, 0, 0.4}}
	crowdingShapes = []shape{{1, 1, 2}, {3, 1, 1}, {8, 1, 0.3}}
	cacheShapes    = []shape{{1, 0, 1}, {2, 0, 1}, {4, 0, 0.4}, {1, 1, 0.5}, {2, 1, 0.7}, {4, 1.4, 0.7}, {8, 1.3, 0.7}}
	// A queue's shapes are listed in waiting.
	queueShapes = []shape{{1, 0, 2}, {1, 0, 1}, {1, 0, 0.7}}
	flatShape   = []shape{{1, 0, 1}}
)

// mostShapes sizes arrays, so no list of shapes may be longer than lowShapes.
const mostShapes = len(lowShapes)

// cacheFloor is added to free memory, in MiB, since a guest with none still caches something.
const cacheFloor = 256

func (m *Model) listTerms() {
	// With many parameters, each is less likely to matter.
	matters := min(0.75, 0.15+2.4/float64(len(m.scales)+1))
	m.terms = []term{
		{kind: crowding, home: -1, shapes: crowdingShapes, presence: 0.3, anchor: belief{-1.5, 1}},
		{kind: overload, home: -1, shapes: flatShape, presence: 1, anchor: belief{0.3 - math.Log(anchored), 0.8}},
	}
	for k, a := range m.scales {
		half := (a.High - a.Low) / 2
		switch {
		case !a.Free():
		case a.Unordered:
			for _, value := range a.Choices() {
				m.terms = append(m.terms, term{
					kind: choice, index: k, home: m.homes[k], value: value, shapes: flatShape, presence: 0.5,
					anchor: belief{0, 1.5},
				})
			}
		default:
			m.terms = append(m.terms,
				term{
					kind: tooLow, index: k, home: m.homes[k], shapes: lowShapes[:], presence: matters,
					anchor: belief{-0.4, 0.8*half + 0.4},
				},
				term{
					kind: tooHigh, index: k, home: m.homes[k], shapes: highShapes, presence: matters / 3,
					anchor: belief{-half - 0.3, 0.6*half + 0.6},
				})
		}
	}
	for v := range m.app.VMs {
		if !m.cpu[v].empty() {
			m.terms = append(m.terms, term{
				kind: queue, index: v, home: v, shapes: queueShapes, presence: 1,
				anchor: belief{-math.Log(anchored), 0.7},
			})
		} else {
			m.terms = append(m.terms, term{
				kind: blindCPU, index: v, home: v, shapes: lowShapes[7:], presence: 0.9, anchor: belief{0, 1},
			})
		}
		m.terms = append(m.terms, term{
			kind: pageCache, index: v, home: v, shapes: cacheShapes, presence: 0.45, anchor: belief{0, 1},
		})
	}
}

// position is where a parameter's value puts one of its terms.
func (m *Model) position(t term, value int64) float64 {
	a := m.scales[t.index]
	centred := a.Position(value) - (a.Low+a.High)/2
	if t.kind == tooHigh {
		return -centred
	}
	return centred
}

// unitDelay is the delay of a shape whose anchor is zero. busier is the logarithm of the load over the reference load.
func (s shape) unitDelay(position, busier float64) float64 {
	const largestExponent = 200
	return anchored * math.Exp(min(s.steepness*(s.elasticity*busier-position), largestExponent))
}

// waiting is the time on a CPU and in its queue, in units of the time that one core needs.
func waiting(shape int, busy, cores float64) float64 {
	// At a full CPU the length of the queue is set by its clients, not by its server.
	busy = min(busy, guard.Full)
	switch shape {
	case 0: // Any request may use any core.
		return 1 + busy/(cores*(1-busy))
	case 1: // Arrivals are smooth, so a queue forms late.
		return 1 + busy*busy*busy/(cores*(1-busy))
	default: // The cores act as one.
		return 1 / (1 - busy)
	}
}

// excess is the shape of overload: 1 where a CPU is just full.
func excess(busy float64) float64 {
	const onset = 0.89
	return square(max(busy-onset, 0) / (1 - onset))
}
