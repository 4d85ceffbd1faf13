package prometheus

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/test/controlplane"
)

// history is a real Prometheus that is given its samples by remote write,
// so that minutes of scrapes are exact and take no time.
type history struct {
	*Source
	backend *controlplane.Prometheus
	start   time.Time
}

func newHistory(t *testing.T) history {
	t.Helper()
	server, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Flags: []string{controlplane.AcceptWrites}})
	must(t, err)
	return historyIn(t, server)
}

func historyIn(t *testing.T, server *controlplane.Prometheus) history {
	t.Helper()
	t.Cleanup(func() { must(t, server.Stop()) })
	return history{connect(t, server.URL), server, time.Now().Add(-30 * time.Minute).Truncate(time.Second)}
}

type sample struct {
	at    time.Duration
	value float64
}

// staleMarker is what Prometheus stores for a target's series at its first failed scrape.
var staleMarker = math.Float64frombits(0x7ff0000000000002)

// counter is scraped from time zero through last, and rises by 100 each second.
func counter(every, last time.Duration) []sample {
	var samples []sample
	for at := time.Duration(0); at <= last; at += every {
		samples = append(samples, sample{at, 1000 + 100*at.Seconds()})
	}
	return samples
}

// dying is a counter whose next scrape fails.
func dying(every, last time.Duration) []sample {
	return append(counter(every, last), sample{last + every, staleMarker})
}

func (h history) store(t *testing.T, name, instance string, samples []sample) {
	t.Helper()
	h.storeSeries(t, map[string]string{"__name__": name, "instance": instance}, samples)
}

func (h history) storeSeries(t *testing.T, labels map[string]string, samples []sample) {
	t.Helper()
	series := controlplane.Series{Labels: labels}
	for _, s := range samples {
		series.Samples = append(series.Samples, controlplane.Sample{At: h.start.Add(s.at), Value: s.value})
	}
	must(t, h.backend.Write(t.Context(), series))
}

func (h history) value(t *testing.T, query string, window, at time.Duration) (float64, error) {
	return h.Value(t.Context(), Query{Text: query, Window: window}, h.start.Add(at))
}
