package policy

import (
	"time"

	"cotuner.io/cotuner/internal/fault"
)

// DoubtSLO questions a response time in minutes, since 200m is more often meant as 200ms, as it is in a CPU's 200m.
// A measured time of that order settles it. Give zero if there is none.
func DoubtSLO(objective, measured time.Duration) *fault.Fault {
	if objective < time.Minute || objective%time.Minute != 0 || measured > objective/30 {
		return nil
	}
	minutes := int64(objective / time.Minute)
	return fault.New("UnitSuspect", "is a response time of %dm meant as %dms? The unit m is minutes, so it allows %s",
		minutes, minutes, objective)
}
