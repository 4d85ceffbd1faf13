package main

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHarmIsPricedInTheApplicationsOwnBill(t *testing.T) {
	o := outcome{vms: 2, scored: 10 * sim.Day, Score: world.Score{
		Bill: 6, Missed: 0.01, Events: map[world.Kind]int{world.Kill: 1, world.Restart: 2, world.Migration: 48},
	}}
	best := outcome{vms: 2, scored: 10 * sim.Day, Score: world.Score{Bill: 4}}
	// Half a bill more, then two days, one day and 24 hours in ten days, and 30 times 1%.
	if got, want := o.excess(best), 0.5+0.2+0.1+0.1+0.3; math.Abs(got-want) > 1e-9 {
		t.Errorf("excess = %v, want %v", got, want)
	}
}

func TestNoWholeCoresBeatTheBestFixedConfiguration(t *testing.T) {
	tr, err := weekScenarios[0].trial(t.Context(), 1)
	must(t, err)
	tr.scored = sim.Day
	best, err := bestFixed(t.Context(), tr)
	must(t, err)
	found, err := best.play(t.Context(), leaveAlone)
	must(t, err)
	for cores := range int64(25) {
		other := best.clone()
		web, db := other.Guests["web"], other.Guests["db"]
		web.Size.CPU, db.Size.CPU = 1000*(1+cores/5), 1000*(1+cores%5)
		other.Guests = map[string]world.Guest{"web": web, "db": db}
		o, err := other.play(t.Context(), leaveAlone)
		must(t, err)
		if o.cost() < found.cost()-1e-6 {
			t.Errorf("%v and %v cost %v, and what was found %v", web.Size, db.Size, o.cost(), found.cost())
		}
	}
	if found.Bill > 8 || found.harm() > 0.1 {
		t.Errorf("the search ended at %+v", found)
	}
}

// feed gives a rule days in which CPU runs evenly from 0 to 1000 and memory from 0 to 2000.
func feed(r rule, days time.Duration) {
	for at := -days; at < 0; at += time.Minute {
		share := float64(sim.Phase(at, time.Hour)+time.Minute) / float64(time.Hour)
		r.observe(at, sim.Demand{CPU: 1000 * share, Memory: 2000 * share})
	}
}

func TestRulesAdviseTheirPercentilesWithAMargin(t *testing.T) {
	size := resources.Size{CPU: 8000, Memory: 8192}
	for name, test := range map[string]struct {
		rule                   rule
		cpu, memory, afterKill float64
	}{
		"KRR": {newPercentileRule(), 950, 2000, 1.25 * 8192},
		"VPA": {newDecayingRule(), 900, 2000, 1.2 * 8192},
	} {
		// A bucket of the VPA's is 5% wide.
		near := func(got, want float64) bool { return got >= margin*want-1e-6 && got <= 1.07*margin*want }
		feed(test.rule, sim.Week)
		if got := test.rule.advise(0, size); !near(got.CPU, test.cpu) || !near(got.Memory, test.memory) {
			t.Errorf("%s advises %v", name, got)
		}
		test.rule.ranOut(0, 8192)
		if got := test.rule.advise(0, size); !near(got.Memory, test.afterKill) {
			t.Errorf("after a kill, %s advises %v", name, got)
		}
	}
}

func TestAnOwnerSavesOnlyInTheWindowAndOnceInAWeek(t *testing.T) {
	tr, err := weekScenarios[0].trial(t.Context(), 1)
	must(t, err)
	tr.scored = 3 * sim.Day
	for past, want := range map[time.Duration]float64{2 * sim.Week: 1, 0: 0} {
		tr.Past = past
		o, err := tr.play(t.Context(), following(newPercentileRule, past))
		must(t, err)
		if o.restarts() != want {
			t.Errorf("with a past of %v: %+v", past, o)
		}
	}
}
