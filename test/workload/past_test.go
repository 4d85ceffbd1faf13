package workload

import (
	"context"
	"math"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/wait"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/controlplane"
)

const day = 24 * time.Hour

func TestPrometheusHoldsThePastAndScrapesOn(t *testing.T) {
	now, live := time.Now(), newShop()
	live.reload(guests{"web": roomy, "db": roomy}, nil)
	target := httptest.NewServer(live.Handler())
	defer target.Close()
	shop := Past{
		App: live.app, From: now.Add(-2 * day), Until: now, Step: 2 * time.Minute,
		Size: func(time.Time, string) resources.Size { return roomy },
		Load: func(time.Time) float64 { return 200 },
	}
	// Older than Prometheus's default retention.
	jobStart := now.Add(-30 * day)
	plain := Past{
		App:  App{Namespace: "plain", VMs: []string{"batch"}},
		From: now.Add(-35 * day), Until: now, Step: 10 * time.Minute,
		Size: func(time.Time, string) resources.Size { return roomy },
		Background: func(at time.Time, _ string) Background {
			if at.Before(jobStart) || at.After(jobStart.Add(time.Hour)) {
				return Background{CPU: 100, Memory: 512, Cache: 2048}
			}
			return Background{CPU: 3000, Memory: 3072, Cache: 2048}
		},
	}
	server, err := controlplane.StartPrometheus(t.Context(), controlplane.PrometheusOptions{
		Targets:  []string{target.Listener.Addr().String()},
		Backfill: []controlplane.Scrapes{shop.Scrapes(), plain.Scrapes()},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	client, err := api.NewClient(api.Config{Address: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	ask := func(query string, at time.Time) float64 {
		t.Helper()
		answer, _, _, err := promv1.NewAPI(client).Query(t.Context(), query, at)
		if err != nil {
			t.Fatal(err)
		}
		if vector, _ := answer.(model.Vector); len(vector) == 1 {
			return float64(vector[0].Value)
		}
		return math.NaN()
	}

	const scraped = `count_over_time(http_requests_total{code="200"}[1s])`
	scraping := func(context.Context) (bool, error) { return ask(scraped, time.Now()) > 1, nil }
	if err := wait.PollUntilContextTimeout(t.Context(), reloadInterval, time.Minute, true, scraping); err != nil {
		t.Fatalf("no live samples follow the past: %v", err)
	}
	inJob := jobStart.Add(time.Hour)
	for _, test := range []struct {
		query string
		at    time.Time
		want  float64
	}{
		{`sum(rate(http_requests_total[1h]))`, now.Add(-day), 200},
		{`sum(rate(kubevirt_vmi_vcpu_seconds_total{name="batch"}[1h]))`, inJob, 3},
		{`sum(rate(kubevirt_vmi_vcpu_seconds_total{name="batch"}[1h]))`, inJob.Add(day), 0.1},
		{`kubevirt_vmi_memory_usable_bytes{name="batch"} / 2^20`, inJob, 1024},
		{`kubevirt_vmi_memory_cached_bytes{name="batch"} / 2^20`, inJob, 1024},
		{`kubevirt_vmi_memory_unused_bytes{name="batch"} / 2^20`, inJob.Add(day), 1536},
		// The past and the present are the same series, and a plain VM has none of requests.
		{`count(count_over_time(http_request_duration_seconds_count[3d]))`, time.Now(), 1},
	} {
		if got := ask(test.query, test.at); !(math.Abs(got/test.want-1) < 0.025) {
			t.Errorf("%s = %g, want %g", test.query, got, test.want)
		}
	}
}

func TestAPastThatReachesIntoTheFutureIsRefused(t *testing.T) {
	past := Past{
		App: App{VMs: []string{"batch"}}, From: time.Now(), Until: time.Now().Add(time.Hour),
		Size: func(time.Time, string) resources.Size { return roomy },
	}
	options := controlplane.PrometheusOptions{Backfill: []controlplane.Scrapes{past.Scrapes()}}
	_, err := controlplane.StartPrometheus(t.Context(), options)
	if err == nil || !strings.Contains(err.Error(), "future") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestAJobTakesMemoryFromTheApplication(t *testing.T) {
	w := New(App{Model: sim.NewShop(), VMs: []string{"web", "db"}})
	for _, step := range []struct {
		job   float64
		kills int
	}{{2048, 0}, {3900, 1}, {0, 1}} {
		w.SetBackground("db", Background{Memory: step.job})
		w.reload(guests{"web": roomy, "db": roomy}, nil)
		if got := w.State().Kills; got != step.kills {
			t.Errorf("after a job of %g MiB there were %d kills, want %d", step.job, got, step.kills)
		}
	}
}

func TestAKillCountsEvenIfOnlyTheNoiseCausesIt(t *testing.T) {
	w := newShop()
	need := sim.NewShop().Evaluate(sim.Input{VMs: []resources.Size{roomy, roomy}, Load: 300}).Tiers[0].Memory
	for range 20 {
		w.reload(guests{"web": {CPU: roomy.CPU, Memory: int64(need) + 1}, "db": roomy}, nil)
	}
	if state := w.State(); state.OutOfMemory || state.Kills == 0 {
		t.Errorf("out of memory without noise: %t, with %d kills", state.OutOfMemory, state.Kills)
	}
}
