package forecast

import (
	"math"
	"slices"
)

const (
	// Window is how many recent samples a series fits.
	Window = 64
	// minSamples is how many it needs before it forecasts.
	minSamples = 8

	featureCount = 5
	// featureLimit clips a feature, in typical changes, so that an outlier is far but not alone.
	featureLimit = 5
	// minScale keeps the rounding of a constant series from being magnified.
	minScale = 4.0 / resolution
	// reach is how far, as a logarithm, a forecast may leave the range of the history.
	reach = math.Ln2
)

// DefaultSettings are what a Series fits with. They suit samples that are scaled to a typical size of 1.
func DefaultSettings(kind Kind) Settings {
	return Settings{Kind: kind, C: 3, Gamma: 0.05, Epsilon: 0.15, Nu: 0.6, Tolerance: 1e-4}
}

// frame turns logarithms into samples. A sample's answer is the change over the lead, not the level, so
// forecasts carry to levels never seen. Everything is in units of a typical such change.
type frame struct {
	levels       []float64
	lead, period int
	// first is the index of the oldest sample's present.
	first int
	scale float64
}

func newFrame(levels []float64, lead, period int) frame {
	f := frame{levels: levels, lead: lead, period: period, first: max(0, len(levels)-lead-Window)}
	// A mean, unlike a median, notices the rare steps of a timetable. The cap keeps outliers out of it.
	var sum float64
	for t := f.first; t+lead < len(levels); t++ {
		sum += min(math.Abs(levels[t+lead]-levels[t]), 1.5)
	}
	f.scale = max(1.5*sum/float64(len(levels)-lead-f.first), minScale)
	return f
}

func (f frame) samples() []Sample {
	samples := make([]Sample, len(f.levels)-f.lead-f.first)
	features := make([][featureCount]float64, len(samples))
	for i := range samples {
		t := f.first + i
		features[i] = f.features(t)
		samples[i] = Sample{X: features[i][:], Y: (f.levels[t+f.lead] - f.levels[t]) / f.scale}
	}
	return samples
}

// change returns the logarithm of the forecast over the last value.
func (f frame) change(model Model) float64 {
	now := len(f.levels) - 1
	features := f.features(now)
	level := f.levels[now] + f.scale*model.Predict(features[:])
	return min(max(level, slices.Min(f.levels)-reach), slices.Max(f.levels)+reach) - f.levels[now]
}

// features describes the series at t by what was known then. The weights even out their spreads.
func (f frame) features(t int) [featureCount]float64 {
	now := f.levels[t]
	x := [featureCount]float64{
		0.7 * math.Sqrt(float64(f.lead)) * (now - f.mean(t-1, t-1)),
		0.7 * (now - f.mean(t-4, t-1)),
		0.3 * (now - f.mean(t-16, t-1)),
	}
	if then := t - f.period; f.period > 0 && then >= 0 {
		// What followed a period ago: as it was, for sharp patterns, and smoothed, for noisy ones.
		due := then + f.lead
		x[3] = f.levels[due] - f.levels[then]
		x[4] = f.mean(due-1, due+1) + f.mean(t-7, t) - f.mean(then-7, then) - now
	}
	for i := range x {
		x[i] = min(max(x[i]/f.scale, -featureLimit), featureLimit)
	}
	return x
}

// mean averages the levels from one index through another, extending the oldest backwards.
func (f frame) mean(from, through int) float64 {
	var sum float64
	for t := from; t <= through; t++ {
		sum += f.levels[max(0, t)]
	}
	return sum / float64(through-from+1)
}
