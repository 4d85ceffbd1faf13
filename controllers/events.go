package controllers

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
)

// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

func announceDecisions(
	ctx context.Context, recorder events.EventRecorder, cluster *v1alpha1.VMCluster, decisions []v1alpha1.Decision,
) {
	for i, decision := range decisions {
		log.FromContext(ctx).Info("Decided", "action", decision.Action, "target", decision.Target,
			"from", decision.From, "to", decision.To, "reason", decision.Reason)
		// The first advice for a whole namespace would be thousands of events.
		if i >= record.KeptDecisions && decision.Action == v1alpha1.ActionRecommend {
			continue
		}
		kind := corev1.EventTypeNormal
		if decision.Action == v1alpha1.ActionAbandon {
			kind = corev1.EventTypeWarning
		}
		// Events that differ only in their note are merged, so each needs an action of its own.
		recorder.Eventf(cluster, nil, kind, string(decision.Action), fmt.Sprint("Decision", i+1), "%s",
			clip(sentence(decision)))
	}
}

func sentence(decision v1alpha1.Decision) string {
	subject := decision.Target
	if decision.From != "" {
		subject += " from " + decision.From
	}
	if decision.To != "" {
		subject += " to " + decision.To
	}
	return strings.TrimPrefix(subject+": "+decision.Reason, ": ")
}

// announceConditions warns once of each new trouble. A missed SLO comes with a decision of its own.
func announceConditions(recorder events.EventRecorder, object runtime.Object, before, after []metav1.Condition) {
	announced := map[string]bool{}
	kinds := []string{v1alpha1.ConditionReady, v1alpha1.ConditionMetricsAvailable, v1alpha1.ConditionTunable}
	for _, kind := range kinds {
		old, now := meta.FindStatusCondition(before, kind), meta.FindStatusCondition(after, kind)
		if now == nil || now.Status != metav1.ConditionFalse || old != nil && old.Reason == now.Reason ||
			announced[now.Reason] {
			continue
		}
		announced[now.Reason] = true
		recorder.Eventf(object, nil, corev1.EventTypeWarning, now.Reason, kind, "%s", now.Message)
	}
}
