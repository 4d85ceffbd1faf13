package main

import (
	"errors"
	"fmt"
)

// strategies are the two that face each of the paper's claims.
var strategies = []tuning{paperTuning, defaultTuning}

// claims is the table that sets the paper's figures beside ours.
type claims struct{ *table }

// check adds a claim. For each strategy, measure gives our figure and whether it reaches the paper's.
func (c claims) check(claim, paper string, measure func(tuning) (figure string, reached bool)) {
	row := []string{claim, paper}
	for _, t := range strategies {
		figure, reached := measure(t)
		if !reached {
			figure += " **(no)**"
		}
		row = append(row, figure)
	}
	c.add(row...)
}

// reproducePaper reruns the experiments of Bu, Rao and Xu.
func reproducePaper(seeds int) ([]*table, error) {
	c := claims{newTable("claims", "Claim", "Paper", paperTuning.name, defaultTuning.name)}
	mixes, err := compareMixes(c, seeds)
	if err == nil {
		err = errors.Join(compareExploration(c, seeds), raiseThreads(c, seeds), settleFleet(c, seeds))
	}
	if err != nil {
		return nil, err
	}
	return []*table{c.table, mixes}, nil
}

func compareMixes(c claims, seeds int) (*table, error) {
	performance := defaultTuning
	performance.name, performance.goal = "Hybrid, goal Performance", paperTuning.goal
	contenders := []contender{oracle, untuned, simplexOnly.coordinated(), basicRL.coordinated()}
	for _, t := range strategies {
		contenders = append(contenders, t.coordinated(), t.vmOnly(), t.applicationOnly(), t.perHost())
	}
	contenders = append(contenders, performance.coordinated())
	results, err := race(paperMixes.labs(seeds), contenders...)
	if err != nil {
		return nil, err
	}

	moreThroughput := func(rival func(tuning) contender, least float64) func(tuning) (string, bool) {
		return func(t tuning) (string, bool) {
			more := results[t.name].served(wholeRun)/results[rival(t).name].served(wholeRun) - 1
			return gain(more), more >= least
		}
	}
	c.check("Throughput against Simplex only", "+30%",
		moreThroughput(func(tuning) contender { return simplexOnly.coordinated() }, 0.3))
	c.check("Throughput against basic RL", "+30 to 40%",
		moreThroughput(func(tuning) contender { return basicRL.coordinated() }, 0.3))
	for _, rival := range []tuning{simplexOnly, basicRL} {
		c.check("SLO violations against "+rival.name, "-80%", func(t tuning) (string, bool) {
			change := results[t.name].score(wholeRun).missed/results[rival.name].score(wholeRun).missed - 1
			return gain(change), change <= -0.8
		})
	}
	c.check("Share of the throughput of a tuner that knows the model, second half of each mix", "95%",
		func(t tuning) (string, bool) {
			share := mean(each([]int{1, 2, 3}, func(phase int) float64 {
				late := span{phase*paperPhase - paperPhase/2, phase * paperPhase}
				return results[t.name].served(late) / results[oracle.name].served(late)
			}))
			return percent(share), share >= 0.95
		})
	c.check("Throughput against VM-only tuning", "+20 to 33%", moreThroughput(tuning.vmOnly, 0.2))
	c.check("Throughput against application-only tuning", "+20 to 33%", moreThroughput(tuning.applicationOnly, 0.2))
	c.check("Throughput against per-host tuning", "+20 to 33%", moreThroughput(tuning.perHost, 0.2))
	return scoreTable("mixes", results, contenders), nil
}

// compareExploration tunes only the VMs of a shop that starts short of memory. As in the paper, the
// learner works without Simplex, so that exploration is the only difference.
func compareExploration(c claims, seeds int) error {
	guided, greedy := paperTuning, paperTuning
	guided.options.Published.NoSimplex = true
	greedy.name, greedy.options.Published.NoSimplex, greedy.options.Published.Unguided = "Epsilon-greedy", true, true
	contenders := []contender{greedy.vmOnly(), guided.vmOnly(), defaultTuning.vmOnly()}
	results, err := race(shortOfMemory.labs(seeds), contenders...)
	if err != nil {
		return err
	}

	c.check("Guided against epsilon-greedy exploration: throughput in the best interval", "+200%",
		func(t tuning) (string, bool) {
			var most float64
			for i := range shortOfMemory.intervals {
				one := span{i, i + 1}
				most = max(most, results[t.vmOnly().name].served(one)/results[greedy.vmOnly().name].served(one)-1)
			}
			return gain(most), most >= 2
		})
	c.check("Guided exploration: intervals until the SLO is first met", "15", func(t tuning) (string, bool) {
		return atMost(15, mean(each(results[t.vmOnly().name], func(r run) float64 { return r.firstMet(0) })))
	})
	return nil
}

func raiseThreads(c claims, seeds int) error {
	results, err := race(fiftyThreads.labs(seeds), paperTuning.waking(paperPhase), defaultTuning.waking(paperPhase))
	if err != nil {
		return err
	}

	before, after := span{paperPhase / 2, paperPhase}, span{3 * paperPhase / 2, 2 * paperPhase}
	c.check("maxThreads 50: throughput once parameters are tuned too", "+87%", func(t tuning) (string, bool) {
		more := results[t.name].served(after)/results[t.name].served(before) - 1
		return gain(more), more >= 0.87
	})
	return nil
}

// settleFleet gives each cluster an engine of its own, as the paper does. The clusters are the repetitions,
// so there are only as many as seeds until the fleet is whole.
func settleFleet(c claims, seeds int) error {
	results, err := race(fleetCluster.labs(min(seeds, fleetClusters)), paperTuning.coordinated(),
		defaultTuning.coordinated())
	if err != nil {
		return err
	}

	settling, settled := map[string][]float64{}, map[string][]float64{}
	for _, t := range strategies {
		for end := fleetPhase; end <= fleetCluster.intervals; end += fleetPhase {
			settling[t.name] = append(settling[t.name],
				each(results[t.name], func(r run) float64 { return r.settling(span{end - fleetPhase, end}) })...)
			settled[t.name] = append(settled[t.name], results[t.name].score(span{end - fleetPhase/2, end}).missed)
		}
	}
	c.check("100 VMs: mean intervals to settle", "under 85",
		func(t tuning) (string, bool) { return atMost(85, mean(settling[t.name])) })
	c.check("100 VMs: SLO violations", "under 12%", func(t tuning) (string, bool) {
		missed := results[t.name].score(wholeRun).missed
		return percent(missed), missed <= 0.12
	})
	c.check("100 VMs: SLO violations in the second half of each phase", "4.1%", func(t tuning) (string, bool) {
		return percent(mean(settled[t.name])), mean(settled[t.name]) <= 0.041
	})
	return nil
}

func atMost(limit, intervals float64) (string, bool) {
	return fmt.Sprintf("%.1f", intervals), intervals <= limit
}

// firstMet counts the intervals from one until the only application meets its SLO, or the run ends.
func (r run) firstMet(from int) float64 {
	interval := from
	for interval < len(r.history) && !r.history[interval].Apps[r.lab.Problem.Apps[0].Name].Met {
		interval++
	}
	return float64(interval - from)
}
