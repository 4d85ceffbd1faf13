package controllers

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/cycle/record"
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
