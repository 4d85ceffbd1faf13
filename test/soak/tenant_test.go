package soak

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/sim"
)

// tenant is one namespace, with one VMCluster of three groups.
type tenant struct {
	*rig
	*script
	shard
	// The mutex guards the applications and machines against passes and the stand-in's hooks.
	sync.Mutex

	index         int
	namespace     string
	random, noise *rand.Rand

	shop, orders, catalog *application
	apps                  []*application
	machines              map[string]*machine

	fuse   *fuse
	outage outage
	// unreadable is set while a record is, which the operator may then complain of.
	unreadable bool
	// budgetSpent is set while the PodDisruptionBudget has a member down that is no VM.
	budgetSpent bool
	explained   sync.Once
}

func newTenant(r *rig, index int) *tenant {
	t := &tenant{
		rig: r, index: index, namespace: fmt.Sprint("tenant-", index), machines: map[string]*machine{},
		random: rand.New(rand.NewPCG(*seed, uint64(2*index+1))), noise: rand.New(rand.NewPCG(*seed, uint64(2*index+2))),
	}
	phases := func(levels ...float64) sim.Load { return sim.Phases(*calm*(10+t.random.IntN(10)), levels...) }
	t.shop = &application{
		name: "shop", entries: []string{"shop-web", "shop-db"}, model: sim.NewShop(), load: phases(200, 500, 100),
		parameter: sim.MaxThreads, bootValue: 128, readAtStart: index%2 == 0,
	}
	t.orders = &application{
		name: "orders", entries: []string{"orders"}, model: sim.NewDatabase(), load: phases(120, 40, 200),
		parameter: sim.BufferPool, bootValue: 896, readAtStart: index%4 == 0,
	}
	t.catalog = &application{
		name: "catalog", entries: []string{"catalog"}, model: sim.NewDatabase(), load: phases(60, 120),
		parameter: sim.BufferPool, bootValue: 384, readAtStart: true, pooled: true,
	}
	t.apps = []*application{t.shop, t.orders, t.catalog}
	for _, app := range t.apps {
		app.tuning, app.stored, app.surge = app.name, app.bootValue, 1
		for _, name := range app.machineNames() {
			t.machines[name] = &machine{name: name, app: app, absent: true}
			app.machines = append(app.machines, t.machines[name])
		}
	}
	return t
}

func (t *tenant) locked(change func()) {
	t.Lock()
	defer t.Unlock()
	change()
}

func (t *tenant) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: t.namespace, Name: name}
}

func (t *tenant) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}

func (t *tenant) stamp() string { return t.clock.Now().Format(time.Stamp) + " " + t.namespace + ": " }

func (t *tenant) errorf(format string, args ...any) {
	t.t.Helper()
	t.t.Errorf(t.stamp()+format, args...)
	t.explained.Do(t.explain)
}

// explain logs what the operator says of the tenant, as a long run cannot be repeated step by step.
func (t *tenant) explain() {
	var cluster v1alpha1.VMCluster
	var tunings v1alpha1.AppTuningList
	ctx := t.t.Context()
	t.must(errors.Join(
		t.admin.Get(ctx, t.key(clusterName), &cluster), t.admin.List(ctx, &tunings, client.InNamespace(t.namespace)),
	))
	status := struct {
		Cluster v1alpha1.VMClusterStatus
		Tunings map[string]v1alpha1.AppTuningStatus
	}{cluster.Status, map[string]v1alpha1.AppTuningStatus{}}
	for _, tuning := range tunings.Items {
		status.Tunings[tuning.Name] = tuning.Status
	}
	text, err := yaml.Marshal(status)
	t.must(err)
	t.t.Logf("%sthe last status:\n%s", t.stamp(), text)
}

func (t *tenant) tracef(format string, args ...any) {
	if *trace {
		t.t.Logf(t.stamp()+format, args...)
	}
}

// look reads the sizes and values that the API server has.
func (t *tenant) look() {
	var vms virtv1.VirtualMachineList
	var settings corev1.ConfigMap
	t.must(t.admin.List(t.t.Context(), &vms, client.InNamespace(t.namespace)))
	t.must(client.IgnoreNotFound(t.admin.Get(t.t.Context(), t.key(settingsName), &settings)))
	t.Lock()
	defer t.Unlock()
	for i := range vms.Items {
		t.machines[vms.Items[i].Name].requested = sizeOf(&vms.Items[i])
	}
	for _, app := range t.apps {
		if text, found := settings.Data[app.name]; found {
			app.stored, _ = strconv.ParseInt(text, 10, 64)
		}
	}
}

// changing reports whether one of the tenant's VMs is restarting or migrating.
func (t *tenant) changing() bool {
	t.Lock()
	defer t.Unlock()
	for _, m := range t.machines {
		if m.restarting || m.migrating {
			return true
		}
	}
	return false
}
