// Package simulate runs the operator's own loop on simulated VMs and applications, with a simulated clock.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/report"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// Options describe what a policy does not.
type Options struct {
	// Load is every application's. Its intervals are periods of the clock, so a change that takes long uses up several.
	Load      sim.Load
	Intervals int
	// Start places each VM's first size between its bounds, from 0 to 1.
	Start float64
	// Progress is told how many intervals have passed.
	Progress func(intervals int)
}

// epoch is a Monday at midnight. A fixed start makes restart windows, and so runs, repeatable.
var epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// Run plays a policy in mode Auto, and changes it to fit the simulator.
func Run(ctx context.Context, cluster *policy.Cluster, options Options) (*report.Run, error) {
	for _, app := range cluster.Apps {
		if app.Fault != nil {
			return nil, app.Fault.About("AppTuning " + app.Name)
		}
	}
	if len(cluster.Apps) == 0 && cluster.Spec.Goal != v1alpha1.GoalUtilization {
		return nil, fmt.Errorf("no AppTuning refers to VMCluster %s, so nothing would be tuned; give its file too, or set goal: Utilization", cluster.Name)
	}
	w, err := newWorld(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	run := &report.Run{Cluster: cluster, Simulated: true}
	runner := cycle.Runner{KubeVirt: w, Xen: w, Client: w.files, Relocator: new(relocation.Relocator), Clock: w, Tuner: engine.Step}
	var remembered record.Record
	end := epoch.Add(time.Duration(options.Intervals) * cluster.Interval)
	var last cycle.Report
	for passes := 0; !w.now.After(end); passes++ {
		const mostPassesAtOnce = 10_000
		if passes > mostPassesAtOnce {
			return nil, errors.New("the loop makes no progress")
		}
		if last, err = runner.Advance(ctx, cluster, &remembered, w); err != nil {
			return nil, err
		}
		run.Decisions = append(run.Decisions, last.Decided...)
		if last.Measured {
			run.History = append(run.History, remembered.History[len(remembered.History)-1])
			options.Progress(int(w.now.Sub(epoch) / cluster.Interval))
		}
		if last.Due.After(w.now) {
			passes = 0
		}
		if err := w.advance(ctx, last.Due); err != nil {
			return nil, err
		}
	}
	if w.restarts > 0 {
		w.note("Restarts: %d, of a minute each. The requests that fail meanwhile are in no measured interval.", w.restarts)
	}
	slices.Reverse(run.Decisions)
	run.Savings, run.Notes = remembered.Savings, slices.Concat(w.notes, leftOver(last))
	return run, nil
}

// leftOver says what kept the run from its recommendation.
func leftOver(last cycle.Report) (notes []string) {
	for _, vm := range last.VMs {
		if vm.Held != nil {
			notes = append(notes, fmt.Sprintf("VM %s: %s.", vm.Name, vm.Held.Message))
		} else if vm.Waiting != "" {
			notes = append(notes, fmt.Sprintf("VM %s should have %s: %s.", vm.Name, cycle.FormatSize(*vm.Recommended), vm.Waiting))
		}
	}
	for _, app := range last.Apps {
		for _, p := range app.Parameters {
			if p.Held != nil {
				notes = append(notes, fmt.Sprintf("Parameter %s/%s: %s.", app.Name, p.Name, p.Held.Message))
			}
		}
	}
	return notes
}
