package controllers_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/operator"
	"cotuner.io/cotuner/test/controlplane"
)

func TestATenantReadsNoOtherNamespacesMetric(t *testing.T) {
	s := newShop(t)
	s.stop()
	startOperator(t, s.namespace, labels.Everything(), func(options *operator.Options) { options.Tenancy = true })
	// No namespace has the series up, which is 1.
	s.app.Spec.Parameters, s.app.Spec.Metrics.Throughput = nil, "max(max_over_time(up[$window]))"
	s.create(&s.cluster, &s.app)
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionMetricsAvailable, "Empty", "metrics.throughput")

	s.patch(&s.app, `{"spec": {"metrics": {"throughput": "sum(rate(http_requests_total{namespace='bank'}[$window]))"}}}`)
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionMetricsAvailable, "BadQuery", "tenancy")

	s.patch(&s.app, `{"spec": {"metrics": {"throughput": "sum(rate(http_requests_total[$window]))"}}}`)
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionMetricsAvailable, "Available", "")
}

func TestStatusSaysThatSlowScrapesLengthenTheInterval(t *testing.T) {
	s := newShop(t)
	server, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Flags: []string{controlplane.AcceptWrites}})
	s.must(err)
	t.Cleanup(func() { s.must(server.Stop()) })
	requests := controlplane.Series{
		Labels: map[string]string{"__name__": "http_requests_total", "namespace": s.namespace, "code": "200"},
	}
	for minute, now := -2, time.Now(); minute <= 0; minute++ {
		requests.Samples = append(requests.Samples, controlplane.Sample{At: now.Add(time.Duration(minute) * time.Minute)})
	}
	s.must(server.Write(t.Context(), requests))
	slow, err := sourcesFor(server.URL)
	s.must(err)
	s.stop()
	startOperator(t, s.namespace, labels.Everything(), func(options *operator.Options) { options.Sources = slow })
	s.create(&s.cluster, &s.app)
	const why = "instead of 1.5s, as samples are 1m0s apart"
	s.awaitCondition(&s.cluster.Status.Conditions, v1alpha1.ConditionReady, "Recommending", why)
	s.awaitCondition(&s.app.Status.Conditions, v1alpha1.ConditionReady, "Recommending", why)
	if got := s.cluster.Status.EffectiveInterval; got == nil || got.Duration < 4*time.Minute {
		t.Errorf("the effective interval is %v; want three scrapes and their delay", got)
	}
}
