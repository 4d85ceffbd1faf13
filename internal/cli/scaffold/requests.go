package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
)

// Requests are the queries that measure an application.
type Requests struct {
	ResponseTime, Throughput, ErrorRatio string
	// Measured is the present response time, or zero without traffic.
	Measured time.Duration
}

// Series names a histogram of response times.
type Series struct {
	Histogram string
	// Matchers select the application's part of it. Without them, that part is looked for.
	Matchers string
}

func (s Series) String() string { return s.Histogram + "{" + s.Matchers + "}" }

func (s Series) buckets() string { return s.Histogram + "_bucket{" + s.Matchers + "}" }

// and adds a matcher.
func (s Series) and(label, operator, value string) Series {
	s.Matchers += fmt.Sprintf(", %s%s%q", label, operator, value)
	return s
}

// usualSeries are the histograms of well-known proxies and libraries, with the label that holds the namespace.
// Proxies come first, because a server's own figure leaves out the wait for a thread.
var usualSeries = []struct{ histogram, matcher string }{
	{"nginx_ingress_controller_request_duration_seconds", "exported_namespace"},
	{"nginx_ingress_controller_request_duration_seconds", "namespace"},
	{"istio_request_duration_milliseconds", `reporter="source", destination_service_namespace`},
	{"http_request_duration_seconds", "namespace"},
	{"http_server_request_duration_seconds", "namespace"},
	{"http_server_requests_seconds", "namespace"},
}

var statusLabels = []string{"code", "status", "response_code", "status_code", "http_response_status_code"}

// candidates are the given series, or else the usual ones.
func (d *Draft) candidates(given Series) (all []Series) {
	matchers := func(label string) string { return cmp.Or(given.Matchers, fmt.Sprintf("%s=%q", label, d.Namespace)) }
	if given.Histogram != "" {
		return []Series{{strings.TrimSuffix(given.Histogram, "_bucket"), matchers("namespace")}}
	}
	for _, usual := range usualSeries {
		all = append(all, Series{usual.histogram, matchers(usual.matcher)})
	}
	return all
}

// prober asks Prometheus which series exist. It keeps the first error, and after it finds nothing.
type prober struct {
	ask func(query string) (float64, error)
	err error
}

func (p *prober) count(expression string) int {
	if p.err != nil {
		return 0
	}
	count, err := p.ask("count(" + expression + ")")
	if fault.ReasonOf(err) != fault.Empty {
		p.err = err
	}
	return int(count)
}

func (p *prober) exists(series Series) bool { return p.count(series.buckets()) > 0 }

// mixedBy returns a label that shows a series to be of several applications, or nothing.
func (p *prober) mixedBy(series Series) string {
	for _, label := range ownerLabels {
		if p.count(fmt.Sprintf("count by (%s) (%s)", label, series.buckets())) > 1 {
			return label
		}
	}
	return ""
}

// Measure looks in Prometheus for the application's own requests.
func (d *Draft) Measure(ctx context.Context, source application.Querier, given Series) error {
	p := &prober{ask: func(query string) (float64, error) {
		return source.Value(ctx, prometheus.Query{Text: query, Window: 5 * time.Minute}, time.Now())
	}}
	given.Matchers = strings.TrimSuffix(strings.TrimPrefix(given.Matchers, "{"), "}")
	found := slices.DeleteFunc(d.candidates(given), func(series Series) bool { return !p.exists(series) })
	if len(found) == 0 {
		return cmp.Or(p.err, fmt.Errorf("there is no histogram of response times in Prometheus for namespace %s "+
			"under the names tried; give --histogram and --matchers", d.Namespace))
	}
	series := found[0]
	if given.Matchers == "" {
		var err error
		// A query that failed could have hidden another application.
		if series, err = d.ownSeries(p, found); err != nil || p.err != nil {
			return cmp.Or(p.err, err)
		}
	}
	d.Requests = queries(series, func(selector string) bool {
		_, err := p.ask("count(" + selector + ")")
		return err == nil
	})
	if seconds, err := p.ask(d.Requests.ResponseTime); err == nil {
		d.Requests.Measured = time.Duration(seconds * float64(time.Second)).Round(100 * time.Microsecond)
	}
	d.SLO = cmp.Or(d.SLO, objectiveFor(d.Requests.Measured))
	return nil
}

func queries(series Series, exists func(selector string) bool) *Requests {
	count := series.Histogram + "_count"
	rate := func(counter, matchers string) string {
		return fmt.Sprintf("sum(rate(%s{%s}[$window]))", counter, matchers)
	}
	requests := &Requests{
		ResponseTime: fmt.Sprintf("histogram_quantile(0.95, sum by (le) (rate(%s_bucket{%s}[$window])))",
			series.Histogram, series.Matchers),
		Throughput: rate(count, series.Matchers),
	}
	if strings.HasSuffix(series.Histogram, "_milliseconds") {
		requests.ResponseTime += " / 1000"
	}
	for _, counter := range []string{count, "http_requests_total"} {
		for _, label := range statusLabels {
			if exists(fmt.Sprintf(`%s{%s, %s!=""}`, counter, series.Matchers, label)) {
				// The series of failures appear only with the first one.
				failures := rate(counter, fmt.Sprintf(`%s, %s=~"5.."`, series.Matchers, label))
				requests.ErrorRatio = fmt.Sprintf("(%s or vector(0)) / %s", failures, rate(counter, series.Matchers))
				requests.Throughput = rate(counter, fmt.Sprintf(`%s, %s!~"5.."`, series.Matchers, label))
				return requests
			}
		}
	}
	return requests
}

// objectiveFor is the first round figure that leaves half as much again as was measured.
func objectiveFor(measured time.Duration) time.Duration {
	if measured <= 0 {
		return 500 * time.Millisecond
	}
	for power := 10 * time.Millisecond; ; power *= 10 {
		for _, multiple := range []time.Duration{1, 2, 3, 5} {
			if objective := multiple * power; objective >= min(measured, time.Hour)*3/2 {
				return objective
			}
		}
	}
}
