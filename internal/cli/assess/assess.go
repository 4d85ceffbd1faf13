// Package assess says in money what a whole estate could save. The advice is that of the operator's own loop, in
// mode Recommend with goal Utilization.
package assess

import (
	"context"
	"runtime"
	"time"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/backfill"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/survey"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// Assessor holds what an assessment needs beside the VMs.
type Assessor struct {
	Metrics application.Querier
	Prices  price.Prices
	Now     time.Time
	// Progress is told for how many VMs the past has been read.
	Progress func(vms int)
}

// subject is a VM with its past.
type subject struct {
	survey.VM

	past   history.VM
	unread *fault.Fault
	result VM
}

func (s *subject) running() (machines []platform.Machine) {
	for _, m := range s.Machines {
		if m.Progress != platform.Stopped {
			machines = append(machines, m)
		}
	}
	return machines
}

// Assess advises on some VMs. The report names the faults that were met in finding them, and then its own.
func (a Assessor) Assess(ctx context.Context, found []survey.VM, faults []*fault.Fault) (*Report, error) {
	subjects := make([]*subject, len(found))
	var namespaces []string
	byNamespace := map[string][]*subject{}
	for i, vm := range found {
		subjects[i] = &subject{VM: vm}
		if byNamespace[vm.Namespace] == nil {
			namespaces = append(namespaces, vm.Namespace)
		}
		byNamespace[vm.Namespace] = append(byNamespace[vm.Namespace], subjects[i])
	}

	var done int
	for _, namespace := range namespaces {
		members := byNamespace[namespace]
		a.readPast(ctx, members, func(share float64) { a.Progress(done + int(share*float64(len(members)))) })
		parallel.Each(members, runtime.GOMAXPROCS(0), func(s *subject) { s.result = a.judge(ctx, s) })
		done += len(members)
		a.Progress(done)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}

	vms := make([]VM, len(subjects))
	for i, s := range subjects {
		vms[i] = s.result
	}
	return newReport(a.Now, a.Prices, vms, append(faults, historyFaults(vms)...)), nil
}

// readPast reads as far back as the operator does, for VMs of one namespace.
func (a Assessor) readPast(ctx context.Context, subjects []*subject, progress func(share float64)) {
	var asked []*subject
	var vms []backfill.VM
	for _, s := range subjects {
		if machines := s.running(); len(machines) > 0 {
			asked = append(asked, s)
			vms = append(vms, backfill.VM{Spec: &s.Entry, Machines: machines, History: &s.past})
		}
	}
	if len(asked) == 0 {
		return
	}
	reader := backfill.Reader{
		Metrics: a.Metrics, Namespace: asked[0].Namespace, Interval: tuner.DefaultInterval, Now: a.Now,
	}
	for i, why := range backfill.ReadAll(ctx, reader, history.Kept, vms, progress) {
		asked[i].unread = why
	}
}
