package prometheus

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func rateOf(name string) Query {
	return Query{Text: "sum(rate(" + name + "[$window]))", Window: time.Minute}
}

func TestCadenceIsThatOfTheSlowestSeriesThatAQueryReads(t *testing.T) {
	const now = 20*time.Minute + 5*second
	h := newHistory(t)
	h.store(t, "stock", "a", counter(time.Minute, now))
	h.store(t, "quick", "a", counter(15*second, now))
	h.store(t, "lab", "a", counter(250*time.Millisecond, now))
	h.store(t, "young", "a", counter(15*second, now)[78:])
	h.store(t, "newborn", "a", counter(15*second, now)[80:])
	h.store(t, "patchy", "a", slices.Delete(slices.Delete(counter(30*second, now), 38, 39), 12, 30))
	h.store(t, "late", "a", counter(30*second, now-70*second))
	h.store(t, "dead", "a", dying(30*second, now-3*time.Minute))
	for job, every := range map[string]time.Duration{"one": 10 * second, "other": 2 * time.Minute} {
		h.storeSeries(t, map[string]string{"__name__": "mixed", "job": job, "odd": "\"\\\n"}, counter(every, now))
	}
	for _, c := range []struct {
		names         []string
		scrape, delay time.Duration
		unknown       bool
	}{
		{names: []string{"stock"}, scrape: time.Minute, delay: time.Minute},
		{names: []string{"quick"}, scrape: 15 * second, delay: 15 * second},
		{names: []string{"quick", "young", "stock"}, scrape: time.Minute, delay: time.Minute},
		{names: []string{"young"}, scrape: 15 * second, delay: 15 * second},
		{names: []string{"patchy"}, scrape: 30 * second, delay: 30 * second},
		{names: []string{"mixed"}, scrape: 2 * time.Minute, delay: 2 * time.Minute},
		{names: []string{"late"}, scrape: 30 * second, delay: 120 * second},
		// Neither is late: one has failed its scrapes, and the other has stopped beside one that goes on.
		{names: []string{"dead"}, scrape: 30 * second, delay: 30 * second},
		{names: []string{"late", "quick"}, scrape: 30 * second, delay: 30 * second},
		{names: []string{"lab"}},
		{names: []string{"newborn", "absent", "("}, unknown: true},
	} {
		var queries []Query
		for _, name := range c.names {
			queries = append(queries, rateOf(name))
		}
		got, err := h.Cadence(t.Context(), queries, h.start.Add(now))
		if want := (Cadence{c.scrape, c.delay}); got != want || (err != nil) != c.unknown {
			t.Errorf("%v: got %+v, %v; want %+v", c.names, got, err, want)
		}
	}
}

func TestTheVMsOfANamespaceShareOneLookAtTheirCadence(t *testing.T) {
	const now = 20 * time.Minute
	h := newHistory(t)
	for i := range 20 {
		h.store(t, "use", fmt.Sprint("vm", i), counter(30*second, now))
	}
	var requests counting
	source, err := NewSource("main", h.backend.URL, &requests)
	must(t, err)
	for i := range 20 {
		got, _ := source.Cadence(t.Context(), []Query{peakOf(fmt.Sprint("vm", i))}, h.start.Add(now))
		if got.Scrape != 30*second {
			t.Errorf("got %+v", got)
		}
	}
	if got := requests.Load(); got != 2 {
		t.Errorf("%d requests were sent, want 2", got)
	}
}

// Each target has a phase of its own, and only the scrapes that have ended are stored.
func TestAWindowThatFitsTheCadenceGivesTheTrueRate(t *testing.T) {
	h := newHistory(t)
	random := rand.New(rand.NewPCG(3, 4))
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	for i := range 60 {
		every := []time.Duration{10 * second, 15 * second, 30 * second, time.Minute, 2 * time.Minute}[i%5]
		name, targets, now := fmt.Sprint("case", i), 1+i%3, 20*time.Minute+upTo(every)
		// Either the scrapes take long, or their samples travel.
		taking, travelling := upTo(every), time.Duration(0)
		if i%2 == 0 {
			taking, travelling = 0, upTo(2*time.Minute)
		}
		for target := range targets {
			phase := upTo(every)
			samples := counter(every, now-phase-taking-travelling)
			for n := range samples {
				samples[n].at += phase
			}
			h.store(t, name, fmt.Sprint(target), samples)
		}
		query := rateOf(name)
		cadence, _ := h.Cadence(t.Context(), []Query{query}, h.start.Add(now))
		got, err := h.value(t, query.Text, cadence.Window(), now-cadence.Delay)
		if want := 100 * float64(targets); err != nil || math.Abs(got-want) > 0.01*want || cadence.Scrape != every {
			t.Errorf("every %v, %v late: got %g, %v at %+v; want %g", every, taking+travelling, got, err, cadence, want)
		}
	}
}
