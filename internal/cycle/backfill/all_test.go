package backfill

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/history"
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

// bulkStore gives one core and one GiB for everything, unless it refuses.
type bulkStore struct {
	store

	refuse   func(vms []string, steps prometheus.Steps) fault.Reason
	requests atomic.Int32
}

func (s *bulkStore) RangeEach(
	_ context.Context, queries []prometheus.Query, vms []string, steps prometheus.Steps,
) ([]map[string][]float64, error) {
	s.requests.Add(1)
	if kind := s.refuse(vms, steps); kind != "" {
		return nil, &fault.Fault{Reason: kind, Message: "it was " + string(kind)}
	}
	results := make([]map[string][]float64, len(queries))
	for i, query := range queries {
		figure := 1.0
		if strings.Contains(query.Text, "bytes") {
			figure = gib
		}
		results[i] = map[string][]float64{}
		for _, vm := range vms {
			results[i][vm] = slices.Repeat([]float64{figure}, steps.Count)
		}
	}
	return results, nil
}

func bulkVM(target v1alpha1.KubeVirtTarget, name string) VM {
	vm, _ := newVM(target, name)
	vm.Machines[0].Bulk = platform.BulkQueries{
		By: "name", UsedCores: "cores", UsedBytes: "bytes", Cores: "cores", Bytes: "bytes",
	}
	return vm
}

func TestReadAllAsksForLessWhenThatHelpsAndOtherwiseGivesUpSoon(t *testing.T) {
	for name, c := range map[string]struct {
		refusal            fault.Reason
		mostVMs, mostHours int
		mostRequests       int32
		read               bool
	}{
		"no limit":         {"", 0, 0, 3 * 4, true},
		"a long text":      {fault.TooLarge, 50, 1000, 3 * 22, true},
		"a slow server":    {fault.TooSlow, 1000, 50, 3 * 12, true},
		"one that hangs":   {fault.TooSlow, 0, 0, 2 * 5, false},
		"one that is down": {fault.Unreachable, 0, 0, 2, false},
		"partial answers":  {fault.Partial, 0, 0, 3, false},
	} {
		s := bulkStore{refuse: func(vms []string, steps prometheus.Steps) fault.Reason {
			if len(vms) > c.mostVMs || steps.Count > c.mostHours {
				return c.refusal
			}
			return ""
		}}
		vms := make([]VM, 400)
		for i := range vms {
			vms[i] = bulkVM(v1alpha1.KubeVirtTarget{VirtualMachine: fmt.Sprint(i)}, fmt.Sprint(i))
		}
		r := s.reader()
		r.Metrics = &s
		var done float64
		for i, problem := range ReadAll(t.Context(), r, 14*day, vms, func(share float64) { done = share }) {
			hours := vms[i].History.Hours(now)[21*24:]
			whole := !slices.ContainsFunc(hours, func(h history.VMHour) bool { return !known(h.CPU) })
			named := problem != nil && strings.Contains(problem.Message, "it was")
			if whole != c.read || (problem == nil) != c.read || named == c.read {
				t.Fatalf("%s: VM %d is whole: %t, with fault %v", name, i, whole, problem)
			}
		}
		if got := s.requests.Load(); got > c.mostRequests || done != 1 {
			t.Errorf("%s: %d requests, and %g is done", name, got, done)
		}
	}
}

func TestPoolsReplicasAndTheUsersQueriesAreReadOneByOne(t *testing.T) {
	target := v1alpha1.KubeVirtTarget{VirtualMachine: "web"}
	plain, replicated, own := bulkVM(target, "web"), bulkVM(target, "web"), bulkVM(target, "web")
	replicated.Spec.Replicas = &v1alpha1.Replicas{Standby: []string{"spare"}}
	own.Spec.Usage = &v1alpha1.UsageQueries{Cache: "own"}
	r := Reader{Metrics: new(bulkStore)}
	pool := bulkVM(v1alpha1.KubeVirtTarget{Pool: "web"}, "web-0")
	got := []bool{r.InBulk(plain), r.InBulk(replicated), r.InBulk(own), r.InBulk(pool)}
	if !slices.Equal(got, []bool{true, false, false, false}) {
		t.Errorf("in bulk: %v", got)
	}
}
