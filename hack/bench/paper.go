package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// reproducePaper reruns the experiments of Bu, Rao and Xu.
func reproducePaper(seeds int) ([]*table, error) {
	c := claims{newTable("claims", "Claim", "Paper", paperTuning.name, defaultTuning.name, "Limit")}
	mixes, err := compareMixes(c, seeds)
	if err != nil {
		return nil, err
	}
	varied, err := varyMixes(seeds)
	err = errors.Join(err, compareExploration(c, seeds), raiseThreads(c, seeds), settleFleet(c, seeds))
	if err != nil {
		return nil, err
	}
	return []*table{c.table, varied, mixes, tightness(seeds)}, nil
}

func compareMixes(c claims, seeds int) (*table, error) {
	performance := defaultTuning
	performance.name, performance.goal = "Hybrid, goal Performance", paperTuning.goal
	contenders := []contender{oracle, untuned, simplexOnly.coordinated(), basicRL.coordinated()}
	for _, t := range strategies {
		contenders = append(contenders, t.coordinated(), t.vmOnly(), t.applicationOnly(), t.perHost())
	}
	contenders = append(contenders, performance.coordinated())
	results, err := race(closedMixes.labs(seeds), contenders...)
	if err != nil {
		return nil, err
	}

	moreThroughput := func(name, paper string, claimed float64, rival func(tuning) contender) {
		var limits []string
		for _, t := range strategies {
			limits = append(limits, gain(1/results[rival(t).name].served(wholeRun)-1))
		}
		limit := strings.Join(slices.Compact(limits), ", ")
		c.check("Throughput against "+name, paper, limit, func(t tuning) (string, verdict) {
			return compare(results[t.name], results[rival(t).name], throughput).against(claimed)
		})
	}
	moreThroughput("Simplex only", "+30%", 0.3, func(tuning) contender { return simplexOnly.coordinated() })
	moreThroughput("basic RL", "+30 to 40%", 0.3, func(tuning) contender { return basicRL.coordinated() })
	moreThroughput("VM-only tuning", "+20 to 33%", 0.2, tuning.vmOnly)
	moreThroughput("application-only tuning", "+20 to 33%", 0.2, tuning.applicationOnly)
	moreThroughput("per-host tuning", "+20 to 33%", 0.2, tuning.perHost)
	for _, rival := range []tuning{simplexOnly, basicRL} {
		c.check("SLO violations against "+rival.name, "-80%", "", func(t tuning) (string, verdict) {
			return compare(results[t.name], results[rival.name], violations).against(-0.8)
		})
	}
	c.check("SLO violations", "under 15%", "", func(t tuning) (string, verdict) {
		missed := results[t.name].missed(wholeRun)
		return percent(missed), shortUnless(missed < 0.15)
	})
	c.check("Share of the most throughput there can be, second half of each mix", "95%", "",
		func(t tuning) (string, verdict) {
			share := mean(each(secondHalves(paperPhase), results[t.name].served))
			return percent(share), shortUnless(share >= 0.95)
		})
	return scoreTable("mixes", results, contenders), nil
}

// secondHalves are those of an experiment's three phases.
func secondHalves(phase int) []span {
	return []span{{phase / 2, phase}, {3 * phase / 2, 2 * phase}, {5 * phase / 2, 3 * phase}}
}

// compareExploration tunes only the VMs of a shop that starts short of memory. The learner works without Simplex,
// so that exploration is the only difference.
func compareExploration(c claims, seeds int) error {
	guided := paperTuning
	guided.options.Published.NoSimplex = true
	greedy := guided
	greedy.name, greedy.options.Published.Unguided = "Epsilon-greedy", true
	results, err := race(closedMemory.labs(seeds), greedy.vmOnly(), guided.vmOnly(), defaultTuning.vmOnly(),
		greedy.withoutGuard().vmOnly(), guided.withoutGuard().vmOnly())
	if err != nil {
		return err
	}

	// The paper's guide takes two intervals to end the shortage, and its largest gain is in the next.
	early := func(r run) float64 { return r.served(span{2, 3}) }
	limit := func(rival runs) string { return gain(1/mean(each(rival, early)) - 1) }
	rival, bareRival := results[greedy.vmOnly().name], results[greedy.withoutGuard().vmOnly().name]
	c.check("Throughput against epsilon-greedy exploration, third interval", "up to +200%", limit(rival),
		func(t tuning) (string, verdict) { return compare(results[t.vmOnly().name], rival, early).against(2) })
	figure, mark := compare(results[guided.withoutGuard().vmOnly().name], bareRival, early).against(2)
	c.add("The same with no safety rules, as in the paper", "up to +200%", figure+string(mark), "", limit(bareRival))
	c.check("Guided exploration: intervals until the SLO is first met", "15", "", func(t tuning) (string, verdict) {
		return atMost(15, mean(each(results[t.vmOnly().name], run.firstMet)))
	})
	return nil
}

func raiseThreads(c claims, seeds int) error {
	results, err := race(closedThreads.labs(seeds), paperTuning.waking(paperPhase), defaultTuning.waking(paperPhase))
	if err != nil {
		return err
	}

	halves := secondHalves(paperPhase)
	c.check("maxThreads 50: throughput once parameters are tuned too", "+87%", "", func(t tuning) (string, verdict) {
		more := results[t.name].served(halves[1])/results[t.name].served(halves[0]) - 1
		return gain(more), shortUnless(more >= 0.87)
	})
	return nil
}

// settleFleet gives each cluster an engine of its own, as the paper does. The clusters are the repetitions,
// so there are only as many as seeds until the fleet is whole.
func settleFleet(c claims, seeds int) error {
	results, err := race(closedFleet.labs(min(seeds, fleetClusters)), paperTuning.coordinated(),
		defaultTuning.coordinated())
	if err != nil {
		return err
	}

	c.check("100 VMs: mean intervals to settle", "under 85", "", func(t tuning) (string, verdict) {
		var settling []float64
		for end := fleetPhase; end <= closedFleet.intervals; end += fleetPhase {
			phase := span{end - fleetPhase, end}
			settling = append(settling, each(results[t.name], func(r run) float64 { return r.settling(phase) })...)
		}
		return atMost(85, mean(settling))
	})
	c.check("100 VMs: SLO violations", "under 12%", "", func(t tuning) (string, verdict) {
		missed := results[t.name].missed(wholeRun)
		return percent(missed), shortUnless(missed <= 0.12)
	})
	c.check("100 VMs: SLO violations in the second half of each phase", "4.1%", "", func(t tuning) (string, verdict) {
		missed := mean(each(secondHalves(fleetPhase), results[t.name].missed))
		return percent(missed), shortUnless(missed <= 0.041)
	})
	return nil
}

// tightness is the paper's Figure 4: how few configurations serve each mix.
func tightness(seeds int) *table {
	t := newTable("tightness", "Mix", "Configurations that meet every SLO", "Paper")
	labs := closedMixes.labs(seeds)
	for mix := range closedMixes.intervals / paperPhase {
		share := mean(each(labs, func(l *lab) float64 { return l.promising(mix * paperPhase) }))
		t.add(fmt.Sprint(mix+1), percent(share), "under 10%")
	}
	return t
}

// firstMet counts the intervals until the only application meets its SLO, or the run ends.
func (r run) firstMet() float64 {
	var interval int
	for interval < len(r.history) && !r.history[interval].Apps[r.lab.Problem.Apps[0].Name].Met {
		interval++
	}
	return float64(interval)
}
