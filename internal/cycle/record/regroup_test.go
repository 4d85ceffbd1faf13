package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// planted gives each group what the tuner learns in some intervals, and each VM an original, a hold, an operation,
// a decision and a saving of one core-hour.
func planted(t *testing.T, cluster *policy.Cluster) client.WithWatch {
	t.Helper()
	c := newClient()
	for _, group := range cluster.Groups() {
		stored := load(t, c, cluster, group.VMs[0].Name)
		learn(stored.Record, group, engine.Hybrid, 5)
		learn(stored.Record, group, engine.Published, 5)
		for _, vm := range group.VMs {
			stored.VMs[vm.Name].Original = &VMPoint{Size: resources.Size{CPU: 8000, Memory: 16384}, Replicas: 1}
			stored.VMs[vm.Name].Hold = Hold{Fault: fault.New(fault.TimedOut, "it was slow"), Until: now}
			stored.Operations = append(stored.Operations, &Operation{Kind: Resize, Target: Target{VM: vm.Name}})
			stored.Relocation.Begun(vm.Name, vm.Name, now)
			at := metav1.NewTime(now.Add(time.Duration(vm.Name[0]) * time.Second))
			stored.Decisions = Latest(stored.Decisions, []v1alpha1.Decision{{Time: at, Target: vm.Name}})
			stored.Savings.CoreHours++
		}
		stored.Decisions = append(stored.Decisions, v1alpha1.Decision{Reason: "the mode was changed"})
		check(t, stored.Save(t.Context()))
	}
	return c
}

// everything is all that is stored, whatever the groups are.
func everything(t *testing.T, c client.Reader) map[string]string {
	t.Helper()
	whole := readAll(t, c)
	slices.SortFunc(whole.Operations, func(a, b *Operation) int { return strings.Compare(a.Target.VM, b.Target.VM) })
	return leavesOf(t, whole)
}

func apart() *policy.Cluster  { return newCluster("a b c", "x: a; threads", "y: b; pool", "z: c") }
func joined() *policy.Cluster { return newCluster("a b c", "x: a b; threads", "y: b; pool", "z: c") }

func TestGroupsJoinAndPartWithoutLoss(t *testing.T) {
	c := planted(t, apart())
	want := everything(t, c)
	for _, cluster := range []*policy.Cluster{joined(), apart(), joined()} {
		store := mustServe(t, c, cluster)
		if diff := cmp.Diff(want, everything(t, c)); diff != "" {
			t.Error(diff)
		}
		if names := slices.Collect(maps.Keys(contents(t, c))); len(names) != 1+len(store.Groups) {
			t.Errorf("%v are stored for %v", names, store.Groups)
		}
		for _, group := range cluster.Groups() {
			members := group.Members()
			stored := load(t, c, cluster, members.VMs[0])
			got := policy.Members{
				VMs: slices.Sorted(maps.Keys(stored.VMs)), Apps: slices.Sorted(maps.Keys(stored.Apps)),
			}
			if !cmp.Equal(got, members) || len(stored.Operations) != len(members.VMs) {
				t.Errorf("%v has %v, and %d operations", members, got, len(stored.Operations))
			}
		}
	}
}

func TestRegroupingLeavesOtherGroupsToTheirPasses(t *testing.T) {
	c := planted(t, apart())
	inPass := load(t, c, apart(), "c")
	mustServe(t, c, joined())
	inPass.Intervals++
	if err := inPass.Save(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestACrashWhileRegroupingLosesNothingAndCountsNoSavingTwice(t *testing.T) {
	for _, edit := range [][2]*policy.Cluster{{apart(), joined()}, {joined(), apart()}} {
		fresh := func() client.WithWatch { return planted(t, edit[0]) }
		want := everything(t, fresh())
		// The edit may be taken back before the operator has returned.
		for _, next := range edit {
			writes := afterEachCrash(t, fresh, edit[1], func(c client.Client) {
				between := everything(t, c)
				mustServe(t, c, next)
				if diff := cmp.Diff(want, between) + cmp.Diff(want, everything(t, c)); diff != "" {
					t.Error(diff)
				}
			})
			if writes < 4 {
				t.Errorf("there were only %d writes", writes)
			}
		}
	}
}

func TestTheSavingsOfARemovedVMCountOnceEvenIfItReturnsAfterACrash(t *testing.T) {
	fresh := func() client.WithWatch { return planted(t, newCluster("a b")) }
	afterEachCrash(t, fresh, newCluster("a"), func(c client.Client) {
		mustServe(t, c, newCluster("a"))
		if stored := contents(t, c); len(stored) != 3 {
			t.Errorf("there are %d ConfigMaps for the index, a and the absent b", len(stored))
		}
	})
	afterEachCrash(t, fresh, newCluster("a"), func(c client.Client) {
		mustServe(t, c, newCluster("a b"))
		if saved := readAll(t, c).Savings.CoreHours; saved != 2 {
			t.Errorf("%g core-hours are saved", saved)
		}
	})
}

func TestHistoriesAreLaidOverTheTimesOfTheLongest(t *testing.T) {
	point := func(second int, vms map[string]int) Point {
		p := Point{Time: now.Add(time.Duration(second) * time.Second), Apps: map[string]AppPoint{}}
		for name, replicas := range vms {
			tuner.Put(&p.VMs, name, VMPoint{Replicas: replicas})
		}
		return p
	}
	got := Merge(
		nil,
		History{point(10, map[string]int{"b": 1}), point(170, map[string]int{"b": 2})},
		History{
			point(0, map[string]int{"a": 1}), point(80, map[string]int{"a": 2}), point(160, map[string]int{"a": 3}),
		},
	)
	want := History{
		point(0, map[string]int{"a": 1, "b": 1}),
		point(80, map[string]int{"a": 2, "b": 1}),
		point(160, map[string]int{"a": 3, "b": 2}),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestALoneVMThatLeavesAndReturnsKeepsItsOriginal(t *testing.T) {
	c := planted(t, newCluster("a b"))
	mustServe(t, c, newCluster("a"))
	if whole := readAll(t, c); whole.VMs["b"] != nil || whole.Savings.CoreHours != 2 {
		t.Errorf("while it is away, there are %v and %+v", whole.VMs, whole.Savings)
	}
	mustServe(t, c, newCluster("a b"))
	if whole := readAll(t, c); whole.VMs["b"] == nil || whole.VMs["b"].Original == nil || whole.Savings.CoreHours != 2 {
		t.Errorf("afterwards there are %v and %+v", whole.VMs, whole.Savings)
	}
}

func TestOnlySoManyRecordsOfVMsThatLeftAreKept(t *testing.T) {
	c := newClient()
	for i := range mostAbsent + 5 {
		name := fmt.Sprint("vm-", i)
		load(t, c, newCluster(name), name)
	}
	if stored := len(contents(t, c)); stored != mostAbsent+2 {
		t.Errorf("there are %d ConfigMaps", stored)
	}
}
