package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"cotuner.io/cotuner/internal/tuner/week/season"
)

// quickKind is a kind of VM that can follow its load.
type quickKind struct {
	name  string
	trial func(ctx context.Context, load weekLoad, seed uint64) (trial, error)
	fixed func(ctx context.Context, t trial) (trial, error)
}

var (
	onXen  = quickKind{"Xen caps", xenTrial, bestFixedForPeaks}
	onFarm = quickKind{"Replicas", farmTrial, bestCount}

	withoutMethods = []sizer{
		withoutMethod("Without SVR", season.Options{NoForecast: true}),
		withoutMethod("Without TD", season.Options{NoValues: true}),
	}
)

func withoutMethod(name string, options season.Options) sizer {
	return sizer{name, func(ctx context.Context, t, _ trial) (outcome, error) {
		return t.play(ctx, operateWith(options))
	}}
}

// compare plays a load with each sizer and with the best fixed configuration, on each seed.
func (k quickKind) compare(ctx context.Context, load weekLoad, seeds int, sizers []sizer) (comparisons, error) {
	all := make(comparisons, seeds)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range all {
		group.Go(func() error {
			t, err := k.trial(ctx, load, uint64(i+1))
			if err != nil {
				return err
			}
			best, err := k.fixed(ctx, t)
			if err != nil {
				return err
			}
			all[i] = comparison{}
			for _, e := range append([]sizer{hindsight}, sizers...) {
				if all[i][e.name], err = e.play(ctx, t, best); err != nil {
					return fmt.Errorf("%s, seed %d, %s: %w", load.name, i+1, e.name, err)
				}
			}
			return nil
		})
	}
	return all, group.Wait()
}

// judgeMethods shows how much excess rises without the SVR and without TD learning, pairing runs of one seed.
// It fails if removing either clearly gains overall.
func judgeMethods(ctx context.Context, seeds int, recorded []weekLoad) ([]*table, error) {
	loads := append([]weekLoad{rushWeek, crowdWeek}, recorded...)
	t := newTable("methods", "Sized", "Load", "Excess", withoutMethods[0].name, withoutMethods[1].name)
	kinds := []quickKind{onXen, onFarm}
	weight := 1 / float64(len(kinds)*len(loads))
	var meanExcess float64
	meanRises := [][]float64{make([]float64, seeds), make([]float64, seeds)}
	for _, kind := range kinds {
		for _, load := range loads {
			all, err := kind.compare(ctx, load, seeds, append([]sizer{byDefault}, withoutMethods...))
			if err != nil {
				return nil, err
			}
			excess := all.mean(byDefault, outcome.excess)
			meanExcess += weight * excess
			row := []string{kind.name, load.name, fmt.Sprintf("%.3f", excess)}
			for i, e := range withoutMethods {
				rises := each(all, func(c comparison) float64 { return c.rise(e) })
				floats.AddScaled(meanRises[i], weight, rises)
				row = append(row, describeRise(rises, excess))
			}
			t.add(row...)
		}
	}

	var failures []error
	row := []string{"Both", "All", fmt.Sprintf("%.3f", meanExcess)}
	for i, rises := range meanRises {
		row = append(row, describeRise(rises, meanExcess))
		if mean(rises) < -2*standardError(rises) {
			failures = append(failures, fmt.Errorf("%q has less excess than the default", withoutMethods[i].name))
		}
	}
	t.add(row...)
	return []*table{t}, errors.Join(failures...)
}

// rise is how much more excess a sizer has than the default.
func (c comparison) rise(e sizer) float64 {
	best := c[hindsight.name]
	return c[e.name].excess(best) - c[byDefault.name].excess(best)
}

// describeRise gives the mean, two standard errors, and the mean as a share of the default's excess.
func describeRise(rises []float64, excess float64) string {
	return fmt.Sprintf("%+.3f ± %.3f (%s)", mean(rises), 2*standardError(rises), gain(mean(rises)/math.Abs(excess)))
}
