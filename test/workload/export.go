package workload

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var settingValue = prometheus.NewDesc("app_setting",
	"The value that the application runs with.", []string{"namespace", "vm", "setting"}, nil)

// Handler serves the metrics.
func (w *Workload) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(w)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// Describe implements prometheus.Collector. It describes nothing, as series come and go with the guests.
func (*Workload) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (w *Workload) Collect(metrics chan<- prometheus.Metric) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.count()
	var counters []prometheus.Metric
	if w.app.Model != nil {
		counters = w.requests.metrics(w.app)
	}
	for _, m := range w.machines {
		if m == nil {
			continue
		}
		counters = append(counters, m.counters()...)
		for _, gauge := range m.gauges() {
			metrics <- gauge
		}
		for name, value := range w.state.Parameters {
			metrics <- prometheus.MustNewConstMetric(settingValue, prometheus.GaugeValue, float64(value),
				w.app.Namespace, m.guest.Name, name)
		}
	}
	// On a busy machine a scrape is answered late, by enough to distort a rate over a second or two.
	for _, counter := range counters {
		metrics <- prometheus.NewMetricWithTimestamp(w.counted, counter)
	}
}
