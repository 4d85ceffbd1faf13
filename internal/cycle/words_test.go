package cycle

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner"
)

func newExplainingWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.reasons = map[tuner.Knob]string{{Name: "web"}: "why", {Name: "db"}: "why", {App: "store", Name: "pool"}: "why"}
	return w
}

// wantChanges takes them oldest first.
func (w *world) wantChanges(want ...string) {
	w.t.Helper()
	var got []string
	for _, d := range slices.Backward(w.record.Decisions) {
		if d.Action == v1alpha1.ActionChange {
			got = append(got, fmt.Sprintf("%s %s: %s", d.Method, d.Subject(), d.Reason))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("changes (-want +got):\n%s", diff)
	}
}

func TestDecisionsTellARestartFromAMigrationFromALiveChange(t *testing.T) {
	w := newExplainingWorld(t)
	w.allowRestarts()
	w.interval(db(large, 1024))
	w.interval(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	w.guest("web").Migrates = false
	w.interval(nil)
	w.interval(func(next *tuner.Config) { next.VMs["web"] = large })
	w.wantChanges("Migration db-0 (db): why", "Live store/pool: why", "Restart web: why", "Live web: why")
}

func TestAdviceSaysWhatTheChangeWouldTake(t *testing.T) {
	w := idleWorld(t, big)
	w.cluster.Spec.Mode = v1alpha1.ModeRecommend
	w.idle(3 * interval)
	advice := w.record.Decisions[0]
	if advice.Action != v1alpha1.ActionRecommend || advice.Method != v1alpha1.MethodRestart {
		t.Errorf("the advice is %+v", advice)
	}
}

func TestARestartForAParameterIsLoggedForEachMachine(t *testing.T) {
	w := newExplainingWorld(t)
	w.addGuest("db", "db-1", small, 512)
	w.parameter().Live = nil
	w.allowRestarts()
	w.interval(db(small, 256))
	w.wantChanges("Stored store/pool: why", "Restart db-0 (db): it starts anew with store/pool at 256Mi",
		"Restart db-1 (db): it starts anew with store/pool at 256Mi")
}

func TestALargePoolLeavesRoomForOtherDecisions(t *testing.T) {
	w := newExplainingWorld(t)
	for i := range 24 {
		w.addGuest("db", fmt.Sprint("db-", i+1), small, 512)
	}
	w.interval(func(next *tuner.Config) { next.VMs["web"] = large })
	w.decideOnly(db(large, 512))
	w.next()
	if told := len(w.report.Decided); told != 25 {
		t.Errorf("%d migrations have an event", told)
	}
	w.wantChanges("Migration web: why", "Migration db-20 (db): why", "Migration db-21 (db): why",
		"Migration db-22 (db): why", "Migration db-23 (db): why", "Migration db-24 (db): why")
}

func TestALiveChangeOfAPoolIsLoggedOnce(t *testing.T) {
	w := newExplainingWorld(t)
	w.guest("db-0").Migrates, w.addGuest("db", "db-1", small, 512).Migrates = false, false
	w.interval(db(large, 512))
	w.wantChanges("Live db: why")
}

func TestAVMsMessageDoesNotRepeatItsName(t *testing.T) {
	w := newWorld(t)
	paused := []platform.Refusal{{Reason: "Paused", Message: "the VM is paused"}}
	w.guest("web").Obstacles, w.guest("db-0").Obstacles = paused, paused
	w.interval(nil)
	if web, db := w.report.VMs[0].Message(), w.report.VMs[1].Message(); web != "the VM is paused" ||
		db != "db-0: the VM is paused" {
		t.Errorf("status says %q and %q", web, db)
	}
}

func TestTheNextWindowIsGivenAsPeopleWriteIt(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.cluster.Spec.RestartWindow.Schedule, w.cluster.Spec.RestartWindow.TimeZone = "0 3 * * *", "Europe/Berlin"
	w.interval(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	if got := w.report.VMs[0].Message(); !strings.HasSuffix(got, "opens on Tue 5 Mar 03:00 CET") {
		t.Errorf("status says %q", got)
	}
}
