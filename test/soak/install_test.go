package soak

import (
	"fmt"
	"net"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

const clusterName, settingsName = "soak", "settings"

const clusterYAML = `
mode: Auto
history: {required: 0s}
budget: {cpu: 14, memory: 10Gi}
restartWindow: {schedule: "*/30 * * * *", duration: 20m}
vms:
- {name: shop-web, kubevirt: {virtualMachine: shop-web}, cpu: {min: 1, max: 4}, memory: {min: 1Gi, max: 4Gi}}
- {name: shop-db, kubevirt: {virtualMachine: shop-db}, cpu: {min: 1, max: 4}, memory: {min: 1Gi, max: 4Gi}}
- {name: orders, kubevirt: {virtualMachine: orders}, cpu: {min: 1, max: 4}, memory: {min: 1Gi, max: 4Gi}}
- {name: catalog, kubevirt: {pool: catalog}, cpu: {min: 1, max: 4}, memory: {min: 1Gi, max: 4Gi}}
`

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
  configMap: {name: settings, key: %[1]s, readAtStart: %[4]t}
  live: {http: {port: %[5]d, path: /%[1]s}}
`

// These repeat clusterYAML and appYAML, so that the checks do not rest on the operator's reading of them.
var (
	bounds = resources.Span{
		Floor: resources.Size{CPU: 1000, Memory: 1024}, Ceiling: resources.Size{CPU: 4000, Memory: 4096},
	}
	budget = resources.Size{CPU: 14_000, Memory: 10_240}
)

const (
	leastValue, mostValue, valueStep = 64, 2560, 32
	windowEvery, windowMinutes       = 30, 20
	slowestResponse                  = 0.060
)

var (
	firstSize = resources.Size{CPU: 2000, Memory: 1536}
	// The PodDisruptionBudget spans two groups, as the machines of one never restart together anyway.
	databaseLabels = map[string]string{"tier": "database"}
)

// explores reports whether the tenant's strategy is Published.
func (t *tenant) explores() bool { return t.index%8 == 3 }

func (t *tenant) hasBudget() bool { return t.index%3 != 2 }

func (t *tenant) underDisruptionBudget(m *machine) bool { return m.app != t.shop }

func (t *tenant) install() {
	server := httptest.NewServer(t)
	t.t.Cleanup(server.Close)
	port := server.Listener.Addr().(*net.TCPAddr).Port

	settings := &corev1.ConfigMap{ObjectMeta: t.named(settingsName), Data: map[string]string{}}
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}}, settings, t.newCluster(),
		&policyv1.PodDisruptionBudget{ObjectMeta: t.named("databases"), Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: databaseLabels}, MaxUnavailable: new(intstr.FromInt32(1)),
		}},
	}
	for _, app := range t.apps {
		settings.Data[app.name] = fmt.Sprint(app.bootValue)
		objects = append(objects, t.newTuning(app, port))
		if app.pooled {
			options := t.options(app.machines[0])
			objects = append(objects, standin.NewPool(t.namespace, app.name, poolSize, firstSize, options...))
			continue
		}
		for _, m := range app.machines {
			objects = append(objects, standin.NewVM(t.namespace, m.name, firstSize, t.options(m)...))
		}
	}
	for _, object := range objects {
		t.must(t.admin.Create(t.t.Context(), object))
	}
	t.replaceOperator()
}

func (t *tenant) newCluster() *v1alpha1.VMCluster {
	cluster := &v1alpha1.VMCluster{ObjectMeta: t.named(clusterName)}
	t.must(yaml.UnmarshalStrict([]byte(clusterYAML), &cluster.Spec))
	cluster.Spec.Seed = int64(t.index)
	if t.explores() {
		cluster.Spec.Strategy = v1alpha1.StrategyPublished
	}
	if !t.hasBudget() {
		cluster.Spec.Budget = nil
	}
	return cluster
}

func (t *tenant) newTuning(app *application, port int) *v1alpha1.AppTuning {
	tuning := &v1alpha1.AppTuning{ObjectMeta: t.named(app.name), Spec: v1alpha1.AppTuningSpec{VMs: app.entries}}
	text := fmt.Appendf(nil, appYAML, app.name, app.parameter, app.entries[0], app.readAtStart, port)
	t.must(yaml.UnmarshalStrict(text, &tuning.Spec))
	if app.pooled {
		tuning.Spec.Parameters[0].Live = nil
	}
	return tuning
}

// options ties the orders of every other tenant to its node, so that only a restart resizes it.
func (t *tenant) options(m *machine) (options []standin.Option) {
	if t.underDisruptionBudget(m) {
		label := func(vm *virtv1.VirtualMachineSpec) { vm.Template.ObjectMeta.Labels = databaseLabels }
		options = append(options, label)
	}
	if m.app == t.orders && t.index%2 == 1 {
		options = append(options, standin.WithHostDisk())
	}
	return options
}

func (t *tenant) awaitMachines() {
	for name := range t.machines {
		t.must(t.kubeVirt.WaitReady(t.t.Context(), t.key(name)))
	}
	t.look()
}

// awaitPolicy has the operator reconcile once its cache holds the policy, as its watch would.
func (t *tenant) awaitPolicy() {
	generations := func(reader client.Reader) string {
		var list v1alpha1.AppTuningList
		t.must(reader.List(t.t.Context(), &list, client.InNamespace(t.namespace)))
		var cluster v1alpha1.VMCluster
		t.must(client.IgnoreNotFound(reader.Get(t.t.Context(), t.key(clusterName), &cluster)))
		found := map[string]int64{clusterName: cluster.Generation}
		for _, tuning := range list.Items {
			found[tuning.Name] = tuning.Generation
		}
		return fmt.Sprint(found)
	}
	stored := generations(t.admin)
	t.await("the cache to show "+stored, func() bool { return generations(t.cached) == stored })
	t.due = t.ticks
}
