package cycle

import (
	"net/http"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// wantSilenceJudged lets the application's series vanish, which reaches the tuner only while a change is on trial.
func (w *world) wantSilenceJudged(script func(*tuner.Config)) {
	w.t.Helper()
	w.faults["rate"] = fault.Empty
	w.interval(script)
	if !w.seen.Apps["store"].Silent {
		w.t.Errorf("the silence was not held against the change; the tuner saw %v", w.seen.Apps)
	}
}

func TestATrialOutlastsAnIntervalWithNoSample(t *testing.T) {
	w := newWorld(t)
	w.interval(db(small, 256))
	w.faults["rate"] = fault.Unreachable
	w.interval(nil)
	w.wantSilenceJudged(nil)
}

func TestATrialEndsWithItsSample(t *testing.T) {
	w := newWorld(t)
	w.interval(db(small, 256))
	w.interval(nil)
	w.faults["rate"] = fault.Empty
	w.interval(nil)
	if w.sampled() {
		t.Errorf("the tuner saw %v", w.seen.Apps)
	}
}

func TestAnEditKeepsWhatHasLandedAndHasItJudged(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 3072))
	w.decideOnly(db(small, 512))
	for w.guest("db-0").Requested != small {
		w.next()
	}
	w.cluster.Generation++
	w.next()
	if tuned := *w.record.Apps["store"].Parameters["pool"].Tuned; tuned != 512*resources.MiB {
		t.Errorf("a confirmed value was taken back to %d MiB", tuned/resources.MiB)
	}
	w.wantSilenceJudged(nil)
}

func TestAShrinkIsJudgedOnlyOnceItCanBeUndone(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 512))
	w.interval(db(small, 512))
	server := w.guest("db-0")
	server.Progress, server.stuck, w.figures["latency"] = platform.Pending, true, 1
	w.interval(nil)
	if w.sampled() {
		t.Error("the shrink was judged while its VM was migrating and could not grow")
	}
	server.stuck = false
	w.wantSilenceJudged(db(large, 512))
	w.wantWrites("resize db-0 2 CPU, 4Gi")
}

func TestAShrinkThatLeavesTheGuestUnreadyIsUndone(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 512))
	w.decideOnly(db(small, 512))
	w.next()
	server := w.guest("db-0")
	server.Size, server.Unready, server.stuck = small, true, true
	w.finish()

	w.wantSilenceJudged(db(large, 512))
	if len(w.writes) == 0 || w.writes[0] != "resize db-0 2 CPU, 4Gi" {
		t.Errorf("the VM did not get its memory back: %v", w.writes)
	}
}

func TestAFailedShrinkDoesNotKeepAVMFromGrowing(t *testing.T) {
	w := newWorld(t)
	medium := resources.Size{CPU: 2000, Memory: 2048}
	w.interval(db(medium, 512))
	w.refusal = fault.New("NoRoom", "no other node has room")
	w.interval(db(small, 512))
	w.refusal = nil
	w.interval(db(large, 512))
	w.wantWrites("resize db-0 2 CPU, 4Gi")
	if floor := w.seen.Limits["db"].Live.Floor; floor != medium {
		t.Errorf("it may shrink again at once, to %v", floor)
	}
}

func TestARestartCanBeUndoneAfterItsColdInterval(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.clock.SetTime(w.clock.Now().Add(49 * time.Minute))
	w.interval(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	w.wantWrites("restart web 1 CPU, 1Gi")
	w.wantSilenceJudged(nil)
	if !w.seen.MayRestart {
		t.Error("the undo has no leave to restart")
	}
}

func TestAServerThatDoesNotComeBackIsStartedAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(*tuner.Config)
		want          []string
	}{
		"shrunk": {db(large, 3072), db(small, 640), []string{"store 640", "restart db-0 2 CPU, 1Gi", "restart db-0 2 CPU, 4Gi", "store 3072"}},
		"grown": {nil, db(large, 3072), []string{
			"resize db-0 2 CPU, 4Gi", "store 3072", "restart db-0 2 CPU, 4Gi", "store 512", "restart db-0 2 CPU, 4Gi",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.parameter().NeedsRestart = new(true)
			w.allowRestarts()
			w.interval(c.before)
			w.decideOnly(c.after)
			server := w.guest("db-0")
			for server.status == 0 {
				w.next()
			}
			server.Progress, server.status = platform.Settled, http.StatusServiceUnavailable
			w.finish()
			w.wantWrites(c.want...)
		})
	}
}

func TestOnlyARebootIsACrash(t *testing.T) {
	for name, c := range map[string]struct {
		disturb func(*world)
		crash   bool
	}{
		"a member reboots": {func(w *world) { w.guest("db-1").boots += 2 }, true},
		"a member joins":   {func(w *world) { w.addGuest("db", "db-2", small, 512).boots = 2 }, false},
		"a member leaves":  {func(w *world) { w.guest("db-1").Progress = platform.Stopped }, false},
	} {
		w := newWorld(t)
		w.addGuest("db", "db-1", small, 512).boots = 1
		w.interval(db(small, 640))
		c.disturb(w)
		w.interval(nil)
		if w.seen.Apps["store"].Silent != c.crash {
			t.Errorf("%s: the tuner saw %v", name, w.seen.Apps)
		}
	}
}

func TestAMoveThatChangesTheBootIsNotACrash(t *testing.T) {
	w := newWorld(t)
	w.interval(db(small, 640))
	server := w.guest("db-0")
	server.Host, server.boots, server.MoveChangesBoot = "other", 1, true
	w.interval(nil)
	if w.sampled() {
		t.Errorf("the tuner saw %v", w.seen.Apps)
	}
	w.interval(nil)
	if !w.sampled() || w.seen.Apps["store"].Silent {
		t.Errorf("after the move, the tuner saw %v", w.seen.Apps)
	}
}
