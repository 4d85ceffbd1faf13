package model

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas64"
)

// belief is a normal prior for one weight.
type belief struct{ mean, sd float64 }

// regression is a Bayesian linear regression.
type regression struct {
	prior []belief
	// design has each row's features, and surprises how far its outcome is from what the prior expects. Both are
	// in standard deviations of the row's noise.
	design    blas64.General
	surprises []float64
	// scale is the amount that the weights are shares of.
	scale float64
	work  *workspace

	// mean and covariance are the posterior's.
	mean       []float64
	covariance covariance
	// draws has a weight vector for each posterior sample.
	draws [PosteriorSamples][]float64
}

// workspace holds the large matrices of one regression at a time. Once the next one begins, solve, draw and
// intercept no longer work; the fields mean, draws and scale stay valid.
type workspace struct{ design, scaled, outcomes, raised []float64 }

// zeroed makes a buffer n zeros long, and returns it.
func zeroed(buffer *[]float64, n int) []float64 {
	*buffer = append((*buffer)[:0], make([]float64, n)...)
	return *buffer
}

func newRegression(prior []belief, work *workspace) *regression {
	n := len(prior)
	design := blas64.General{Cols: n, Stride: n, Data: zeroed(&work.design, mostSamples*n)[:0]}
	return &regression{prior: prior, design: design, work: work}
}

func (r *regression) empty() bool { return r.design.Rows == 0 }

func (r *regression) add(features []float64, y, variance float64) {
	weight := 1 / math.Sqrt(variance)
	for i, x := range features {
		r.design.Data = append(r.design.Data, weight*x)
		y -= x * r.prior[i].mean
	}
	r.surprises = append(r.surprises, weight*y)
	r.design.Rows++
}

// solve widens the prior of each weight that the samples strain, as a heavy-tailed prior would: most
// parameters do little, but one may do a great deal.
func (r *regression) solve() *regression {
	const passes = 3
	n := len(r.prior)
	if n > mostSamples && !r.empty() {
		r.covariance = newByRows(r.design, r.surprises, r.work)
	} else {
		r.covariance = newByWeights(r.design, r.surprises)
	}
	moves, variances := make([]float64, n), make([]float64, n)
	for range passes {
		for i, b := range r.prior {
			variances[i] = square(b.sd) + square(moves[i])
		}
		r.covariance.fit(variances, moves)
	}
	for i, b := range r.prior {
		moves[i] += b.mean
	}
	r.mean = moves
	return r
}

// intercept is the mean and the standard deviation of the first weight.
func (r *regression) intercept() (mean, sd float64) {
	return r.mean[0], math.Sqrt(r.covariance.ofFirst())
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
		r.covariance.colour(up)
		for i, mean := range r.mean {
			up[i], down[i] = mean+up[i], mean-up[i]
		}
		r.draws[w], r.draws[w+1] = up, down
	}
}
