package controllers_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

const clusterYAML = `
metadata: {name: shop}
spec:
  interval: 1500ms
  settle: 300ms
  history: {required: 0s}
  budget: {cpu: "10", memory: 10Gi}
  vms:
  - {name: web, kubevirt: {virtualMachine: web}, cpu: {min: "1", max: "4"}, memory: {min: 1Gi, max: 4Gi}}
  - {name: db, kubevirt: {virtualMachine: db}, cpu: {min: "1", max: "4"}, memory: {min: 1Gi, max: 4Gi}}
`

const appYAML = `
metadata: {name: store}
spec:
  clusterRef: {name: shop}
  vms: [web, db]
  slo: {responseTime: 200ms}
  metrics:
    responseTime: histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{namespace="$namespace"}[$window])))
    throughput: sum(rate(http_requests_total{namespace="$namespace", code="200"}[$window]))
    offeredLoad: sum(rate(http_requests_total{namespace="$namespace"}[$window]))
  parameters:
  - preset: tomcat/maxThreads
    vm: web
    min: 50
    max: 650
    step: 25
    configMap: {name: settings, key: tuned.properties, readAtStart: true}
    effectiveValue: app_setting{namespace="$namespace", vm="$vm", setting="maxThreads"}
`

const starvedSettings = "# Threads\r\nmaxThreads=50\r\n"

// shop is a starved application on two VMs, with its policy not yet applied.
type shop struct {
	t         *testing.T
	namespace string
	cluster   v1alpha1.VMCluster
	app       v1alpha1.AppTuning
	workload  *workload.Workload
	stop      func()
}

func newNamespace(t *testing.T) *shop {
	t.Helper()
	t.Parallel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	s := &shop{t: t}
	s.must(api.Create(t.Context(), namespace))
	s.namespace = namespace.Name
	s.must(yaml.UnmarshalStrict([]byte(clusterYAML), &s.cluster))
	s.must(yaml.UnmarshalStrict([]byte(appYAML), &s.app))
	return s
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s := newNamespace(t)
	s.create(
		standin.NewVM(s.namespace, "web", resources.Size{CPU: 1000, Memory: 1024}),
		standin.NewVM(s.namespace, "db", resources.Size{CPU: 4000, Memory: 4096}),
	)
	s.serve("web", "db")
	return s
}

// serve runs the simulated application and the operator.
func (s *shop) serve(vms ...string) {
	settings := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "settings"},
		Data:       map[string]string{"tuned.properties": starvedSettings},
	}
	s.must(client.IgnoreAlreadyExists(api.Create(s.t.Context(), settings)))
	s.workload = workload.New(
		workload.App{
			Namespace: s.namespace,
			Name:      "store",
			Model:     sim.NewShop(),
			VMs:       vms,
			ConfigMap: "settings",
			Key:       "tuned.properties",
		},
	)
	s.workload.SetLoad(350)
	scraped.MustRegister(untilDone{s.workload, s.t.Context()})
	go s.workload.Run(s.t.Context(), kubeVirt, api)
	s.stop = startOperator(s.t, s.namespace, labels.Everything())
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) create(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		object.SetNamespace(s.namespace)
		s.must(api.Create(s.t.Context(), object))
	}
}

func (s *shop) patch(object client.Object, patch string) {
	s.t.Helper()
	s.must(api.Patch(s.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (s *shop) patchJSON(object client.Object, patch string) {
	s.t.Helper()
	s.must(api.Patch(s.t.Context(), object, client.RawPatch(types.JSONPatchType, []byte(patch))))
}

func (s *shop) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.namespace, Name: name}
}

// await rereads the policy until done.
func (s *shop) await(what string, done func() bool) {
	s.t.Helper()
	err := wait.PollUntilContextTimeout(
		s.t.Context(),
		100*time.Millisecond,
		2*time.Minute,
		true,
		func(ctx context.Context) (bool, error) {
			for _, object := range []client.Object{&s.cluster, &s.app} {
				if err := client.IgnoreNotFound(api.Get(ctx, s.key(object.GetName()), object)); err != nil {
					return false, err
				}
			}
			return done(), nil
		},
	)
	if err != nil {
		cluster, _ := yaml.Marshal(s.cluster.Status)
		app, _ := yaml.Marshal(s.app.Status)
		s.t.Fatalf("waiting for %s: %v\n%s\n%s", what, err, cluster, app)
	}
}

func (s *shop) awaitIntervals(count int64) {
	s.t.Helper()
	s.await("the status", func() bool { return s.cluster.Status.ObservedGeneration == s.cluster.Generation })
	until := s.cluster.Status.Intervals + count
	s.await(fmt.Sprint("interval ", until), func() bool { return s.cluster.Status.Intervals >= until })
}

// awaitCondition waits for a reason, and for some words in its message.
func (s *shop) awaitCondition(conditions *[]metav1.Condition, kind, reason, words string) {
	s.t.Helper()
	s.await(fmt.Sprintf("%s to be %s with %q", kind, reason, words), func() bool {
		condition := meta.FindStatusCondition(*conditions, kind)
		return condition != nil && condition.Reason == reason && strings.Contains(condition.Message, words)
	})
}

func (s *shop) vm(name string) *virtv1.VirtualMachine {
	s.t.Helper()
	vm := new(virtv1.VirtualMachine)
	s.must(api.Get(s.t.Context(), s.key(name), vm))
	return vm
}

func (s *shop) settings() string {
	s.t.Helper()
	var configMap corev1.ConfigMap
	s.must(api.Get(s.t.Context(), s.key("settings"), &configMap))
	return configMap.Data["tuned.properties"]
}

// targets changes with any write to a VM's spec or to the settings.
func (s *shop) targets() string {
	s.t.Helper()
	return fmt.Sprint(s.vm("web").Generation, s.vm("db").Generation, s.settings())
}
