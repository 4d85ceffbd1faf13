package history_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestTheStateStopsGrowingAfterFiveWeeks(t *testing.T) {
	// Figures that jump at random are the worst case for a code of differences.
	const mostBytes = 24 << 10
	random := rand.New(rand.NewPCG(1, 0))
	state, end := new(history.State), at(10*week)
	var full int
	for now := at(time.Hour); !now.After(end); now = now.Add(time.Hour) {
		state.VM("web").Observe(randomUse(random, now), time.Hour)
		state.App("shop").Observe(randomService(random, now), time.Hour)
		if now.Equal(at(history.Kept)) {
			full = len(marshal(t, state))
		}
	}

	if got := len(marshal(t, state)); got > full+full/20 || got > mostBytes {
		t.Errorf("the state has %d bytes after ten weeks and %d after five, want the same and at most %d",
			got, full, mostBytes)
	}
	if vm, app := state.VM("web").Age(), state.App("shop").Age(); vm != history.Kept || app != history.Kept {
		t.Errorf("the VM's history is %v old and the application's %v, want %v", vm, app, history.Kept)
	}
}

func TestAPeakIsKeptForFiveWeeksAndNoLonger(t *testing.T) {
	var vm history.VM
	vm.Observe(use(at(time.Minute), 1000, 6000), interval)
	now := at(5*week + time.Minute)
	vm.Observe(use(now, 1000, 2048), interval)
	wantAbout(t, "the peak of five weeks ago", hourFrom(t, vm.Hours(now), now, midnight).Memory, 6000)

	now = now.Add(time.Hour)
	vm.Observe(use(now, 1000, 2048), interval)
	for i, h := range vm.Hours(now) {
		if h.Memory > 3000 {
			t.Errorf("an hour later, the hour from %v has the peak of %v", history.Start(now, i), h.Memory)
		}
	}
}
