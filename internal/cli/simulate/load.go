package simulate

import (
	"slices"
	"time"

	"cotuner.io/cotuner/internal/sim"
)

// Shapes names the built-in loads.
var Shapes = []string{"daily", "steady", "shifts", "spike", "workweek"}

// BuiltIn returns one of Shapes, or nil for another name.
func BuiltIn(shape string, peak float64) sim.Curve {
	switch shape {
	case "daily":
		return sim.Wave(peak/4, peak)
	case "steady":
		return sim.Flat(peak)
	case "shifts":
		return sim.Steps(8*time.Hour, peak/3, peak, 2*peak/3)
	case "spike":
		return sim.Flat(peak/3).Times(3, sim.Every(sim.Day, 12*time.Hour, time.Hour))
	case "workweek":
		return sim.Workweek(peak)
	}
	return nil
}

// Recorded plays one value an interval, scaled to a peak unless that is zero. It also says what past it gives them.
//
// Whole weeks or days are taken to have gone the same way before. A shorter file shows an episode, which repeated
// would be no surprise, so its past stays at the first value.
func Recorded(values []float64, peak float64, interval time.Duration) (load sim.Curve, past string) {
	rows, scale := sim.Steps(interval, values...), 1.0
	if highest := slices.Max(values); peak > 0 && highest > 0 {
		scale = peak / highest
	}
	period, past := interval, "the load of the file's first row"
	switch length := time.Duration(len(values)) * interval; {
	case length >= sim.Week:
		period, past = length.Truncate(sim.Week), "the file's whole weeks, repeated"
	case length >= sim.Day:
		period, past = length.Truncate(sim.Day), "the file's whole days, repeated"
	}
	return func(at time.Duration) float64 {
		if at < 0 {
			at = sim.Phase(at, period)
		}
		return scale * rows(at)
	}, past
}
