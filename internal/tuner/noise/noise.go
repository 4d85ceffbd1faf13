// Package noise estimates how much a measurement scatters.
package noise

import "math"

// Outlier is the number of standard deviations beyond which a deviation is not taken for noise.
const Outlier = 3

// Estimate is a running standard deviation that real changes barely move. Its zero value knows nothing.
type Estimate struct {
	Variance float64 `json:"variance,omitempty"`
	Count    int     `json:"count,omitempty"`
}

const (
	// priorCount is how many deviations the prior is worth, and span how many the estimate remembers.
	priorCount = 3
	span       = 50
	least      = 0.004
)

// Value is the standard deviation, or prior until there is a deviation to learn from.
func (e Estimate) Value(prior float64) float64 {
	if e.Count == 0 {
		return prior
	}
	return max(math.Sqrt(e.Variance), least)
}

// Add learns from one deviation. An outlier only nudges the estimate up, so that a wrong prior is still outgrown.
func (e *Estimate) Add(deviation, prior float64) {
	value := e.Value(prior)
	variance := value * value
	square := deviation * deviation
	if square > Outlier*Outlier*variance {
		square = 2.5 * variance
	}
	e.Count = min(e.Count+1, span)
	e.Variance = Round(variance + (square-variance)/float64(e.Count+priorCount))
}

// Round keeps four digits, which is more than any measurement has and keeps stored state small.
func Round(v float64) float64 {
	const digits, negligible = 4, 1e-12
	if math.Abs(v) < negligible {
		return 0
	}
	exponent := digits - 1 - int(math.Floor(math.Log10(math.Abs(v))))
	if exponent < 0 {
		return math.Round(v/math.Pow10(-exponent)) * math.Pow10(-exponent)
	}
	return math.Round(v*math.Pow10(exponent)) / math.Pow10(exponent)
}
