package prometheus

import (
	"context"
	"errors"
	"math"
	"slices"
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
	value, err := s.value(ctx, q, at)
	if errors.Is(err, errEmpty) && s.confined && !q.AllNamespaces {
		return 0, fault.New(fault.Empty, "%v; with tenancy on it reads only series whose %s is %s",
			err, strings.Join(s.namespaceLabels, " or "), q.Namespace)
	}
	return value, err
}

func (s *Source) value(ctx context.Context, q Query, at time.Time) (float64, error) {
	switch all, err := s.share(ctx, q, at); {
	case err != nil:
		return 0, err
	case all != nil:
		return all.of(q.VM)
	}
	query, err := s.parse(q)
	if err != nil {
		return 0, err
	}
	answer, err := s.ask(ctx, s.api, query.text, at)
	if err != nil {
		return 0, err
	}
	value, err := s.single(answer)
	absent := errors.Is(err, errEmpty)
	if err != nil && (!absent || !slices.ContainsFunc(query.windowed, func(s selector) bool { return s.needsTwo })) {
		return 0, err
	}
	q.By = ""
	found, err := s.probe(ctx, s.api, q, query.windowed, at)
	if err != nil {
		return 0, err
	}
	return found[""].judge(value, absent)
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

// askVector is ask for a query that gives series.
func (s *Source) askVector(ctx context.Context, api promv1.API, text string, at time.Time) (model.Vector, error) {
	answer, err := s.ask(ctx, api, text, at)
	if err != nil {
		return nil, err
	}
	vector, ok := answer.(model.Vector)
	if !ok {
		return nil, s.explain(errNoResult)
	}
	return slices.DeleteFunc(vector, func(sample *model.Sample) bool { return sample == nil }), nil
}

func (s *Source) checkWhole(answer model.Value, warnings promv1.Warnings) error {
	if answer == nil {
		return s.explain(errNoResult)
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
	"and that the target is up")

var errHistogram = fault.New(fault.BadQuery,
	"the query gave a histogram; take a number from it, as with histogram_quantile or histogram_count")

func manySeries(count int) error {
	return fault.New(fault.ManySeries, "the query gave %d series; aggregate them to one, as with sum(...)", count)
}

func (s *Source) single(answer model.Value) (float64, error) {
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
	return 0, s.explain(errNoResult)
}
