package workload

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	"gonum.org/v1/gonum/stat/distuv"
)

// latencySpread is the standard deviation of the logarithm of single requests' response times.
const latencySpread = 0.4

var (
	latencyBuckets = prometheus.ExponentialBuckets(0.005, 1.25, 36)

	requestsTotal = prometheus.NewDesc("http_requests_total",
		"Requests at the ingress.", []string{"namespace", "app", "code"}, nil)
	requestDuration = prometheus.NewDesc("http_request_duration_seconds",
		"Response time at the ingress.", []string{"namespace", "app"}, nil)
)

// ResponseTimeQuantile returns the time within which the given share of requests is answered.
func (s State) ResponseTimeQuantile(share float64) float64 { return s.latency().Quantile(share) }

// latency spreads single requests around the model's mean.
func (s State) latency() distuv.LogNormal {
	return distuv.LogNormal{Mu: math.Log(s.ResponseTime) - latencySpread*latencySpread/2, Sigma: latencySpread}
}

// requests are the ingress's counters, which outlive the VMs.
type requests struct {
	succeeded, failed, seconds float64
	// within counts the answers up to each of latencyBuckets.
	within []float64
}

func (r *requests) add(state State, seconds float64) {
	arrived := state.Load * seconds
	r.succeeded += arrived * (1 - state.ErrorRatio)
	r.failed += arrived * state.ErrorRatio
	r.seconds += arrived * state.ResponseTime
	latency := state.latency()
	for i, bound := range latencyBuckets {
		r.within[i] += arrived * latency.CDF(bound)
	}
}

func (r *requests) metrics(app App) []prometheus.Metric {
	buckets := map[float64]uint64{}
	for i, bound := range latencyBuckets {
		buckets[bound] = uint64(r.within[i])
	}
	return []prometheus.Metric{
		prometheus.MustNewConstMetric(requestsTotal, prometheus.CounterValue, math.Floor(r.succeeded),
			app.Namespace, app.Name, "200"),
		prometheus.MustNewConstMetric(requestsTotal, prometheus.CounterValue, math.Floor(r.failed),
			app.Namespace, app.Name, "503"),
		prometheus.MustNewConstHistogram(requestDuration, uint64(r.succeeded+r.failed), r.seconds, buckets,
			app.Namespace, app.Name),
	}
}
