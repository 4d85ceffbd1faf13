// Package forecast predicts a series some intervals ahead with support vector regression.
//
// It is pure and deterministic, and a Series survives a trip through JSON exactly.
package forecast

import (
	"math"
	"slices"
)

// Kind is a formulation of support vector regression.
type Kind string

// The kinds.
const (
	// Epsilon ignores errors up to Settings.Epsilon. It is the zero value.
	Epsilon Kind = ""
	// Nu finds the margin of ignored errors that leaves about Settings.Nu of the samples outside it.
	Nu Kind = "nu"
)

// Settings mean what LIBSVM's options -s, -c, -g, -p, -n and -e do.
type Settings struct {
	Kind                             Kind
	C, Gamma, Epsilon, Nu, Tolerance float64
	// Quantile, if set, makes Epsilon aim above that share of the answers, in place of half of them.
	Quantile float64
}

// Sample is one input and its answer.
type Sample struct {
	X []float64
	Y float64
}

// Duals is a solution of the dual problem, kept to start the next fit from. Each row has a value for
// every sample: Epsilon has one row, and Nu one for each side of the margin. Single precision halves the
// stored size and is ample for a start.
type Duals [][]float32

// Slide returns the duals without their oldest samples.
func (d Duals) Slide(dropped int) Duals {
	slid := make(Duals, len(d))
	for i, row := range d {
		slid[i] = row[min(dropped, len(row)):]
	}
	return slid
}

// Model is a fitted regression with an RBF kernel.
type Model struct {
	// Duals warm-starts a fit to nearly the same samples.
	Duals Duals
	// Steps is how many pairs the solver updated.
	Steps int

	samples []Sample
	weights []float64
	bias    float64
	gamma   float64
}

// Fit solves the regression for at least one sample. The start may be nil or cover only the first
// samples; it changes how long the fit takes, not what it converges to.
func Fit(settings Settings, samples []Sample, start Duals) Model {
	s := newSolver(settings, samples, start)
	model := Model{samples: samples, gamma: settings.Gamma, weights: make([]float64, len(samples))}
	model.Steps = s.solve(settings.Tolerance)
	for _, l := range s.lanes {
		model.bias -= l.threshold(s.residuals) / float64(len(s.lanes))
		row := make([]float32, len(samples))
		for i, dual := range l.duals {
			model.weights[i] += dual
			row[i] = float32(dual)
		}
		model.Duals = append(model.Duals, row)
	}
	return model
}

// Predict returns the model's answer for an input.
func (m Model) Predict(x []float64) float64 {
	sum := m.bias
	for i, weight := range m.weights {
		if weight != 0 {
			sum += weight * rbf(m.gamma, m.samples[i].X, x)
		}
	}
	return sum
}

func rbf(gamma float64, a, b []float64) float64 {
	b = b[:len(a)]
	var distance float64
	for i := range a {
		d := a[i] - b[i]
		distance += d * d
	}
	return math.Exp(-gamma * distance)
}

// kernelMatrix returns the kernel of every pair of samples.
func kernelMatrix(gamma float64, samples []Sample) [][]float64 {
	n := len(samples)
	rows := slices.AppendSeq(make([][]float64, 0, n), slices.Chunk(make([]float64, n*n), n))
	for i, row := range rows {
		row[i] = 1
		for j := range i {
			row[j] = rbf(gamma, samples[i].X, samples[j].X)
			rows[j][i] = row[j]
		}
	}
	return rows
}
