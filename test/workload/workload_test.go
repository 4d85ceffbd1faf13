package workload

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
)

type guests map[string]resources.Size

func (g guests) Guest(vm types.NamespacedName) (standin.Guest, bool) {
	size, running := g[vm.Name]
	return standin.Guest{NamespacedName: vm, Node: "node-0", Size: size}, running
}

var roomy = resources.Size{CPU: 4000, Memory: 4096}

func newShop() *Workload {
	w := New(App{
		Namespace: "shop", Name: "shop", Model: sim.NewShop(), VMs: []string{"web", "db"},
		ConfigMap: "settings", Key: "file",
	})
	w.SetLoad(300)
	return w
}

// totals plays the given seconds and sums each metric by its name and the label that tells its series apart.
func totals(t *testing.T, running guests, threads int64, seconds int) map[string]float64 {
	t.Helper()
	w, clock := newShop(), time.Now()
	w.now = func() time.Time { return clock }
	for range seconds {
		w.reload(running, map[string]int64{sim.MaxThreads: threads})
		clock = clock.Add(time.Second)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(w)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				sums[family.GetName()+" "+label.GetValue()] += metric.GetCounter().GetValue() +
					metric.GetGauge().GetValue()
			}
		}
	}
	return sums
}

func TestMetricsFollowSizesAndSettings(t *testing.T) {
	const seconds = 100
	for name, test := range map[string]struct {
		running                 guests
		threads                 int64
		leastFailed, mostFailed float64
		outOfMemory             bool
	}{
		"healthy":     {running: guests{"web": roomy, "db": roomy}, threads: 200, mostFailed: 0.001},
		"few threads": {running: guests{"web": roomy, "db": roomy}, threads: 50, leastFailed: 0.4, mostFailed: 0.6},
		"little CPU": {
			running: guests{"web": {CPU: 1000, Memory: 4096}, "db": roomy}, threads: 400,
			leastFailed: 0.05, mostFailed: 0.3,
		},
		"little memory": {
			running: guests{"web": {CPU: 4000, Memory: 900}, "db": roomy}, threads: 200, leastFailed: 0.3,
			mostFailed: 1, outOfMemory: true,
		},
		"database is off": {running: guests{"web": roomy}, threads: 200, leastFailed: 1, mostFailed: 1},
	} {
		t.Run(name, func(t *testing.T) {
			got := totals(t, test.running, test.threads, seconds)
			arrived := got["http_requests_total 200"] + got["http_requests_total 503"]
			if math.Abs(arrived/seconds-300) > 6 {
				t.Errorf("%.0f requests arrived in %d s, want 300 a second", arrived, seconds)
			}
			failed := got["http_requests_total 503"] / arrived
			if failed < test.leastFailed || failed > test.mostFailed {
				t.Errorf("%.3f of the requests failed, want %g to %g", failed, test.leastFailed, test.mostFailed)
			}
			if usable := got["kubevirt_vmi_memory_usable_bytes web"]; (usable == 0) != test.outOfMemory {
				t.Errorf("%.0f bytes are usable", usable)
			}
			if setting := got["app_setting web"]; setting != float64(test.threads) {
				t.Errorf("the setting shows as %g", setting)
			}
		})
	}
}

func TestCPUTimeIsTheModelsAndOnlyOfRunningGuests(t *testing.T) {
	const metric = "kubevirt_vmi_vcpu_seconds_total "
	want := sim.NewShop().Evaluate(sim.Input{VMs: []resources.Size{roomy, roomy}, Load: 300}).Tiers[0].CPU / 1000
	if got := totals(t, guests{"web": roomy, "db": roomy}, 150, 100)[metric+"web"] / 100; math.Abs(got/want-1) > 0.02 {
		t.Errorf("%.3f cores were used, want %.3f", got, want)
	}
	if _, exported := totals(t, guests{"web": roomy}, 150, 1)[metric+"db"]; exported {
		t.Error("a VM that is off has metrics")
	}
}

func TestSettingsComeFromTheConfigMap(t *testing.T) {
	api := fake.NewFakeClient(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "settings"},
		Data:       map[string]string{"file": "#maxThreads=1\r\nmaxThreads = 75\r\nsessionTimeout=5\nname=shop\n"},
	})
	w := newShop()
	go w.Run(t.Context(), guests{"web": roomy, "db": roomy}, api)
	err := wait.PollUntilContextTimeout(t.Context(), reloadInterval, time.Minute, true,
		func(context.Context) (bool, error) {
			return w.State().Up, nil
		})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]int64{sim.MaxThreads: 75, sim.SessionTimeout: 5}, w.State().Parameters); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
