package dispatch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// The tests in a synctest bubble have a clock that moves on whenever everything waits.

// estate is a platform with a running machine for every name, and a Prometheus. Some names are special:
// the queries of a machine named hang-* never answer, and those of panic-* panic.
type estate struct {
	platform.Platform

	t          *testing.T
	api        client.Client
	dispatcher *Dispatcher
	clusters   []*policy.Cluster
	statuses   map[string]Status
	// unsavable makes every update of a group's record fail.
	unsavable atomic.Bool
	updates   atomic.Int64
	// rangeTime is how long a range query takes, and read has the machines that have had one.
	rangeTime time.Duration
	read      sync.Map
}

func newEstate(t *testing.T) *estate {
	e := &estate{t: t, statuses: map[string]Status{}}
	e.api = interceptor.NewClient(fake.NewClientBuilder().Build(), interceptor.Funcs{
		Update: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.UpdateOption) error {
			if e.unsavable.Load() && strings.Contains(object.GetName(), ".") {
				return errors.New("etcd is full")
			}
			e.updates.Add(1)
			return c.Update(ctx, object, options...)
		},
	})
	e.dispatcher = &Dispatcher{Runner: cycle.NewRunner(observe.Observer{
		Platforms: platform.Set{v1alpha1.PlatformKubeVirt: e}, Client: e.api,
		Connector: live.Connector{AllowLocal: true}, Clock: clock.RealClock{},
	}, disruption.Unlimited{})}
	t.Cleanup(e.dispatcher.Wait)
	return e
}

func (e *estate) Inspect(_ context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	size := resources.Size{CPU: 2000, Memory: 2048}
	return []platform.Machine{{
		NamespacedName: client.ObjectKey{Namespace: namespace, Name: vm.Name}, Target: vm, Address: "127.0.0.1",
		Size: size, Requested: size, Step: resources.Size{CPU: 1000, Memory: 2}, Progress: platform.Settled,
		Usage:    v1alpha1.UsageQueries{CPU: "cpu", Memory: "memory"},
		PastSize: platform.SizeQueries{CPU: "cores", Memory: "bytes"},
	}}, nil
}

func (e *estate) Value(ctx context.Context, query prometheus.Query, _ time.Time) (float64, error) {
	switch kind, _, _ := strings.Cut(query.VM, "-"); kind {
	case "hang":
		<-ctx.Done()
		return 0, ctx.Err()
	case "panic":
		panic("no such figure")
	}
	return 0.5, nil
}

func (e *estate) Range(_ context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	time.Sleep(e.rangeTime)
	e.read.Store(query.VM, true)
	return steps.Unknown(), nil
}

func (e *estate) add(namespace, name string, vms []string, apps ...v1alpha1.AppTuning) *policy.Cluster {
	object := &v1alpha1.VMCluster{Spec: v1alpha1.VMClusterSpec{
		Goal: v1alpha1.GoalUtilization, Interval: &metav1.Duration{Duration: tuner.DefaultInterval},
	}}
	object.Namespace, object.Name, object.Generation = namespace, name, 1
	for _, vm := range vms {
		object.Spec.VMs = append(object.Spec.VMs,
			v1alpha1.VM{Name: vm, KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: vm}})
	}
	cluster, invalid := policy.Resolve(object, apps)
	if invalid != nil {
		e.t.Fatal(invalid)
	}
	e.clusters = append(e.clusters, cluster)
	return cluster
}

func (e *estate) sync() {
	e.t.Helper()
	for _, shared := range e.clusters {
		cluster := new(*shared)
		store, err := record.Open(e.t.Context(), e.api, cluster)
		if err != nil {
			e.t.Fatal(err)
		}
		e.statuses[cluster.Name] = e.dispatcher.Sync(e.t.Context(), cluster, store, e)
	}
}

// run syncs every cluster every few seconds.
func (e *estate) run(length time.Duration) {
	e.t.Helper()
	e.syncEvery(3*time.Second, length)
}

func (e *estate) syncEvery(gap, length time.Duration) {
	e.t.Helper()
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(gap) {
		e.sync()
	}
}

// intervals is how many one VM's group has had.
func (e *estate) intervals(cluster *policy.Cluster, vm string) int64 {
	e.dispatcher.mutex.Lock()
	defer e.dispatcher.mutex.Unlock()
	state := e.dispatcher.clusters[client.ObjectKeyFromObject(cluster)]
	return state.groups[policy.Members{VMs: []string{vm}}.ID()].report.Intervals
}

func (e *estate) missing(cluster string, vm int) fault.Reason {
	if why := e.statuses[cluster].Report.VMs[vm].Missing; why != nil {
		return why.Reason
	}
	return ""
}

func numbered(kind string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(kind, "-", i))
	}
	return names
}

