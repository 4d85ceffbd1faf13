package backfill

import (
	"context"
	"time"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner/history"
)

// ReadAll fills the History of each VM of the reader's namespace, from back before r.Now until r.Now. It reads no
// further back than history.Kept. Each History must be empty, and each VM must have a machine.
//
// The result has an entry for each VM. That is nil if all that Prometheus holds of it was read, which may be little
// or nothing: History.Age and History.Hours tell. Otherwise it says why not and what to do, and the history has gaps.
//
// progress, which may be nil, is told what share of the work is done, from 0 to 1, by one goroutine at a time.
func ReadAll(ctx context.Context, r Reader, back time.Duration, vms []VM, progress func(done float64)) []*fault.Fault {
	faults := make([]*fault.Fault, len(vms))
	for i, vm := range vms {
		backlog := &Backlog{From: r.Now.Add(-min(back, history.Kept)), Until: r.Now}
		vm.handOver(r.Now)
		r.Read(ctx, []Task{{Subject: vm, Backlog: backlog}}, time.Hour)
		faults[i] = backlog.Fault
		if backlog.Pending() && backlog.Fault == nil {
			faults[i] = fault.New(fault.HistoryUnreadable, "the read was cancelled")
		}
		if progress != nil {
			progress(float64(i+1) / float64(len(vms)))
		}
	}
	return faults
}
