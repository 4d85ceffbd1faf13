package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// covariance is that of a regression's posterior. Its two forms give the same answers. One costs the cube of the
// number of weights and the other that of the number of rows, which is far less with many parameters.
type covariance interface {
	// fit takes the prior's variances, and fills moves with how far the rows move each weight from the prior's mean.
	fit(variances, moves []float64)
	// colour turns independent standard normal numbers into a draw's distance from the mean.
	colour(noise []float64)
	// ofFirst is the variance of the first weight.
	ofFirst() float64
}

// byWeights keeps the Cholesky factor of the weights' precision.
type byWeights struct {
	gram, precision blas64.Symmetric
	moments         []float64
	factor          blas64.Triangular
}

func newByWeights(design blas64.General, surprises []float64) *byWeights {
	n := design.Cols
	c := &byWeights{gram: symmetric(n), precision: symmetric(n), moments: make([]float64, n)}
	for i, surprise := range surprises {
		blas64.Syr(1, vector(row(design, i)), c.gram)
		floats.AddScaled(c.moments, surprise, row(design, i))
	}
	return c
}

func (c *byWeights) fit(variances, moves []float64) {
	// The margin keeps rounding from making the precision indefinite.
	const margin = 1e-9
	copy(c.precision.Data, c.gram.Data)
	for i, variance := range variances {
		diagonal := &c.precision.Data[i*c.precision.Stride+i]
		*diagonal += margin**diagonal + 1/variance
	}
	c.factor, _ = lapack64.Potrf(c.precision)
	copy(moves, c.moments)
	blas64.Trsv(blas.Trans, c.factor, vector(moves))
	blas64.Trsv(blas.NoTrans, c.factor, vector(moves))
}

func (c *byWeights) colour(noise []float64) { blas64.Trsv(blas.NoTrans, c.factor, vector(noise)) }

func (c *byWeights) ofFirst() float64 {
	unit := make([]float64, c.factor.N)
	unit[0] = 1
	blas64.Trsv(blas.Trans, c.factor, vector(unit))
	return dot(unit, unit)
}

// byRows keeps the Cholesky factor U of the outcomes' covariance I + ZZ', where Z is the design with each column
// multiplied by its weight's prior standard deviation.
type byRows struct {
	design, scaled blas64.General
	surprises, sds []float64
	outcomes       blas64.Symmetric
	// factor is U, and raised is U + I.
	factor, raised blas64.Triangular
}

func newByRows(design blas64.General, surprises []float64, work *workspace) *byRows {
	n := design.Rows
	c := &byRows{
		design: design, scaled: design, surprises: surprises, sds: make([]float64, design.Cols),
		outcomes: blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: zeroed(&work.outcomes, n*n)},
		raised:   blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: n, Data: zeroed(&work.raised, n*n)},
	}
	c.scaled.Data = zeroed(&work.scaled, len(design.Data))
	return c
}

func (c *byRows) fit(variances, moves []float64) {
	// The margin keeps rounding from making the covariance indefinite.
	const margin = 1e-13
	rows := c.design.Rows
	for i, variance := range variances {
		c.sds[i] = math.Sqrt(variance)
	}
	for i := range rows {
		floats.MulTo(row(c.scaled, i), row(c.design, i), c.sds)
	}
	blas64.Syrk(blas.NoTrans, 1, c.scaled, 0, c.outcomes)
	for i := range rows {
		diagonal := &c.outcomes.Data[i*rows+i]
		*diagonal += margin**diagonal + 1
	}
	c.factor, _ = lapack64.Potrf(c.outcomes)
	copy(c.raised.Data, c.factor.Data)
	for i := range rows {
		c.raised.Data[i*rows+i]++
	}

	pulls := vector(slices.Clone(c.surprises))
	blas64.Trsv(blas.Trans, c.factor, pulls)
	blas64.Trsv(blas.NoTrans, c.factor, pulls)
	blas64.Gemv(blas.Trans, 1, c.scaled, pulls, 0, vector(moves))
	floats.Mul(moves, c.sds)
}

// colour multiplies by I - Z' inv(U) inv(U + I)' Z, which is a square root of I - Z' inv(I + ZZ') Z.
func (c *byRows) colour(noise []float64) {
	seen := vector(make([]float64, c.design.Rows))
	blas64.Gemv(blas.NoTrans, 1, c.scaled, vector(noise), 0, seen)
	blas64.Trsv(blas.Trans, c.raised, seen)
	blas64.Trsv(blas.NoTrans, c.factor, seen)
	blas64.Gemv(blas.Trans, -1, c.scaled, seen, 1, vector(noise))
	floats.Mul(noise, c.sds)
}

func (c *byRows) ofFirst() float64 {
	column := make([]float64, c.design.Rows)
	for i := range column {
		column[i] = row(c.scaled, i)[0]
	}
	blas64.Trsv(blas.Trans, c.factor, vector(column))
	return square(c.sds[0]) * max(1-dot(column, column), 0)
}

func symmetric(n int) blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: make([]float64, n*n)}
}

func row(m blas64.General, i int) []float64 { return m.Data[i*m.Stride : i*m.Stride+m.Cols] }

func vector(data []float64) blas64.Vector { return blas64.Vector{N: len(data), Inc: 1, Data: data} }

func dot(a, b []float64) float64 { return floats.Dot(a, b[:len(a)]) }
