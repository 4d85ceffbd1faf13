package prometheus

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/controlplane"
)

func TestRangesOnPrometheus(t *testing.T) {
	t.Parallel()
	options := controlplane.PrometheusOptions{Flags: []string{"--query.max-samples=100000"}}
	source := connect(t, startPrometheus(t, options))
	steps := Steps{First: time.Unix(600, 0), Every: time.Minute, Count: 4}
	nan := math.NaN()
	on := func(node, series string) string {
		return fmt.Sprintf(`label_replace(%s, "node", %q, "", "")`, series, node)
	}
	for query, want := range map[string][]float64{
		`time()`:                    {600, 660, 720, 780},
		`absent_metric`:             {nan, nan, nan, nan},
		`vector(time()) > 700`:      {nan, nan, 720, 780},
		`60 / vector(time() - 660)`: {-1, nan, 1, 0.5},
		`count_over_time(vector(1)[$window:10s]) >= bool 6`:                        {1, 1, 1, 1},
		on("a", `vector(time()) < 730`) + " or " + on("b", `vector(time()) > 700`): {600, 660, nan, 780},
	} {
		got, err := source.Range(t.Context(), Query{Text: query, Window: time.Minute}, steps)
		if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", query, err, diff)
		}
	}

	var series []string
	for node := range 6 {
		series = append(series, on(fmt.Sprint(node), "vector(time() / 7)"))
	}
	many := strings.Join(series, " or ")
	for _, c := range []struct {
		query string
		count int
		kind  fault.Reason
		says  string
	}{
		{many, 4, fault.ManySeries, "aggregate"},
		{many, 8000, fault.TooLarge, "too many samples"},
		{`vector(1)`, 12000, fault.TooLarge, "too many samples"},
		{`sum_over_time(vector(1)[100h:1s])`, 4, fault.TooLarge, "too many samples"},
		{`sum(limit`, 4, fault.BadQuery, "not valid PromQL"},
		{`up[5m]`, 4, fault.BadQuery, "range of samples"},
	} {
		steps.Count = c.count
		_, err := source.Range(t.Context(), Query{Text: c.query}, steps)
		wantFault(t, err, c.kind, c.says)
	}
}

func TestARangeThatIsLateOrIncompleteIsRefused(t *testing.T) {
	t.Parallel()
	for kind, handler := range map[fault.Reason]http.HandlerFunc{
		fault.Partial: func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"status":"success","warnings":[%q],"data":{"resultType":"matrix","result":[]}}`, secret)
		},
		fault.TooSlow:     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGatewayTimeout) },
		fault.Unreachable: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
	} {
		server := httptest.NewServer(handler)
		_, err := connect(t, server.URL).Range(t.Context(), Query{Text: "up"}, Steps{time.Unix(600, 0), time.Minute, 4})
		wantFault(t, err, kind, `source "main"`)
		server.Close()
	}
}

func FuzzAnyMatrixGivesAFigureForEachStep(f *testing.F) {
	f.Add(`[{"metric":{},"values":[[600,"1"],[660,"+Inf"],[9e9,"2"]]},null]`)
	f.Fuzz(func(t *testing.T, text string) {
		var matrix model.Matrix
		if json.Unmarshal([]byte(text), &matrix) != nil {
			return
		}
		values, err := splice(matrix, Steps{First: time.Unix(600, 0), Every: time.Minute, Count: 3})
		if err == nil && (len(values) != 3 || math.IsInf(values[1], 0)) {
			t.Errorf("got %v", values)
		}
	})
}
