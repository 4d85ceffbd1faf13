package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

const (
	// xenBusyLoad is the requests per second of a busy hour, as in the other weeks of the shop.
	xenBusyLoad = 400
	// CoTuner must keep to these, against the best fixed configuration.
	xenMostBill, xenMostMissed = 0.75, 0.002
)

// xenTrial is the shop on Xen, where a cap may be less than a core.
func xenTrial(ctx context.Context, load weekLoad, seed uint64) (trial, error) {
	scenario := weekScenario{set: func(t *trial, _, _ *world.Guest) {
		t.moveToXen()
		t.Load, t.Past = load.options(seed, xenBusyLoad)
		t.scored = sim.Week
		for _, vm := range t.Cluster.Spec.VMs {
			vm.CPU.Min = resource.MustParse("200m")
		}
	}}
	return scenario.trial(ctx, seed)
}

// bestSizes is the best fixed size for the shop as it is, with its first parameters.
var bestSizes = sizer{"Best fixed size, first parameters", func(ctx context.Context, t, _ trial) (outcome, error) {
	t.sizesOnly = true
	best, err := bestFixedForPeaks(ctx, t)
	if err != nil {
		return outcome{}, err
	}
	return best.play(ctx, leaveAlone)
}}

// judgeXen fails if CoTuner misses its marks under the generated load, or is unsafe under any. The marks cannot bind
// every trace, as a flat load leaves nothing to save.
func judgeXen(ctx context.Context, seeds int, short bool, recorded []weekLoad) ([]*table, error) {
	sizers := []sizer{byDefault, byDefault.helped(), bestSizes}
	if short {
		sizers = sizers[:1]
	}
	var tables []*table
	var failures []error
	for i, load := range append([]weekLoad{rushWeek}, recorded...) {
		all, err := onXen.compare(ctx, load, seeds, sizers)
		if err != nil {
			return nil, err
		}
		bill := all.mean(byDefault, outcome.billAgainst)
		missed := all.mean(byDefault, func(own, _ outcome) float64 { return own.Missed })
		if i == 0 && (bill > xenMostBill || missed > xenMostMissed) {
			failures = append(failures,
				fmt.Errorf("%s: the bill is %.2f, and %s is missed", load.name, bill, finePercent(missed)))
		}
		for seed, c := range all {
			if harm := unsafe(c[byDefault.name]); harm != "" {
				failures = append(failures, fmt.Errorf("%s, seed %d: the default %s", load.name, seed+1, harm))
			}
		}

		// The generated load has a table of its own, so that a run without traces leaves theirs alone.
		if names := []string{"xen", "xen-traces"}; i < len(names) {
			tables = append(tables, newTable(names[i], "Load", "Sized by", "Bill", "Missed", "Changes a day", "Excess"))
		}
		for _, e := range slices.Concat(sizers, []sizer{hindsight}) {
			tables[len(tables)-1].add(load.name, e.name,
				fmt.Sprintf("%.3f", all.mean(e, outcome.billAgainst)),
				finePercent(all.mean(e, func(own, _ outcome) float64 { return own.Missed })),
				fmt.Sprintf("%.0f", all.mean(e, func(own, _ outcome) float64 { return own.resizes() / 7 })),
				decimal(all.mean(e, outcome.excess)))
			load.name = ""
		}
	}
	return tables, errors.Join(failures...)
}
