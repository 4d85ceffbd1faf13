package backfill

import (
	"context"
	"math"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
)

func TestReadAllGoesBackAsFarAsAskedAndNamesEachFault(t *testing.T) {
	var s store
	s.run("web", 2, 8*gib, 20*day, 0)
	s.run("db", 2, 8*gib, 20*day, 0)
	s.refuse = func(_ context.Context, query prometheus.Query, _ prometheus.Steps) fault.Reason {
		if query.Text == "own" {
			return fault.ManySeries
		}
		return ""
	}
	vm, _ := web()
	db, _ := newVM(v1alpha1.KubeVirtTarget{VirtualMachine: "db"}, "db")
	db.Spec.Usage = &v1alpha1.UsageQueries{Memory: "own"}
	var done float64
	faults := ReadAll(t.Context(), s.reader(), 14*day, []VM{vm, db}, func(share float64) { done = share })
	if faults[0] != nil || faults[1] == nil || done != 1 {
		t.Errorf("the faults are %v, with %g done", faults, done)
	}
	near(t, "the CPU 13 days ago", ago(vm.History.Hours(now), 13*day).CPU, 1000)
	near(t, "the CPU 15 days ago", ago(vm.History.Hours(now), 15*day).CPU, math.NaN())
}
