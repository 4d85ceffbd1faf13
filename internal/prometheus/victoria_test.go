package prometheus

import (
	"math"
	"slices"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/test/controlplane"
)

func TestVictoriaMetrics(t *testing.T) {
	server, err := controlplane.StartVictoriaMetrics(t.Context())
	must(t, err)
	h := historyIn(t, server)
	const every, now = 5 * second, 30 * time.Minute
	// The rate steps from 100 to 200 a minute ago.
	stepped := counter(every, now)
	for i, s := range stepped {
		stepped[i].value += 100 * max(s.at-now+time.Minute, 0).Seconds()
	}
	h.store(t, "stepped", "a", stepped)
	h.store(t, "stock", "a", counter(time.Minute, now-10*second))
	h.store(t, "dead", "a", dying(every, now-30*second))
	h.store(t, "pair", "a", counter(every, now))
	h.store(t, "pair", "b", counter(every, now))
	must(t, server.Flush(t.Context()))

	t.Run("answers for the minute that was asked", func(t *testing.T) {
		if got, err := h.value(t, "rate(stepped[$window])", time.Minute, now); err != nil || math.Abs(got-200) > 1 {
			t.Errorf("got %g, %v; want 200", got, err)
		}
	})
	t.Run("gives the past at the steps that were asked", func(t *testing.T) {
		steps := Steps{First: h.start.Add(10 * time.Minute), Every: 10 * second, Count: 100}
		got, err := h.Range(t.Context(), Query{Text: "max(max_over_time(pair[$window]))", Window: steps.Every}, steps)
		must(t, err)
		if got[0] != 61000 || got[99] != 160000 || slices.ContainsFunc(got, math.IsNaN) {
			t.Errorf("got %v", got)
		}
	})
	t.Run("shows its cadence", func(t *testing.T) {
		got, _ := h.Cadence(t.Context(), []Query{rateOf("stock"), rateOf("pair")}, h.start.Add(now))
		if want := (Cadence{time.Minute, time.Minute}); got != want {
			t.Errorf("got %+v; want %+v", got, want)
		}
	})
	t.Run("has its faults named", func(t *testing.T) {
		for query, want := range map[string]fault.Reason{
			"sum(rate(dead[$window]))":   fault.Stale,
			"sum(rate(absent[$window]))": fault.Empty,
			"sum(rate(pair[$window])":    fault.BadQuery,
			"pair / on () pair":          fault.BadQuery,
			"histogram_count(sum(pair))": fault.BadQuery,
		} {
			if got, err := h.value(t, query, time.Minute, now); fault.ReasonOf(err) != want {
				t.Errorf("%s gave %g, %v; want %s", query, got, err, want)
			}
		}
	})
}
