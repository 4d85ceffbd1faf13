package main

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// maxMissed is the share of one run that the default may spend outside the SLO. A mean would hide a lone outage.
const maxMissed = 0.25

// compareRules sets the default tuner beside the usage rules in the everyday scenarios, and beside itself
// without each of its parts. It fails if the default passes maxMissed, or loses to a rival without advice.
func compareRules(seeds int) ([]*table, error) {
	hybrid := defaultTuning.coordinated()
	unadvised := []contender{paperTuning.coordinated(), percentileRule.alone(), thresholdRule.alone()}
	contenders := append([]contender{hybrid, percentileRule.advised(), thresholdRule.advised()}, unadvised...)
	header := []string{"Scenario"}
	for _, c := range contenders {
		header = append(header, c.name)
	}
	regrets := newTable("regret", header...)
	detail := newTable("hybrid", "Scenario", "Served", "Missed", "Missed, worst seed", "Out of memory", "Bill", "Changes", "Changes, second half")
	entrants := contenders
	for _, part := range ablations {
		entrants = append(entrants, part.coordinated())
	}

	var failures []error
	var all []map[string]runs
	overall := map[string]runs{}
	for _, sc := range everyday {
		results, err := race(sc.worlds(seeds), entrants...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sc.name, err)
		}
		all = append(all, results)
		row := []string{sc.name}
		for _, c := range contenders {
			row = append(row, decimal(mean(results[c.name].regrets())))
			overall[c.name] = append(overall[c.name], results[c.name]...)
		}
		regrets.add(row...)
		s, late := results[hybrid.name].score(wholeRun), results[hybrid.name].score(span{sc.intervals / 2, sc.intervals})
		missed := each(results[hybrid.name], func(r run) float64 { return r.score(wholeRun).missed })
		worst := floats.MaxIdx(missed)
		if missed[worst] > maxMissed {
			failures = append(failures, fmt.Errorf("the default misses %s of a run; see -seeds %d -explain %q", percent(missed[worst]), worst+1, sc.name))
		}
		detail.add(sc.name, percent(s.served), percent(s.missed), percent(missed[worst]), percent(s.outOfMemory), decimal(s.bill), changeRate(s), changeRate(late))
	}

	tables := []*table{scoreTable("rules", overall, contenders), regrets, detail, ablationTable(all, seeds)}
	for _, rival := range unadvised {
		if ours, theirs := mean(overall[hybrid.name].regrets()), mean(overall[rival.name].regrets()); ours >= theirs {
			failures = append(failures, fmt.Errorf("the default's regret is %.2f, but %s has %.2f", ours, rival.name, theirs))
		}
	}
	return tables, errors.Join(failures...)
}

// ablationTable shows how much regret rises without each part, pairing runs of the same world.
func ablationTable(results []map[string]runs, seeds int) *table {
	t := newTable("ablation", "Part removed", "Change in regret", "Most in", "Least in", "Verdict")
	for _, part := range ablations {
		bySeed, byScenario := make([]float64, seeds), make([]float64, len(results))
		for i, result := range results {
			with, without := result[defaultTuning.name].regrets(), result[part.name].regrets()
			for seed := range seeds {
				bySeed[seed] += (without[seed] - with[seed]) / float64(len(results))
				byScenario[i] += (without[seed] - with[seed]) / float64(seeds)
			}
		}
		where := func(i int) string { return fmt.Sprintf("%s (%+.2f)", everyday[i].name, byScenario[i]) }
		change, margin := mean(bySeed), 2*standardError(bySeed)
		t.add(part.name, fmt.Sprintf("%+.3f ± %.3f", change, margin),
			where(floats.MaxIdx(byScenario)), where(floats.MinIdx(byScenario)), worth(change, margin))
	}
	return t
}

func worth(change, margin float64) string {
	switch {
	case math.Abs(change) <= margin:
		return "earns nothing measurable"
	case change < 0:
		return "does harm"
	default:
		return "earns its place"
	}
}
