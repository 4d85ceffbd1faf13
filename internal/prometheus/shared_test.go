package prometheus

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"cotuner.io/cotuner/internal/fault"
)

// counting counts requests.
type counting struct{ atomic.Int32 }

func (c *counting) RoundTrip(request *http.Request) (*http.Response, error) {
	c.Add(1)
	return http.DefaultTransport.RoundTrip(request)
}

func peakOf(vm string) Query {
	return Query{
		Text: `max by (instance) (max_over_time(use{instance=~"$vm"}[$window]))`, Window: time.Minute,
		VM: vm, By: "instance",
	}
}

func TestVMsThatShareAnAnswerGetWhatEachWouldAlone(t *testing.T) {
	h := newHistory(t)
	const every, end = 10 * second, 3 * time.Minute
	h.store(t, "use", "a.b", counter(every, end))
	h.store(t, "use", "a-b", []sample{{end - every, 7}, {end, 7}})
	h.store(t, "use", "dead", dying(every, end-3*every))
	h.store(t, "use", "nan", []sample{{end, math.NaN()}})
	h.store(t, "use", "infinite", []sample{{end, math.Inf(1)}})
	var requests counting
	source, err := NewSource("main", h.backend.URL, &requests)
	must(t, err)
	at := h.start.Add(end)

	_, err = source.Value(t.Context(), peakOf("first"), at)
	if fault.ReasonOf(err) != fault.Empty || requests.Load() != 1 {
		t.Errorf("the first VM gave %v after %d requests", err, requests.Load())
	}
	var all sync.WaitGroup
	for vm, want := range map[string]fault.Reason{
		"a.b": "", "a-b": "", "dead": fault.Stale, "nan": fault.NotANumber, "infinite": fault.Infinite,
		"absent": fault.Empty,
	} {
		all.Go(func() {
			own := peakOf(vm)
			own.By = ""
			alone, aloneErr := h.Value(t.Context(), own, at)
			shared, err := source.Value(t.Context(), peakOf(vm), at)
			if shared != alone || fault.ReasonOf(err) != want || fault.ReasonOf(aloneErr) != want {
				t.Errorf("%s: %g, %v when shared, and %g, %v alone; want %q", vm, shared, err, alone, aloneErr, want)
			}
		})
	}
	all.Wait()
	if got := requests.Load(); got != 3 {
		t.Errorf("%d requests were sent, want the first VM's, and one for all with its probe", got)
	}
}

func TestASharedAnswerThatIsPartialCountsForNoVMAndOneThatIsRefusedIsAskedOfEach(t *testing.T) {
	const vector = `"data":{"resultType":"vector","result":[{"metric":{"instance":"b"},"value":[1,"2"]}]}`
	for name, c := range map[string]struct {
		status int
		body   string
		want   fault.Reason
	}{
		"partial": {200, `{"status":"success","warnings":["a store is down"],` + vector + `}`, fault.Partial},
		"down":    {502, "", fault.Unreachable},
		"refused": {422, `{"status":"error","errorType":"execution","error":"too many series"}`, ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := `{"status":"success",` + vector + `}`
			if strings.Contains(r.FormValue("query"), ".+") {
				w.WriteHeader(c.status)
				body = c.body
			}
			_, _ = io.WriteString(w, body)
		}))
		defer server.Close()
		source, at := connect(t, server.URL), time.Now()
		for vm, want := range []fault.Reason{"", c.want, c.want} {
			query := Query{Text: `use{instance=~"$vm"}`, VM: "abc"[vm : vm+1], By: "instance"}
			if _, err := source.Value(t.Context(), query, at); fault.ReasonOf(err) != want {
				t.Errorf("%s: VM %s gave %v, want %q", name, query.VM, err, want)
			}
		}
	}
}

func TestRangeEachGivesWhatRangeDoesForJustTheNamedVMs(t *testing.T) {
	h := newHistory(t)
	for i, vm := range []string{"a.b", "a-b", "c"} {
		h.store(t, "use", vm, counter(15*second, time.Duration(i+1)*time.Minute))
	}
	queries := []Query{peakOf(""), peakOf("")}
	queries[1].Text += " / 2"
	steps := Steps{First: h.start, Every: time.Minute, Count: 5}
	got, err := h.RangeEach(t.Context(), queries, []string{"a.b", "c", "absent"}, steps)
	must(t, err)
	want := []map[string][]float64{{}, {}}
	for i, query := range queries {
		for _, query.VM = range []string{"a.b", "c"} {
			want[i][query.VM], err = h.Range(t.Context(), query, steps)
			must(t, err)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
	_, err = h.RangeEach(t.Context(), queries, []string{`a"}`}, steps)
	wantFault(t, err, fault.BadQuery, "letters")
}
