package cycle_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	clocktest "k8s.io/utils/clock/testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/test/controlplane"
)

// scraped is a platform whose machines' use is the sum of two targets, and that Prometheus's scrapes of them.
// A sample is stored only once it has arrived.
type scraped struct {
	alike

	job         string
	every, late time.Duration
	next        time.Time
}

func (s *scraped) Inspect(ctx context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	machines, err := s.alike.Inspect(ctx, namespace, vm)
	use := v1alpha1.WindowedQuery(fmt.Sprintf(`sum(rate(use{job=%q}[$window]))`, s.job))
	machines[0].Usage, machines[0].Bulk = v1alpha1.UsageQueries{CPU: use, Memory: use}, platform.BulkQueries{}
	return machines, err
}

func (s *scraped) until(t *testing.T, server *controlplane.Prometheus, now time.Time) {
	t.Helper()
	for ; !s.next.Add(s.late).After(now); s.next = s.next.Add(s.every) {
		for target, at := range []time.Time{s.next.Add(-s.every / 3), s.next} {
			if err := server.Write(t.Context(), controlplane.Series{
				Labels:  map[string]string{"__name__": "use", "job": s.job, "instance": fmt.Sprint(target)},
				Samples: []controlplane.Sample{{At: at, Value: 0.2 * float64(at.UnixMilli()) / 1000}},
			}); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestTheDefaultsMeasureAtAnyScrapeInterval(t *testing.T) {
	t.Parallel()
	server, err := controlplane.StartPrometheus(t.Context(),
		controlplane.PrometheusOptions{Flags: []string{controlplane.AcceptWrites}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	source, err := prometheus.NewSource("main", server.URL, http.DefaultTransport)
	if err != nil {
		t.Fatal(err)
	}
	began := time.Now().Add(-time.Hour)
	for name, c := range map[string]struct{ every, late, interval time.Duration }{
		"every 15 s":             {15 * time.Second, 0, 90 * time.Second},
		"every 30 s, taking 1 s": {30 * time.Second, time.Second, 150 * time.Second},
		"every 60 s":             {time.Minute, 0, 270 * time.Second},
		"every 2 minutes":        {2 * time.Minute, time.Second, 510 * time.Second},
		"by slow remote write":   {15 * time.Second, 80 * time.Second, 165 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			site := &scraped{job: name, every: c.every, late: c.late, next: began.Add(-10 * time.Minute)}
			now, cluster := clocktest.NewFakePassiveClock(began), defaultCluster(t, 1)
			observer := observe.Observer{Platforms: platform.Set{v1alpha1.PlatformKubeVirt: site}, Clock: now}
			loops := cycle.NewLocal(cycle.NewRunner(observer, disruption.Unlimited{}), cluster, source)
			var report cycle.Report
			for passes := 0; report.Intervals < 4; passes++ {
				site.until(t, server, now.Now())
				if report, err = loops.Advance(t.Context()); err != nil || passes > 30 {
					t.Fatalf("pass %d: %v", passes, err)
				}
				vm := report.VMs[0]
				if report.Measured && (vm.Usage.CPU == nil || math.Abs(*vm.Usage.CPU-0.4) > 0.001) {
					t.Fatalf("interval %d gave %+v, %v; want 0.4", report.Intervals, vm.Usage, vm.UsageFault)
				}
				now.SetTime(report.Due)
			}
			if got := cluster.Fitted(report.Cadence).Interval; got != c.interval {
				t.Errorf("the interval is %v, at %+v; want %v", got, report.Cadence, c.interval)
			}
		})
	}
}

// stock is a Prometheus that scrapes once a minute, and keeps the queries that reduce readings to hours.
type stock struct {
	alike

	reductions []string
}

func (*stock) Cadence(context.Context, []prometheus.Query, time.Time) (prometheus.Cadence, error) {
	return prometheus.Cadence{Scrape: time.Minute, Delay: time.Minute}, nil
}

func (s *stock) RangeEach(
	ctx context.Context, queries []prometheus.Query, vms []string, steps prometheus.Steps,
) ([]map[string][]float64, error) {
	s.mutex.Lock()
	if text := queries[0].Text; strings.Contains(text, "_over_time") {
		s.reductions = append(s.reductions, text)
	}
	s.mutex.Unlock()
	return s.alike.RangeEach(ctx, queries, vms, steps)
}

// A rate over the default 90 s has two samples at only every other step.
func TestThePastIsReadInStepsThatFitTheScrapesFromTheStart(t *testing.T) {
	for name, vms := range map[string]int{"by the group": 1, "by the queue": 20} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var s stock
				loops := s.loops(t, vms)
				loops.Metrics = &s
				runLoops(t, loops, 10*time.Minute)
				wantWholePast(t, loops)
				for _, text := range s.reductions {
					if !strings.Contains(text, ":270s]") {
						t.Fatalf("the past was read with %s; want steps of 270s", text)
					}
				}
				if len(s.reductions) == 0 {
					t.Error("nothing was read")
				}
			})
		})
	}
}
