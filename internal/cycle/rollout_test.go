package cycle

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func TestAValueThatOneReplicaRunsStandsWhileTheNextWaitsLongForItsPermit(t *testing.T) {
	w, gate := newWorld(t), &turns{open: true}
	w.addGuest("db", "db-1", small, 512)
	w.runner.Gate, w.parameter().NeedsRestart = gate, new(true)
	w.allowRestarts()
	w.decideOnly(db(small, 640))
	w.until("the first restart", func() bool { return len(w.writes) == 2 })

	gate.open = false
	w.pause(8 * interval)
	gate.open = true
	w.pause(4 * interval)
	w.wantWrites("store 640", "restart db-0 2 CPU, 1Gi", "restart db-1 2 CPU, 1Gi")
}

// calledOffReturn has the pool restart with 640, and then decides on its original 512, for which no permit comes.
func calledOffReturn(t *testing.T, undoing bool) *world {
	t.Helper()
	w, gate := newWorld(t), &turns{open: true}
	w.runner.Gate, w.parameter().NeedsRestart = gate, new(true)
	w.allowRestarts()
	w.interval(db(small, 640))
	w.wantWrites("store 640", "restart db-0 2 CPU, 1Gi")

	gate.open, w.undoing = false, undoing
	w.decideOnly(db(small, 512))
	w.undoing = false
	w.pause(4 * interval)
	return w
}

func TestAReturnWhoseRestartIsCalledOffLeavesTheFileAlone(t *testing.T) {
	calledOffReturn(t, false).wantWrites()
}

func TestAnUndoWhoseRestartIsCalledOffStaysStoredUntilBoundsRuleItOut(t *testing.T) {
	w := calledOffReturn(t, true)
	w.wantWrites("store 512")

	w.parameter().Min = new(intstr.FromString("640Mi"))
	w.app.Generation++
	w.pause(4 * interval)
	w.wantWrites("store 512", "store 640")
}

// outbidRollout has the first of two replicas restart with a new value and size. Then another VM takes the budget
// that the second was to grow with.
func outbidRollout(t *testing.T) (*world, *turns) {
	t.Helper()
	w, gate := newWorld(t), &turns{open: true}
	w.addGuest("db", "db-1", small, 512)
	w.runner.Gate, w.parameter().NeedsRestart, w.figures["memory"] = gate, new(true), 0.2
	w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("9Gi"))}
	w.allowRestarts()
	w.decideOnly(db(large, 640))
	w.until("the first restart", func() bool { return len(w.writes) == 2 })
	w.wantWrites("store 640", "restart db-0 2 CPU, 4Gi")
	w.writes, w.guest("web").Size, w.guest("web").Requested = nil, large, large
	return w, gate
}

func TestAValueThatOneReplicaRunsDoesNotWaitForTheNextToGrow(t *testing.T) {
	for name, late := range map[string]bool{"in the same window": false, "in the next": true} {
		t.Run(name, func(t *testing.T) {
			w, gate := outbidRollout(t)
			if late {
				gate.open = false
				w.pause(time.Hour)
				gate.open = true
				w.clock.SetTime(w.clock.Now().Add(day - time.Hour))
			}
			w.pause(5 * interval)
			w.wantWrites("restart db-1 2 CPU, 1Gi")
			wantWords(t, w.record.Decisions[0].Reason, "its growth comes later", "the budget has no room")
			if !w.sampled() {
				t.Error("the application is still not measured")
			}

			w.writes, w.guest("web").Size, w.guest("web").Requested = nil, small, small
			w.pause(4 * interval)
			w.wantWrites("resize db-1 2 CPU, 4Gi")
		})
	}
}

func TestAStoredValueWaitsOneIntervalForRoomThatItDoesNotNeed(t *testing.T) {
	for want, roomComes := range map[string]bool{"restart db-0 2 CPU, 1Gi": false, "restart db-0 2 CPU, 4Gi": true} {
		w := newWorld(t)
		w.parameter().NeedsRestart, w.figures["memory"] = new(true), 0.2
		w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("5Gi"))}
		w.allowRestarts()
		w.decideOnly(db(large, 640))
		web := w.guest("web")
		web.Size, web.Requested = large, large
		w.pause(interval / 2)
		w.wantWrites("store 640")

		if roomComes {
			web.Size, web.Requested = small, small
		}
		w.pause(2 * interval)
		w.wantWrites("store 640", want)
	}
}

func TestGrowthThatFindsRoomBeforeThePermitComesIsKept(t *testing.T) {
	w, gate := outbidRollout(t)
	gate.open = false
	w.pause(4 * interval)
	w.guest("web").Size, w.guest("web").Requested, gate.open = small, small, true
	w.pause(4 * interval)
	w.wantWrites("restart db-1 2 CPU, 4Gi")
}

func TestARestartWithoutItsGrowthDoesNotBeginInTheTimeThatIsKeptForAnUndo(t *testing.T) {
	w, gate := outbidRollout(t)
	gate.open = false
	opened := w.clock.Now().Truncate(time.Hour)
	w.pause(opened.Add(57 * time.Minute).Sub(w.clock.Now()))
	gate.open = true
	w.pause(time.Hour)
	w.wantWrites()

	w.clock.SetTime(opened.Add(day))
	w.pause(5 * interval)
	w.wantWrites("restart db-1 2 CPU, 1Gi")
}

