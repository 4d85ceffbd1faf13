package main

import "testing"

func TestTheHostsAreAsTightAsThePapersAndCanServeEachMix(t *testing.T) {
	labs := closedMixes.labs(3)
	for interval := 0; interval < closedMixes.intervals; interval += paperPhase {
		share := mean(each(labs, func(l *lab) float64 { return l.promising(interval) }))
		if share == 0 || share >= 0.1 {
			t.Errorf("interval %d: %s of the configurations meet every SLO", interval, percent(share))
		}
	}
}

func TestPublishedBeatsItsPartsInTheMixes(t *testing.T) {
	labs := closedMixes.labs(32)
	ours := mustRace(t, labs, paperTuning.coordinated())
	if missed := ours.missed(wholeRun); missed >= 0.15 {
		t.Errorf("it misses %s, and the paper under 15%%", percent(missed))
	}
	for _, rival := range []contender{
		simplexOnly.coordinated(), basicRL.coordinated(), paperTuning.vmOnly(), paperTuning.applicationOnly(),
	} {
		theirs := mustRace(t, labs, rival)
		more, misses := compare(ours, theirs, throughput), compare(ours, theirs, violations)
		if more.change <= 0 || misses.change >= 0 {
			t.Errorf("against %s: throughput %s, violations %s", rival.name, more, misses)
		}
	}
}

// Under clients that wait, a shrink that hurt looks as good as before once it is undone.
func TestHybridSeldomMissesInTheMixes(t *testing.T) {
	if missed := mustRace(t, closedMixes.labs(8), defaultTuning.coordinated()).missed(wholeRun); missed >= 0.04 {
		t.Errorf("it misses %s", percent(missed))
	}
}

func TestTheGuideEndsAShortageSoonerThanChanceDoes(t *testing.T) {
	guided := paperTuning.withoutGuard()
	guided.options.Published.NoSimplex = true
	greedy := guided
	greedy.options.Published.Unguided = true
	labs := closedMemory.labs(8)
	ours, theirs := mustRace(t, labs, guided.vmOnly()), mustRace(t, labs, greedy.vmOnly())
	if sooner := compare(ours, theirs, run.firstMet); sooner.change+sooner.margin >= 0 {
		t.Errorf("the intervals until the SLO is met change by %s", sooner)
	}
}

func TestADifferenceCountsOnlyBeyondItsMarginAndThePapersWay(t *testing.T) {
	for _, test := range []struct {
		difference
		claimed float64
		want    verdict
	}{
		{difference{0.31, 0.02}, 0.3, reached},
		{difference{0.1, 0.02}, 0.3, fallsShort},
		{difference{0.1, 0.2}, 0.3, noDifference},
		{difference{-0.5, 0.1}, 0.3, noDifference},
		{difference{-0.9, 0.1}, -0.8, reached},
		{difference{-0.5, 0.1}, -0.8, fallsShort},
	} {
		if _, got := test.against(test.claimed); got != test.want {
			t.Errorf("%s against %v is %q, want %q", test.difference, test.claimed, got, test.want)
		}
	}
}
