package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Series names a histogram of response times.
type Series struct {
	Histogram string
	// Matchers select the application's part of it. Without them, that part is looked for.
	Matchers string

	// native histograms have one series under the bare name, and none for buckets or counts.
	native bool
	// unplaced series do not say which namespace they are of.
	unplaced bool
}

func (s Series) String() string { return s.Histogram + "{" + s.Matchers + "}" }

// buckets selects the series that hold the distribution.
func (s Series) buckets() string {
	if s.native {
		// A summary has the bare name too.
		return s.and("quantile", "=", "").String()
	}
	return s.Histogram + "_bucket{" + s.Matchers + "}"
}

// and adds a matcher.
func (s Series) and(label, operator, value string) Series {
	s.Matchers += fmt.Sprintf(", %s%s%q", label, operator, value)
	return s
}

const (
	ingressNginx  = "nginx_ingress_controller_request_duration_seconds"
	istio         = "istio_request_duration_milliseconds"
	openTelemetry = "http_server_request_duration_seconds"
	// Before version 1.21 of its conventions.
	oldOpenTelemetry = "http_server_duration_milliseconds"
)

// usualSeries are the histograms of well-known proxies and libraries, with matchers for a namespace.
// Proxies come first, because a server's own figure leaves out the wait for a thread.
var usualSeries = []struct{ histogram, matchers string }{
	{ingressNginx, `exported_namespace="%s"`},
	{ingressNginx, `namespace="%s"`},
	// With no healthy endpoint only the client's side reports, and it knows the Service but no workload.
	{istio, `reporter="source", destination_service_namespace="%s"`},
	{istio, `reporter="waypoint", destination_service_namespace="%s"`},
	{istio, `reporter="destination", destination_service_namespace="%s"`},
	{"http_request_duration_seconds", `namespace="%s"`},
	{openTelemetry, `namespace="%s"`},
	{"http_server_requests_seconds", `namespace="%s"`},
	{oldOpenTelemetry, `namespace="%s"`},
	// OTLP gives no label for the namespace unless the attribute is promoted. Its job starts with the service's.
	{openTelemetry, `k8s_namespace_name="%s"`},
	{oldOpenTelemetry, `k8s_namespace_name="%s"`},
	{openTelemetry, `job=~"%s/.+"`},
	{oldOpenTelemetry, `job=~"%s/.+"`},
}

// candidates are the given series, or else the usual ones.
func (d *Draft) candidates(given Series) (all []Series) {
	if given.Histogram != "" {
		matchers := cmp.Or(given.Matchers, fmt.Sprintf("namespace=%q", d.Namespace))
		return []Series{{Histogram: strings.TrimSuffix(given.Histogram, "_bucket"), Matchers: matchers}}
	}
	for _, usual := range usualSeries {
		matchers := cmp.Or(given.Matchers, fmt.Sprintf(usual.matchers, d.Namespace))
		if series := (Series{Histogram: usual.histogram, Matchers: matchers}); !slices.Contains(all, series) {
			all = append(all, series)
		}
	}
	if given.Matchers != "" {
		return all
	}
	for _, histogram := range []string{openTelemetry, oldOpenTelemetry} {
		series := Series{Histogram: histogram, Matchers: `namespace="", k8s_namespace_name=""`, unplaced: true}
		all = append(all, series.and("job", "=~", strings.Join(d.identity.names, "|")))
	}
	return all
}

// ownerLabels tell one application's part of the series from another's.
func (s Series) ownerLabels() []string {
	if s.Histogram == istio {
		// The other labels may be those of the client.
		return []string{"destination_service_name"}
	}
	return []string{
		"exported_service", "destination_service_name", "app", "application", "app_kubernetes_io_name", "service_name",
		"service", "job",
	}
}

// failures matches the statuses of requests that were not served.
func (s Series) failures() string {
	if s.Histogram == istio {
		// Envoy reports 0 for a client that gave up waiting.
		return "5..|0"
	}
	return "5.."
}
