package report

import (
	"strings"
	"testing"
	"time"

	"github.com/go-analyze/charts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const markup = `</text></svg><b id="injected">&amp;"`

// testRun has markup wherever users can write any text.
func testRun(t *testing.T, intervals int) *Run {
	t.Helper()
	name := metav1.ObjectMeta{Name: "shop", Namespace: "shop"}
	object := &v1alpha1.VMCluster{ObjectMeta: name, Spec: v1alpha1.VMClusterSpec{
		Interval: &metav1.Duration{Duration: time.Minute},
		VMs: []v1alpha1.VM{
			{Name: "web", Xen: &v1alpha1.XenTarget{Domain: "web"}, Replicas: &v1alpha1.Replicas{Min: 1, Max: 3}},
		},
	}}
	store := metav1.ObjectMeta{Name: "store"}
	cluster, problem := policy.Resolve(object, []v1alpha1.AppTuning{{ObjectMeta: store, Spec: v1alpha1.AppTuningSpec{
		VMs: []string{"web"}, SLO: v1alpha1.SLO{MaxErrorRatio: "1%"},
		Parameters: []v1alpha1.Parameter{{Name: "flush", Choices: []string{"fsync", markup}}},
	}}})
	if problem != nil || cluster.Apps[0].Fault != nil {
		t.Fatal(problem, cluster)
	}
	savings := record.Savings{CoreHours: 12.5}
	run := &Run{Cluster: cluster, Intervals: intervals, Notes: []string{markup}, Savings: savings, Decisions: []v1alpha1.Decision{
		{Action: v1alpha1.ActionChange, Target: "store/flush", To: markup, Reason: markup + strings.Repeat("x", 300)},
	}}
	for i := range intervals {
		app := record.AppPoint{
			Verdict: tuner.Met, Objective: 0.2, ResponseTime: 0.1, Load: float32(100 + i%50), Forecast: 120,
			Parameters: map[string]int64{"flush": int64(i % 2)},
		}
		if i == 7 {
			app.Verdict, app.ResponseTime = tuner.Missed, 0.5
		}
		run.History = append(run.History, record.Point{
			Time: time.Date(2030, time.March, 4, 12, i, 0, 0, time.UTC), Apps: map[string]record.AppPoint{"store": app},
			VMs: map[string]record.VMPoint{
				"web": {Size: resources.Size{CPU: 2000, Memory: 1024}, Replicas: 1 + 2*i/intervals},
			},
		})
	}
	return run
}

func render(t *testing.T, run *Run) string {
	t.Helper()
	var page strings.Builder
	if err := run.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func TestPageSumsUpTheRunAndKeepsTextAsText(t *testing.T) {
	page := render(t, testRun(t, 10))
	for _, want := range []string{
		"90% met", "9 of 10 intervals", "12.50 core-hours", "<b>90 USD</b><small>for 4 CPU, 2Gi", "2 x 2 CPU, 1Gi",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if strings.Contains(page, "<b id=") {
		t.Error("text became markup")
	}
}

func TestARunWithNothingMeasuredIsDrawn(t *testing.T) {
	run := testRun(t, 1)
	run.History[0].Apps, run.History[0].VMs, run.Decisions = nil, nil, nil
	if page := render(t, run); !strings.Contains(page, "Not measured") || strings.Contains(page, "NaN") {
		t.Errorf("the page is:\n%s", page)
	}
}

func TestDrawingKeepsAPeakAndLeavesAGapEmpty(t *testing.T) {
	run := testRun(t, 5000)
	run.History = append(run.History[:1000], run.History[4000:]...)
	values := run.sample(appCharts(run.Cluster.Apps[0])[0].Lines[0])
	first, middle, last := values[0], values[columns/2], values[columns-1]
	if first != 500 || middle != charts.GetNullValue() || int(last) != 100 {
		t.Errorf("drew %v, %v and %v", first, middle, last)
	}
}
