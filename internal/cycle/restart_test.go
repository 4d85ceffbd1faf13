package cycle

import (
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

var oneCore = resources.Size{CPU: 1000, Memory: 1024}

func shrinkBoth(next *tuner.Config) { next.VMs["web"], next.VMs["db"] = oneCore, oneCore }

func TestNothingRestartsWithoutAWindow(t *testing.T) {
	w := newWorld(t)
	w.interval(shrinkBoth)
	w.wantWrites()
	if w.seen.MayRestart || !strings.Contains(w.report.VMs[0].Waiting, "restartWindow") {
		t.Errorf("may restart: %v; status says %q", w.seen.MayRestart, w.report.VMs[0].Waiting)
	}
}

func TestVMsRestartOneAtATimeAndOnce(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(shrinkBoth)
	w.guest("web").stuck = true
	for range 10 {
		w.next()
	}
	w.wantWrites("restart web 1 CPU, 1Gi")
	w.guest("web").stuck = false
	w.finishStep()
	w.wantWrites("restart web 1 CPU, 1Gi", "restart db-0 1 CPU, 1Gi")
}

func TestARestartIsNotRepeatedWhenItsPassWasNotSaved(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	w.next()
	saved := *w.record.Step
	w.next()
	w.record.Step = &saved
	w.finishStep()
	w.wantWrites("restart web 1 CPU, 1Gi")
}

func TestAWindowThatClosesStopsFurtherRestarts(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(shrinkBoth)
	w.next()
	w.report.Due = w.clock.Now().Add(time.Hour)
	w.finishStep()
	w.wantWrites()
}

func TestNoRestartIsBegunTooLateToBeUndone(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.clock.SetTime(w.clock.Now().Add(55 * time.Minute))
	w.interval(nil)
	if w.seen.MayRestart {
		t.Error("a restart is allowed with minutes of the window left")
	}
}

func TestAVMThatDoesNotComeBackGetsItsOldSizeAndNoOtherGoesDown(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.guest("web").stuck = true
	w.interval(shrinkBoth)
	w.wantWrites("restart web 1 CPU, 1Gi", "restart web 2 CPU, 1Gi")
	w.interval(nil)
	if w.seen.MayRestart {
		t.Error("a restart is allowed while a VM is down")
	}
}

func TestASettingThatNeedsARestartIsStoredOnceItFits(t *testing.T) {
	w := newWorld(t)
	w.parameter().Live = nil
	w.allowRestarts()
	w.interval(db(large, 3072))
	w.wantWrites("resize db-0 2 CPU, 4Gi", "store 3072", "restart db-0 2 CPU, 4Gi")

	w.interval(db(small, 512))
	if !w.sampled() || w.seen.Config.Parameters["store"]["pool"] != 3072*resources.MiB {
		t.Errorf("the tuner saw %v under %v", w.seen.Apps, w.seen.Config)
	}
	w.wantWrites("store 512", "restart db-0 2 CPU, 1Gi")
}

func TestAConfigMapThatNothingReadsIsNotTuned(t *testing.T) {
	w := newWorld(t)
	w.parameter().Live, w.parameter().ConfigMap.ReadAtStart = nil, false
	w.allowRestarts()
	w.interval(nil)
	w.wantReason("the parameter", w.poolReport().Broken, "NoRoute")
}

func TestAnEditDoesNotLeaveARestartedVMDown(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.guest("web").stuck = true
	w.decideOnly(shrinkBoth)
	w.next()
	w.next()
	w.cluster.Generation++
	w.finishStep()
	w.wantWrites("restart web 1 CPU, 1Gi", "restart web 2 CPU, 1Gi")
}

func TestAnEditCallsOffARestartThatHasNotBegun(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(shrinkBoth)
	w.next()
	w.cluster.Generation++
	w.finishStep()
	w.wantWrites()
}
