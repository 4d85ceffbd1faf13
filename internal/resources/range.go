package resources

import "math"

// Range is the grid Min, Min+Step, ... up to Max. A value that is off the grid may stay as it is,
// but every new value is on it.
type Range struct {
	Min, Max, Step int64
	// Coarse is a part of the grid that has fewer values.
	Coarse Stretch
}

// Stretch keeps the values between From and To to multiples of Step. The zero value keeps none out.
type Stretch struct{ From, To, Step int64 }

// Skips reports whether the stretch keeps a value out.
func (s Stretch) Skips(value int64) bool { return s.From < value && value < s.To && value%s.Step != 0 }

// Floor is the highest value that is at most value and is not kept out.
func (s Stretch) Floor(value int64) int64 {
	if !s.Skips(value) {
		return value
	}
	return max(value-value%s.Step, s.From)
}

// Ceil is the lowest value that is at least value and is not kept out.
func (s Stretch) Ceil(value int64) int64 {
	if !s.Skips(value) {
		return value
	}
	return min(value-value%s.Step+s.Step, s.To)
}

// Fixed is the range that holds only value.
func Fixed(value int64) Range { return Range{Min: value, Max: value, Step: 1} }

// Holds reports whether value is inside the bounds, on the grid or not.
func (r Range) Holds(value int64) bool { return r.Min <= value && value <= r.Max }

// Top is the highest value on the grid.
func (r Range) Top() int64 { return r.Floor(r.Max) }

// Floor is the highest value on the grid that is at most value, or Min if there is none.
func (r Range) Floor(value int64) int64 {
	step := max(r.Step, 1)
	return r.Min + max(r.Coarse.Floor(min(value, r.Max))-r.Min, 0)/step*step
}

// Ceil is the lowest value on the grid that is at least value, or Top if there is none.
func (r Range) Ceil(value int64) int64 {
	below := r.Floor(value)
	step := max(r.Step, 1)
	if below >= value || r.Max-below < step {
		return below
	}
	return r.Floor(r.Coarse.Ceil(below + step))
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
	next := r.Nearest(float64(want))
	// A search that moves by single steps must still get across the coarse part.
	if next == current && r.Coarse.Skips(want) {
		next = r.Floor(want)
		if want > current {
			next = r.Ceil(want)
		}
	}
	next = min(max(next, first), last)
	if (next > current) != (want > current) {
		return current
	}
	return next
}
