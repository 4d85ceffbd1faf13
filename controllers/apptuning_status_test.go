package controllers

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
)

func TestAMissIsNamedByItsCause(t *testing.T) {
	for reason, report := range map[string]tuner.AppReport{
		"Missed":         {Verdict: tuner.Missed},
		"OutOfCapacity":  {Verdict: tuner.Missed, ShortOf: decide.BudgetPool},
		"CauseElsewhere": {Verdict: tuner.Missed, ShortOf: decide.BudgetPool, Elsewhere: true},
	} {
		got := sloCondition(cycle.AppReport{Last: record.App{Report: report}})
		if got.Status != metav1.ConditionFalse || got.Reason != reason {
			t.Errorf("got %+v, want reason %s", got, reason)
		}
	}
}

func TestAnSLOInMinutesIsQuestionedUnlessAnswersAreThatSlow(t *testing.T) {
	tuning := &v1alpha1.AppTuning{}
	tuning.Spec.SLO.ResponseTime.Duration = 200 * time.Minute
	cluster := &policy.Cluster{VMCluster: &v1alpha1.VMCluster{}}
	for seconds, questioned := range map[float64]bool{0.05: true, 3000: false} {
		var status v1alpha1.AppTuningStatus
		fillApp(&status, conditions{list: &status.Conditions}, cluster, cycle.AppReport{
			App: policy.App{AppTuning: tuning}, Last: record.App{Sample: &tuner.Sample{ResponseTime: seconds}},
		})
		message := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionSLOMet).Message
		if strings.Contains(message, "200m meant as 200ms?") != questioned {
			t.Errorf("at %v s the message is %q", seconds, message)
		}
	}
}
