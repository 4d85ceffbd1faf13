package model

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// belief is a normal prior for one weight.
type belief struct{ mean, sd float64 }

// regression is a Bayesian linear regression.
type regression struct {
	prior []belief
	// gram and moments sum up the rows.
	gram    blas64.Symmetric
	moments []float64
	rows    int
	// scale is the amount that the weights are shares of.
	scale float64

	// mean is the posterior's, and factor the Cholesky factor of its precision.
	mean   []float64
	factor blas64.Triangular
	// draws has a weight vector for each posterior sample.
	draws [PosteriorSamples][]float64
}

func newRegression(prior []belief) *regression {
	n := len(prior)
	return &regression{
		prior: prior, gram: blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: make([]float64, n*n)},
		moments: make([]float64, n),
	}
}

func vector(data []float64) blas64.Vector { return blas64.Vector{N: len(data), Inc: 1, Data: data} }

func (r *regression) add(features []float64, y, variance float64) {
	blas64.Syr(1/variance, vector(features), r.gram)
	blas64.Axpy(y/variance, vector(features), vector(r.moments))
	r.rows++
}

// solve widens the prior of each weight that the samples strain, as a heavy-tailed prior would: most
// parameters do little, but one may do a great deal. The prior keeps the precision positive definite.
func (r *regression) solve() *regression {
	const passes, roundoff = 3, 1e-9
	n, precision := len(r.prior), r.gram
	precision.Data = make([]float64, n*n)
	r.mean = make([]float64, n)
	for pass := range passes {
		copy(precision.Data, r.gram.Data)
		for i, b := range r.prior {
			variance := square(b.sd)
			if pass > 0 {
				variance += square(r.mean[i] - b.mean)
			}
			precision.Data[i*n+i] = (1+roundoff)*precision.Data[i*n+i] + 1/variance
			r.mean[i] = r.moments[i] + b.mean/variance
		}
		r.factor, _ = lapack64.Potrf(precision)
		blas64.Trsv(blas.Trans, r.factor, vector(r.mean))
		blas64.Trsv(blas.NoTrans, r.factor, vector(r.mean))
	}
	return r
}

// intercept is the mean and the standard deviation of the first weight.
func (r *regression) intercept() (mean, sd float64) {
	unit := make([]float64, len(r.mean))
	unit[0] = 1
	blas64.Trsv(blas.Trans, r.factor, vector(unit))
	return r.mean[0], math.Sqrt(dot(unit, unit))
}

// draw samples in opposite pairs, so that their mean is the posterior's.
func (r *regression) draw(random *rand.Rand) {
	n := len(r.mean)
	store := make([]float64, PosteriorSamples*n)
	for w := 0; w < PosteriorSamples; w += 2 {
		up := store[w*n : (w+1)*n]
		down := store[(w+1)*n : (w+2)*n]
		for i := range up {
			up[i] = random.NormFloat64()
		}
		blas64.Trsv(blas.NoTrans, r.factor, vector(up))
		for i, mean := range r.mean {
			up[i], down[i] = mean+up[i], mean-up[i]
		}
		r.draws[w], r.draws[w+1] = up, down
	}
}

func dot(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
