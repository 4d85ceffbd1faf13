package main

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// maxMissed is the share of one episode that the default may spend outside the SLO. A mean would hide a lone outage.
const maxMissed = 0.25

// ablate sets the default tuner beside itself without each of its parts. It fails if the default passes maxMissed.
func ablate(seeds int) ([]*table, error) {
	contenders := []contender{defaultTuning.coordinated()}
	for _, part := range ablations {
		contenders = append(contenders, part.coordinated())
	}
	var failures []error
	var all []map[string]runs
	for _, sc := range ablationEpisodes {
		results, err := race(sc.labs(seeds), contenders...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sc.name, err)
		}
		all = append(all, results)
		for i, r := range results[defaultTuning.name] {
			if missed := r.score(wholeRun).missed; missed > maxMissed {
				failures = append(failures,
					fmt.Errorf("%s, seed %d: the default misses %s", sc.name, i+1, percent(missed)))
			}
		}
	}
	return []*table{ablationTable(all, seeds)}, errors.Join(failures...)
}

// ablationTable shows how much regret rises without each part, pairing runs of the same lab.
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
		where := func(i int) string {
			return ablationEpisodes[i].name + ": " + rise(results[i][defaultTuning.name], results[i][part.name])
		}
		change, margin := mean(bySeed), 2*standardError(bySeed)
		t.add(part.name, fmt.Sprintf("%+.3f ± %.3f", change, margin),
			where(floats.MaxIdx(byScenario)), where(floats.MinIdx(byScenario)), worth(change, margin))
	}
	return t
}

// rise states the regret of one episode with a part, and its change without.
func rise(with, without runs) string {
	changes := without.regrets()
	floats.Sub(changes, with.regrets())
	return fmt.Sprintf("%+.2f ± %.2f on %.2f", mean(changes), 2*standardError(changes), mean(with.regrets()))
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
