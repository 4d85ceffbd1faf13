// Package simplex is the downhill Simplex method on the unit cube.
//
// A search asks for one point at a time and is serialisable in between, because one evaluation may be a
// whole interval of live traffic.
package simplex

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// The paper's scale factors.
const (
	reflection  = 1
	expansion   = 2
	contraction = 0.5
	reduction   = 0.5
)

type stage int

const (
	scoring stage = iota
	reflecting
	expanding
	contracting
)

// Vertex is a point with its value. Lower is better.
type Vertex struct {
	Point []float64 `json:"point"`
	Value float64   `json:"value"`
}

// Search is a minimisation in progress.
type Search struct {
	Vertices []Vertex `json:"vertices"`
	Stage    stage    `json:"stage"`
	// Scored is how many vertices have a value.
	Scored int `json:"scored"`
	// Reflected is the last reflection, while its expansion is tried.
	Reflected *Vertex `json:"reflected,omitempty"`
}

// New starts from a point whose value is known, with one more vertex a step away along each axis.
// A step that would leave the cube goes the other way.
func New(start Vertex, step float64) *Search {
	s := &Search{Vertices: []Vertex{start}, Scored: 1}
	for axis, x := range start.Point {
		point := slices.Clone(start.Point)
		point[axis] = x + step
		if x+step > 1 {
			point[axis] = x - step
		}
		s.Vertices = append(s.Vertices, Vertex{Point: point})
	}
	return s
}

// Next is the point to evaluate.
func (s *Search) Next() []float64 {
	switch s.Stage {
	case scoring:
		return s.Vertices[s.Scored].Point
	case reflecting:
		return s.beyondCentroid(reflection)
	case expanding:
		return s.beyondCentroid(expansion)
	default:
		return s.beyondCentroid(contraction - 1)
	}
}

// Tell gives the value of the point that Next returns.
func (s *Search) Tell(value float64) {
	tried := Vertex{Point: s.Next(), Value: value}
	last := len(s.Vertices) - 1
	switch {
	case s.Stage == scoring:
		s.Vertices[s.Scored] = tried
		s.Scored++
		if s.Scored > last {
			s.order()
		}
	case s.Stage == reflecting && value < s.Vertices[0].Value:
		s.Stage, s.Reflected = expanding, &tried
	case s.Stage == reflecting && value >= s.Vertices[last-1].Value:
		s.Stage = contracting
	case s.Stage == contracting && value >= s.Vertices[last].Value:
		s.reduce()
	default:
		if s.Stage == expanding && s.Reflected.Value < value {
			tried = *s.Reflected
		}
		s.Vertices[last], s.Reflected = tried, nil
		s.order()
	}
}

// Converged reports whether the vertices' values differ by no more than tolerance.
func (s *Search) Converged(tolerance float64) bool {
	if s.Stage != reflecting {
		return false
	}
	values := make([]float64, len(s.Vertices))
	for i, v := range s.Vertices {
		values[i] = v.Value
	}
	return stat.PopStdDev(values, nil) <= tolerance
}

// Minimize searches a function that is cheap to evaluate, and returns the best point that it met.
func Minimize(f func([]float64) float64, start Vertex, step, tolerance float64, evaluations int) Vertex {
	best, s := start, New(start, step)
	for ; evaluations > 0 && !s.Converged(tolerance); evaluations-- {
		point := s.Next()
		value := f(point)
		if value < best.Value {
			best = Vertex{Point: slices.Clone(point), Value: value}
		}
		s.Tell(value)
	}
	return best
}

func (s *Search) order() {
	slices.SortStableFunc(s.Vertices, func(a, b Vertex) int { return cmp.Compare(a.Value, b.Value) })
	s.Stage = reflecting
}

func (s *Search) reduce() {
	best := s.Vertices[0].Point
	for _, v := range s.Vertices[1:] {
		for axis := range v.Point {
			v.Point[axis] = best[axis] + reduction*(v.Point[axis]-best[axis])
		}
	}
	s.Stage, s.Scored = scoring, 1
}

// beyondCentroid continues the line from the worst vertex through the centroid of the others.
func (s *Search) beyondCentroid(factor float64) []float64 {
	others := s.Vertices[:len(s.Vertices)-1]
	worst := s.Vertices[len(s.Vertices)-1].Point
	point := make([]float64, len(worst))
	for axis := range point {
		var centroid float64
		for _, v := range others {
			centroid += v.Point[axis] / float64(len(others))
		}
		point[axis] = min(max(centroid+factor*(centroid-worst[axis]), 0), 1)
	}
	return point
}
