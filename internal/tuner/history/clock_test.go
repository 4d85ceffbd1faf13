package history_test

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestAClockThatIsSetBackDropsOnlyWhatLiesInTheFuture(t *testing.T) {
	state, now := steady(at(3*day)), at(2*day+time.Minute)
	vm := state.VM("web")
	vm.Observe(use(now, 3000, 2048), interval)
	state.App("shop").Observe(served(now, 300), interval)

	wantAbout(t, "the present hour's CPU", hourFrom(t, vm.Hours(now), now, at(2*day)).CPU, 3000)
	wantAbout(t, "the first hour's CPU", hourFrom(t, vm.Hours(now), now, midnight).CPU, 1000)
	if vm, app := knownHours(state, at(3*day)); vm != 49 || app != 49 {
		t.Errorf("%d hours of the VM and %d of the application are known, want two days and the present hour", vm, app)
	}
	if from, missing := vm.Missing(now.Add(time.Hour), interval); !missing || from.After(now) {
		t.Errorf("for a gap that follows, Missing gives %v, %t, want the time from %v", from, missing, now)
	}
}

func TestAClockThatJumpsFarForwardStartsAfresh(t *testing.T) {
	for _, years := range []int{1, 100, 5000} {
		state, now := steady(at(3*day)), midnight.AddDate(years, 0, 0)
		state.VM("web").Observe(use(now, 1000, 2048), interval)
		state.App("shop").Observe(served(now, 100), interval)

		if vm, app := knownHours(state, now); vm != 1 || app != 1 {
			t.Errorf("%d years on, %d hours of the VM and %d of the application are known, want 1", years, vm, app)
		}
		if from, missing := state.VM("web").Missing(now, interval); !missing || !from.Equal(now.Add(-history.Kept)) {
			t.Errorf("%d years on, Missing gives %v, %t, want the last five weeks", years, from, missing)
		}
		if got := len(marshal(t, state)); got > 1<<10 {
			t.Errorf("%d years on, one hour takes %d bytes", years, got)
		}
	}
}

func TestReadingTheHoursAtAWrongTimeLosesNothing(t *testing.T) {
	now := at(3 * day)
	state := steady(now)
	for _, wrong := range []time.Time{now.AddDate(1, 0, 0), now.AddDate(-1, 0, 0), {}} {
		if vm, app := knownHours(state, wrong); vm != 0 || app != 0 {
			t.Errorf("at %v, %d hours of the VM and %d of the application are known, want none", wrong, vm, app)
		}
	}
	if vm, app := knownHours(state, now); vm != 72 || app != 72 {
		t.Errorf("%d hours of the VM and %d of the application are left, want 72", vm, app)
	}
}
