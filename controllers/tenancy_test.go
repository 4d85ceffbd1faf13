package controllers_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/operator"
)

func TestATenantNeedsLeaveForConfigMapsAndPlacement(t *testing.T) {
	s := newShop(t)
	allowPlacement := func(namespace string) {
		s.stop()
		s.stop = startOperator(t, s.namespace, labels.Everything(), func(options *operator.Options) {
			options.Tenancy, options.Leave.Placement = true, []string{namespace}
		})
	}
	allowPlacement("other")
	s.cluster.Spec.Mode, s.cluster.Spec.Placement = v1alpha1.ModeAuto, &v1alpha1.Placement{}
	s.create(&s.cluster, &s.app)
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionPlaced, "PlacementNotAllowed", s.namespace)
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionReady, "ConfigMapNotShared",
		"label configmap settings cotuner.io/tunable=true")
	s.awaitIntervals(2)
	if settings := s.settings(); settings != starvedSettings {
		t.Fatalf("the settings became %q", settings)
	}

	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "settings"}}
	s.patch(settings, `{"metadata": {"labels": {"cotuner.io/tunable": "true"}}}`)
	s.await("a tuned value", func() bool { return s.settings() != starvedSettings })

	// Other tests' nodes must not get these VMs.
	s.patch(&s.cluster, `{"spec": {"mode": "Recommend"}}`)
	allowPlacement(s.namespace)
	s.await("placement to be allowed", func() bool {
		placed := meta.FindStatusCondition(s.cluster.Status.Conditions, v1alpha1.ConditionPlaced)
		return placed != nil && placed.Reason != "PlacementNotAllowed"
	})
}