func TestAReplicaWhoseValueNeedsTheGrowthWaitsForIt(t *testing.T) {
	w, _ := outbidRollout(t)
	w.figures["memory db-1"] = 0.99
	w.pause(5 * interval)
	w.wantWrites()

	w.guest("web").Size, w.guest("web").Requested = small, small
	w.pause(5 * interval)
	if g := w.guest("db-1"); g.Size != large || g.pool != 640 {
		t.Errorf("with room, db-1 has %s and runs %d", g.Size, g.pool)
	}
}

func TestAReplicaThatCatchesUpTakesWhatItCanOfItsSize(t *testing.T) {
	goal := resources.Size{CPU: 1000, Memory: 4096}
	for want, shapes := range map[string][]resources.Size{"1 CPU, 1Gi": nil, "2 CPU, 1Gi": {small, goal}} {
		w, _ := outbidRollout(t)
		w.guest("db-1").Shapes = shapes
		for _, op := range w.record.Operations {
			if op.Target.Machine == "db-1" {
				op.To.Size = goal
			}
		}
		w.until("the second restart", func() bool { return len(w.writes) > 0 })
		w.wantWrites("restart db-1 " + want)
	}
}

func TestALargerReplicaKeepsTheMemoryThatItUsesWhileTheOthersGrow(t *testing.T) {
	const used = 2458
	w, _ := outbidRollout(t)
	w.runner.Tuner, w.figures["memory db-1"] = engine.Step, 0.7
	w.pause(8 * interval)
	medium := resources.Size{CPU: 2000, Memory: 2048}
	w.guest("web").Size, w.guest("web").Requested = medium, medium
	for range 12 {
		w.figures["memory db-0"] = used / float64(w.guest("db-0").Size.Memory)
		w.pause(interval)
		if has := w.guest("db-0").Size.Memory; has < used {
			t.Fatalf("db-0 was cut to %d MiB; wrote %v", has, w.writes)
		}
	}
	if w.guest("db-1").Size.Memory == small.Memory {
		t.Errorf("db-1 has not grown; wrote %v", w.writes)
	}
}

// halfApproved has only the first of two replicas restart with an approved value. The second gets no permit.
func halfApproved(t *testing.T, value int64) (*world, *turns) {
	t.Helper()
	w, gate := newWorld(t), &turns{open: true}
	w.addGuest("db", "db-1", small, 512)
	w.runner.Gate, w.parameter().NeedsRestart, w.figures["memory"] = gate, new(true), 0.2
	w.cluster.Spec.Mode = v1alpha1.ModeRecommend
	w.allowRestarts()
	w.keepAsking(db(small, value))
	w.interval(nil)
	w.approve("vm: db", change("store/pool", "512Mi", fmt.Sprint(value, "Mi")))
	w.until("the first restart", func() bool { return len(w.writes) == 2 })
	gate.open = false
	return w, gate
}

func TestAnApprovalThatTheWindowCutsShortSaysWhatIsLeft(t *testing.T) {
	for _, value := range []int64{384, 640} {
		w, _ := halfApproved(t, value)
		w.wantEnd(v1alpha1.RequestStopped, "only some replicas have restarted with the stored store/pool")
		w.wantWrites(fmt.Sprint("store ", value), "restart db-0 2 CPU, 1Gi")
	}
}

// harmfulHalf has an approved value do harm once the window has closed on the second replica's restart.
func harmfulHalf(t *testing.T, value int64) *world {
	t.Helper()
	w, gate := halfApproved(t, value)
	w.pause(50 * time.Minute)
	w.until("the second restart to be called off", func() bool { return len(w.record.Operations) == 0 })
	w.figures["errors"], w.writes = 1, nil
	w.until("the way back", func() bool { return w.record.Requests[0].Undoing != "" || w.request().State.Ended() })
	w.figures["errors"], gate.open = 0, true
	return w
}

func TestHarmFromAValueThatOnlySomeReplicasRunIsUndone(t *testing.T) {
	for _, value := range []int64{384, 640} {
		w := harmfulHalf(t, value)
		w.wantEnd(v1alpha1.RequestUndone)
		w.wantWrites("store 512", "restart db-0 2 CPU, 1Gi")
	}
}

func TestAnUndoNamesAValueThatOnlyTheFileStillHolds(t *testing.T) {
	w := harmfulHalf(t, 384)
	w.guest("db-0").pool = 512
	w.wantEnd(v1alpha1.RequestUndone, "does not hold 512Mi for store/pool")
}

func TestARevertNamesTheFileAndTheReplicasThatItLeavesAtACut(t *testing.T) {
	w, _ := halfApproved(t, 384)
	w.wantEnd(v1alpha1.RequestStopped)
	w.ask("later", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestDone, "ConfigMap settings key db.properties does not hold 512Mi for store/pool",
		"some replicas still run store/pool at 384Mi")
	w.wantWrites()
}

func TestAReplicaWhoseUseIsUnknownShrinksLaterAndInOneStep(t *testing.T) {
	w, gate := newWorld(t), &turns{open: true}
	w.addGuest("db", "db-1", small, 512)
	w.runner.Gate, w.figures["memory"] = gate, 0.15
	w.allowRestarts()
	w.interval(db(resources.Size{CPU: 4000, Memory: 4096}, 512))
	w.decideOnly(db(small, 512))
	w.until("the first restart", func() bool { return len(w.writes) == 1 })
	gate.open = false
	w.pause(8 * interval)
	w.faults["memory"] = fault.Empty
	w.pause(3 * interval)
	gate.open = true
	w.pause(3 * interval)
	w.wantWrites("restart db-0 2 CPU, 1Gi")

	delete(w.faults, "memory")
	w.pause(3 * interval)
	w.wantWrites("restart db-0 2 CPU, 1Gi", "restart db-1 2 CPU, 1Gi")
}
