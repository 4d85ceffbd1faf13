package prometheus

import "math"

// The highest figures that a working monitor gives.
const (
	MostRate    = 1e12
	MostSeconds = 1e6
	MostRatio   = 1
	// MostShare allows for a rate that overshoots in a short window. A percentage is far beyond it.
	MostShare = 2
)

// Within returns a figure that lies from 0 to most, or else NaN.
func Within(figure, most float64) float64 {
	// Quotients of rates miss their bounds by a rounding error.
	const rounding = 1e-6
	if figure < -rounding || figure > most+rounding {
		return math.NaN()
	}
	return min(max(figure, 0), most)
}
