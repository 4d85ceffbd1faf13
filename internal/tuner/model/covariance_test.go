package model

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/blas/blas64"
)

type posteriorMoments struct {
	Moves      []float64
	Covariance [][]float64
	OfFirst    float64
}

// momentsOf finds the covariance that a form's draws have, from what it makes of each unit vector.
func momentsOf(c covariance, variances []float64) posteriorMoments {
	n := len(variances)
	m := posteriorMoments{Moves: make([]float64, n), Covariance: make([][]float64, n)}
	c.fit(variances, m.Moves)
	m.OfFirst = c.ofFirst()
	for i := range n {
		m.Covariance[i] = make([]float64, n)
	}
	for k := range n {
		draw := make([]float64, n)
		draw[k] = 1
		c.colour(draw)
		for i := range n {
			for j := range n {
				m.Covariance[i][j] += draw[i] * draw[j]
			}
		}
	}
	return m
}

func TestBothFormsOfTheCovarianceAgree(t *testing.T) {
	const weights = 12
	random := rand.New(rand.NewPCG(1, 1))
	variances := []float64{900}
	for len(variances) < weights {
		variances = append(variances, 0.001+0.1*random.Float64())
	}
	for _, rows := range []int{1, 5, 30} {
		design := blas64.General{Rows: rows, Cols: weights, Stride: weights}
		var surprises []float64
		for range rows {
			surprises = append(surprises, 100+10*random.NormFloat64())
			design.Data = append(design.Data, 50)
			for range weights - 1 {
				design.Data = append(design.Data, 20*random.NormFloat64())
			}
		}
		want := momentsOf(newByWeights(design, surprises), variances)
		got := momentsOf(newByRows(design, surprises, new(workspace)), variances)
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-3, 1e-6)); diff != "" {
			t.Errorf("%d rows:\n%s", rows, diff)
		}
	}
}
