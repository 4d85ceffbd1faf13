package cycle

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestBoundsThatHoldNoSizeAreExplained(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.VMs[0].CPU = &v1alpha1.Bounds{Min: resource.MustParse("250m"), Max: resource.MustParse("750m")}
	w.interval(nil)
	w.wantReason("the VM", w.report.VMs[0].Held, "BoundsEmpty")
	if got := w.problem.VMs[0].CPU; got != resources.Fixed(small.CPU) {
		t.Errorf("the tuner may try %v", got)
	}
}

func TestPoolsLeaveOutWhatHeldVMsTake(t *testing.T) {
	w := newWorld(t)
	w.app.Spec.VMs = []string{"db"}
	w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("6Gi"))}
	server := w.guest("db-0")
	server.Host, server.Spare = "a", &resources.Size{CPU: 500, Memory: 256}
	w.interval(nil)
	want := []tuner.Pool{
		{Name: "host a", Capacity: resources.Size{CPU: 2500, Memory: 1280}, VMs: []string{"db"}},
		{Name: decide.BudgetPool, Capacity: resources.Size{Memory: 5120}, VMs: []string{"db"}},
	}
	if diff := cmp.Diff(want, w.problem.Pools); diff != "" {
		t.Error(diff)
	}
}
