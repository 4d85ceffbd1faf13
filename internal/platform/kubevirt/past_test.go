package kubevirt

import (
	"math"
	"net/http"
	"testing"
	"time"

	exporter "github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/backfill"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/test/controlplane"
)

// report sends what one node says of a guest that has used one core for a while, and 3 GiB.
func report(into chan<- exporter.Metric, node string, vCPUs []string, gibibytes float64, since time.Duration) {
	send := func(name string, value float64, labels exporter.Labels) {
		labels["namespace"], labels["name"], labels["node"] = "shop", "web", node
		into <- exporter.MustNewConstMetric(exporter.NewDesc(name, "A figure.", nil, labels), exporter.GaugeValue,
			value)
	}
	for _, id := range vCPUs {
		send("kubevirt_vmi_vcpu_seconds_total", since.Seconds()/float64(len(vCPUs)), exporter.Labels{"id": id})
	}
	send("kubevirt_vmi_memory_available_bytes", gibibytes*(1<<30), exporter.Labels{})
	send("kubevirt_vmi_memory_usable_bytes", (gibibytes-3)*(1<<30), exporter.Labels{})
}

// scrape describes nothing, as its series come and go.
type scrape func(chan<- exporter.Metric)

func (scrape) Describe(chan<- *exporter.Desc)        {}
func (s scrape) Collect(into chan<- exporter.Metric) { s(into) }

func TestAMigrationThatResizesSetsNoPeakInThePast(t *testing.T) {
	t.Parallel()
	f := &fixture{T: t}
	now := time.Now().Truncate(time.Hour)
	began := now.Add(-3 * time.Hour)
	// Both nodes report for two minutes, and the new memory comes a little later.
	arrived := now.Add(-100*time.Minute + 40*time.Second)
	left, plugged := arrived.Add(2*time.Minute), arrived.Add(5*time.Minute)
	past := func(yield func(time.Time, exporter.Collector) bool) {
		for at := began; at.Before(now); at = at.Add(15 * time.Second) {
			memory := 4.0
			if at.After(plugged) {
				memory = 16
			}
			if !yield(at, scrape(func(into chan<- exporter.Metric) {
				if at.Before(left) {
					report(into, "a", []string{"0", "1"}, memory, at.Sub(began))
				}
				if at.After(arrived) {
					report(into, "b", []string{"0", "1", "2", "3"}, memory, at.Sub(arrived))
				}
			})) {
				return
			}
		}
	}
	server, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Backfill: []controlplane.Scrapes{past}})
	f.must(err)
	defer func() { f.must(server.Stop()) }()
	source, err := prometheus.NewSource("main", server.URL, http.DefaultTransport)
	f.must(err)

	vm := backfill.VM{
		Spec: &v1alpha1.VM{KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: "web"}}, History: new(history.VM),
		Machines: []platform.Machine{{
			NamespacedName: types.NamespacedName{Name: "web"}, Size: resources.Size{CPU: 4000, Memory: 16384},
			Usage: v1alpha1.UsageQueries{CPU: cpuUsage, Memory: memoryUsage, Cache: cacheUsage}, PastSize: pastSize,
		}},
	}
	reader := backfill.Reader{Metrics: source, Namespace: "shop", Interval: 90 * time.Second, Now: now}
	task := backfill.Task{Subject: vm, Backlog: new(backfill.Backlog)}
	reader.Note(task)
	reader.Read(t.Context(), []backfill.Task{task}, time.Minute)
	hours := vm.History.Hours(now)
	for _, hour := range hours[len(hours)-3:] {
		if !(math.Abs(hour.PeakCPU-1000) < 30 && math.Abs(hour.Memory-3072) < 50) {
			t.Errorf("an hour is %+v (fault: %v)", hour, task.Backlog.Fault)
		}
	}
}
