package platformtest

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	exporter "github.com/prometheus/client_golang/prometheus"

	"cotuner.io/cotuner/internal/cycle/backfill"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/test/controlplane"
)

// BulkAgrees checks on a real Prometheus that machines which are read together get the use that each gets alone,
// in the past and now. It returns the last hours of each, which end with the present one.
func BulkAgrees(
	t *testing.T, past controlplane.Scrapes, now time.Time, hours int, machines ...platform.Machine,
) [][]history.VMHour {
	t.Helper()
	server, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Backfill: []controlplane.Scrapes{past}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	source, err := prometheus.NewSource("main", server.URL, http.DefaultTransport)
	if err != nil {
		t.Fatal(err)
	}
	read := func(metrics backfill.Querier) (all [][]history.VMHour) {
		var vms []backfill.VM
		for _, m := range machines {
			vms = append(vms, backfill.VM{Spec: &m.Target, Machines: []platform.Machine{m}, History: new(history.VM)})
		}
		reader := backfill.Reader{
			Metrics: metrics, Namespace: machines[0].Namespace, Interval: 90 * time.Second, Now: now,
		}
		for i, problem := range backfill.ReadAll(t.Context(), reader, history.Kept, vms, nil) {
			if problem != nil {
				t.Fatal(problem)
			}
			kept := vms[i].History.Hours(now)
			all = append(all, kept[len(kept)-hours:])
		}
		return all
	}
	together, alone := read(source), read(struct{ backfill.Querier }{source})
	// The history rounds to this much, and the cache to more. Sizes differ in an hour that has two.
	near := cmp.Options{
		cmpopts.EquateNaNs(), cmpopts.EquateApprox(0.03, 0),
		cmp.Transformer("use", func(h history.VMHour) []float64 {
			return []float64{h.CPU, h.PeakCPU, h.Memory, math.Sqrt(h.Cache), h.Count}
		}),
	}
	for i, m := range machines {
		if diff := cmp.Diff(alone[i], together[i], near); diff != "" {
			t.Errorf("the past of %s, alone and together:\n%s", m.Name, diff)
		}
		presentAgrees(t, source, m, now)
	}
	return together
}

func presentAgrees(t *testing.T, source *prometheus.Source, m platform.Machine, now time.Time) {
	t.Helper()
	for _, text := range []string{string(m.Usage.CPU), string(m.Usage.Memory), string(m.Usage.Cache)} {
		if text == "" {
			continue
		}
		query := prometheus.Query{Text: text, Window: time.Minute, Namespace: m.Namespace, VM: m.Name}
		alone, aloneErr := source.Value(t.Context(), query, now)
		query.By = m.Bulk.By
		together, err := source.Value(t.Context(), query, now)
		if math.Abs(together-alone) > 1e-9 || !cmp.Equal(err, aloneErr) {
			t.Errorf("%s of %s gives %g, %v alone, and %g, %v together", text, m.Name, alone, aloneErr, together, err)
		}
	}
}

// scrape is a collector that describes nothing, as its series come and go.
type scrape func(chan<- exporter.Metric)

func (scrape) Describe(chan<- *exporter.Desc) {}

func (s scrape) Collect(into chan<- exporter.Metric) { s(into) }

// Scrapes are 15 s apart. At each, report sends a gauge for each figure.
func Scrapes(from, until time.Time, report func(at time.Time, send Send)) controlplane.Scrapes {
	return func(yield func(time.Time, exporter.Collector) bool) {
		for at := from; !at.After(until); at = at.Add(15 * time.Second) {
			if !yield(at, scrape(func(into chan<- exporter.Metric) {
				report(at, func(name string, value float64, labels map[string]string) {
					description := exporter.NewDesc(name, "A figure.", nil, labels)
					into <- exporter.MustNewConstMetric(description, exporter.GaugeValue, value)
				})
			})) {
				return
			}
		}
	}
}

// Send adds a sample to a scrape.
type Send func(name string, value float64, labels map[string]string)
