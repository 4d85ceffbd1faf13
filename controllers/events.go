package controllers

import (
	"cmp"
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
	"cotuner.io/cotuner/internal/resources"
)

// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

func announceDecisions(
	ctx context.Context, recorder events.EventRecorder, cluster *v1alpha1.VMCluster, decisions []v1alpha1.Decision,
) {
	for i, decision := range decisions {
		log.FromContext(ctx).Info("Decided", "action", decision.Action, "method", decision.Method,
			"target", decision.Target, "machine", decision.Machine, "from", decision.From, "to", decision.To,
			"reason", decision.Reason)
		// The first advice for a whole namespace would be thousands of events.
		if i >= record.KeptDecisions && decision.Action == v1alpha1.ActionRecommend {
			continue
		}
		kind := corev1.EventTypeNormal
		if decision.Action == v1alpha1.ActionAbandon {
			kind = corev1.EventTypeWarning
		}
		// Events that differ only in their note are merged, so each needs an action of its own.
		action := fmt.Sprint(cmp.Or(string(decision.Method), "Decision"), i+1)
		recorder.Eventf(cluster, nil, kind, string(decision.Action), action, "%s", clip(sentence(decision)))
	}
}

// methods tell the events apart whose reason is Change.
var methods = map[v1alpha1.Method]string{
	v1alpha1.MethodLive: ", live", v1alpha1.MethodMigration: ", by migration", v1alpha1.MethodRestart: ", by restart",
	v1alpha1.MethodStored: ", stored for the next restart",
}

// sentence is as in "db from 4 CPU, 8Gi to 2 CPU, 4Gi, by restart of db-0: ...".
func sentence(decision v1alpha1.Decision) string {
	if decision.Method == v1alpha1.MethodRestart && decision.To == "" {
		return "restart of " + decision.Subject() + ": " + decision.Reason
	}
	subject := decision.Target
	if decision.From != "" {
		subject += " from " + resources.Readable(decision.From)
	}
	if decision.To != "" {
		subject += " to " + resources.Readable(decision.To)
	}
	subject += methods[decision.Method]
	if decision.Machine != "" {
		subject += " of " + decision.Machine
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
