package season

import "math"

// This file learns what it costs, from now on, to hold each amount of headroom above the forecast.

const (
	// Headroom comes in rungs, each that much higher as a logarithm.
	rungs, rung = 20, 0.06
	// discount weighs each later step against the one before. trace is the lambda of TD(lambda).
	discount, trace = 0.97, 0.8
	// sweeps is how often the week is replayed.
	sweeps = 6

	// missPrice is the cost of a step outside the SLO, in bills of a step at a busy load.
	missPrice = 30
	// tolerated is how far, as a logarithm, the load may pass what a size was chosen for before the SLO is missed.
	tolerated = 0.07
	// doubt is how many moments it takes for half of what sets a situation apart to be believed.
	doubt = 600
)

// headroom has each rung's ratio to the forecast.
var headroom = func() (ratios [rungs]float64) {
	for k := range ratios {
		ratios[k] = math.Exp(float64(k) * rung)
	}
	return ratios
}()

// A situation is told by four things. Each kind has a row of values, and a situation's value is the sum of its rows.
const (
	weekdays, dayParts, hourParts, heights = 7, 12, 20, 8

	rows = 1 + weekdays + dayParts + hourParts + heights
)

// situation has the rows of one moment. The first is shared by all.
type situation [5]int

// situationOf takes the forecast as a logarithm of its ratio to a busy load.
func situationOf(step int64, need float64) situation {
	const top, width = 0.3, 0.3
	part := func(period, parts int) int { return int(uint64(step)%uint64(period)) * parts / period }
	height := int(min(max((top-need)/width, 0), heights-1))
	return situation{
		0,
		1 + part(stepsInWeek, weekdays),
		1 + weekdays + part(stepsInDay, dayParts),
		1 + weekdays + dayParts + part(stepsInHour, hourParts),
		1 + weekdays + dayParts + hourParts + height,
	}
}

// ladder has a cost for each rung, in bills of a step at a busy load.
type ladder [rungs]float64

func (l *ladder) cheapest() (best int) {
	for k, cost := range l {
		if cost < l[best] {
			best = k
		}
	}
	return best
}

// values has a ladder for each row.
type values []ladder

func (v values) at(s situation) (sum ladder) {
	if len(v) != rows {
		return sum
	}
	for _, row := range s {
		for k := range sum {
			sum[k] += v[row][k]
		}
	}
	return sum
}

// moment is one step of the past: its forecast, and the load that came, both against a busy load.
type moment struct {
	situation  situation
	need, came float64
}

// learnValues runs TD(lambda) over a replay. The load does not depend on the size, so each moment teaches every rung.
func learnValues(replay []moment, price float64) values {
	v := make(values, rows)
	returns := make([]ladder, len(replay))
	for range sweeps {
		v.fillReturns(returns, replay, price)
		v.moveToward(returns, replay)
	}
	for row := range v {
		for k, cost := range v[row] {
			v[row][k] = math.Round(100*cost) / 100
		}
	}
	return v
}

// fillReturns works out each moment's lambda-return from the next one's, where the size is kept or changed as the
// present values advise.
func (v values) fillReturns(returns []ladder, replay []moment, price float64) {
	last := len(replay) - 1
	returns[last] = v.at(replay[last].situation)
	for t := last - 1; t >= 0; t-- {
		now, next := replay[t], replay[t+1]
		expected := v.at(next.situation)
		best := expected.cheapest()
		// Rounding each forecast, not their difference, lets a slow rise add up.
		risen := int(math.Round(next.need/rung) - math.Round(now.need/rung))
		bill := math.Exp(now.need)
		for k := range rungs {
			cost := bill * (headroom[k] - 1)
			if now.came > now.need+float64(k)*rung+tolerated {
				cost += missPrice
			}
			held := k - risen
			if held < 0 || held >= rungs || expected[held] > expected[best]+price {
				held = best
				cost += price
			}
			returns[t][k] = cost + discount*((1-trace)*expected[held]+trace*returns[t+1][held])
		}
	}
}

// moveToward moves each row by the mean error of its moments, one kind of row after another.
func (v values) moveToward(returns []ladder, replay []moment) {
	errors := make([]ladder, len(replay))
	for t, m := range replay {
		expected := v.at(m.situation)
		for k := range rungs {
			errors[t][k] = returns[t][k] - expected[k]
		}
	}
	for kind := range len(situation{}) {
		var sums [rows]ladder
		var counts [rows]float64
		for t, m := range replay {
			row := m.situation[kind]
			counts[row]++
			for k := range rungs {
				sums[row][k] += errors[t][k]
			}
		}
		var moves [rows]ladder
		for row, count := range counts {
			if count == 0 {
				continue
			}
			for k := range rungs {
				moves[row][k] = sums[row][k] / count
				if row > 0 {
					moves[row][k] = (sums[row][k] - doubt*v[row][k]) / (count + doubt)
				}
				v[row][k] += moves[row][k]
			}
		}
		for t, m := range replay {
			for k := range rungs {
				errors[t][k] -= moves[m.situation[kind]][k]
			}
		}
	}
}

// fixedBand is the rule that the values are compared with: it changes to one rung, and keeps a size until that is
// two rungs too high. Of all such rules, it did best on the loads that the other constants were chosen on.
func fixedBand(price float64) (l ladder) {
	const dear, width = 0.2, 2
	aim := 0
	if price > dear {
		aim = 1
	}
	for k := range l {
		if k > aim+width {
			l[k] = 2 * price
		} else if k != aim {
			l[k] = price / 2
		}
	}
	return l
}
