package cycle

import (
	"context"
	"time"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
)

// Local runs the groups of one cluster in the caller's goroutine, with their records in memory, for simulations.
// The operator uses package dispatch instead.
type Local struct {
	*Runner

	Metrics application.Querier
	// Turns has one for each group, with its record and its latest report.
	Turns []*Turn
}

// NewLocal returns loops that have yet to see the policy.
func NewLocal(runner *Runner, cluster *policy.Cluster, metrics application.Querier) *Local {
	local := &Local{Runner: runner, Metrics: metrics}
	for _, group := range cluster.Groups() {
		local.Turns = append(local.Turns, &Turn{Group: group, Record: new(record.Record)})
	}
	return local
}

// Advance runs the passes that are due, and reports on the whole cluster.
func (l *Local) Advance(ctx context.Context) (Report, error) {
	cluster := l.Turns[0].Group.Cluster
	var fresh Report
	passes, _ := Passes(l.schedules(), cluster.Interval, l.Clock.Now())
	for _, pass := range passes {
		var turns []*Turn
		for _, i := range pass {
			l.Turns[i] = &Turn{Group: l.Turns[i].Group, Record: l.Turns[i].Record}
			turns = append(turns, l.Turns[i])
		}
		l.Pass(ctx, l.Metrics, turns...)
		for _, t := range turns {
			if t.Err != nil {
				return Report{}, t.Err
			}
			fresh.Measured = fresh.Measured || t.Report.Measured
			fresh.Decided = append(fresh.Decided, t.Report.Decided...)
		}
	}

	reports := make([]Report, len(l.Turns))
	for i, t := range l.Turns {
		reports[i] = t.Report
	}
	whole := Join(cluster, reports...)
	whole.Measured, whole.Decided, whole.Due = fresh.Measured, fresh.Decided, l.Clock.Now()
	if passes, next := Passes(l.schedules(), cluster.Interval, l.Clock.Now()); len(passes) == 0 {
		whole.Due = next
	}
	return whole, nil
}

func (l *Local) schedules() []Schedule {
	schedules := make([]Schedule, len(l.Turns))
	for i, t := range l.Turns {
		schedules[i] = t.Report.Schedule
	}
	return schedules
}

// Latest is the last interval of each group, as one.
func (l *Local) Latest() record.Point {
	var latest []record.History
	for _, t := range l.Turns {
		latest = append(latest, t.Record.History[max(len(t.Record.History)-1, 0):])
	}
	point := record.Merge(latest...)[0]
	point.Time = l.Clock.Now().Truncate(time.Second)
	return point
}
