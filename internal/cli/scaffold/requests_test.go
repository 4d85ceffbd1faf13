package scaffold

import (
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	exporter "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"k8s.io/apimachinery/pkg/labels"

	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/test/controlplane"
)

// served is one series of a histogram, which gains some requests each second. Each takes 0.1 s, or 100 ms.
type served struct {
	series    string
	perSecond float64
	native    bool
}

type traffic struct {
	began time.Time
	all   []served
}

func (traffic) Describe(chan<- *exporter.Desc) {}

func (t traffic) Collect(into chan<- exporter.Metric) {
	now := time.Now().Truncate(time.Millisecond)
	for _, s := range t.all {
		metric, err := parser.NewParser(parser.Options{}).ParseMetric(s.series)
		if err != nil {
			panic(err)
		}
		labels := metric.Map()
		name := labels[model.MetricNameLabel]
		delete(labels, model.MetricNameLabel)
		took := 0.1
		if strings.HasSuffix(name, "_milliseconds") {
			took = 100
		}
		count := uint64(s.perSecond * now.Sub(t.began).Seconds())
		description, sum := exporter.NewDesc(name, "Requests.", nil, labels), took*float64(count)
		histogram := exporter.MustNewConstHistogram(description, count, sum, map[float64]uint64{0.99 * took: 0, took: count})
		if s.native {
			const schema = 8
			bucket := map[int]int64{int(math.Ceil(math.Log2(took) * (1 << schema))): int64(count)}
			histogram = exporter.MustNewConstNativeHistogram(description, count, sum, bucket, nil, 0, schema, 0, t.began)
		}
		into <- exporter.NewMetricWithTimestamp(now, histogram)
	}
}

// scraping returns a real Prometheus with native histograms that has a window of the traffic, and that window's end.
func scraping(t *testing.T, window time.Duration, all []served) (*prometheus.Source, time.Time) {
	t.Helper()
	registry := exporter.NewRegistry()
	registry.MustRegister(traffic{time.Now().Add(-time.Hour), all})
	target := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(target.Close)
	server, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Targets: []string{target.Listener.Addr().String()}, Native: true})
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	source, err := prometheus.NewSource("default", server.URL, http.DefaultTransport)
	must(t, err)
	const wholeWindow = "min(min_over_time(up[$window])) * min(up offset $window) > 0 and on () " +
		"min(count_over_time(up[$window])) * 0.25 >= 1.75"
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		end := time.Now().Add(-controlplane.DefaultScrapeInterval)
		_, err := source.Value(t.Context(), prometheus.Query{Text: wholeWindow, Window: window}, end)
		if err == nil {
			return source, end
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestHistogramsAreFoundAndOutagesCounted(t *testing.T) {
	t.Parallel()
	const window = 2 * time.Second
	mesh := func(namespace, labels string, perSecond float64) served {
		return served{istio + `{destination_service_namespace="` + namespace + `",` + labels + `}`, perSecond, false}
	}
	const web, client = `destination_service_name="web",`, `reporter="source",destination_service_name="web",`
	otlp := func(labels, status string, perSecond float64, native bool) served {
		return served{openTelemetry + `{` + labels + `,http_response_status_code="` + status + `"}`, perSecond, native}
	}
	twice := func(job, code string, perSecond float64) served {
		labels := `namespace="twice",app="web",instance="a:80",job="` + job + `",service="` + job + `",code="` + code + `"`
		return served{`http_request_duration_seconds{` + labels + `}`, perSecond, false}
	}
	source, end := scraping(t, window, []served{
		mesh("sidecars", client+`app="gateway",destination_workload_namespace="sidecars",response_code="200"`, 3000),
		mesh("sidecars", client+`app="batch",destination_workload_namespace="unknown",response_code="503"`, 500),
		mesh("sidecars", client+`app="batch",destination_workload_namespace="sidecars",response_code="0"`, 500),
		mesh("sidecars", web+`reporter="destination",response_code="200"`, 3000),
		mesh("sidecars", `reporter="source",app="web",destination_service_name="db",response_code="200"`, 9000),
		mesh("ambient", web+`reporter="waypoint",response_code="200"`, 3000),
		mesh("ambient", web+`reporter="waypoint",response_code="503"`, 1000),
		mesh("down", client+`destination_workload_namespace="unknown",response_code="503"`, 1000),
		{`http_server_requests_seconds{namespace="native",app="web",status="200"}`, 3000, true},
		{`http_server_requests_seconds{namespace="native",app="web",status="500"}`, 1000, true},
		otlp(`k8s_namespace_name="promoted",job="web"`, "200", 3000, false),
		otlp(`k8s_namespace_name="promoted",job="web"`, "503", 1000, false),
		otlp(`job="pushed/web"`, "200", 3000, false),
		otlp(`job="pushed/cart"`, "503", 9000, false),
		{oldOpenTelemetry + `{job="web",http_status_code="200"}`, 3000, true},
		twice("pods", "200", 3000), twice("pods", "500", 1000), twice("web", "200", 3000), twice("web", "500", 1000),
	})

	for namespace, want := range map[string]struct {
		throughput, errorRatio float64
		noted                  string
	}{
		"sidecars": {3000, 0.25, ""}, "ambient": {3000, 0.25, ""}, "down": {0, 1, ""}, "native": {3000, 0.25, ""},
		"promoted": {3000, 0.25, ""}, "pushed": {3000, 0, ""}, "unplaced": {3000, 0, "names no namespace"},
		"twice": {3000, 0.25, ""},
	} {
		t.Run(namespace, func(t *testing.T) {
			api := clusterOf(t, running(namespace, "web", ""), running(namespace, "other", ""))
			draft, err := New(t.Context(), api, Options{
				Name: "draft", Namespace: namespace, VMs: []string{"web"}, Selector: labels.Everything(),
			})
			must(t, err)
			must(t, draft.Measure(t.Context(), source, Series{}))
			if !strings.Contains(draft.Assumed, want.noted) || (want.noted == "") != (draft.Assumed == "") {
				t.Errorf("it assumes %q", draft.Assumed)
			}
			found := draft.Requests
			for text, want := range map[string]float64{
				found.ResponseTime: 0.1, found.Throughput: want.throughput, found.ErrorRatio: want.errorRatio,
			} {
				got, err := source.Value(t.Context(), prometheus.Query{Text: text, Window: window}, end)
				if err != nil || math.Abs(got-want) > 0.2*want {
					t.Errorf("%s gave %g, %v; want %g", text, got, err, want)
				}
			}
		})
	}
}
