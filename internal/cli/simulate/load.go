package simulate

import (
	"slices"
	"time"

	"cotuner.io/cotuner/internal/sim"
)

// Shapes names the built-in loads.
var Shapes = []string{"daily", "steady", "shifts", "spike"}

// Day is the number of intervals in a day.
func Day(interval time.Duration) int { return int(24 * time.Hour / interval) }

// BuiltIn returns one of Shapes, which repeats every day, or nil for another name.
func BuiltIn(shape string, peak float64, interval time.Duration) sim.Load {
	day := Day(interval)
	switch shape {
	case "daily":
		return sim.Daily(day, peak/4, peak)
	case "steady":
		return sim.Steady(peak)
	case "shifts":
		return sim.Phases(max(day/3, 1), peak/3, peak, 2*peak/3)
	case "spike":
		hours := slices.Repeat([]float64{peak / 3}, 24)
		hours[12] = peak
		return sim.Phases(max(day/24, 1), hours...)
	}
	return nil
}

// Recorded plays one value an interval, scaled to a peak unless that is zero.
func Recorded(values []float64, peak float64) sim.Load {
	load, scale := sim.Phases(1, values...), 1.0
	if highest := slices.Max(values); peak > 0 && highest > 0 {
		scale = peak / highest
	}
	return func(interval int) float64 { return scale * load(interval) }
}
