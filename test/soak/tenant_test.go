package soak

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/controllers"
	access "cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/test/standin"
)

const clusterYAML = `
mode: Auto
history: {required: 0s}
budget: {cpu: 10, memory: 10Gi}
restartWindow: {schedule: "0 * * * *", duration: 20m}
vms:
- {name: shop-web, kubevirt: {virtualMachine: shop-web}, cpu: {min: 1, max: 4}, memory: {min: 1Gi, max: 4Gi}}
- {name: shop-db, kubevirt: {virtualMachine: shop-db}, cpu: {min: 1, max: 4}, memory: {min: 1Gi, max: 4Gi}}
- {name: orders, kubevirt: {virtualMachine: orders}, cpu: {min: 1, max: 4}, memory: {min: 1Gi, max: 4Gi}}
`

// These repeat clusterYAML and appYAML, so that the checks do not rest on the operator's reading of them.
var (
	bounds = resources.Span{Floor: resources.Size{CPU: 1000, Memory: 1024}, Ceiling: resources.Size{CPU: 4000, Memory: 4096}}
	budget = resources.Size{CPU: 10000, Memory: 10240}
)

const leastValue, mostValue, windowMinutes = 64, 2560, 20

const appYAML = `
clusterRef: {name: soak}
slo: {responseTime: 60ms}
metrics: {responseTime: %[1]s time $window, throughput: %[1]s rate $window, errorRatio: %[1]s errors $window}
parameters:
- name: %[2]s
  vm: %[3]s
  min: 64
  max: 2560
  step: 32
  memoryPerUnit: 1Mi
  configMap: {name: settings, key: %[2]s, readAtStart: %[4]t}
  live: {http: {port: %[5]d, path: /%[1]s}}
`

type tenant struct {
	*rig
	world

	t             *testing.T
	index         int
	random, noise *rand.Rand
	clock         *clocktesting.FakePassiveClock
	reconciler    *controllers.VMClusterReconciler
	readsAtStart  bool

	// What was last seen on the API server.
	record *record.Record
	sizes  map[string]resources.Size
	stored map[string]int64
	// crashy has the operator killed in most passes.
	crashy bool
}

func newTenant(t *testing.T, r *rig, index int) *tenant {
	t.Helper()
	tn := &tenant{
		rig: r, t: t, index: index, readsAtStart: index%2 == 0, record: new(record.Record), stored: map[string]int64{},
		random: rand.New(rand.NewPCG(*seed, uint64(index))), noise: rand.New(rand.NewPCG(*seed+1, uint64(index))),
		clock: clocktesting.NewFakePassiveClock(time.Now().UTC()),
	}
	tn.apps = []*application{
		{name: "shop", parameter: sim.MaxThreads, vms: []string{"shop-web", "shop-db"}, model: sim.NewShop(), load: sim.Phases(int(6**calm), 200, 500, 100), bootValue: 64},
		{name: "orders", parameter: sim.BufferPool, vms: []string{"orders"}, model: sim.NewDatabase(), load: sim.Phases(int(9**calm), 120, 40, 200), bootValue: 128},
	}
	tn.reconciler = &controllers.VMClusterReconciler{
		Client: r.cached, Fresh: r.fresh, Events: new(events.FakeRecorder), Shard: labels.Everything(),
		Prometheus: func(string) (access.Querier, error) { return tn, nil },
		Runner: &cycle.Runner{
			KubeVirt: r.platform, Client: r.cached, Relocator: new(relocation.Relocator),
			Connector: live.Connector{AllowLocal: true}, Clock: tn.clock, Tuner: engine.Step,
		},
	}
	server := httptest.NewServer(tn)
	t.Cleanup(server.Close)
	tn.install(server.Listener.Addr().(*net.TCPAddr).Port)
	return tn
}

func (t *tenant) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: fmt.Sprint("tenant-", t.index), Name: name}
}

func (t *tenant) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.key(name).Namespace, Name: name}
}

func (t *tenant) install(port int) {
	settings := &corev1.ConfigMap{ObjectMeta: t.named("settings"), Data: map[string]string{}}
	cluster := &v1alpha1.VMCluster{ObjectMeta: t.named("soak")}
	must(t.t, yaml.UnmarshalStrict([]byte(clusterYAML), &cluster.Spec))
	if cluster.Spec.Seed = int64(t.index); t.index%4 == 3 {
		cluster.Spec.Strategy = v1alpha1.StrategyPublished
	}
	objects := []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.Namespace}}, settings, cluster}
	for _, app := range t.apps {
		tuning := &v1alpha1.AppTuning{ObjectMeta: t.named(app.name), Spec: v1alpha1.AppTuningSpec{VMs: app.vms}}
		must(t.t, yaml.UnmarshalStrict(fmt.Appendf(nil, appYAML, app.name, app.parameter, app.vms[0], t.readsAtStart, port), &tuning.Spec))
		objects, settings.Data[app.parameter] = append(objects, tuning), fmt.Sprint(app.bootValue)
		for _, vm := range app.vms {
			objects = append(objects, standin.NewVM(cluster.Namespace, vm, resources.Size{CPU: 2000, Memory: 2048}))
		}
	}
	for _, object := range objects {
		must(t.t, t.admin.Create(t.t.Context(), object))
	}
	for _, vm := range cluster.Spec.VMs {
		must(t.t, t.kubeVirt.WaitReady(t.t.Context(), t.key(vm.Name)))
	}
	t.look()
}

// reconcile is one pass, after which the clock moves on to when the next is due.
func (t *tenant) reconcile(f *fuse) {
	t.Lock()
	t.fuse, t.interval = f, int(t.record.Intervals)
	t.Unlock()
	result, err := t.reconciler.Reconcile(f.attach(t.t.Context()), reconcile.Request{NamespacedName: t.key("soak")})
	if err != nil && !f.blown {
		t.t.Errorf("a reconcile failed by itself: %v", err)
	}
	t.check(f)
	wait := max(result.RequeueAfter, time.Second)
	if step := t.record.Step; step != nil {
		// The stand-in works in real time. A step that drags on is hurried toward its deadline.
		time.Sleep(30 * time.Millisecond)
		wait = max(wait, t.clock.Now().Sub(step.Started)/5)
	}
	t.clock.SetTime(t.clock.Now().Add(wait))
}

// advance runs until some more intervals have ended.
func (t *tenant) advance(count int64) {
	for until, passes := t.record.Intervals+count, 0; t.record.Intervals < until; passes++ {
		if passes > 5000 || t.t.Failed() {
			t.t.Fatalf("stopped after %d passes with step %+v and decisions %+v", passes, t.record.Step, t.record.Decisions)
		}
		f := new(fuse)
		if t.crashy && t.random.IntN(3) > 0 {
			f.writesLeft, f.lands = 1+t.random.IntN(4), t.random.IntN(2) == 0
		}
		t.reconcile(f)
	}
}

func (t *tenant) run() {
	// Between them the tenants meet every fault, however short the run.
	first, last := t.index*len(faultNames) / *tenants, (t.index+1)*len(faultNames) / *tenants
	for next := first; next < last || t.record.Intervals < *intervals; next++ {
		t.advance(1 + t.random.Int64N(*calm))
		name := faultNames[next%len(faultNames)]
		t.count(name)
		faults[name](t)
	}
	// Left in peace, it must find its way back.
	for waited := 0; t.record.Apps["shop"].Report.Verdict != tuner.Met || t.record.Apps["orders"].Report.Verdict != tuner.Met; waited++ {
		if waited == 100 {
			t.t.Fatalf("it did not recover: %+v", t.record.Decisions)
		}
		t.advance(1)
	}
}
