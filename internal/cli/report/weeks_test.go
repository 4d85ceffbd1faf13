package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// estate has VMs of 8 CPU and 32Gi in mode Recommend, with three weeks of use and a job each night.
// They are advised 4 CPU, and the last one also less memory.
func estate(t *testing.T, count int) *Run {
	t.Helper()
	cluster, problem := policy.Resolve(&v1alpha1.VMCluster{
		ObjectMeta: metav1.ObjectMeta{Name: "estate", Namespace: "shop"},
		Spec:       v1alpha1.VMClusterSpec{Mode: v1alpha1.ModeRecommend, Interval: &metav1.Duration{Duration: time.Minute}},
	}, nil)
	if problem != nil {
		t.Fatal(problem)
	}
	now, size := time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC), resources.Size{CPU: 8000, Memory: 32768}
	var uses []history.Use
	for at := now.AddDate(0, 0, -21); at.Before(now); at = at.Add(5 * time.Minute) {
		usage := tuner.Usage{CPU: new(0.1), Memory: new(0.125)}
		if at.Hour() == 2 {
			usage.CPU = new(0.375)
		}
		uses = append(uses, history.Use{Time: at.Add(time.Minute), Size: size, Count: 1, Usage: usage})
	}
	past := new(history.VM)
	past.Fill(uses, now)

	stored, sizes := &record.Record{Intervals: 20160}, map[string]record.VMPoint{}
	for i := range count {
		name, advised := fmt.Sprint("vm-", i), resources.Size{CPU: 4000, Memory: 32768}
		if i == count-1 {
			advised.Memory = 6272
		}
		sizes[name] = record.VMPoint{Size: size, Replicas: 1}
		tuner.Put(&stored.Past.VMs, name, past)
		tuner.Put(&stored.VMs, name, &record.VM{
			Baseline: &size, Recommended: &advised, Overcommit: platform.Overcommit{CPU: 0.9},
			Evidence: "CPU peak 3 cores, nightly at 02:00; memory peak 4Gi, over 21 days",
		})
	}
	stored.History = record.History{{Time: now.AddDate(0, 0, -14), VMs: sizes}, {Time: now, VMs: sizes}}
	return Live(cluster, stored)
}

func TestAReportInRecommendShowsUseAdviceAndThePossibleSaving(t *testing.T) {
	page := render(t, estate(t, 3))
	for _, want := range []string{
		"20160 intervals", "since Mon 11 Feb 2030 12:00", "(default prices)", "CPU use", "Memory use",
		"could save each month</small><b>369 USD", "gets back is worth 153 USD",
		"<td>vm-2</td><td>8 CPU, 32Gi</td><td>4 CPU, 6.13Gi</td>", "nightly at 02:00",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestUseIsAddedUpOverTheWeeksThatAreKnown(t *testing.T) {
	cpu := estate(t, 10).page().Sections[0].Figures[0]
	used, advised, had := cpu.values[0][:21*24], cpu.values[1][0], cpu.values[2][0]
	if peak, least := slices.Max(used), slices.Min(used); peak < 29 || peak > 31 || least < 7.5 || least > 8.5 {
		t.Errorf("use runs from %v to %v cores", least, peak)
	}
	if advised != 40 || had < 79 || had > 81 {
		t.Errorf("%v cores are advised, of %v", advised, had)
	}
}

func TestALargeClusterListsEveryVMByWorthAndStaysSmall(t *testing.T) {
	page := render(t, estate(t, policy.MostVMs))
	if rows := strings.Count(page, "<td>vm-"); rows != policy.MostVMs || len(page) > 1536<<10 {
		t.Errorf("the page has %d VMs in %d bytes", rows, len(page))
	}
	if strings.Index(page, "<td>vm-1999<") != strings.Index(page, "<td>vm-") {
		t.Error("the largest saving is not the first")
	}
}
