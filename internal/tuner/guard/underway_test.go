package guard_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

var (
	webKnob     = tuner.Knob{Name: "web"}
	threadsKnob = tuner.Knob{App: "app", Name: "threads"}
)

// pending freezes the knobs whose change is under way, and no others.
func (r *rig) pending(knobs ...tuner.Knob) {
	r.seen.Pending = map[tuner.Knob]bool{}
	for _, knob := range knobs {
		r.seen.Pending[knob] = true
	}
	r.seen.Frozen = r.seen.Pending
}

// next is step, one interval later.
func (r *rig) next(sample tuner.Sample, changes ...change) tuner.Decision {
	r.seen.Time = r.seen.Time.Add(r.problem.Interval)
	decision := r.step(sample, changes...)
	r.seen.Unmade = nil
	return decision
}

func TestWhatHasLandedIsUndoneWhileTheRestStaysOnTrial(t *testing.T) {
	r := newRig(t)
	r.step(healthy, set("threads", 50), resize("web", 1000, 4000))
	r.seen.Config.VMs["web"] = resources.Size{CPU: 2000, Memory: 4000}
	r.pending(webKnob)
	r.seen.Disturbed = map[string]bool{"app": true}
	if !r.step(slow).Apps["app"].Undoing {
		t.Error("no undo is reported")
	}
	r.wantValue("threads", 100)
	for range 3 {
		r.step(healthy)
	}

	r.pending()
	r.seen.Disturbed = nil
	r.seen.Config.VMs["web"] = resources.Size{CPU: 1000, Memory: 4000}
	r.step(slow)
	r.wantSize("web", 2000, 4000)
	r.wantValue("threads", 100)
}

func TestALaterChangeJoinsThePendingOneOnTrial(t *testing.T) {
	r := newRig(t)
	r.step(healthy, resize("web", 1000, 4000))
	r.pending(webKnob)
	r.step(healthy, set("threads", 50))
	r.pending()
	r.step(slow)
	r.wantSize("web", 2000, 4000)
	r.wantValue("threads", 100)
}

func TestAPendingRestartIsNoExcuseForALiveChangeThatHurts(t *testing.T) {
	r := newRig(t)
	r.oneWayWeb()
	r.seen.MayRestart = true
	r.step(healthy, resize("web", 1000, 4000), resize("db", 1000, 4000))
	r.pending(webKnob)
	r.step(slow)
	r.wantSize("db", 2000, 4000)
}

func TestADisturbedSampleClearsNoChange(t *testing.T) {
	r := newRig(t)
	r.step(healthy, set("threads", 50))
	r.seen.Disturbed = map[string]bool{"app": true}
	r.step(healthy)
	r.seen.Disturbed = nil
	r.step(slow)
	r.wantValue("threads", 100)
}

func TestAnUndoThatWasNeverBegunComesAgain(t *testing.T) {
	r := newRig(t)
	r.step(healthy, set("threads", 50), resize("web", 1000, 4000))
	harmful := r.seen.Config.Clone()
	for range 3 {
		r.step(slow)
		r.wantSize("web", 2000, 4000)
		r.wantValue("threads", 100)

		r.seen.Config = harmful.Clone()
		r.pending(webKnob, threadsKnob)
		r.next(slow)
		r.pending()
		r.seen.Unmade = map[tuner.Knob]bool{webKnob: true, threadsKnob: true}
	}
}

func TestOnlyARestartThatWasBegunUsesUpTheWindowAndTheWeek(t *testing.T) {
	for unmade, want := range map[bool]int64{true: 80, false: 100} {
		r := newRig(t)
		r.problem.Apps[0].Parameters[0].NeedsRestart = true
		r.withPast().nextWindow(0)
		r.next(healthy, set("threads", 80))
		r.wantValue("threads", 80)

		r.seen.Config.Parameters["app"]["threads"] = 100
		r.pending(threadsKnob)
		r.next(healthy)
		r.pending()
		r.seen.Unmade = map[tuner.Knob]bool{threadsKnob: unmade}
		r.next(healthy, set("threads", 80))
		r.wantValue("threads", want)
	}
}

func TestAShrinkThatWaitedForItsRestartComesAgainOrCountsOnceMade(t *testing.T) {
	r := newRig(t)
	large := resources.Size{CPU: 8000, Memory: 8000}
	r.seen.Config.VMs["web"] = large
	r.use("web", 0.05, 0.1)
	r.withPast().oneWayWeb()
	r.nextWindow(0)
	small := r.next(healthy).Config.VMs["web"]
	if small == large {
		t.Fatal("it does not shrink")
	}
	r.seen.Config.VMs["web"] = large
	r.seen.Unmade = map[tuner.Knob]bool{webKnob: true}
	r.next(healthy)
	r.wantSize("web", small.CPU, small.Memory)

	r.seen.Config.VMs["web"] = large
	r.pending(webKnob)
	r.next(healthy)
	r.pending()
	r.seen.Config.VMs["web"] = small
	r.next(healthy)
	r.seen.Config.VMs["web"] = large
	r.nextWindow(24 * time.Hour)
	r.next(healthy)
	r.wantSize("web", large.CPU, large.Memory)
}

func TestATestThatWasNeverBegunComesAgain(t *testing.T) {
	r := newRig(t).withPast()
	r.next(healthy)
	r.next(slow)
	for range 3 {
		r.next(slow)
		r.wantValue("threads", 130)
		r.seen.Config.Parameters["app"]["threads"] = 100
		r.seen.Unmade = map[tuner.Knob]bool{threadsKnob: true}
	}
}

func TestAShortVMGrowsWhileAnotherIsBeingChanged(t *testing.T) {
	for _, planned := range []bool{false, true} {
		for name, use := range map[string][2]float64{"CPU": {0.99, 0.3}, "memory": {0.2, 0.99}} {
			r := newRig(t)
			if planned {
				r.withPast()
			}
			r.oneWayWeb()
			r.next(healthy)
			before := r.seen.Config.VMs["web"]
			r.pending(tuner.Knob{Name: "db"})
			r.seen.Disturbed = map[string]bool{"app": true}
			r.use("web", use[0], use[1])
			r.next(slow)
			r.next(slow)
			after := r.seen.Config.VMs["web"]
			if name == "CPU" && after.CPU <= before.CPU || name == "memory" && after.Memory <= before.Memory {
				t.Errorf("planned %t: short of %s, it went from %v to %v", planned, name, before, after)
			}
			r.wantValue("threads", 100)
		}
	}
}
