package cycle

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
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
