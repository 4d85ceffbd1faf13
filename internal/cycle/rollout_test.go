package cycle

import "testing"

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
