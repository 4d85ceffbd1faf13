package cycle

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// selectedWorld is an idle VM with no application, which may have from 25% to 200% of its first size.
func selectedWorld(t *testing.T, size resources.Size) *world {
	t.Helper()
	w := idleWorld(t, size)
	w.cluster.Spec.Goal, w.app.Spec.VMs = v1alpha1.GoalUtilization, []string{"elsewhere"}
	bounds, vm := &v1alpha1.PercentBounds{Min: "25%", Max: "200%"}, &w.cluster.Spec.VMs[0]
	vm.CPU, vm.Memory, vm.Relative = nil, nil, &v1alpha1.RelativeBounds{CPU: bounds, Memory: bounds}
	vm.Selected = true
	w.allowRestarts()
	return w
}

// shrunk is a selectedWorld whose VM has gone from big to its floor.
func shrunk(t *testing.T) *world {
	t.Helper()
	w := selectedWorld(t, big)
	w.idle(30 * time.Minute)
	w.wantWrites("restart db-0 2 CPU, 2Gi")
	w.writes = nil
	return w
}

func (w *world) ownerGives(size resources.Size) {
	w.guest("db-0").Size, w.guest("db-0").Requested = size, size
}

func TestAnOwnersResizeFarOutsideRelativeBoundsIsNotFought(t *testing.T) {
	w := shrunk(t)
	w.ownerGives(resources.Size{CPU: 2000, Memory: 20480})
	w.idle(20 * time.Minute)
	w.wantWrites()
	w.wantReason("db", w.report.VMs[0].Held, fault.ChangedByOthers)
	if got, want := *w.record.VMs["db"].First, (resources.Size{CPU: big.CPU, Memory: 20480}); got != want {
		t.Errorf("its bounds follow from %s, want %s", got, want)
	}
}

func TestAnOwnersResizeDoesNotEndTheHoldOfARevert(t *testing.T) {
	w := shrunk(t)
	w.ask("back", "action: Revert, vm: db")
	w.idle(20 * time.Minute)
	w.writes = nil
	w.ownerGives(resources.Size{CPU: big.CPU, Memory: 20480})
	w.idle(20 * time.Minute)
	w.wantWrites()
	if w.report.VMs[0].Held == nil {
		t.Error("it is tuned again")
	}
}

func TestTheOriginalSizeFollowsAVMToAnotherPolicy(t *testing.T) {
	w := shrunk(t)
	w.turns, w.cluster.UID = nil, "other"
	w.idle(20 * time.Minute)
	w.wantWrites()
	if vm := w.report.VMs[0]; vm.Original == nil || vm.Original.Size != big || vm.Made.Guests.CPU != 6000 {
		t.Errorf("status shows %+v", vm)
	}
}

func TestARaisedFloorStillCountsFromTheFirstSizeInModeRecommend(t *testing.T) {
	w := shrunk(t)
	w.cluster.Spec.Mode, w.cluster.Generation = v1alpha1.ModeRecommend, w.cluster.Generation+1
	w.idle(2 * interval)
	w.cluster.Spec.VMs[0].Relative.CPU.Min, w.cluster.Generation = "50%", w.cluster.Generation+1
	w.idle(3 * interval)
	if got, want := *w.report.VMs[0].Recommended, (resources.Size{CPU: 4000, Memory: 4096}); got != want {
		t.Errorf("it is advised %s, want %s", got, want)
	}
}

func TestAnotherVMOfTheSameNameHasNoOriginal(t *testing.T) {
	for name, notes := range map[string]platform.Notes{"new": {}, "a copy": {OriginalSize: "other: 8 CPU, 8Gi"}} {
		t.Run(name, func(t *testing.T) {
			w := shrunk(t)
			w.ownerGives(oneCore)
			w.guest("db-0").Notes, w.guest("db-0").boots = notes, 77
			w.pass()
			if vm := w.report.VMs[0]; vm.Original != nil || vm.Made.Guests != (resources.Size{}) {
				t.Errorf("status shows %+v", vm)
			}
		})
	}
}

func TestANoteThatIsRemovedComesBack(t *testing.T) {
	w := shrunk(t)
	w.guest("db-0").Notes = platform.Notes{}
	w.idle(2 * interval)
	if got := w.guest("db-0").Notes.OriginalSize; got != "db-0: 8 CPU, 8Gi" {
		t.Errorf("the note is %q", got)
	}
}

func TestASelectorsMaxTakesNothingFromAVMThatNeedsIt(t *testing.T) {
	const had, nightly = 16384, 12288
	w := selectedWorld(t, resources.Size{CPU: 1000, Memory: had})
	w.cluster.Spec.VMs[0].Memory = &v1alpha1.Bounds{Min: resource.MustParse("2Gi"), Max: resource.MustParse("8Gi")}
	w.past["memory"] = func(at time.Time) float64 {
		if at.UTC().Hour() == 2 {
			return float64(nightly) / had
		}
		return 800.0 / had
	}
	w.idle(30 * time.Minute)
	if has, advised := w.guest("db-0").Size, *w.report.VMs[0].Recommended; min(has.Memory, advised.Memory) <= nightly {
		t.Errorf("it has %s, and is advised %s", has, advised)
	}
}

func TestNoSavingIsPossibleOnAVMThatHasRuledItOut(t *testing.T) {
	for optOut, possible := range map[platform.OptOut]bool{
		platform.NoOptOut: true, platform.NoRestarts: false, platform.NoTuning: false,
	} {
		w := selectedWorld(t, big)
		w.cluster.Spec.Mode, w.guest("db-0").OptOut = v1alpha1.ModeRecommend, optOut
		w.idle(3 * interval)
		if got := w.report.VMs[0].Possible.Guests; (got != resources.Size{}) != possible {
			t.Errorf("with opt-out %d, it could save %s", optOut, got)
		}
	}
}
