package prometheus

import (
	"context"
	"errors"
	"math"
	"net/http"
	"regexp"
	"slices"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"cotuner.io/cotuner/internal/fault"
)

// Steps are evenly spaced times. Prometheus answers for at most 11,000 at once.
type Steps struct {
	First time.Time
	Every time.Duration
	Count int
}

// At is the time of a step.
func (s Steps) At(index int) time.Time { return s.First.Add(time.Duration(index) * s.Every) }

// Unknown is the answer of a query that has no value at any step.
func (s Steps) Unknown() []float64 { return slices.Repeat([]float64{math.NaN()}, s.Count) }

// Range returns the query's number at each step, or NaN where it gives no single finite one.
// Every error is a *fault.Fault.
func (s *Source) Range(ctx context.Context, q Query, steps Steps) ([]float64, error) {
	query, err := s.parse(q)
	if err != nil || steps.Count == 0 {
		return nil, err
	}
	matrix, err := s.askRange(ctx, s.api, query.text, steps)
	if err != nil {
		return nil, err
	}
	return splice(matrix, steps)
}

func (s *Source) askRange(ctx context.Context, api promv1.API, text string, steps Steps) (model.Matrix, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	span := promv1.Range{Start: steps.First, End: steps.At(steps.Count - 1), Step: steps.Every}
	answer, warnings, _, err := api.QueryRange(ctx, text, span, promv1.WithTimeout(s.timeout))
	if err != nil {
		return nil, s.explainRange(err)
	}
	if err := s.checkWhole(answer, warnings); err != nil {
		return nil, err
	}
	matrix, ok := answer.(model.Matrix)
	if !ok {
		return nil, s.explain(errNoResult)
	}
	return matrix, nil
}

// splice joins series that follow one another, as those of a VM do when it migrates. Where they overlap,
// the value is unknown.
func splice(matrix model.Matrix, steps Steps) ([]float64, error) {
	values, found := steps.Unknown(), make([]int, steps.Count)
	for _, series := range matrix {
		if series == nil {
			continue
		}
		if len(series.Histograms) > 0 {
			return nil, errHistogram
		}
		for _, point := range series.Values {
			index := math.Round(float64(point.Timestamp.Time().Sub(steps.First)) / float64(steps.Every))
			if index < 0 || index >= float64(steps.Count) {
				continue
			}
			i := int(index)
			found[i]++
			values[i] = float64(point.Value)
			if found[i] > 1 || math.IsInf(values[i], 0) {
				values[i] = math.NaN()
			}
		}
	}
	if slices.Max(found) > 1 && !slices.Contains(found, 1) {
		return nil, manySeries(len(matrix))
	}
	return values, nil
}

var (
	// overLimit matches how Prometheus, Thanos, Mimir and VictoriaMetrics refuse a query for its size, and how
	// a proxy refuses one for its length.
	overLimit = regexp.MustCompile(`(?i)too many|exceed|limit|^client error: 4(?:13|14|31)$`)
	// gatewayTimeout matches the status codes of a query that was given up. The client drops their bodies.
	gatewayTimeout = regexp.MustCompile(`^server error: 50[34]$`)
)

// explainRange tells the faults that fewer steps may avoid from the others.
func (s *Source) explainRange(err error) error {
	refusal, refused := errors.AsType[*promv1.Error](err)
	_, overflowed := errors.AsType[*http.MaxBytesError](err)
	switch {
	case overflowed || refused && overLimit.MatchString(refusal.Msg) && !parseError.MatchString(refusal.Msg):
		return fault.New(fault.TooLarge,
			"the query reads or gives too many samples; narrow it, or use a recording rule")
	case errors.Is(err, context.DeadlineExceeded) || refused && gatewayTimeout.MatchString(refusal.Msg):
		return fault.New(fault.TooSlow, "Prometheus source %q did not answer in time; check its health and load, "+
			"or use a recording rule", s.name)
	}
	return s.explain(err)
}
