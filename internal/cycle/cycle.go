// Package cycle runs the loop of each group of a VMCluster:
//
//	observe -> decide -> admit -> operate -> report
//
// A pass looks at the world afresh, does what is due and returns without waiting. Where a group stands
// is all in its record.
package cycle

import (
	"cmp"
	"context"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/operation"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/engine"
)

const (
	// PassLimit is the deadline of one pass.
	PassLimit = 3 * time.Minute
	// parallelism bounds the groups of one pass that are observed at once.
	parallelism = 32
)

// Runner holds what the loops of all groups share.
type Runner struct {
	observe.Observer

	Gate  disruption.Gate
	Tuner decide.Tuner

	budgets *operation.Budgets
	past    *observe.Past
}

// NewRunner returns a runner with the real tuner.
func NewRunner(observer observe.Observer, gate disruption.Gate) *Runner {
	return &Runner{
		Observer: observer, Gate: gate, Tuner: engine.Step, budgets: operation.NewBudgets(),
		past: observe.NewPast(observer.Clock),
	}
}

// Turn is one group's part in a pass.
type Turn struct {
	Group  policy.Group
	Record *record.Record

	// Report is set unless Err is. After an error, which may be a *parallel.Panic, the record must not be saved.
	Report Report
	Err    error
	// Eventful means that the pass has dealt with an operation, or logged something.
	Eventful bool
	// Took is how long the group's servers and metrics took to read.
	Took time.Duration

	snapshot *observe.Group
	// unsaved is set once the pass has planned an operation.
	unsaved  bool
	measured bool
}

// try runs one phase of a group, so that its error or panic stops that group alone.
func (t *Turn) try(phase func() error) {
	if t.Err != nil {
		return
	}
	if panicked := parallel.Catch(func() { t.Err = phase() }); panicked != nil {
		t.Err = panicked
	}
}

// due reports whether the window is to be measured now.
func (t *Turn) due() bool {
	window := t.Record.Window
	return window != nil && !window.Spoilt && !t.unsaved && !t.snapshot.Now.Before(t.snapshot.WindowEnd())
}

// Pass does what is due for one group, or for several of one cluster that are to be decided together.
// The caller must save each record before that group's next pass: an operation is begun only by a pass
// after the one that planned it.
func (r *Runner) Pass(ctx context.Context, metrics application.Querier, turns ...*Turn) {
	ctx, cancel := context.WithTimeout(ctx, PassLimit)
	defer cancel()
	parallel.Each(turns, parallelism, func(t *Turn) {
		t.try(func() error { return r.observe(ctx, t, metrics) })
	})

	deciding := slices.DeleteFunc(slices.Clone(turns), func(t *Turn) bool {
		return t.Err != nil || !t.measured || !decide.Needed(t.snapshot)
	})
	if len(deciding) > 0 {
		err := parallel.Catch(func() { r.decide(ctx, deciding) })
		for _, t := range deciding {
			t.Err = err
		}
	}

	for _, t := range turns {
		t.try(func() error {
			r.operate(ctx, t, len(turns) == 1)
			return nil
		})
	}
}

// observe takes the snapshot, notices what cannot wait, and measures the window if it has ended.
func (r *Runner) observe(ctx context.Context, t *Turn, metrics application.Querier) error {
	began := time.Now()
	g, err := r.Observe(ctx, t.Group, t.Record, metrics)
	t.snapshot, t.Took = g, time.Since(began)
	if err != nil {
		return err
	}
	t.Eventful = operation.HasWork(g)
	saved := slices.Clone(t.Record.Operations)
	decide.Notice(g)
	t.unsaved = g.Has(func(op *record.Operation) bool { return !slices.Contains(saved, op) })

	if t.due() {
		g.FitWindow(ctx)
	}
	if t.due() {
		g.Measure(ctx)
		t.measured, t.Took = true, time.Since(began)
		r.past.ReadGap(ctx, g)
	}
	return ctx.Err()
}

func (r *Runner) decide(ctx context.Context, turns []*Turn) {
	var groups []*observe.Group
	var due time.Time
	for _, t := range turns {
		groups = append(groups, t.snapshot)
		if end := t.snapshot.WindowEnd(); end.After(due) {
			due = end
		}
	}
	cluster := groups[0].Cluster
	// While another group's VMs cannot be read, the budget counts as spent.
	var left resources.Size
	if holdings, err := r.Holdings(ctx, cluster, groups...); err == nil {
		left = holdings.Left(cluster)
	}
	advised := make([][]record.VMPoint, len(groups))
	for i, g := range groups {
		advised[i] = adviceOf(g)
	}
	decide.Decide(r.Tuner, groups, left)
	r.place(ctx, groups, left)
	for i, t := range turns {
		// The commands read advice from the stored record.
		t.Eventful = t.Eventful || !slices.Equal(advised[i], adviceOf(t.snapshot))
		t.unsaved, t.Report.Measured, t.Report.Late = true, true, r.Clock.Now().Sub(due)
	}
}

func adviceOf(g *observe.Group) (advice []record.VMPoint) {
	for _, vm := range g.VMs {
		advice = append(advice, vm.State.Advised(record.VMPoint{}))
	}
	return advice
}

// operate advances the group's operations, keeps its window open and reports. A pass that has planned something,
// or that other groups wait for, leaves the operations to the next.
func (r *Runner) operate(ctx context.Context, t *Turn, alone bool) {
	g := t.snapshot
	var outcome operation.Outcome
	if t.unsaved || !alone {
		outcome.Again = operation.HasWork(g)
	} else if operation.HasWork(g) {
		outcome = operation.Executor{Observer: r.Observer, Gate: r.Gate, Budgets: r.budgets}.Run(ctx, g)
	}
	r.keepWindow(t, outcome.Again)

	nextRead := g.NextRead(g.Now)
	if alone && !t.measured && !outcome.Again && !outcome.Moving {
		nextRead = r.past.ReadOn(ctx, g)
	}
	report := Describe(g)
	report.Measured, report.Late = t.Report.Measured, t.Report.Late
	report.Applying = cmp.Or(outcome.Waiting, report.Applying)
	report.Schedule = schedule(g, outcome, nextRead, r.Clock.Now())
	t.Report, t.Eventful = report, t.Eventful || operation.HasWork(g) || len(g.Decided) > 0
}

// keepWindow opens a window if there is none, if it was measured, or if it is spoilt. If another pass follows at once,
// a spoilt one waits for that one's snapshot.
func (r *Runner) keepWindow(t *Turn, again bool) {
	g, start := t.snapshot, r.Clock.Now()
	first := t.Record.Window == nil
	if !first && !t.measured && (!t.Record.Window.Spoilt || again) {
		return
	}
	// Clusters that start together, after one apply or an outage, would be due together for ever.
	// So each is put off by a share of an interval that is its own.
	interval := g.Cluster.Interval
	offset := time.Duration(float64(crc32.ChecksumIEEE([]byte(g.Cluster.UID))) / math.MaxUint32 * float64(interval))
	switch {
	case g.Policy.Plain():
		// These all keep one beat, so that they share their queries.
		start = start.Add(interval - offset - g.Cluster.Settle/2).Truncate(interval).Add(offset)
	case (first || t.Report.Late > interval/10) && len(t.Record.Operations) == 0:
		start = start.Add(offset)
	}
	g.OpenWindow(start)
}
