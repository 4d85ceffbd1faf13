package main

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// clients load a trial's servers.
type clients interface{ tally() tally }

// tally is what clients have seen up to a moment.
type tally struct {
	at             time.Time
	served, failed int
	// waited is the sum of the served requests' response times.
	waited time.Duration
}

// sample is what clients saw in a period.
type sample struct {
	throughput   float64
	responseTime time.Duration
	failed       int
}

func (t tally) since(before tally) sample {
	served := t.served - before.served
	return sample{
		throughput:   float64(served) / t.at.Sub(before.at).Seconds(),
		responseTime: (t.waited - before.waited) / time.Duration(max(1, served)),
		failed:       t.failed - before.failed,
	}
}

func (s sample) String() string {
	return fmt.Sprintf("%.0f requests/s at %s", s.throughput, s.responseTime.Round(time.Millisecond))
}

func (s sample) meets(slo time.Duration) bool {
	return s.throughput > 0 && s.failed == 0 && s.responseTime <= slo
}

func measure(ctx context.Context, c clients, period time.Duration) (sample, error) {
	before := c.tally()
	err := sleep(ctx, period)
	return c.tally().since(before), err
}

// collect states the tally's own time, as it may be up to a second old.
func (t tally) collect(namespace string, metrics chan<- prometheus.Metric) {
	for name, value := range map[string]float64{
		"client_served_total": float64(t.served), "client_failed_total": float64(t.failed),
		"client_waited_seconds_total": t.waited.Seconds(),
	} {
		counter := metric(name, prometheus.CounterValue, value, prometheus.Labels{"namespace": namespace})
		metrics <- prometheus.NewMetricWithTimestamp(t.at, counter)
	}
}
