package prometheus

import (
	"context"
	"math"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/internal/fault"
)

// Value returns the one finite number that the query gives at the given time. Every error is a *fault.Fault.
//
// Calls that differ only in their VM share one answer for the whole namespace, if the query has a By.
func (s *Source) Value(ctx context.Context, q Query, at time.Time) (float64, error) {
	text, err := q.expand()
	if err != nil {
		return 0, err
	}
	if all := s.share(ctx, q, at); all != nil {
		return all.of(q.VM)
	}
	answer, err := s.ask(ctx, s.api, text, at)
	if err != nil {
		return 0, err
	}
	value, err := single(answer)
	if err != nil {
		return 0, err
	}
	// Before NaN, which callers may take for an idle application.
	switch ended, err := s.ended(ctx, s.api, q, at); {
	case err != nil:
		return 0, err
	case len(ended) > 0:
		return 0, errStale
	}
	return finite(value)
}

func finite(value float64) (float64, error) {
	switch {
	case math.IsNaN(value):
		return 0, fault.New(fault.NotANumber, "the query gave NaN, "+
			"as a mean or quantile does when there were no requests; if there were, check its divisor")
	case math.IsInf(value, 0):
		return 0, fault.New(fault.Infinite, "the query gave an infinite value; check whether it divides by zero")
	}
	return value, nil
}

func (s *Source) ask(ctx context.Context, api promv1.API, text string, at time.Time) (model.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	answer, warnings, _, err := api.Query(ctx, text, at, promv1.WithTimeout(s.timeout))
	if err != nil {
		return nil, s.explain(err)
	}
	return answer, s.checkWhole(answer, warnings)
}

func (s *Source) checkWhole(answer model.Value, warnings promv1.Warnings) error {
	if answer == nil {
		return s.explain(&promv1.Error{Type: promv1.ErrBadResponse})
	}
	for _, warning := range warnings {
		// Thanos and some releases of Prometheus 2 list mere hints, such as on a counter's name, as warnings.
		if !strings.HasPrefix(warning, "PromQL info:") {
			return fault.New(fault.Partial, "Prometheus source %q warned that its answer may be incomplete; "+
				"run the query there to see the warning", s.name)
		}
	}
	return nil
}

var errEmpty = fault.New(fault.Empty, "the query gave no data; check its metric and label names, "+
	"that the target is up, and that the window spans at least two scrapes")

var errHistogram = fault.New(fault.BadQuery,
	"the query gave a histogram; take a number from it, as with histogram_quantile or histogram_count")

func manySeries(count int) error {
	return fault.New(fault.ManySeries, "the query gave %d series; aggregate them to one, as with sum(...)", count)
}

func single(answer model.Value) (float64, error) {
	switch answer := answer.(type) {
	case *model.Scalar:
		return float64(answer.Value), nil
	case model.Vector:
		switch {
		case len(answer) == 0 || answer[0] == nil:
			return 0, errEmpty
		case len(answer) > 1:
			return 0, manySeries(len(answer))
		case answer[0].Histogram != nil:
			return 0, errHistogram
		}
		return float64(answer[0].Value), nil
	}
	return 0, fault.New(fault.BadQuery,
		"the query gave a range of samples; reduce it to a number, as with rate or avg_over_time")
}

var errStale = fault.New(fault.Stale, "series that the query reads stopped before the end of the window; unless a VM "+
	"has just moved or restarted, check that their targets are up and that samples arrive without delay")

// ended has a sample for each VM, or just one if the query has no By, whose series ended inside the window.
func (s *Source) ended(ctx context.Context, api promv1.API, q Query, at time.Time) (model.Vector, error) {
	probe, err := q.stalenessProbe()
	if err != nil || probe == "" {
		return nil, err
	}
	answer, err := s.ask(ctx, api, probe, at)
	if err != nil {
		return nil, err
	}
	ended, ok := answer.(model.Vector)
	if !ok {
		return nil, errStale
	}
	return ended, nil
}
