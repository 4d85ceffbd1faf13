package xen_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/operator"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

const mixed = `
metadata: {name: mixed}
spec:
  mode: Auto
  goal: Utilization
  interval: 3s
  settle: 500ms
  history: {required: 0s}
  vms:
  - name: db
    kubevirt: {virtualMachine: db}
    memory: {min: 2Gi, max: 3Gi}
    usage: {cpu: "avg_over_time(db_usage[$window])", memory: "max_over_time(db_usage[$window])"}
  - name: web
    xen: {domain: web}
    cpu: {min: 100m, max: "1"}
    memory: {min: 512Mi, max: 1Gi}
`

// The operator, agent, API server and Prometheus are real; KubeVirt and xl are simulated.
func TestOneVMClusterMixesKubeVirtAndXen(t *testing.T) {
	f := newFixture(t, func(g *xltest.Guest) { g.Cap = 50 })
	kubeVirt, err := standin.Start(t.Context(), admin, standin.Options{})
	f.check(err)
	t.Cleanup(func() { f.check(kubeVirt.Stop()) })
	db := standin.NewVM(f.name, "db", resources.Size{CPU: 1000, Memory: 2048})
	f.create(db)

	// The KubeVirt guest is short of memory. The Xen guest uses all of its cap and a quarter of its memory.
	full := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "db_usage 0.94")
	}))
	t.Cleanup(full.Close)
	f.background(func(ctx context.Context) error {
		last := time.Now()
		wait.UntilWithContext(ctx, func(context.Context) {
			f.host.EditGuest("web", func(g *xltest.Guest) {
				g.CPUTime += time.Since(last).Seconds() * float64(g.Cap) / 100
			})
			last = time.Now()
		}, 20*time.Millisecond)
		return nil
	})
	f.startOperator(f.metrics, full.Listener.Addr().String())

	cluster := &v1alpha1.VMCluster{}
	f.check(yaml.UnmarshalStrict([]byte(mixed), cluster))
	cluster.Namespace = f.name
	f.create(cluster)
	err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 4*time.Minute, true,
		func(ctx context.Context) (bool, error) {
			err := api.Get(ctx, client.ObjectKeyFromObject(cluster), cluster)
			total := cluster.Status.Allocated
			return total != nil && total.CPU.String() == "2" && total.Memory.String() == "3584Mi", err
		})
	if err != nil {
		t.Fatalf("%v; the status is %+v", err, cluster.Status)
	}
	if web := f.host.Guest("web"); web.Cap != 100 || web.Memory != 512 {
		t.Errorf("the Xen guest has a cap of %d and %d MiB", web.Cap, web.Memory)
	}
}

func (f *fixture) startPrometheus(targets ...string) prometheus.Sources {
	f.Helper()
	server, err := controlplane.StartPrometheus(f.Context(), controlplane.PrometheusOptions{Targets: targets})
	f.check(err)
	f.Cleanup(func() { f.check(server.Stop()) })
	file := filepath.Join(f.TempDir(), "sources.yaml")
	f.check(os.WriteFile(file, fmt.Appendf(nil, "sources: {default: {url: %q}}", server.URL), 0o600))
	sources, err := prometheus.LoadSources(file)
	f.check(err)
	return sources
}

func (f *fixture) startOperator(targets ...string) {
	f.Helper()
	sources := f.startPrometheus(targets...)
	f.background(func(ctx context.Context) error {
		return operator.Run(ctx, admin, operator.Options{
			Sources: sources, Namespaces: []string{f.name}, Shard: labels.Everything(), MetricsAddress: "0",
		})
	})
}
