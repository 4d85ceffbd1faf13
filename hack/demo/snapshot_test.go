package main

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
)

func reported(verdict metav1.ConditionStatus, trueResponseTime, trueErrorRatio float64) snapshot {
	var s snapshot
	s.app.Spec.SLO = v1alpha1.SLO{ResponseTime: metav1.Duration{Duration: 200 * time.Millisecond}, MaxErrorRatio: "1%"}
	s.cluster.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionSLOMet, Status: verdict}}
	s.truth.ResponseTime, s.truth.ErrorRatio = trueResponseTime, trueErrorRatio
	return s
}

func TestOnlyARealStreakPasses(t *testing.T) {
	var (
		met      = reported(metav1.ConditionTrue, 0.02, 0)
		missed   = reported(metav1.ConditionFalse, 0.02, 0)
		unjudged = reported(metav1.ConditionUnknown, 0.02, 0)
		// Its mean is inside the SLO, but not its 95th percentile.
		slow     = reported(metav1.ConditionTrue, 0.15, 0)
		shedding = reported(metav1.ConditionTrue, 0.02, 0.02)
	)
	for name, test := range map[string]struct {
		intervals []snapshot
		want      bool
	}{
		"three in a row":           {[]snapshot{missed, met, met, met}, true},
		"a gap in the samples":     {[]snapshot{met, met, unjudged, met}, true},
		"a miss between":           {[]snapshot{met, met, missed, met}, false},
		"no sample at the end":     {[]snapshot{met, met, met, unjudged}, false},
		"slower than reported":     {[]snapshot{met, met, met, slow}, false},
		"failing more than stated": {[]snapshot{met, met, met, shedding}, false},
	} {
		var run streak
		for _, s := range test.intervals {
			run.add(s)
		}
		if got := run.holding(); got != test.want {
			t.Errorf("%s: holding = %t, want %t", name, got, test.want)
		}
	}
}
