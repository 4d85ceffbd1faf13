package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/prometheus"
)

// Requests are the queries that measure an application.
type Requests struct {
	ResponseTime, Throughput, ErrorRatio string
	// Measured is the present response time, or zero without traffic.
	Measured time.Duration
}

// Measure looks in Prometheus for the application's own requests.
func (d *Draft) Measure(ctx context.Context, source application.Querier, given Series) error {
	p := &prober{ask: func(query string) (float64, error) {
		return source.Value(ctx, prometheus.Query{Text: query, Window: 5 * time.Minute}, time.Now())
	}}
	given.Matchers = strings.TrimSuffix(strings.TrimPrefix(given.Matchers, "{"), "}")
	found := p.existing(d.candidates(given))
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
	requests := p.queries(series)
	if p.err != nil {
		return p.err
	}
	d.Requests = requests
	if seconds, err := p.ask(d.Requests.ResponseTime); err == nil {
		d.Requests.Measured = time.Duration(seconds * float64(time.Second)).Round(100 * time.Microsecond)
	}
	d.SLO = cmp.Or(d.SLO, objectiveFor(d.Requests.Measured))
	return nil
}

func (p *prober) queries(series Series) *Requests {
	distribution := fmt.Sprintf("sum by (le) (rate(%s[$window]))", series.buckets())
	own := counter{name: series.Histogram + "_count", twice: p.scrapedTwice(series)}
	if series.native {
		distribution = fmt.Sprintf("sum(rate(%s[$window]))", series)
		own.name, own.native = series.Histogram, true
	}
	requests := &Requests{
		ResponseTime: fmt.Sprintf("histogram_quantile(0.95, %s)", distribution), Throughput: own.rate(series),
	}
	if strings.HasSuffix(series.Histogram, "_milliseconds") {
		requests.ResponseTime += " / 1000"
	}
	for _, c := range []counter{own, {name: "http_requests_total", twice: own.twice}} {
		for _, label := range prometheus.StatusLabels {
			if p.count(c.selector(series.and(label, "!=", ""))) > 0 {
				// The series of failures appear only with the first one, and in an outage they may be the only ones.
				all, failed := c.rate(series), c.rate(series.and(label, "=~", series.failures()))
				requests.ErrorRatio = fmt.Sprintf("(%s or vector(0)) / %s", failed, all)
				requests.Throughput = fmt.Sprintf("%s or 0 * %s", c.rate(series.and(label, "!~", series.failures())), all)
				return requests
			}
		}
	}
	return requests
}

// counter is a metric that counts requests.
type counter struct {
	name string
	// native means that it is a native histogram, and twice that several jobs scrape it.
	native, twice bool
}

func (c counter) selector(part Series) string { return c.name + "{" + part.Matchers + "}" }

func (c counter) rate(part Series) string {
	rate := "rate(" + c.selector(part) + "[$window])"
	if c.native {
		rate = "histogram_count(" + rate + ")"
	}
	if c.twice {
		return "max(sum by (job) (" + rate + "))"
	}
	return "sum(" + rate + ")"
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
