package kubevirt

import (
	"context"
	"errors"
	"math"
	"net/http"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/backfill"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/history"
	"cotuner.io/cotuner/test/controlplane"
)

// scrapedTwice is a VM whose four vCPUs are each 40% busy, as two jobs see it every minute.
func scrapedTwice(from, until time.Time) (all []controlplane.Series) {
	for job, phase := range map[string]time.Duration{"kubevirt": 0, "pods": 17 * time.Second} {
		for _, id := range []string{"0", "1", "2", "3"} {
			series := controlplane.Series{Labels: map[string]string{
				"__name__": "kubevirt_vmi_vcpu_seconds_total", "namespace": "shop", "name": "twice", "node": "a",
				"id": id, "state": "running", "job": job,
			}}
			for at := from.Add(phase); at.Before(until); at = at.Add(time.Minute) {
				series.Samples = append(series.Samples, controlplane.Sample{At: at, Value: 0.4 * at.Sub(from).Seconds()})
			}
			all = append(all, series)
		}
	}
	return all
}

func TestAVMThatIsScrapedTwiceCountsOnce(t *testing.T) {
	t.Parallel()
	now := time.Now().Truncate(time.Hour).Add(-5 * time.Minute)
	series := scrapedTwice(now.Add(-3*time.Hour), now)
	for name, start := range map[string]func(context.Context) (*controlplane.Prometheus, error){
		"Prometheus": func(ctx context.Context) (*controlplane.Prometheus, error) {
			server, err := controlplane.StartPrometheus(ctx,
				controlplane.PrometheusOptions{Flags: []string{controlplane.AcceptWrites}})
			if err != nil {
				return nil, err
			}
			return server, server.Write(ctx, series...)
		},
		"VictoriaMetrics": func(ctx context.Context) (*controlplane.Prometheus, error) {
			server, err := controlplane.StartVictoriaMetrics(ctx)
			if err != nil {
				return nil, err
			}
			return server, errors.Join(server.Write(ctx, series...), server.Flush(ctx))
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, err := start(t.Context())
			if server != nil {
				t.Cleanup(func() { _ = server.Stop() })
			}
			if err != nil {
				t.Fatal(err)
			}
			source, err := prometheus.NewSource("main", server.URL, http.DefaultTransport)
			if err != nil {
				t.Fatal(err)
			}
			wantCountedOnce(t, source, now)
		})
	}
}

func wantCountedOnce(t *testing.T, source *prometheus.Source, now time.Time) {
	t.Helper()
	near := func(got, want float64) bool { return math.Abs(got/want-1) < 0.03 }
	m := measuredMachine("twice", 4096)
	for text, want := range map[v1alpha1.WindowedQuery]float64{m.Usage.CPU: 0.4, hostUsage("a"): 1.6} {
		got, err := source.Value(t.Context(), m.Query(text, m.Namespace, 3*time.Minute), now)
		if err != nil || !near(got, want) {
			t.Errorf("%s gave %g, %v; want %g", text, got, err, want)
		}
	}

	// This is how assess reads. Its usual step of 90 s would often hold one sample.
	vm := backfill.VM{Spec: &m.Target, Machines: []platform.Machine{m}, History: new(history.VM)}
	reader := backfill.Reader{Metrics: source, Namespace: m.Namespace, Interval: 90 * time.Second, Now: now}
	if problem := backfill.ReadAll(t.Context(), reader, 2*time.Hour, []backfill.VM{vm}, nil)[0]; problem != nil {
		t.Fatal(problem)
	}
	hours := vm.History.Hours(now)
	for _, h := range hours[len(hours)-2:] {
		if !near(h.CPU, 1600) || !near(h.PeakCPU, 1600) || !near(h.HadCPU, 4000) {
			t.Errorf("an hour is %+v; want 1600 of 4000 millicores", h)
		}
	}
}
