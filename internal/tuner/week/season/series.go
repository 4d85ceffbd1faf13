package season

import (
	"math"

	"cotuner.io/cotuner/internal/tuner/history/forecast"
)

const (
	// unit is the change of a logarithm that the regression sees as 1, and mostUnits the most that it sees.
	unit, mostUnits = 0.1, 15
	// quietest is how far below a busy load all loads count as the same: the ratios of a trickle are noise.
	quietest = 3
	// baseSteps is how long a load is remembered as the base of a rise, so that the end of a dip is none.
	baseSteps = 8
	// earlierHours is how many hours show what comes at this minute of the hour.
	earlierHours = 72
)

// series is the logarithm of the load in each step, or NaN.
type series struct {
	levels   []float64
	lastStep int64
	lead     int
	busy     float64
}

// step counts an index from 1970.
func (s *series) step(t int) int64 { return s.lastStep - int64(len(s.levels)-1-t) }

func (s *series) at(t int) float64 { return s.highest(t, t) }

// highest is the most from one index through another. It is NaN if none of them is known.
func (s *series) highest(from, through int) float64 {
	most := math.Inf(-1)
	for t := max(from, 0); t <= through; t++ {
		if s.levels[t] > most {
			most = s.levels[t]
		}
	}
	if math.IsInf(most, -1) {
		return math.NaN()
	}
	return max(most, s.busy-quietest)
}

func (s *series) base(t int) float64 { return s.highest(t-baseSteps+1, t) }

// rose is how far the load went on to rise from an earlier moment, or zero. It looks a step further than the lead,
// as intervals do not keep time with the steps.
func (s *series) rose(t int) float64 {
	if rise := s.highest(t+1, t+s.lead+1) - s.base(t); rise > 0 {
		return rise
	}
	return 0
}

// features describes a moment by what was known then.
func (s *series) features(t int) []float64 {
	var mostDaily, mostHourly, sumHourly float64
	for days := 1; days <= 7; days++ {
		mostDaily = max(mostDaily, s.rose(t-days*stepsInDay))
	}
	for hours := 1; hours <= earlierHours; hours++ {
		rise := s.rose(t - hours*stepsInHour)
		mostHourly = max(mostHourly, rise)
		sumHourly += rise
	}
	// The weights even out the features' spreads.
	x := []float64{
		s.at(t) - s.base(t),
		s.at(t) - s.at(t-1),
		0.3 * (s.base(t) - s.highest(t-2*stepsInHour, t)),
		0.2 * (s.base(t) - s.busy),
		0.7 * s.rose(t-stepsInDay),
		0.7 * s.rose(t-stepsInWeek),
		0.5 * mostDaily,
		0.3 * mostHourly,
		3 * sumHourly / earlierHours,
	}
	for i, figure := range x {
		if math.IsNaN(figure) {
			figure = 0
		}
		// One decimal keeps a stored support vector short.
		x[i] = math.Round(10*min(max(figure/unit, -mostUnits), mostUnits)) / 10
	}
	return x
}

// example is a moment, with the rise over its base that came within the lead.
type example struct {
	forecast.Sample

	at int
}

// examples has the moments of the last week whose outcome is known, oldest first.
func (s *series) examples() (examples []example) {
	for t := max(len(s.levels)-stepsInWeek, stepsInDay); t+s.lead < len(s.levels); t++ {
		if math.IsNaN(s.levels[t] + s.levels[t+s.lead]) {
			continue
		}
		rise := s.highest(t+1, t+s.lead) - s.base(t)
		examples = append(examples, example{forecast.Sample{X: s.features(t), Y: rise / unit}, t})
	}
	return examples
}
