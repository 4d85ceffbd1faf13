package backfill

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/tuner/history"
)

// ReadAll fills the History of each VM of the reader's namespace, from back before r.Now until r.Now. It reads no
// further back than history.Kept. Each History must be empty, and each VM must have a machine.
// It takes few queries if r.Metrics is a BulkQuerier, as a *prometheus.Source is.
//
// The result has an entry for each VM. That is nil if all that Prometheus holds of it was read, which may be little
// or nothing: History.Age and History.Hours tell. Otherwise it says why not and what to do, and the history has gaps.
//
// progress, which may be nil, is told what share of the work is done, from 0 to 1, by one goroutine at a time.
func ReadAll(ctx context.Context, r Reader, back time.Duration, vms []VM, progress func(done float64)) []*fault.Fault {
	// A Prometheus that is down or overloaded would fail each part in turn, so its first such fault ends them all.
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	r.Cadence = r.findCadence(ctx, vms)
	var mutex sync.Mutex
	// done is counted in thousandths of a VM, so that it adds up to exactly all.
	var done int
	var stretch atomic.Int64
	faults := make([]*fault.Fault, len(vms))
	parallel.Each(r.divide(vms), mostBatches, func(p *part) {
		var reported int
		report := func(share float64) {
			mutex.Lock()
			defer mutex.Unlock()
			reached := int(share*1000) * len(p.places)
			done += reached - reported
			reported = reached
			if progress != nil {
				progress(float64(done) / float64(len(vms)*1000))
			}
		}
		err := r.readBack(ctx, p, min(back, history.Kept), &stretch, report)
		if reason := fault.ReasonOf(err); reason == fault.Unreachable || reason == fault.TooSlow {
			giveUp(err)
			err = context.Cause(ctx)
		}
		for _, i := range p.places {
			vms[i].History.Complete = r.Now
			faults[i] = unreadable(err)
		}
		report(1)
	})
	return faults
}

// findCadence goes by the platforms' own queries, which cover the whole namespace.
func (r Reader) findCadence(ctx context.Context, vms []VM) prometheus.Cadence {
	finder, finds := r.Metrics.(prometheus.CadenceFinder)
	if !finds {
		return r.Cadence
	}
	var queries []prometheus.Query
	seen := map[platform.BulkQueries]bool{}
	for _, vm := range vms {
		if m := vm.Machines[0]; !seen[m.Bulk] {
			seen[m.Bulk] = true
			queries = append(queries, m.Query(m.Usage.CPU, r.Namespace, r.step()))
		}
	}
	cadence, _ := finder.Cadence(ctx, queries, r.Now)
	return cadence
}

// part is a batch or a VM, with its places in the caller's list.
type part struct {
	filler

	places []int
}

func (r Reader) divide(vms []VM) []*part {
	var parts []*part
	type begun struct {
		part  *part
		batch *batch
	}
	latest := map[platform.BulkQueries]begun{}
	for i, vm := range vms {
		last, found := latest[vm.Machines[0].Bulk]
		switch {
		case !r.InBulk(vm):
			parts = append(parts, &part{vm, []int{i}})
		case found && !last.batch.full():
			last.batch.add(vm)
			last.part.places = append(last.part.places, i)
		default:
			b := newBatch(vm)
			parts = append(parts, &part{b, []int{i}})
			latest[b.bulk] = begun{parts[len(parts)-1], b}
		}
	}
	return parts
}

// readBack never waits to try again. It asks for less if that may help, and otherwise gives up.
// stretch passes on to later calls how little had to be asked for, so that they need not time out too.
func (r Reader) readBack(
	ctx context.Context, into filler, back time.Duration, stretch *atomic.Int64, report func(share float64),
) error {
	for b := (Backlog{From: r.Now.Add(-back), Until: r.Now, Stretch: time.Duration(stretch.Load())}); b.Pending(); {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		from, to := b.next(r.Now)
		switch err := r.readNext(ctx, into, &b); fault.ReasonOf(err) {
		case fault.TooLarge, fault.TooSlow:
			if !b.narrow(to.Sub(from)) {
				return err
			}
			stretch.Store(int64(b.Stretch))
		default:
			if err != nil {
				return err
			}
			report(1 - float64(r.Now.Sub(to))/float64(max(back, 1)))
		}
	}
	return nil
}

// unreadable is nil for no error.
func unreadable(err error) *fault.Fault {
	if err == nil {
		return nil
	}
	return fault.New(fault.HistoryUnreadable, "%v", err)
}