func TestATenantWhoseServersHangHoldsUpNoOtherAndSaysThatItIsNotServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		for i := range 64 {
			e.add("bad", fmt.Sprint("cluster-", i), numbered("hang", 2))
		}
		other := e.add("good", "other", []string{"web"})
		e.run(10 * time.Minute)
		if got := e.intervals(other, "web"); got < 6 || e.missing("other", 0) != "" {
			t.Errorf("the other namespace had %d of 6 intervals, and shows %q", got, e.missing("other", 0))
		}
		if !slices.ContainsFunc(e.clusters, func(cluster *policy.Cluster) bool {
			return e.missing(cluster.Name, 0) == fault.NotServed
		}) {
			t.Error("the groups that wait for a worker do not say so")
		}
	})
}

func TestAGroupThatHangsOrPanicsDoesNotHoldUpThoseThatShareItsBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		cluster := e.add("shop", "shop", []string{"web", "hang-0", "panic-0"})
		cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("64Gi"))}
		e.run(20 * time.Minute)
		// The hanging one is waited for once, until it is known to be slow.
		if got := e.intervals(cluster, "web"); got < 12 {
			t.Errorf("the healthy group had %d of 13 intervals", got)
		}
		if got := e.intervals(cluster, "hang-0"); got < 8 {
			t.Errorf("the hanging group had %d intervals", got)
		}
		if e.missing("shop", 0) != "" || e.missing("shop", 2) != "InternalError" {
			t.Errorf("status shows %+v", e.statuses["shop"].Report.VMs)
		}
	})
}

func TestACorruptRecordStopsOnlyItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		cluster := e.add("shop", "shop", []string{"web", "db"})
		corrupt := &corev1.ConfigMap{BinaryData: map[string][]byte{"record.json.gz": []byte("text")}}
		corrupt.Namespace, corrupt.Name = "shop", record.GroupName("shop", policy.Members{VMs: []string{"db"}}.ID())
		corrupt.Labels = map[string]string{v1alpha1.StateLabel: "true"}
		if err := e.api.Create(t.Context(), corrupt); err != nil {
			t.Fatal(err)
		}
		e.run(5 * time.Minute)
		if e.intervals(cluster, "web") < 3 || e.missing("shop", 1) != "StateCorrupt" {
			t.Errorf("status shows %+v", e.statuses["shop"].Report)
		}
	})
}

func TestAGroupWhoseRecordCannotBeSavedSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		e.add("shop", "shop", []string{"web"})
		e.run(time.Minute)
		e.unsavable.Store(true)
		e.run(3 * time.Minute)
		if why := e.statuses["shop"].Report.VMs[0].Missing; why == nil ||
			!strings.Contains(why.Message, "etcd is full") {
			t.Errorf("status shows %v", why)
		}
		e.unsavable.Store(false)
		e.run(time.Minute)
		if reason := e.missing("shop", 0); reason != "" {
			t.Errorf("afterwards it still shows %s", reason)
		}
	})
}

func TestPlainGroupsKeepOneBeatAndAreSavedRarelyWhileTheyRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEstate(t)
		var names []string
		for i := range 40 {
			names = append(names, fmt.Sprint("vm-", i))
		}
		cluster := e.add("shop", "shop", names)
		cluster.RequiredHistory = tuner.DefaultRequiredHistory
		e.run(5 * time.Minute)
		e.updates.Store(0)
		e.run(30 * time.Minute)
		if updates := e.updates.Load(); updates != int64(len(names)) {
			t.Errorf("in half an hour there were %d writes", updates)
		}
		ends := map[time.Time]bool{}
		e.dispatcher.Wait()
		for _, g := range e.dispatcher.clusters[client.ObjectKeyFromObject(cluster)].groups {
			ends[g.schedule.WindowEnd.UTC()] = true
		}
		stored, err := record.Read(t.Context(), e.api, client.ObjectKeyFromObject(cluster))
		if err != nil || len(ends) != 1 || stored.Intervals < 18 || e.intervals(cluster, "vm-0") < 22 {
			t.Errorf("the windows end at %v; %d intervals are saved (%v)", ends, stored.Intervals, err)
		}
	})
}

const appYAML = `
metadata: {name: store, namespace: shop}
spec:
  vms: [web]
  slo: {responseTime: 200ms, maxErrorRatio: 1%%}
  metrics: {responseTime: latency, throughput: rate}
  parameters:
  - {name: threads, min: 1, max: 100, live: {http: {port: %d, path: /threads}}}
`

func TestARefusedLoginIsNotRepeatedWhileTheRecordCannotBeSaved(t *testing.T) {
	var logins atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		logins.Add(1)
		reply.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	var app v1alpha1.AppTuning
	if err := yaml.UnmarshalStrict(
		fmt.Appendf(nil, appYAML, server.Listener.Addr().(*net.TCPAddr).Port), &app,
	); err != nil {
		t.Fatal(err)
	}
	e, now := newEstate(t), clocktesting.NewFakePassiveClock(time.Now())
	e.dispatcher.Runner.Clock = now
	e.add("shop", "shop", []string{"web"}, app)
	e.unsavable.Store(true)
	for range 10 {
		now.SetTime(now.Now().Add(2 * time.Minute))
		e.sync()
		e.dispatcher.Wait()
	}
	if logins.Load() != 1 {
		t.Errorf("the login was tried %d times", logins.Load())
	}
}
