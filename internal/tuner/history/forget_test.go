package history_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestKeepDropsOnlyTheOtherNames(t *testing.T) {
	now := at(day)
	state := steady(now)
	// VMs and applications have names of their own.
	state.VM("shop").Observe(use(now, 1000, 2048), interval)
	state.App("web").Observe(served(now, 100), interval)
	state.Keep([]string{"web", "unseen"}, []string{"shop"})

	vms, apps := slices.Sorted(maps.Keys(state.VMs)), slices.Sorted(maps.Keys(state.Apps))
	if !slices.Equal(vms, []string{"web"}) || !slices.Equal(apps, []string{"shop"}) {
		t.Errorf("the VMs %v and the applications %v are left", vms, apps)
	}
	if vm, app := knownHours(state, now); vm != 24 || app != 24 {
		t.Errorf("%d hours of the VM and %d of the application are left, want 24", vm, app)
	}
}

func TestForgetDropsOnlyOlderHours(t *testing.T) {
	now := at(3*week + 30*time.Minute)
	before := len(marshal(t, steady(now)))
	for age, left := range map[time.Duration]time.Duration{0: 0, day: day, week: week, 2 * history.Kept: 3 * week} {
		t.Run(age.String(), func(t *testing.T) {
			state := steady(now)
			state.Forget(age)

			want := int(left/time.Hour) + 1
			if vm, app := knownHours(state, now); vm != want || app != want {
				t.Errorf("%d hours of the VM and %d of the application are left, want %d", vm, app, want)
			}
			if got := state.VM("web").Age(); got != left {
				t.Errorf("the history is %v old, want %v", got, left)
			}
			wantAbout(t, "the oldest CPU", hourFrom(t, state.VM("web").Hours(now), now, at(3*week-left)).CPU, 1000)
			if after := len(marshal(t, state)); age <= week && after > before/2 {
				t.Errorf("the state went from %d to %d bytes", before, after)
			}
			// To fill them in again would undo the saving.
			if from, missing := state.VM("web").Missing(now.Add(interval), interval); missing {
				t.Errorf("the time from %v is missing", from)
			}
		})
	}
}
