package controllers_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
)

func TestEachMistakeIsNamedAndItsFixIsNoticed(t *testing.T) {
	s := newShop(t)
	cluster, app := &s.cluster.Status.Conditions, &s.app.Status.Conditions
	s.create(&s.app)
	s.wantHealth(&s.app, progressing)
	s.awaitCondition(app, v1alpha1.ConditionReady, "ClusterNotFound", "shop")

	s.cluster.Spec.Prometheus = "other"
	s.create(&s.cluster)
	s.wantHealth(&s.cluster, progressing)
	s.awaitCondition(cluster, v1alpha1.ConditionStalled, "UnknownPrometheus", "default")
	s.awaitCondition(app, v1alpha1.ConditionReady, "ClusterNotReady", "spec.prometheus")
	s.wantHealth(&s.cluster, failed)

	s.patch(&s.cluster, `{"spec": {"prometheus": null, "restartWindow": {"schedule": "3 am", "duration": "1h"}}}`)
	s.awaitCondition(cluster, v1alpha1.ConditionStalled, "InvalidSpec", "five cron fields")

	s.patch(&s.cluster,
		`{"spec": {"restartWindow": null, "vms": [{"name": "web", "kubevirt": {"virtualMachine": "wbe"}}]}}`)
	s.awaitCondition(cluster, v1alpha1.ConditionReady, "VMNotFound", "wbe")
	s.awaitCondition(app, v1alpha1.ConditionStalled, "InvalidSpec", `no VM "db"`)
	s.wantHealth(&s.cluster, progressing)
	s.wantHealth(&s.app, failed)

	s.patch(&s.cluster, `{"spec": {"vms": [{"name": "web", "kubevirt": {"virtualMachine": "web"}}]}}`)
	s.awaitCondition(cluster, v1alpha1.ConditionTunable, "NotCovered", "goal: Utilization")

	s.patch(&s.app, `{"spec": {"vms": ["web"], "metrics": {"responseTime": "sum(rate(typo[$window]))"}}}`)
	s.awaitCondition(app, v1alpha1.ConditionMetricsAvailable, "Empty", "metrics.responseTime")
	s.awaitCondition(cluster, v1alpha1.ConditionSLOMet, "Unknown", "metrics.responseTime")
	s.wantHealth(&s.cluster, healthy)

	s.patch(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "settings"}},
		`{"immutable": true}`)
	s.awaitCondition(app, v1alpha1.ConditionReady, "ConfigMapImmutable", "settings")
}

func TestAnIdleApplicationMeetsItsSLO(t *testing.T) {
	s := newShop(t)
	s.workload.SetLoad(0)
	s.cluster.Spec.Mode = v1alpha1.ModeAuto
	before := s.targets()
	s.create(&s.cluster, &s.app)
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionSLOMet, "Idle", "")
	if !meta.IsStatusConditionTrue(s.app.Status.Conditions, v1alpha1.ConditionMetricsAvailable) {
		t.Errorf("got %v", s.app.Status.Conditions)
	}
	s.awaitIntervals(3)
	if after := s.targets(); after != before {
		t.Errorf("the targets went from %q to %q", before, after)
	}
}

func TestTheOlderClaimWins(t *testing.T) {
	s := newShop(t)
	olderCluster, olderApp := s.cluster.DeepCopy(), s.app.DeepCopy()
	olderCluster.Name, olderApp.Name, olderApp.Spec.ClusterRef.Name = "a", "a", "a"
	s.create(olderCluster, olderApp, &s.cluster, &s.app)
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionReady, "Conflict", "VMCluster a ")
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionReady, "Conflict",
		"AppTuning a also sets maxThreads in ConfigMap settings")

	s.must(api.Delete(t.Context(), olderCluster))
	s.must(api.Delete(t.Context(), olderApp))
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionReady, "Recommending", "")
}

func TestCorruptStateStopsTheLoop(t *testing.T) {
	s := newShop(t)
	s.create(
		&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Name:   record.Name("shop"),
				Labels: map[string]string{v1alpha1.StateLabel: "true"},
			},
		},
	)
	s.create(&s.cluster, &s.app)
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionReady, "StateCorrupt", "delete it")
}

func TestAShardServesOnlyItsClusters(t *testing.T) {
	s := newNamespace(t)
	other := s.cluster.DeepCopy()
	other.Name, s.cluster.Labels = "other", map[string]string{"shard": "a"}
	s.create(other, &s.cluster)
	startOperator(t, s.namespace, labels.SelectorFromSet(s.cluster.Labels))
	s.awaitIntervals(1)
	s.must(api.Get(t.Context(), s.key("other"), other))
	if other.Status.ObservedGeneration != -1 {
		t.Errorf("another shard's cluster was served: %+v", other.Status)
	}

	s.cluster = *other
	s.patch(&s.cluster, `{"metadata": {"labels": {"shard": "a"}}}`)
	s.awaitIntervals(1)
}
