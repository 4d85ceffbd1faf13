package forecast

import "cotuner.io/cotuner/internal/tuner/noise"

// Predictor is a Model in a form that can be stored: its support vectors, with rounded weights.
type Predictor struct {
	Gamma   float64     `json:"gamma,omitempty"`
	Bias    float64     `json:"bias,omitempty"`
	Vectors [][]float64 `json:"vectors,omitempty"`
	Weights []float64   `json:"weights,omitempty"`
}

// Predictor returns what it takes to predict as the model does.
func (m Model) Predictor() Predictor {
	p := Predictor{Gamma: m.gamma, Bias: noise.Round(m.bias)}
	for i, weight := range m.weights {
		if weight != 0 {
			p.Vectors = append(p.Vectors, m.samples[i].X)
			p.Weights = append(p.Weights, noise.Round(weight))
		}
	}
	return p
}

// Predict returns the answer for an input. It passes over what a damaged record has that does not fit.
func (p Predictor) Predict(x []float64) float64 {
	sum := p.Bias
	for i, vector := range p.Vectors {
		if i < len(p.Weights) && len(vector) == len(x) {
			sum += p.Weights[i] * rbf(p.Gamma, vector, x)
		}
	}
	return sum
}
