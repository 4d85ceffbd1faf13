package season

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cotuner.io/cotuner/internal/tuner/history/forecast"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// fitted is how many examples the regression is given, which bounds its time and its stored size.
const fitted = 300

// covered is the share of the forecast's errors that the margin covers. The values add what the rest are worth.
// The fixed band cannot, and does best with coveredAlone.
const covered, coveredAlone = 0.95, 0.995

// The regression aims at a high quantile, not the mean: a spike that comes in one hour of three must be ready for.
var settings = forecast.Settings{C: 30, Gamma: 0.007, Epsilon: 0.05, Quantile: 0.92, Tolerance: 0.01}

// fitRise takes most of its examples from the unusual moments, as an even choice would pass over a daily rush.
// It goes by the features alone, so the choice does not bias the answer.
func fitRise(examples []example) forecast.Predictor {
	center := make([]float64, len(examples[0].X))
	for _, e := range examples {
		floats.AddScaled(center, 1/float64(len(examples)), e.X)
	}
	type ranked struct {
		forecast.Sample

		distance float64
	}
	order := make([]ranked, len(examples))
	for i, e := range examples {
		order[i] = ranked{e.Sample, floats.Distance(e.X, center, 2)}
	}
	slices.SortStableFunc(order, func(a, b ranked) int { return cmp.Compare(b.distance, a.distance) })

	samples := make([]forecast.Sample, fitted)
	for i := range samples {
		share := float64(i) / fitted
		samples[i] = order[i+int(share*share*share*float64(len(order)-fitted))].Sample
	}
	return forecast.Fit(settings, samples, nil).Predictor()
}

// margin is what had to be added to the predicted rises to cover a share of those that came. The regression has seen
// few of the examples, so these are nearly the errors of a true forecast.
func margin(examples []example, predicted []float64, share float64) float64 {
	errors := make([]float64, len(examples))
	for i, e := range examples {
		errors[i] = (e.Y - predicted[i]) * unit
	}
	slices.Sort(errors)
	return noise.Round(max(quantile(errors, share), 0))
}
