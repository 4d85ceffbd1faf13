package backfill

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
)

// queries runs range queries over one length of window.
type queries struct {
	Reader

	window time.Duration
}

// latest is the last window that has ended.
func (q queries) latest() prometheus.Steps { return stepsIn(q.Now.Add(-q.window), q.Now, q.window) }

// column is a query, and where its figures go.
type column struct {
	into *[]float64
	// name is what a fault calls the query.
	name string
	text v1alpha1.WindowedQuery
	// most is the highest figure that a working monitor could give.
	most float64
	// optional columns are unknown if their query is faulty, as the history is of use without them.
	optional bool
}

// read gives each column a figure for each step, which is NaN where it is unknown. The machine may be "".
func (q queries) read(ctx context.Context, machine string, steps prometheus.Steps, columns ...column) error {
	for _, c := range columns {
		if c.text == "" || steps.Count == 0 {
			*c.into = steps.Unknown()
			continue
		}
		query := prometheus.Query{Text: string(c.text), Window: q.window, Namespace: q.Namespace, VM: machine}
		figures, err := q.Metrics.Range(ctx, query, steps)
		if kind := fault.ReasonOf(err); c.optional && (kind == fault.BadQuery || kind == fault.ManySeries) {
			figures = steps.Unknown()
		} else if err != nil {
			return fmt.Errorf("the past of query %s cannot be read: %w", c.name, err)
		}
		for i, figure := range figures {
			figures[i] = prometheus.Within(figure, c.most)
		}
		*c.into = figures
	}
	return nil
}

func known(figure float64) bool { return !math.IsNaN(figure) }

func anyKnown(figures []float64) bool { return slices.ContainsFunc(figures, known) }

func orZero(figure float64) float64 {
	if !known(figure) {
		return 0
	}
	return figure
}
