package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/workload"
)

// sloQuantile is the one that config/samples asks Prometheus for.
const sloQuantile = 0.95

// snapshot is what the operator reported at the end of an interval, and what was really so.
type snapshot struct {
	cluster v1alpha1.VMCluster
	app     v1alpha1.AppTuning
	truth   workload.State
}

// follows reports whether s is of a later interval. The AppTuning's status is written second, so it may lag.
func (s snapshot) follows(previous snapshot) bool {
	measured := s.app.Status.Measured
	lagging := s.judged() && (measured == nil || equality.Semantic.DeepEqual(measured, previous.app.Status.Measured))
	return s.cluster.Status.Intervals > previous.cluster.Status.Intervals && !lagging
}

func (s snapshot) verdict() metav1.Condition {
	if condition := meta.FindStatusCondition(s.cluster.Status.Conditions, v1alpha1.ConditionSLOMet); condition != nil {
		return *condition
	}
	return metav1.Condition{Status: metav1.ConditionUnknown}
}

// judged is false for an interval that gave no sample.
func (s snapshot) judged() bool { return s.verdict().Status != metav1.ConditionUnknown }

// met takes the operator's word only if the simulation agrees.
func (s snapshot) met() bool {
	slo := s.app.Spec.SLO
	maxErrorPercent, err := strconv.ParseFloat(strings.TrimSuffix(slo.MaxErrorRatio, "%"), 64)
	return err == nil && s.verdict().Status == metav1.ConditionTrue &&
		s.truth.ResponseTimeQuantile(sloQuantile) <= slo.ResponseTime.Seconds() &&
		100*s.truth.ErrorRatio <= maxErrorPercent
}

// status is empty for a VM that has none yet.
func (s snapshot) status(vm string) v1alpha1.VMStatus {
	for _, status := range s.cluster.Status.VMs {
		if status.Name == vm {
			return status
		}
	}
	return v1alpha1.VMStatus{}
}

func (s snapshot) settled() bool {
	return meta.IsStatusConditionTrue(s.cluster.Status.Conditions, v1alpha1.ConditionSettled)
}

// decisionsSince returns the decisions that previous lacks, oldest first.
func (s snapshot) decisionsSince(previous snapshot) []v1alpha1.Decision {
	fresh := slices.DeleteFunc(slices.Clone(s.cluster.Status.Decisions), func(decision v1alpha1.Decision) bool {
		return slices.Contains(previous.cluster.Status.Decisions, decision)
	})
	slices.Reverse(fresh)
	return fresh
}

func (s snapshot) conditions() string {
	var text strings.Builder
	for _, condition := range slices.Concat(s.cluster.Status.Conditions, s.app.Status.Conditions) {
		fmt.Fprintf(&text, "  %s=%s (%s): %s\n", condition.Type, condition.Status, condition.Reason, condition.Message)
	}
	return text.String()
}

// streak counts the intervals in a row that met the SLO. One without a sample neither adds to it nor ends it.
type streak struct {
	length int
	latest snapshot
}

const sufficientStreak = 3

func (r *streak) add(s snapshot) {
	r.latest = s
	switch {
	case s.met():
		r.length++
	case s.judged():
		r.length = 0
	}
}

func (r *streak) holding() bool { return r.length >= sufficientStreak && r.latest.met() }

func (r *streak) atRest() bool { return r.holding() && r.latest.settled() }
