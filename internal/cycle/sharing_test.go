package cycle

import (
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
)

func TestWhatGitOpsManagesIsOnlyRecommendedUntilConfirmed(t *testing.T) {
	w := newWorld(t)
	w.overwrite("kustomize-controller", "pool = 512\n")
	w.guest("db-0").Shared = gitops.Shared{Kind: "VirtualMachine", Managers: []string{"argocd-controller"}}
	w.interval(db(large, 640))
	w.wantWrites()
	w.wantReason("the VM", w.report.VMs[1].Held, fault.ManagedByGitOps)
	w.wantReason("the parameter", w.poolReport().Held, fault.ManagedByGitOps)
	if rule := w.poolReport().Held.Message; !strings.Contains(rule, "paths: [/data/db.properties]") ||
		*w.report.VMs[1].Recommended != large {
		t.Errorf("the rule or the advice is missing: %s", rule)
	}

	w.cluster.Spec.VMs[1].IgnoredByGitOps, w.parameter().ConfigMap.IgnoredByGitOps = true, true
	w.interval(db(large, 640))
	w.wantWrites("set db-0 640", "store 640", "resize db-0 2 CPU, 4Gi")
}

func TestARevertedFileIsNotFoughtOver(t *testing.T) {
	w := newWorld(t)
	w.interval(db(small, 640))
	w.overwrite("cron-job", "pool = 512\n")
	for range 3 {
		w.interval(db(small, 768))
		w.wantWrites()
	}
	if held := w.poolReport().Held; held.Reason != fault.ChangedByOthers ||
		!strings.Contains(held.Message, "cron-job") {
		t.Errorf("got %#v", held)
	}

	w.app.Generation++
	w.pass()
	w.interval(db(small, 768))
	w.wantWrites("set db-0 768", "store 768")
}

func TestARevertedVMHasItsParametersLoweredAtOnce(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 3072))
	server := w.guest("db-0")
	server.Requested, server.Shared.Managers, server.Detail = small, []string{"kubectl"}, "squeezed"
	w.writes = nil
	w.pass()
	w.finish()
	w.wantWrites("set db-0 640", "store 640")
	if held := w.report.VMs[1].Held; held.Reason != fault.ChangedByOthers ||
		!strings.Contains(held.Message, "kubectl") {
		t.Errorf("got %#v", held)
	}

	server.Size = small
	w.interval(db(large, 640))
	w.wantWrites()
	if w.sampled() {
		t.Error("the window of the revert was scored")
	}
}

func (w *world) deleteAndRestore(object *metav1.ObjectMeta) {
	w.t.Helper()
	object.DeletionTimestamp, object.Generation, w.writes = new(metav1.NewTime(w.clock.Now())), object.Generation+1, nil
	w.pass()
	if w.report.Restored {
		w.t.Error("it was let go before anything was put back")
	}
	w.finish()
	if !w.report.Restored {
		w.t.Error("it is never let go")
	}
}

func TestRestoringGoesInTheSafeOrderAndNeverRestarts(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.interval(db(resources.Size{CPU: 4000, Memory: 4096}, 3072))
	w.figures["memory"] = 0.8
	w.interval(nil)
	w.deleteAndRestore(&w.cluster.ObjectMeta)
	w.wantWrites("set db-0 512", "store 512", "resize db-0 4 CPU, 1Gi")
}

func TestRestoringKeepsTheMemoryThatAGuestNowUses(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 512))
	w.figures["memory"] = 0.45
	w.interval(nil)
	w.deleteAndRestore(&w.cluster.ObjectMeta)
	w.wantWrites("resize db-0 2 CPU, 2Gi")
}

func TestDeletingAnApplicationRestoresOnlyItsParameters(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 3072))
	w.deleteAndRestore(&w.app.ObjectMeta)
	w.wantWrites("set db-0 512", "store 512")
}

func TestARevertIsNoticedAfterAnEditCutAStepShort(t *testing.T) {
	w := newWorld(t)
	w.decideOnly(db(large, 512))
	w.next()
	w.cluster.Generation++
	w.next()
	w.guest("db-0").Requested = small
	w.pass()
	w.wantReason("the VM", w.report.VMs[1].Held, fault.ChangedByOthers)
}

// squeeze tunes the pool up, and then has someone else take its memory away.
func (w *world) squeeze() *guest {
	w.t.Helper()
	w.interval(db(large, 3072))
	server := w.guest("db-0")
	server.Size, server.Requested, server.Detail, w.writes = small, small, "squeezed", nil
	return server
}

func TestASqueezeReachesTheFileThatTheNextStartReads(t *testing.T) {
	t.Run("of a server that is down", func(t *testing.T) {
		w := newWorld(t)
		w.squeeze().status = http.StatusServiceUnavailable
		w.pass()
		w.finish()
		w.wantWrites("store 640")
	})
	t.Run("of a setting that needs a restart", func(t *testing.T) {
		w := newWorld(t)
		w.parameter().Live = nil
		w.allowRestarts()
		w.squeeze()
		w.clock.SetTime(w.clock.Now().Add(2 * time.Hour))
		w.pass()
		w.finish()
		w.wantWrites("store 640")
	})
}

func TestASqueezeKeepsARevertedFileThatFits(t *testing.T) {
	w := newWorld(t)
	w.squeeze()
	w.overwrite("kustomize-controller", "pool = 512\n")
	w.pass()
	w.finish()
	w.wantWrites("set db-0 512")
	w.wantReason("the parameter", w.poolReport().Held, fault.ChangedByOthers)
}

func TestASqueezeThatTheServerRejectsEnds(t *testing.T) {
	w := newWorld(t)
	w.squeeze().rejectAbove = 1
	w.pass()
	w.finish()
	w.wantReason("the parameter", w.poolReport().Held, fault.ValueRejected)
}
