package backfill

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/history"
)

// Querier gives a query's number at each step, or NaN where there is none.
type Querier interface {
	Range(ctx context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error)
}

// Reader reads the past of one VMCluster, one query at a time.
type Reader struct {
	Metrics Querier
	// Source names Metrics.
	Source, Namespace string
	Interval          time.Duration
	Cadence           prometheus.Cadence
	Now               time.Time
}

// Task is a VM or an application with its backlog.
type Task struct {
	Subject Subject
	Backlog *Backlog
}

// filler reads the time after from, up to and including to, and adds all of it to its histories or none.
type filler interface {
	fill(ctx context.Context, q queries, from, to time.Time) error
}

// Subject is a VM or an App.
type Subject interface {
	filler
	// meaning lists the target and the queries. Once one is edited, the history so far no longer applies.
	meaning() []string
	forget()
	missing(now time.Time, interval time.Duration) (from time.Time, missing bool)
	// handOver tells the history that nothing is missing, as the backlog has taken that on.
	handOver(now time.Time)
}

// Note adds what the history lacks to the task's backlog, and reports whether there was anything.
func (r Reader) Note(task Task) bool {
	b := task.Backlog
	meaning := crc32.ChecksumIEEE([]byte(strings.Join(task.Subject.meaning(), "\n")))
	if b.Meaning != 0 && b.Meaning != meaning {
		task.Subject.forget()
		*b = Backlog{}
	}
	from, missing := task.Subject.missing(r.Now, r.Interval)
	if b.Source != "" && b.Source != r.Source {
		from, missing = r.Now.Add(-history.Kept), true
	}
	b.Meaning, b.Source = meaning, r.Source
	if missing {
		b.add(from, r.Now)
		task.Subject.handOver(r.Now)
	}
	return missing
}

// step is the spacing of readings, and their window.
func (r Reader) step() time.Duration { return max(history.Step(r.Interval), r.Cadence.Window()) }

// Pause is the wait after a first failure, or for a turn to read.
func (r Reader) Pause() time.Duration { return min(r.Interval/4, 30*time.Second) }

// Read works through the backlogs that are due. It begins no stretch after half of limit, and gives one up at limit.
func (r Reader) Read(ctx context.Context, tasks []Task, limit time.Duration) {
	began := time.Now()
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// A task that keeps failing must not keep the others from their turn.
	slices.SortStableFunc(tasks, func(a, b Task) int { return cmp.Compare(a.Backlog.Failures, b.Backlog.Failures) })
	first := true
	for _, task := range tasks {
		for b := task.Backlog; b.Pending() && !b.Due(r.Now).After(r.Now); first = false {
			if !first && time.Since(began) > limit/2 {
				return
			}
			switch err := r.readNext(bounded, task.Subject, b); {
			case err == nil:
			case ctx.Err() != nil || bounded.Err() != nil && !first:
				// The stretch had only what others left of the limit, so the timeout is not counted against it.
				return
			default:
				r.handle(tasks, b, err)
			}
		}
	}
}

// readNext reads a backlog's next stretch. After an error the backlog is as it was.
func (r Reader) readNext(ctx context.Context, into filler, b *Backlog) error {
	from, to := b.next(r.Now)
	if err := into.fill(ctx, queries{r, r.step()}, from, to); err != nil {
		return err
	}
	b.done(to, r.Now)
	return nil
}

// handle decides what to try after a backlog's next stretch has failed.
func (r Reader) handle(all []Task, b *Backlog, err error) {
	from, to := b.next(r.Now)
	switch fault.ReasonOf(err) {
	case fault.TooLarge:
		if !b.narrow(to.Sub(from)) {
			r.fail(b, err)
		}
	case fault.BadQuery:
		// One moment can make a good query fail, as when two series match during a migration. Its hour stays unknown.
		if !b.narrow(to.Sub(from)) {
			b.From, b.Stretch = to, 0
			r.fail(b, err)
		}
	case fault.TooSlow:
		b.narrow(to.Sub(from))
		r.fail(b, err)
		r.spareSource(all)
	case fault.ManySeries:
		b.passOver(from, to)
		r.fail(b, err)
	case fault.Partial:
		// A store that is missing may come back within the hour.
		const patience = 8
		if b.Failures >= patience {
			b.passOver(from, to)
		}
		r.fail(b, err)
	default:
		r.fail(b, err)
		r.spareSource(all)
	}
}

func (r Reader) fail(b *Backlog, err error) {
	b.Failures++
	b.Fault = unreadable(err)
	b.Retry = r.Now.Add(backOff(r.Pause(), b.Failures))
}

// spareSource puts off every backlog, as a Prometheus that is down or overloaded would fail each in turn.
func (r Reader) spareSource(all []Task) {
	var failures int
	for _, task := range all {
		failures += task.Backlog.Failures
	}
	for _, task := range all {
		if b := task.Backlog; b.Pending() {
			b.Retry = later(b.Retry, r.Now.Add(backOff(r.Pause(), failures)))
		}
	}
}
