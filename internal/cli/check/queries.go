package check

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// querier stops asking a source that is unreachable, which may also be one that refuses the login.
type querier struct {
	mutex  sync.Mutex
	source application.Querier
	down   error
}

var errNotRun = &fault.Fault{Reason: fault.Unreachable, Message: "it was not run, as Prometheus cannot be asked"}

func (q *querier) Value(ctx context.Context, query prometheus.Query, at time.Time) (float64, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.down != nil {
		return 0, errNotRun
	}
	value, err := q.source.Value(ctx, query, at)
	q.noteDown(err)
	if q.down != nil {
		return 0, errNotRun
	}
	return value, err
}

func (q *querier) noteDown(err error) {
	if fault.ReasonOf(err) == fault.Unreachable {
		q.down = fmt.Errorf("%w. To ask another address, give --prometheus or --prometheus-sources", err)
	}
}

func (q *querier) Range(ctx context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.down != nil {
		return nil, errNotRun
	}
	return q.source.Range(ctx, query, steps)
}

// cadenceOf is zero if it is unknown.
func (q *querier) cadenceOf(ctx context.Context, query prometheus.Query) prometheus.Cadence {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	finder, finds := q.source.(prometheus.CadenceFinder)
	if !finds || q.down != nil {
		return prometheus.Cadence{}
	}
	cadence, err := finder.Cadence(ctx, []prometheus.Query{query}, time.Now())
	q.noteDown(err)
	return cadence
}

// unit is what a query's number means.
type unit struct {
	most float64
	show func(float64) string
}

func percent(share float64) string { return guard.Figure(100*share) + "%" }

func perSecond(value float64) string { return guard.Figure(value) + " requests a second" }

var (
	seconds     = unit{prometheus.MostSeconds, func(value float64) string { return guard.Figure(1000*value) + "ms" }}
	rate        = unit{prometheus.MostRate, perSecond}
	ratio       = unit{prometheus.MostRatio, percent}
	utilization = unit{prometheus.MostShare, percent}
)

type query struct {
	name string
	text v1alpha1.WindowedQuery
	unit unit
	// of is zero for an application's query.
	of platform.Machine
	// idle means that there was no request, so that a mean or a ratio has no value.
	idle bool
	// optional means that the query's series need not exist.
	optional bool
	// scraped is the machine if its CPU is measured, so that a lack of its memory use is the guest's doing.
	scraped platform.Machine
}

// try runs a query over the latest window, and reports whether it gave a usable number.
func (r *run) try(ctx context.Context, about recorder, q query) (float64, bool) {
	if q.text == "" {
		return 0, false
	}
	asked := q.of.Query(q.text, r.cluster.Namespace, r.cluster.Measured())
	cadence := r.metrics.cadenceOf(ctx, asked)
	r.cadence = r.cadence.Slower(cadence)
	asked.Window, asked.By = r.cluster.Fitted(cadence).Measured(), ""
	value, err := r.metrics.Value(ctx, asked, time.Now().Add(-cadence.Delay))
	switch kind := fault.ReasonOf(err); {
	case kind == fault.Unreachable:
	case q.optional && (kind == fault.Empty || kind == fault.Stale || kind == fault.NotANumber):
	case q.idle && kind == fault.NotANumber:
		about.add(Warning,
			fault.New(kind, "query %s has no value, as there was no request; check again under traffic", q.name))
	case err != nil:
		about.add(Fault, q.scraped.WhyNoMemoryUse(q.text, fault.From(err, kind).About("query "+q.name)))
	case math.IsNaN(prometheus.Within(value, q.unit.most)):
		about.add(Fault, fault.New("OutOfRange", "query %s gave %.4g; "+
			"times are in seconds and ratios run from 0 to 1, so divide a percentage by 100", q.name, value))
	default:
		about.ok("query %s gave %s", q.name, q.unit.show(value))
		return value, true
	}
	return 0, false
}
