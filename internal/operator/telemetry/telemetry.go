// Package telemetry exports what the loops measure and decide as Prometheus metrics.
package telemetry

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/price"
)

var (
	decisions = promauto.With(ctrlmetrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "cotuner_decisions_total", Help: "Decisions, by what came of them.",
	}, []string{"namespace", "vmcluster", "action"})
	changes = promauto.With(ctrlmetrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "cotuner_changes_total", Help: "Changes that have begun, by how they are made.",
	}, []string{"namespace", "vmcluster", "method"})
	lateness = promauto.With(ctrlmetrics.Registry).NewHistogram(prometheus.HistogramOpts{
		Name: "cotuner_interval_lateness_seconds", Help: "How long after the end of an interval its decision was made.",
		Buckets: []float64{0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60},
	})
	latest = &collector{clusters: map[types.NamespacedName][]reading{}}
)

func init() { ctrlmetrics.Registry.MustRegister(latest) }

// Count adds what a cluster's passes have logged, and how late each decision was.
func Count(cluster types.NamespacedName, decided []v1alpha1.Decision, late []time.Duration) {
	// A counter must have been seen at zero, or its first increase is lost.
	for _, method := range []v1alpha1.Method{v1alpha1.MethodRestart, v1alpha1.MethodMigration} {
		changes.WithLabelValues(cluster.Namespace, cluster.Name, string(method))
	}
	for _, decision := range decided {
		decisions.WithLabelValues(cluster.Namespace, cluster.Name, string(decision.Action)).Inc()
		if decision.Action == v1alpha1.ActionChange {
			changes.WithLabelValues(cluster.Namespace, cluster.Name, string(decision.Method)).Inc()
		}
	}
	for _, delay := range late {
		lateness.Observe(delay.Seconds())
	}
}

// Publish replaces a cluster's series with those of its latest report.
func Publish(cluster types.NamespacedName, report cycle.Report, prices price.Prices) {
	latest.mutex.Lock()
	defer latest.mutex.Unlock()
	latest.clusters[cluster] = readings(report, prices)
}

// Forget drops a cluster's series.
func Forget(cluster types.NamespacedName) {
	own := prometheus.Labels{"namespace": cluster.Namespace, "vmcluster": cluster.Name}
	decisions.DeletePartialMatch(own)
	changes.DeletePartialMatch(own)
	latest.mutex.Lock()
	defer latest.mutex.Unlock()
	delete(latest.clusters, cluster)
}

// collector serves gauges from the latest reports, so that an unknown value has no series rather than an old one.
type collector struct {
	mutex    sync.Mutex
	clusters map[types.NamespacedName][]reading
}

func (*collector) Describe(into chan<- *prometheus.Desc) {
	for _, desc := range gauges {
		into <- desc
	}
}

func (c *collector) Collect(into chan<- prometheus.Metric) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for cluster, all := range c.clusters {
		for _, r := range all {
			labels := append([]string{cluster.Namespace, cluster.Name}, r.labels...)
			into <- prometheus.MustNewConstMetric(r.gauge, prometheus.GaugeValue, r.value, labels...)
		}
	}
}
