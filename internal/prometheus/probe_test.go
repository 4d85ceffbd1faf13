package prometheus

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/controlplane"
)

const second = time.Second

func TestLiveTargetsAreNotStale(t *testing.T) {
	h := newHistory(t)
	random := rand.New(rand.NewPCG(1, 2))
	for i, c := range []struct{ every, window time.Duration }{
		{15 * second, time.Minute}, {20 * second, time.Minute}, {30 * second, time.Minute},
		{200 * time.Millisecond, second},
	} {
		samples := counter(c.every, 12*c.window)
		for n := range samples {
			samples[n].at += time.Duration(random.Int64N(int64(c.every / 10)))
			// On a busy machine two fast scrapes in a row time out.
			if c.every < second && n%7 > 4 {
				samples[n].value = staleMarker
			}
		}
		name := fmt.Sprint("live", i)
		h.store(t, name, "a", samples)
		for range 60 {
			at := c.window + time.Duration(random.Int64N(int64(10*c.window)))
			if _, err := h.value(t, "avg_over_time("+name+"[$window])", c.window, at); err != nil {
				t.Errorf("scraped every %v, window %v, at %v: %v", c.every, c.window, at, err)
			}
		}
	}
}

func TestEndedSeries(t *testing.T) {
	const every, death = 15 * second, 2 * time.Minute
	h := newHistory(t)
	h.store(t, "alive", "a", counter(every, 5*time.Minute))
	h.store(t, "dead", "a", dying(every, death))
	h.store(t, "pushed", "a", counter(5*second, death))
	h.store(t, "slow", "a", counter(90*second, 5*time.Minute))
	h.store(t, "missed", "a", append(dying(every, death), sample{death + 2*every, 16000}))
	idle := counter(every, 5*time.Minute)
	for n := range idle {
		idle[n].value = min(idle[n].value, 13000)
	}
	h.store(t, "idle", "a", idle)
	for name, size := range map[string]int{"pair": 2, "fleet": 20} {
		h.store(t, name, "0", dying(every, death))
		for i := 1; i < size; i++ {
			h.store(t, name, fmt.Sprint(i), counter(every, 5*time.Minute))
		}
	}

	for _, c := range []struct {
		query string
		after time.Duration
		want  fault.Reason
	}{
		{"rate(dead[$window])", 10 * second, ""},
		{"rate(dead[$window])", 20 * second, fault.Stale},
		{"rate(dead[$window])", 70 * second, fault.Empty},
		{"dead", 20 * second, fault.Empty},
		{"rate(dead[$window]) * 0 / 0", 20 * second, fault.Stale},
		{"rate(alive[$window]) / rate(dead[$window])", 20 * second, fault.Stale},
		{"sum(rate(dead[$window])) or vector(0)", 50 * second, fault.Stale},
		{
			"sum without (job) (rate({__name__='dead', instance!~`}|b`,} # ) c\n [ ${window} ]))",
			20 * second, fault.Stale,
		},
		{"avg_over_time((alive / on (instance) dead)[$window:5s])", 20 * second, fault.Stale},
		{"max_over_time(sum by (instance) (rate(dead[1m]))[$window:5s])", 20 * second, fault.Stale},
		{"rate(dead[$window] offset 30s)", 20 * second, ""},
		{"rate(dead[$window] offset 30s)", 50 * second, fault.Stale},
		{"sum(rate(pair[$window]))", 20 * second, fault.Stale},
		{"sum(rate(pair[$window]))", 70 * second, ""},
		{"sum(rate(fleet[$window]))", 20 * second, ""},
		{"rate(pushed[$window])", 50 * second, fault.Stale},
		{"rate(missed[$window])", 35 * second, ""},
		{"rate(alive[$window]) * on (instance) group_left () slow", 25 * second, ""},
		{"avg_over_time(slow[$window:5s])", 25 * second, ""},
		{"rate(idle[$window]) / rate(idle[$window])", 30 * second, ""},
		{"rate(idle[$window]) / rate(idle[$window])", 90 * second, fault.NotANumber},
		{"rate(idle[$window])", 90 * second, ""},
	} {
		if _, err := h.value(t, c.query, time.Minute, death+c.after); fault.ReasonOf(err) != c.want {
			t.Errorf("%s after %v: got %s (%v); want %q", c.query, c.after, fault.ReasonOf(err), err, c.want)
		}
	}
}

