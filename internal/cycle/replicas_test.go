package cycle

import (
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// withStandby gives db a stopped second machine. Raising replicas.min is the surest way to have it started.
func withStandby(t *testing.T) (*world, *guest) {
	t.Helper()
	w := newWorld(t)
	standby := w.addGuest("db", "db-1", small, 512)
	standby.Progress = platform.Stopped
	w.cluster.Spec.VMs[1].Replicas = &v1alpha1.Replicas{Min: 1, Max: 2}
	w.interval(nil)
	return w, standby
}

func TestTheLoopGoesOnWhileAReplicaBootsAndThenBringsItIntoLine(t *testing.T) {
	w, standby := withStandby(t)
	w.parameter().ConfigMap.ReadAtStart = false
	w.interval(nil)
	w.interval(db(large, 3072))
	w.cluster.Spec.VMs[1].Replicas.Min, standby.stuck = 2, true
	w.interval(nil)
	w.wantWrites("start db-1")

	for measured := w.record.Intervals; w.record.Intervals == measured; {
		w.next()
	}
	if !w.sampled() || w.report.VMs[1].Replicas != 1 {
		t.Errorf("while it boots, the tuner saw %v of %d replicas", w.seen.Apps, w.report.VMs[1].Replicas)
	}

	w.writes, standby.stuck = nil, false
	w.next()
	w.finish()
	w.wantWrites("resize db-1 2 CPU, 4Gi", "set db-1 3072")
	w.interval(nil)
	if !w.sampled() || w.problem.VMs[1].Replicas != 2 {
		t.Errorf("afterwards, the tuner saw %v of %d replicas", w.seen.Apps, w.problem.VMs[1].Replicas)
	}
}

func TestAStoredValueFitsAStoppedMachine(t *testing.T) {
	w, _ := withStandby(t)
	if got := w.posedPool().Range.Max; got != 768*resources.MiB {
		t.Errorf("the pool may reach %d MiB, too much for a standby of 1 GiB", got/resources.MiB)
	}
}

func TestReplicasAreOnlyRecommendedWhenTheyMayNotBeChanged(t *testing.T) {
	w, _ := withStandby(t)
	w.cluster.Spec.VMs[1].Replicas.Min, w.cluster.Spec.Mode = 2, v1alpha1.ModeRecommend
	w.interval(nil)
	w.wantWrites()
	if got := w.report.VMs[1].RecommendedReplicas; got != 2 {
		t.Errorf("%d replicas are recommended", got)
	}

	w.cluster.Spec.Mode, w.refusal = v1alpha1.ModeAuto, fault.New("AutoscalerOwnsPool", "an HPA scales it")
	w.interval(nil)
	w.wantWrites()
	w.wantReason("the VM", w.report.VMs[1].Held, "AutoscalerOwnsPool")
}

func TestAReplicaThatSomeoneElseStoppedIsNotStartedAgain(t *testing.T) {
	w, standby := withStandby(t)
	w.cluster.Spec.VMs[1].Replicas.Min = 2
	w.interval(nil)
	w.next()
	standby.Progress = platform.Stopped
	w.writes = nil
	for measured := w.record.Intervals; w.record.Intervals < measured+3; {
		w.next()
	}
	w.wantWrites()
	w.wantReason("the VM", w.report.VMs[1].Held, fault.ChangedByOthers)
}

func TestRestoringStopsTheReplicasThatWereAdded(t *testing.T) {
	w, _ := withStandby(t)
	w.cluster.Spec.VMs[1].Replicas.Min = 2
	w.interval(nil)
	w.next()
	w.deleteAndRestore(&w.cluster.ObjectMeta)
	w.wantWrites("stop db-1")
}
