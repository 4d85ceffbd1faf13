package cycle

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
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
func outbidRollout(t *testing.T, memoryUse float64) (*world, *turns) {
	t.Helper()
	w, gate := newWorld(t), &turns{open: true}
	w.addGuest("db", "db-1", small, 512)
	w.runner.Gate, w.parameter().NeedsRestart, w.figures["memory"] = gate, new(true), memoryUse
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
			w, gate := outbidRollout(t, 0.2)
			if late {
				gate.open = false
				w.pause(time.Hour)
				gate.open = true
				w.clock.SetTime(w.clock.Now().Add(day - time.Hour))
			}
			w.pause(5 * interval)
			w.wantWrites("restart db-1 2 CPU, 1Gi")
			if !w.sampled() {
				t.Error("the application is still not measured")
			}

			w.writes, w.guest("web").Size, w.guest("web").Requested = nil, small, small
			w.pause(4 * interval)
			w.wantWrites("resize db-1 2 CPU, 4Gi")
		})
	}
}

func TestAReplicaWhoseValueNeedsTheGrowthWaitsForIt(t *testing.T) {
	w, _ := outbidRollout(t, 0.5)
	w.pause(5 * interval)
	w.wantWrites()
}
