// Package simulate runs the operator's own loop on simulated VMs and applications, with a simulated clock.
package simulate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/report"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

// Options describe what a policy does not.
type Options struct {
	// Load is every application's. PastLoad says in a few words what it was before the run.
	Load     sim.Curve
	PastLoad string
	// Begin is when in the week the run starts, counted from Monday at midnight.
	Begin time.Duration
	// History is how much of the past Prometheus holds.
	History time.Duration
	// Intervals are periods of the clock, so a change that takes long uses up several.
	Intervals int
	// Start places each VM's first size between its bounds, from 0 to 1.
	Start float64
	// Job is what each VM spends every night from 02:00 to 03:00, and Leak the MiB that it leaks in an hour.
	Job  sim.Demand
	Leak float64
	// Notes say how the inputs were understood.
	Notes []string
	// Progress is told how many intervals have passed.
	Progress func(intervals int)
}

// Run plays a policy in mode Auto, and changes it to fit the simulator.
func Run(ctx context.Context, cluster *policy.Cluster, options Options) (*report.Run, error) {
	if err := checkApps(cluster); err != nil {
		return nil, err
	}
	first, notes := fixBounds(cluster)
	run := &report.Run{Cluster: cluster, Simulated: true, Notes: slices.Concat(options.notes(cluster), notes)}
	cluster.Spec.Mode, cluster.Spec.Suspend, cluster.Spec.Placement = v1alpha1.ModeAuto, false, nil
	w, err := world.New(ctx, cluster, options.world(cluster, first))
	if err != nil {
		return nil, err
	}
	if err := w.Advance(ctx, options.Begin); err != nil {
		return nil, err
	}
	before := w.Score().Events
	var last cycle.Report
	operator := w.Operator()
	operator.Watch = func(pass cycle.Report) {
		last = pass
		run.Decisions = append(run.Decisions, pass.Decided...)
		// Groups that are out of step would add a point each.
		if pass.Measured && pass.Intervals > int64(len(run.History)) {
			run.History = append(run.History, operator.Latest())
			options.Progress(int(w.Since(sim.Epoch.Add(options.Begin)) / cluster.Interval))
		}
	}
	if err := operator.Run(ctx, options.Begin+time.Duration(options.Intervals)*cluster.Interval); err != nil {
		return nil, err
	}

	events := w.Score().Events
	run.Harm = &report.Harm{
		Restarts: events[world.Restart], Migrations: events[world.Migration],
		Kills: events[world.Kill] - before[world.Kill],
	}
	if run.Harm.Restarts > 0 {
		run.Notes = append(run.Notes,
			"A restart takes a minute. The requests that fail meanwhile are in no measured interval.")
	}
	slices.Reverse(run.Decisions)
	var records []*record.Record
	for _, turn := range operator.Turns {
		records = append(records, turn.Record)
	}
	whole := record.Join(records...)
	run.Intervals, run.Savings = len(run.History), whole.Savings
	run.VMs, run.Apps, run.Past = whole.VMs, whole.Apps, whole.Past
	run.Notes = slices.Concat(run.Notes, w.Notes, leftOver(last))
	return run, nil
}

func checkApps(cluster *policy.Cluster) error {
	for _, app := range cluster.Apps {
		if app.Fault != nil {
			return app.Fault.About("AppTuning " + app.Name)
		}
	}
	if len(cluster.Apps) == 0 && cluster.Spec.Goal != v1alpha1.GoalUtilization {
		return fmt.Errorf("no AppTuning refers to VMCluster %s, so nothing would be tuned; "+
			"give its file too, or set goal: Utilization", cluster.Name)
	}
	return nil
}

func (o Options) world(cluster *policy.Cluster, first map[string]resources.Size) world.Options {
	guests := map[string]world.Guest{}
	for _, vm := range cluster.Spec.VMs {
		guests[vm.Name] = world.Guest{
			Size: first[vm.Name],
			Jobs: []world.Job{{Demand: o.Job, When: sim.Every(sim.Day, 2*time.Hour, time.Hour)}},
			Leak: world.Leak{MiBPerHour: o.Leak, From: o.Begin},
		}
	}
	return world.Options{Load: o.Load, Past: o.History - o.Begin, Start: o.Start, Guests: guests}
}

// notes say what the run takes for granted.
func (o Options) notes(cluster *policy.Cluster) []string {
	past := "The VMs had no history."
	if o.History > 0 {
		past = fmt.Sprintf("The VMs had %s of history, at their first sizes and under %s.",
			duration.HumanDuration(o.History), o.PastLoad)
	}
	notes := []string{
		"The VMs and applications are queueing models, not yours: " +
			"this shows how the policy behaves, not what you would save.",
		past,
	}
	for _, app := range cluster.Apps {
		if doubt := policy.DoubtSLO(app.Spec.SLO.ResponseTime.Duration, 0); doubt != nil {
			notes = append(notes, fmt.Sprintf("AppTuning %s: %s.", app.Name, doubt.Message))
		}
	}
	if !cluster.Auto() {
		notes = append(notes, "The policy was run in mode Auto.")
	}
	if cluster.Spec.Placement != nil {
		notes = append(notes, "Hosts are not simulated, so spec.placement was left out.")
	}
	return append(notes, o.Notes...)
}

// leftOver says what kept the run from its recommendation.
func leftOver(last cycle.Report) (notes []string) {
	for _, vm := range last.VMs {
		switch why := vm.Message(); {
		case why == "":
		case vm.Recommended == nil || *vm.Recommended == vm.Size:
			notes = append(notes, fmt.Sprintf("VM %s: %s.", vm.Name, why))
		default:
			notes = append(notes,
				fmt.Sprintf("VM %s should have %s: %s.", vm.Name, vm.Recommended.String(), why))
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