func TestScrapedTargetThatDiesIsStale(t *testing.T) {
	var (
		requests atomic.Int64
		dead     atomic.Bool
	)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if dead.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, "requests_total", requests.Add(1))
	}))
	defer target.Close()
	source := connect(t,
		startPrometheus(t, controlplane.PrometheusOptions{Targets: []string{target.Listener.Addr().String()}}))
	query := Query{Text: "sum(rate(requests_total[$window]))", Window: time.Minute}
	await := func(ahead time.Duration, want fault.Reason) {
		t.Helper()
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
			_, err := source.Value(t.Context(), query, time.Now().Add(ahead))
			if fault.ReasonOf(err) == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("got %v; want %q", err, want)
			}
		}
	}
	// Asking 20 s ahead saves waiting: only Prometheus's own stale marker tells the two answers apart.
	await(20*second, "")
	dead.Store(true)
	await(20*second, fault.Stale)
}

func TestWindowedSelectors(t *testing.T) {
	for query, want := range map[string][]selector{
		"up":                             nil,
		"rate(a[5m]) # rate(b[$window])": nil,
		"rate(a[$window] @ 1000)":        nil,
		`a{b="c[$window]"}`:              nil,
		"rate(a:b[$window]) / rate(a:b[$window])": {{series: "a:b", needsTwo: true}},
		`max_over_time({"a.b", c = "}"}[$window] OFFSET -1m)`: {{
			series: `{__name__="a.b",c="}"}`, offset: -time.Minute,
		}},
		"max_over_time((sum(a) by (b) > bool 1e3 and on (c) topk by (d) (1, e offset 1s))[$window:] offset 2s) * f": {
			{series: "a", offset: 2 * second, inSubquery: true}, {series: "e", offset: 3 * second, inSubquery: true},
		},
	} {
		got, err := new(Source).parse(Query{Text: query, Window: time.Minute})
		must(t, err)
		if diff := cmp.Diff(want, got.windowed, cmp.AllowUnexported(selector{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", query, diff)
		}
	}
}

func TestASeriesWithTooFewSamplesMakesTheAnswerUnknown(t *testing.T) {
	const every, end = 30 * second, 5*time.Minute + 500*time.Millisecond
	h := newHistory(t)
	// The last scrape of the late targets has begun, but has not ended yet.
	whole, late := counter(every, end), counter(every, end-every)
	for name, other := range map[string][]sample{
		"whole": whole, "halved": late, "born": whole[len(whole)-1:], "gone": dying(every, end-2*every),
	} {
		h.store(t, name, "a", whole)
		h.store(t, name, "b", other)
	}
	h.store(t, "slow", "a", counter(time.Minute, end))
	for query, want := range map[string]fault.Reason{
		"sum(rate(whole[$window]))":                 "",
		"sum(rate(halved[$window]))":                fault.TooFewSamples,
		"sum(increase(halved[$window] offset 15s))": "",
		"max(max_over_time(halved[$window]))":       "",
		"sum(rate(born[$window]))":                  "",
		"sum(rate(gone[$window]))":                  "",
		"sum(rate(slow[$window]))":                  fault.TooFewSamples,
		"sum(rate(slow[$window])) or vector(0)":     fault.TooFewSamples,
	} {
		if got, err := h.value(t, query, time.Minute, end); fault.ReasonOf(err) != want {
			t.Errorf("%s gave %g, %v; want %q", query, got, err, want)
		}
	}

	for _, vm := range []string{"first", "a", "b"} {
		query := Query{
			Text: `sum by (instance) (rate(halved{instance=~"$vm"}[$window]))`, Window: time.Minute, VM: vm, By: "instance",
		}
		_, err := h.Value(t.Context(), query, h.start.Add(end))
		if got := fault.ReasonOf(err) == fault.TooFewSamples; got != (vm == "b") {
			t.Errorf("in a shared answer, VM %s gave %v", vm, err)
		}
	}
}
