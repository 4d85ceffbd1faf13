package backfill

import (
	"context"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// App is an application whose past is to be read.
type App struct {
	Spec *v1alpha1.AppTuningSpec
	// Parameters are those that the tuner is given, in the same order.
	Parameters []Parameter
	History    *history.App
}

// Parameter is a setting, with the names of the machines that have it.
type Parameter struct {
	*parameter.Parameter

	Machines []string
}

func (a App) meaning() []string {
	m := a.Spec.Metrics
	return []string{string(m.Throughput), string(m.ResponseTime), string(m.ErrorRatio), string(m.OfferedLoad)}
}

func (a App) forget()                { *a.History = history.App{} }
func (a App) handOver(now time.Time) { a.History.Fill(nil, now) }

func (a App) missing(now time.Time, interval time.Duration) (time.Time, bool) {
	return a.History.Missing(now, interval)
}

func (a App) fill(ctx context.Context, q queries, from, to time.Time) error {
	m, steps := a.Spec.Metrics, stepsIn(from, to, q.window)
	var served, seconds, failed, offered []float64
	err := q.read(ctx, "", steps,
		column{into: &served, name: "metrics.throughput", text: m.Throughput, most: prometheus.MostRate})
	if err != nil || !anyKnown(served) {
		return err
	}
	if err := q.read(ctx, "", steps,
		column{into: &seconds, name: "metrics.responseTime", text: m.ResponseTime, most: prometheus.MostSeconds},
		column{into: &failed, name: "metrics.errorRatio", text: m.ErrorRatio, most: prometheus.MostRatio},
		column{into: &offered, name: "metrics.offeredLoad", text: m.OfferedLoad, most: prometheus.MostRate},
	); err != nil {
		return err
	}
	values, err := a.values(ctx, q, steps)
	if err != nil {
		return err
	}

	var past []history.Service
	for i, throughput := range served {
		if !known(throughput) {
			continue
		}
		// The load counts even without the rest. A series of errors often does not exist before the first one.
		sample := tuner.Sample{
			Silent: throughput == 0, Throughput: throughput,
			ResponseTime: orZero(seconds[i]), ErrorRatio: orZero(failed[i]), Offered: orZero(offered[i]),
		}
		past = append(past, history.Service{Time: steps.At(i), Sample: sample, Values: values[i]})
	}
	a.History.Fill(past, q.Now)
	return nil
}

// values gives the parameters' values at each step, or nil where any of them is unknown.
func (a App) values(ctx context.Context, q queries, steps prometheus.Steps) ([][]int64, error) {
	values := make([][]int64, steps.Count)
	if slices.ContainsFunc(a.Parameters, func(p Parameter) bool { return p.EffectiveValue == "" }) {
		return values, nil
	}
	for i := range values {
		values[i] = make([]int64, len(a.Parameters))
	}
	for place, p := range a.Parameters {
		figures, err := p.agreed(ctx, q, steps)
		if err != nil {
			return nil, err
		}
		for i, figure := range figures {
			if !known(figure) || values[i] == nil {
				values[i] = nil
				continue
			}
			values[i][place], err = p.Scale.FromMetric(figure)
			if err != nil {
				values[i] = nil
			}
		}
	}
	return values, nil
}

// agreed gives the figure that every machine which reported one had.
func (p Parameter) agreed(ctx context.Context, q queries, steps prometheus.Steps) ([]float64, error) {
	agreed, disputed := steps.Unknown(), make([]bool, steps.Count)
	for _, machine := range p.Machines {
		var figures []float64
		if err := q.read(ctx, machine, steps, column{
			into: &figures, name: "effectiveValue of " + p.Name, text: v1alpha1.WindowedQuery(p.EffectiveValue),
			most: math.MaxInt64, optional: true,
		}); err != nil {
			return nil, err
		}
		for i, figure := range figures {
			switch {
			case !known(figure) || disputed[i]:
			case known(agreed[i]) && agreed[i] != figure:
				agreed[i], disputed[i] = math.NaN(), true
			default:
				agreed[i] = figure
			}
		}
	}
	return agreed, nil
}
