package resources

import "math"

// Range is the grid Min, Min+Step, ... up to Max. A value that is off the grid may stay as it is,
// but every new value is on it.
type Range struct{ Min, Max, Step int64 }

// Fixed is the range that holds only value.
func Fixed(value int64) Range { return Range{Min: value, Max: value, Step: 1} }

// Holds reports whether value is inside the bounds, on the grid or not.
func (r Range) Holds(value int64) bool { return r.Min <= value && value <= r.Max }

// Top is the highest value on the grid.
func (r Range) Top() int64 { return r.Floor(r.Max) }

// Floor is the highest value on the grid that is at most value, or Min if there is none.
func (r Range) Floor(value int64) int64 {
	step := max(r.Step, 1)
	return r.Min + max(min(value, r.Max)-r.Min, 0)/step*step
}

// Ceil is the lowest value on the grid that is at least value, or Top if there is none.
func (r Range) Ceil(value int64) int64 {
	below := r.Floor(value)
	if step := max(r.Step, 1); below < value && r.Max-below >= step {
		return below + step
	}
	return below
}

// Below is the next value down the grid. Above Max it continues the grid, so it is never more than a step away.
func (r Range) Below(value int64) int64 {
	r.Max = max(r.Max, value)
	return r.Floor(value - 1)
}

// Nearest is the value on the grid that is closest to value.
func (r Range) Nearest(value float64) int64 {
	if value >= float64(r.Max) {
		return r.Top()
	}
	whole := int64(math.Round(max(value, float64(r.Min))))
	below, above := r.Floor(whole), r.Ceil(whole)
	if float64(above)-value < value-float64(below) {
		return above
	}
	return below
}

// Toward moves from current to the value on the grid that is closest to want and between low and high.
// It stays at current if no such value lies in the direction of want.
func (r Range) Toward(current, want, low, high int64) int64 {
	first, last := r.Ceil(low), r.Floor(high)
	if want == current || first < low || last > high || first > last {
		return current
	}
	next := min(max(r.Nearest(float64(want)), first), last)
	if (next > current) != (want > current) {
		return current
	}
	return next
}
