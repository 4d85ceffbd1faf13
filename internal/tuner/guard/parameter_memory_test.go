package guard_test

import (
	"testing"

	"cotuner.io/cotuner/internal/tuner/guard"
)

func TestARaiseBelowTheBootValueMustFitBesideWhatIsInUse(t *testing.T) {
	for used, want := range map[float64]int64{0.4: 2500, 0.8: 1350} {
		r := newRig(t)
		r.problem.Apps[0].Parameters[1].BootValue = 3000
		r.problem.VMs[1].Memory.Min = 4000
		r.use("db", 0.2, used)
		r.withPast().step(healthy, func(plan guard.Plan) { plan.Set("app", "pool", 2500, "") })
		r.wantValue("pool", want)
	}
}
