package forecast

import (
	"cmp"
	"math"
)

const (
	// maxStepsPerSample bounds the time of a fit. Every step leaves a usable model.
	maxStepsPerSample = 200
	// minCurvature keeps the step between two equal inputs finite.
	minCurvature = 1e-12
)

// solver minimises the dual problem by sequential minimal optimisation: each step moves weight from one
// sample to another. Pairs are chosen by second-order gain (Fan, Chen and Lin, 2005).
type solver struct {
	kernel [][]float64
	// residuals has each sample's prediction, without the bias, minus its answer. It is the dual's gradient.
	residuals []float64
	lanes     []*lane
}

// lane is a bounded dual for each sample, whose sum is fixed. A sample's weight is its sum over the lanes.
//
// Epsilon-SVR needs one lane, signed, where leaving zero costs epsilon. That is half the variables of the
// usual form. Nu-SVR has a lane for each sign.
type lane struct {
	duals              []float64
	low, high, epsilon float64
	// rise and fall are added to a residual to give the slope of raising or lowering that dual.
	// They are infinite at a bound, which spares the inner loops a branch.
	rise, fall []float64
}

func newSolver(settings Settings, samples []Sample, start Duals) *solver {
	n := len(samples)
	s := &solver{kernel: kernelMatrix(settings.Gamma, samples), residuals: make([]float64, n)}
	for i, sample := range samples {
		s.residuals[i] = -sample.Y
	}
	if settings.Kind == Nu {
		half := settings.C * settings.Nu * float64(n) / 2
		s.addLane(&lane{high: settings.C}, half, start)
		s.addLane(&lane{low: -settings.C}, -half, start)
	} else {
		above := 2 * settings.C * cmp.Or(settings.Quantile, 0.5)
		s.addLane(&lane{low: above - 2*settings.C, high: above, epsilon: settings.Epsilon}, 0, start)
	}
	return s
}

// addLane starts a lane from its row of start, and restores the sum by changing the newest samples first.
func (s *solver) addLane(l *lane, sum float64, start Duals) {
	n := len(s.residuals)
	l.duals = make([]float64, n)
	l.rise = make([]float64, n)
	l.fall = make([]float64, n)
	if row := len(s.lanes); row < len(start) {
		for i, dual := range start[row][:min(n, len(start[row]))] {
			l.duals[i] = min(max(float64(dual), l.low), l.high)
			sum -= l.duals[i]
		}
	}
	for i := n - 1; i >= 0; i-- {
		dual := min(max(l.duals[i]+sum, l.low), l.high)
		sum -= dual - l.duals[i]
		l.set(i, dual)
		if dual != 0 {
			residuals := s.residuals[:len(s.kernel[i])]
			for k, similarity := range s.kernel[i] {
				residuals[k] += dual * similarity
			}
		}
	}
	s.lanes = append(s.lanes, l)
}

// solve steps until no pair's slopes differ by more than the tolerance, and returns the number of steps.
func (s *solver) solve(tolerance float64) int {
	steps := 0
	limit := maxStepsPerSample * len(s.residuals)
	for settled, turn := 0, 0; settled < len(s.lanes) && steps < limit; turn++ {
		if s.step(s.lanes[turn%len(s.lanes)], tolerance) {
			steps, settled = steps+1, 0
		} else {
			settled++
		}
	}
	return steps
}

// step moves weight between the best pair of a lane, unless the lane is optimal.
func (s *solver) step(l *lane, tolerance float64) bool {
	residuals := s.residuals
	rise := l.rise[:len(residuals)]
	fall := l.fall[:len(residuals)]
	up, cheapest := 0, math.Inf(1)
	for i, residual := range residuals {
		if slope := residual + rise[i]; slope < cheapest {
			up, cheapest = i, slope
		}
	}

	// The gain of a pair is gap²/curvature; comparing cross products avoids the division.
	upRow := s.kernel[up][:len(residuals)]
	down, bestGap, bestCurvature := -1, 0.0, 1.0
	for i, residual := range residuals {
		if gap := residual + fall[i] - cheapest; gap > tolerance {
			if curvature := 2 - 2*upRow[i] + minCurvature; gap*gap*bestCurvature > bestGap*bestGap*curvature {
				down, bestGap, bestCurvature = i, gap, curvature
			}
		}
	}
	if down < 0 {
		return false
	}

	amount := l.move(up, down, bestGap/bestCurvature)
	downRow := s.kernel[down][:len(residuals)]
	for i := range residuals {
		residuals[i] += amount * (upRow[i] - downRow[i])
	}
	return true
}

// move shifts up to amount from one dual to another, stopping at a bound or at zero, where the slope jumps.
func (l *lane) move(up, down int, amount float64) float64 {
	ceiling, floor := l.high, l.low
	if l.duals[up] < 0 {
		ceiling = 0
	}
	if l.duals[down] > 0 {
		floor = 0
	}
	headroom := ceiling - l.duals[up]
	legroom := l.duals[down] - floor
	amount = min(amount, headroom, legroom)
	// Land on a limit exactly: a dual that misses it by a rounding error would count as free.
	if amount < headroom {
		ceiling = l.duals[up] + amount
	}
	if amount < legroom {
		floor = l.duals[down] - amount
	}
	l.set(up, ceiling)
	l.set(down, floor)
	return amount
}

func (l *lane) set(i int, dual float64) {
	l.duals[i] = dual
	switch {
	case dual >= l.high:
		l.rise[i] = math.Inf(1)
	case dual >= 0:
		l.rise[i] = l.epsilon
	default:
		l.rise[i] = -l.epsilon
	}
	switch {
	case dual <= l.low:
		l.fall[i] = math.Inf(-1)
	case dual > 0:
		l.fall[i] = l.epsilon
	default:
		l.fall[i] = -l.epsilon
	}
}

// threshold is the slope that separates the duals that could rise from those that could fall.
func (l *lane) threshold(residuals []float64) float64 {
	cheapest, dearest := math.Inf(1), math.Inf(-1)
	for i, residual := range residuals {
		cheapest = min(cheapest, residual+l.rise[i])
		dearest = max(dearest, residual+l.fall[i])
	}
	// With nu = 1 and one sample, or by rounding, every dual of a lane can sit on the same bound.
	switch {
	case math.IsInf(cheapest, 0):
		return dearest
	case math.IsInf(dearest, 0):
		return cheapest
	}
	return (cheapest + dearest) / 2
}
