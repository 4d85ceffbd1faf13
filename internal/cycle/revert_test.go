package cycle

import (
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// approvedShrink has taken db from large to small, and its pool from 640 to 512.
func approvedShrink(t *testing.T) *world {
	t.Helper()
	w := advising(t, large, 640, db(small, 512))
	w.approve("vm: db", resizing(large, small), change("store/pool", "640Mi", "512Mi"))
	w.wantEnd(v1alpha1.RequestDone)
	w.keepAsking(nil)
	w.writes = nil
	return w
}

func TestARevertGivesMemoryBackToAVMThatIsUnwell(t *testing.T) {
	for name, spoil := range map[string]func(*guest){
		"its server is down":     func(g *guest) { g.status = 503 },
		"its guest is not ready": func(g *guest) { g.Progress, g.Unready, g.stuck = platform.Pending, true, true },
	} {
		t.Run(name, func(t *testing.T) {
			w := approvedShrink(t)
			spoil(w.guest("db-0"))
			w.pause(2 * interval)
			w.ask("later", "action: Revert, vm: db")
			w.pause(interval)
			w.wantWrites("resize db-0 " + large.String())
		})
	}
}

func TestARevertNamesTheParametersOfARejectedApplication(t *testing.T) {
	w := approvedShrink(t)
	w.app.Spec.VMs, w.app.Generation = []string{"web", "db", "gone"}, w.app.Generation+1
	w.pause(2 * interval)
	w.ask("later", "action: Revert, vm: db")
	w.wantEnd(v1alpha1.RequestDone, "the parameters of store stay as they are")
}

func TestARevertRestartsForAnOriginalBetweenTwoSockets(t *testing.T) {
	for restarts, want := range map[bool]string{true: "restart db-0 5 CPU, 4Gi", false: "resize db-0 4 CPU, 4Gi"} {
		w := advising(t, large, 512, db(large, 512))
		if restarts {
			w.allowRestarts()
		}
		w.guest("db-0").Sockets = resources.Stretch{From: 2000, To: 8000, Step: 2000}
		w.record.VMs["db"].Original = &record.VMPoint{Size: resources.Size{CPU: 5000, Memory: 4096}, Replicas: 1}
		w.ask("back", "action: Revert, vm: db")
		w.wantEnd(v1alpha1.RequestDone)
		w.wantWrites(want)
	}
}
