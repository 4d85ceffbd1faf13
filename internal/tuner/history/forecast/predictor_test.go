package forecast

import (
	"math"
	"testing"
)

func TestAQuantileFitStaysAboveThatShareOfNewAnswers(t *testing.T) {
	samples := surface(1, 1400, 1, 1e-3)
	seen, unseen := samples[:400], samples[400:]
	for _, share := range []float64{0.5, 0.9} {
		settings := Settings{C: 10, Gamma: 2, Quantile: share, Tolerance: 1e-3}
		predictor := Fit(settings, seen, nil).Predictor()
		var below float64
		for _, sample := range unseen {
			if sample.Y <= predictor.Predict(sample.X) {
				below += 1 / float64(len(unseen))
			}
		}
		if math.Abs(below-share) > 0.06 {
			t.Errorf("aiming at %v, it is above %.2f of them", share, below)
		}
	}
}
