package simulate

import (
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
