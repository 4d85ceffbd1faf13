package dispatch

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	// storeLimit is how long loading the records of a pass may take, and then saving them.
	storeLimit = 30 * time.Second
	// saveAtRest is how often the record of a plain group is saved while nothing happens to it. What a crash
	// loses of that time is read from Prometheus again.
	saveAtRest = 30 * time.Minute
	// parallelism bounds the records of one pass that are loaded or saved at once.
	parallelism = 8
)

// pass loads, advances and saves one group, or several that are decided together.
type pass struct {
	*Dispatcher

	key     types.NamespacedName
	cluster *clusterState
	store   *record.Store
	metrics application.Querier
	groups  []*groupState
}

// job is what a pass knows of one group. It shares nothing with the groupState, which needs the mutex.
type job struct {
	cycle.Turn

	id, revision string
	logins       map[string]record.Logins
	kept
}

// kept is a record in memory, and when it was last saved.
type kept struct {
	stored *record.Stored
	saved  time.Time
}

// start is called with the mutex held.
func (p *pass) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var jobs []*job
	for _, g := range p.groups {
		g.cancel, g.woken = cancel, false
		if g.owed.IsZero() {
			g.owed = p.Runner.Clock.Now()
		}
		jobs = append(jobs, &job{
			Turn: cycle.Turn{Group: g.group}, id: g.id, revision: g.revision, logins: g.logins, kept: g.kept,
		})
		g.kept = kept{}
	}
	slow := p.groups[0].slow
	p.cluster.running++
	p.passes.Go(func() {
		defer cancel()
		var err error
		if panicked := parallel.Catch(func() {
			err = p.workers.run(ctx, p.key.Namespace, slow, func() { p.run(ctx, jobs) })
		}); panicked != nil {
			err = panicked
		}
		p.end(ctx, jobs, err)
	})
}

func (p *pass) run(ctx context.Context, jobs []*job) {
	loading, cancel := context.WithTimeout(ctx, storeLimit)
	defer cancel()
	parallel.Each(jobs, parallelism, func(j *job) { j.load(loading, p.store) })
	var turns []*cycle.Turn
	for _, j := range jobs {
		if j.Err == nil {
			turns = append(turns, &j.Turn)
		}
	}
	p.Runner.Pass(ctx, p.metrics, turns...)

	// What was done is saved even if the pass has been cancelled since.
	saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeLimit)
	defer cancel()
	parallel.Each(jobs, parallelism, func(j *job) { j.save(saving, p.Runner.Clock.Now()) })
}

func (j *job) load(ctx context.Context, store *record.Store) {
	if j.stored == nil || !store.Owns(j.stored) {
		j.saved = time.Time{}
		j.stored, j.Err = store.Load(ctx, j.id)
	}
	if j.Err != nil {
		return
	}
	j.Record = j.stored.Record
	for name, logins := range j.logins {
		if j.Record.Apps[name] == nil {
			tuner.Put(&j.Record.Apps, name, new(record.App))
		}
		j.Record.Apps[name].Logins = logins
	}
}

func (j *job) save(ctx context.Context, now time.Time) {
	if j.Err == nil && (!j.Group.Plain() || !j.stored.Small() || j.Eventful || now.Sub(j.saved).Abs() >= saveAtRest) {
		j.Err, j.saved = j.stored.Save(ctx), now
	}
	if j.Err != nil && j.Record != nil {
		j.logins = nil
		for name, app := range j.Record.Apps {
			tuner.Put(&j.logins, name, app.Logins)
		}
	}
}

// end hands the outcome to the next call to Sync. err is that of the whole pass.
func (p *pass) end(ctx context.Context, jobs []*job, err error) {
	p.mutex.Lock()
	now := p.Runner.Clock.Now()
	for i, j := range jobs {
		g := p.groups[i]
		g.cancel, g.slow, g.logins = nil, j.Took > slowAfter, j.logins
		failure := cmp.Or(err, j.Err)
		if failure == nil {
			p.cluster.news.add(j.Report)
		}
		switch {
		case j.revision != g.revision || failure != nil && ctx.Err() != nil:
			g.schedule = cycle.Schedule{}
		case failure != nil:
			g.fail(failure, now)
			logFailure(ctx, j, failure)
		default:
			g.succeed(&j.Turn)
			if j.Group.Plain() && j.stored.Small() {
				g.kept = j.kept
			}
			if g.woken {
				g.schedule = cycle.Schedule{}
			}
		}
	}
	p.cluster.running--
	busy := p.cluster.running > 0
	p.mutex.Unlock()
	if p.Ended != nil {
		p.Ended(p.key, busy)
	}
}

func (n *News) add(report cycle.Report) {
	n.Decided = append(n.Decided, report.Decided...)
	if report.Measured {
		n.Late = append(n.Late, report.Late)
	}
}

func logFailure(ctx context.Context, j *job, err error) {
	logger := log.FromContext(ctx).WithValues("group", j.Group.Members())
	if panicked, ok := errors.AsType[*parallel.Panic](err); ok {
		logger = logger.WithValues("stack", panicked.Stack)
	}
	if !apierrors.IsConflict(err) {
		logger.Error(err, "A pass failed")
	}
}
