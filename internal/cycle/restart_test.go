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
	w.finish()
	w.wantWrites("restart web 1 CPU, 1Gi")

	// The second restart was not begun within its interval, so it is for the tuner to ask again.
	if !w.seen.Unmade[tuner.Knob{Name: "db"}] || w.seen.Frozen[tuner.Knob{Name: "db"}] {
		t.Errorf("the tuner was told that %v is unmade, and %v frozen", w.seen.Unmade, w.seen.Frozen)
	}
	w.interval(shrinkBoth)
	w.wantWrites("restart db-0 1 CPU, 1Gi")
}

func TestARestartIsNotRepeatedWhenItsPassWasNotSaved(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	w.next()
	w.nextUnsaved()
	w.finish()
	w.wantWrites("restart web 1 CPU, 1Gi")
}

func TestAWindowThatClosesStopsFurtherRestarts(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(shrinkBoth)
	w.next()
	w.report.Due = w.clock.Now().Add(time.Hour)
	w.finish()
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

	w.decideOnly(db(small, 512))
	if !w.sampled() || w.seen.Config.Parameters["store"]["pool"] != 3072*resources.MiB {
		t.Errorf("the tuner saw %v under %v", w.seen.Apps, w.seen.Config)
	}
	w.finish()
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
	w.finish()
	w.wantWrites("restart web 1 CPU, 1Gi", "restart web 2 CPU, 1Gi")
}

func TestAnEditCallsOffARestartThatHasNotBegun(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(shrinkBoth)
	w.next()
	w.cluster.Generation++
	w.finish()
	w.wantWrites()
}
