package cycle_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// alike is a platform whose machines are all alike, and a Prometheus that has always known them.
type alike struct {
	platform.Platform

	mutex sync.Mutex
	down  bool
	// named has the number of VMs in each range query.
	named                  []int
	inFlight, mostInFlight int
	// asked counts the instant queries by their By and time.
	asked map[string]int
}

func (*alike) Inspect(_ context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	size := resources.Size{CPU: 2000, Memory: 2048}
	return []platform.Machine{{
		NamespacedName: types.NamespacedName{Namespace: namespace, Name: vm.Name}, Target: vm,
		Size: size, Requested: size, Step: resources.Size{CPU: 1000, Memory: 2}, Progress: platform.Settled,
		Usage: v1alpha1.UsageQueries{CPU: "cpu", Memory: "memory"},
		Bulk:  platform.BulkQueries{By: "name", UsedCores: "cores", UsedBytes: "bytes", Cores: "cores", Bytes: "bytes"},
	}}, nil
}

func (a *alike) Value(_ context.Context, query prometheus.Query, at time.Time) (float64, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	tuner.Put(&a.asked, fmt.Sprint(query.By, at), a.asked[fmt.Sprint(query.By, at)]+1)
	return 0.5, nil
}

func (*alike) Range(context.Context, prometheus.Query, prometheus.Steps) ([]float64, error) {
	return nil, fault.New(fault.BadQuery, "a VM was read by itself")
}

func (a *alike) RangeEach(
	_ context.Context, queries []prometheus.Query, vms []string, steps prometheus.Steps,
) ([]map[string][]float64, error) {
	a.mutex.Lock()
	a.named, a.inFlight = append(a.named, len(vms)), a.inFlight+1
	a.mostInFlight = max(a.mostInFlight, a.inFlight)
	a.mutex.Unlock()
	if len(vms) > 1 {
		time.Sleep(3 * time.Second)
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.inFlight--
	if a.down {
		return nil, fault.New(fault.Unreachable, "it is down")
	}
	results := make([]map[string][]float64, len(queries))
	for i, query := range queries {
		figure := 2.0
		if strings.Contains(query.Text, "bytes") {
			figure = 2 << 30
		}
		for _, vm := range vms {
			tuner.Put(&results[i], vm, slices.Repeat([]float64{figure}, steps.Count))
		}
	}
	return results, nil
}

// defaultCluster has the default interval.
func defaultCluster(t *testing.T, vms int) *policy.Cluster {
	t.Helper()
	object := &v1alpha1.VMCluster{Spec: v1alpha1.VMClusterSpec{
		Goal: v1alpha1.GoalUtilization, Interval: &metav1.Duration{Duration: tuner.DefaultInterval},
	}}
	for i := range vms {
		name := fmt.Sprint("vm-", i)
		object.Spec.VMs = append(object.Spec.VMs,
			v1alpha1.VM{Name: name, KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: name}})
	}
	cluster, invalid := policy.Resolve(object, nil)
	if invalid != nil {
		t.Fatal(invalid)
	}
	return cluster
}

func (a *alike) loops(t *testing.T, vms int) *cycle.Local {
	t.Helper()
	observer := observe.Observer{Platforms: platform.Set{v1alpha1.PlatformKubeVirt: a}, Clock: clock.RealClock{}}
	return cycle.NewLocal(cycle.NewRunner(observer, disruption.Unlimited{}), defaultCluster(t, vms), a)
}

func runLoops(t *testing.T, loops *cycle.Local, length time.Duration) {
	t.Helper()
	for end := time.Now().Add(length); ; {
		report, err := loops.Advance(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if report.Due.After(end) {
			synctest.Wait()
			return
		}
		time.Sleep(time.Until(report.Due))
	}
}

func wantWholePast(t *testing.T, loops *cycle.Local) {
	t.Helper()
	for _, turn := range loops.Turns {
		name := turn.Group.VMs[0].Name
		age, backlog := turn.Record.Past.VM(name).Age(), turn.Record.VMs[name].Backlog
		if age < history.Kept-time.Hour || backlog.Pending() {
			t.Fatalf("%s of %s are known, and its backlog is %+v", age, name, backlog)
		}
	}
}

func TestAStartWithManyGroupsTakesFewRangeQueriesAndFewAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a alike
		loops := a.loops(t, 400)
		runLoops(t, loops, tuner.DefaultInterval)
		wantWholePast(t, loops)
		if len(a.named) > 3*7 || a.mostInFlight > 2 {
			t.Errorf("the queries named %v VMs, and %d were in flight", a.named, a.mostInFlight)
		}
	})
}

func TestOneNewVMOfManyIsReadAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a alike
		loops := a.loops(t, 20)
		runLoops(t, loops, 3*time.Minute)
		a.named = nil
		loops.Turns[3].Record.Past = history.State{}
		runLoops(t, loops, 4*time.Minute)
		wantWholePast(t, loops)
		if slices.Max(a.named) != 1 {
			t.Errorf("the queries named %v VMs", a.named)
		}
	})
}

func TestManyGroupsShowThatThePastIsUnreadableAndAskRarelyUntilItIsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := alike{down: true}
		loops := a.loops(t, 20)
		runLoops(t, loops, time.Hour)
		for _, turn := range loops.Turns {
			if got := turn.Report.VMs[0].UsageFault; fault.ReasonOf(got) != fault.HistoryUnreadable {
				t.Fatalf("a VM shows %v", got)
			}
		}
		if len(a.named) > 10 {
			t.Errorf("%d range queries were run in an hour", len(a.named))
		}
		a.down = false
		runLoops(t, loops, 20*time.Minute)
		wantWholePast(t, loops)
	})
}

func TestOnlyTheGroupsOfALargeClusterAskAboutOneTime(t *testing.T) {
	for name, c := range map[string]struct {
		vms    int
		late   time.Duration
		shares bool
	}{
		"small":           {7, 0, false},
		"large":           {40, 0, true},
		"after an outage": {40, 10 * tuner.DefaultInterval, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var a alike
				loops := a.loops(t, c.vms)
				runLoops(t, loops, 0)
				time.Sleep(time.Until(loops.Turns[0].Report.WindowEnd) + c.late)
				for _, turn := range loops.Turns {
					time.Sleep(100 * time.Millisecond)
					loops.Pass(t.Context(), &a, turn)
				}
				// The queue is left to finish.
				time.Sleep(time.Minute)
				for key, count := range a.asked {
					if strings.HasPrefix(key, "name") != c.shares || (count == 2*c.vms) != c.shares {
						t.Errorf("the queries were %v", a.asked)
					}
				}
				if len(a.asked) == 0 {
					t.Error("nothing was measured")
				}
			})
		})
	}
}
