package prometheus

import (
	"math"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"cotuner.io/cotuner/internal/fault"
)

func TestValue(t *testing.T) {
	h := newHistory(t)
	h.store(t, "requests_total", "web.1", counter(15*time.Second, 5*time.Minute))
	h.store(t, "requests_total", "webx1", counter(15*time.Second, 5*time.Minute))
	h.store(t, "password", secret, counter(15*time.Second, 5*time.Minute))
	h.store(t, "password", secret+"b", counter(15*time.Second, 5*time.Minute))
	ask := func(text string) (float64, error) {
		return h.Value(t.Context(), Query{Text: text, Window: 60500 * time.Millisecond, VM: "web.1"},
			h.start.Add(2*time.Minute))
	}

	for query, want := range map[string]float64{
		"sum(rate(requests_total[$window]))":             200,
		"scalar(sum(rate(requests_total[$window])))":     200,
		`rate(requests_total{instance="$vm"}[$window])`:  100,
		`rate(requests_total{instance=~"$vm"}[$window])`: 100,
		`requests_total{instance="$vm"}`:                 13000,
		"sum(rate(errors_total[$window])) or vector(0)":  0,
	} {
		if got, err := ask(query); err != nil || math.Abs(got-want) > 1e-6 {
			t.Errorf("%s = %g, %v; want %g", query, got, err, want)
		}
	}

	for _, c := range []struct {
		query string
		kind  fault.Reason
		says  string
	}{
		{"sum(rate(reqests_total[$window]))", fault.Empty, "names"},
		{"rate(password[$window])", fault.ManySeries, "2 series"},
		{"scalar(password)", fault.NotANumber, "no requests"},
		{"sum(rate(requests_total[$window])) / 0", fault.Infinite, "zero"},
		{"password[$window]", fault.BadQuery, "range"},
		{`"text"`, fault.BadQuery, "number"},
		{"sum(rate(requests_total[$window])", fault.BadQuery, "parse error: unclosed left parenthesis"},
		{"sum(1 " + strings.Repeat("a", 3000) + ")", fault.BadQuery, "parse error"},
		{"password / on () password", fault.BadQuery, "many"},
		{"", fault.BadQuery, "parse error"},
	} {
		_, err := ask(c.query)
		wantFault(t, err, c.kind, c.says)
		if err != nil && len(err.Error()) > 300 {
			t.Errorf("the message is %d bytes long", len(err.Error()))
		}
	}

	t.Run("from many goroutines", func(t *testing.T) {
		var group errgroup.Group
		for i := range 16 {
			group.Go(func() error {
				got, err := h.value(t, "max(requests_total)", 0, time.Duration(i)*15*time.Second)
				if want := float64(1000 + 1500*i); got != want {
					t.Errorf("got %g; want %g", got, want)
				}
				return err
			})
		}
		must(t, group.Wait())
	})
}
