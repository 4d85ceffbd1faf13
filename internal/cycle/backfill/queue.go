package backfill

import (
	"context"
	"sync"
	"time"

	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner/history"
)

// Queue reads in the background, in batches, the VMs that callers hand in one at a time. It holds a compact history
// for each until that is fetched. Nothing is lost with it, as a backlog moves on only then. Its zero value is ready.
type Queue struct {
	mutex    sync.Mutex
	requests map[machineKey]request
	// open has the jobs that more VMs can join.
	open map[jobKind]*job
	// turns has an entry for each job that is being read.
	turns chan struct{}
}

type machineKey struct {
	source, namespace, name string
	bulk                    platform.BulkQueries
}

// request is one VM's share in a job.
type request struct {
	job  *job
	read *history.VM
}

// jobKind is what the VMs of a job have in common.
type jobKind struct {
	source, namespace string
	bulk              platform.BulkQueries
	step, stretch     time.Duration
	// days is how far back they are to be read, so that one new VM does not have weeks read of all that lack an hour.
	days int
}

type job struct {
	kind   jobKind
	reader Reader
	batch  *batch
	keys   []machineKey
	// from is where the backlog began.
	from    time.Time
	backlog Backlog
	done    bool
}

// Exchange adds to a VM's history what has been read for it, and hands in what is then unread and due. It never waits.
// The VM must be one that is read InBulk.
func (q *Queue) Exchange(r Reader, vm VM, b *Backlog) {
	m := vm.Machines[0]
	key := machineKey{r.Source, r.Namespace, m.Name, m.Bulk}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if asked, found := q.requests[key]; found {
		if !asked.job.done {
			return
		}
		delete(q.requests, key)
		asked.deliver(r, vm, b)
	}
	if b.Pending() && !b.Due(r.Now).After(r.Now) {
		q.add(key, r, vm, b)
	}
}

func (asked request) deliver(r Reader, vm VM, b *Backlog) {
	// An edit may have had the backlog begin anew meanwhile.
	if from, _ := b.next(r.Now); from.Before(asked.job.from) {
		return
	}
	vm.History.FillHours(history.Start(r.Now, 0), asked.read.Hours(r.Now), r.Now, r.Interval)
	b.follow(asked.job.backlog, asked.job.reader.Now, r.Now)
}

func (q *Queue) add(key machineKey, r Reader, vm VM, b *Backlog) {
	if q.requests == nil {
		q.requests, q.open, q.turns = map[machineKey]request{}, map[jobKind]*job{}, make(chan struct{}, mostBatches)
	}
	from, _ := b.next(r.Now)
	kind := jobKind{
		source: r.Source, namespace: r.Namespace, bulk: key.bulk,
		step: r.step(), stretch: b.Stretch, days: int(r.Now.Sub(from) / (24 * time.Hour)),
	}
	// The caller's VM is part of a snapshot, which is neither safe to share nor small.
	m := vm.Machines[0]
	own := VM{
		Machines: []platform.Machine{{NamespacedName: m.NamespacedName, Size: m.Size, Bulk: m.Bulk}},
		History:  new(history.VM),
	}
	j := q.open[kind]
	if j == nil || j.batch.full() {
		j = &job{kind: kind, reader: r, batch: newBatch(own), from: from}
		q.open[kind] = j
		// Others are given time to join.
		time.AfterFunc(r.Pause(), func() { q.run(j) })
	} else {
		j.batch.add(own)
	}
	j.keys = append(j.keys, key)
	j.from, j.reader.Now = earlier(j.from, from), later(j.reader.Now, r.Now)
	j.backlog = Backlog{
		From: j.from, Until: j.reader.Now, Stretch: b.Stretch, Failures: max(j.backlog.Failures, b.Failures),
	}
	q.requests[key] = request{job: j, read: own.History}
}

// run waits for its turn, and reads until all is read or a failure calls for a pause.
func (q *Queue) run(j *job) {
	q.turns <- struct{}{}
	q.mutex.Lock()
	if q.open[j.kind] == j {
		delete(q.open, j.kind)
	}
	q.mutex.Unlock()

	r, b := j.reader, &j.backlog
	if panicked := parallel.Catch(func() {
		for b.Pending() && b.Retry.IsZero() {
			if err := r.readNext(context.Background(), j.batch, b); err != nil {
				r.handle(nil, b, err)
			}
		}
	}); panicked != nil {
		r.fail(b, panicked)
	}
	<-q.turns

	q.mutex.Lock()
	defer q.mutex.Unlock()
	j.done, j.batch = true, nil
	// Every group that still exists has a pass in less than three intervals.
	time.AfterFunc(3*r.Interval+time.Minute, func() { q.drop(j) })
}

func (q *Queue) drop(j *job) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, key := range j.keys {
		if q.requests[key].job == j {
			delete(q.requests, key)
		}
	}
}
