package guard_test

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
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

func TestWithoutAPlanARaiseStopsShortOfFillingTheVM(t *testing.T) {
	for _, c := range []struct {
		used            float64
		bootValue, want int64
	}{
		{0.3, 0, 3000}, {0.6, 0, 2400}, {0.94, 0, 1000},
		{0.3, 3000, 3000}, {0.6, 3000, 2200}, {0.94, 3000, 1000},
	} {
		r := newRig(t)
		r.problem.Apps[0].Parameters[1].BootValue = c.bootValue
		r.seen.Frozen = map[tuner.Knob]bool{{Name: "db"}: true}
		r.use("db", 0.2, c.used)
		r.step(healthy, set("pool", 3000))
		r.wantValue("pool", c.want)
	}
}

func TestWithoutAPlanAVMGrowsForARaiseThatWouldFillIt(t *testing.T) {
	r := newRig(t)
	r.problem.Apps[0].Parameters[1].Range.Min = 2000
	r.use("db", 0.2, 0.8)
	r.step(healthy)
	r.wantValue("pool", 2000)
	r.wantSize("db", 2000, 4500)
}

func TestWithoutAPlanAnUndoGoesAllTheWayInAVMThatCannotGrow(t *testing.T) {
	r := newRig(t)
	r.problem.Apps[0].Parameters[1].NeedsRestart, r.seen.MayRestart, r.problem.Restarts = true, true, true
	r.problem.VMs[1].Memory.Max = 4000
	r.use("db", 0.2, 0.85)
	r.step(healthy, set("pool", 750))
	r.wantValue("pool", 750)
	r.use("db", 0.2, 0.92)
	r.step(slow)
	r.wantValue("pool", 1000)
}

func TestAHarmfulCutIsUndoneThoughTheWeeksPeakHadTheFormerValue(t *testing.T) {
	for _, boot := range []int64{0, 1000} {
		r := newRig(t)
		r.problem.Apps[0].Parameters[1].BootValue = boot
		r.problem.VMs[1].Memory = resources.Fixed(4000)
		r.use("db", 0.2, 0.89)
		r.withPast().step(healthy, func(plan guard.Plan) { plan.Set("app", "pool", 750, "") })
		r.wantValue("pool", 750)

		r.seen.Time = r.seen.Time.Add(r.problem.Interval)
		r.use("db", 0.2, 0.7)
		r.step(slow)
		r.wantValue("pool", 1000)
	}
}
