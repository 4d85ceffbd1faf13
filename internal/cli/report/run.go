// Package report sums up a run of intervals, live or simulated, and draws it as one HTML page.
package report

import (
	"fmt"
	"strings"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// Run is what happened under one policy.
type Run struct {
	Cluster   *policy.Cluster
	Simulated bool
	Intervals int
	// History has at least one interval, but need not have all.
	History record.History
	// Decisions are newest first.
	Decisions []v1alpha1.Decision
	Savings   record.Savings
	VMs       map[string]*record.VM
	Apps      map[string]*record.App
	Past      history.State
	// Harm is known only of a simulation.
	Harm  *Harm
	Notes []string
}

// Live is the run that a VMCluster's records tell of.
func Live(cluster *policy.Cluster, stored *record.Record) *Run {
	return &Run{
		Cluster: cluster, Intervals: int(stored.Intervals), History: stored.History, Decisions: stored.Decisions,
		Savings: stored.Savings, VMs: stored.VMs, Apps: stored.Apps, Past: stored.Past,
	}
}

func (r *Run) last() record.Point { return r.History[len(r.History)-1] }

// Harm counts how often a machine was restarted, was migrated, or ran out of memory.
type Harm struct {
	Restarts   int `json:"restarts"`
	Migrations int `json:"migrations"`
	Kills      int `json:"kills"`
}

// Summary is a run in figures.
type Summary struct {
	Name      string    `json:"name"`
	From      time.Time `json:"from"`
	To        time.Time `json:"to"`
	Intervals int       `json:"intervals"`
	// Changes counts the decisions that changed something.
	Changes int            `json:"changes"`
	Saved   record.Savings `json:"saved"`
	// SavedAmount is the worth of Saved.
	SavedAmount float64      `json:"savedAmount"`
	Monthly     Monthly      `json:"monthly"`
	Prices      price.Prices `json:"prices"`
	*Harm
	// First and Last are the sums over all VMs.
	First        v1alpha1.Size `json:"first"`
	Last         v1alpha1.Size `json:"last"`
	Applications []Outcome     `json:"applications,omitempty"`
	Targets      []Target      `json:"knobs"`
	Notes        []string      `json:"notes,omitempty"`
}

// Outcome counts an application's intervals by verdict. The rest were idle or not measured.
type Outcome struct {
	Name   string `json:"name"`
	Met    int    `json:"met"`
	Missed int    `json:"missed"`
}

// Target is a VM or a parameter in the first and the last interval that knew it.
type Target struct {
	Name  string `json:"name"`
	First string `json:"first"`
	Last  string `json:"last"`
}

// describe writes a VM exactly.
func describe(vm record.VMPoint) string {
	switch vm.Replicas {
	case 0:
		return ""
	case 1:
		return vm.Exact()
	}
	return fmt.Sprint(vm.Replicas, times, vm.Exact())
}

const times = " x "

// Readable rewrites a target's value for people.
func Readable(value string) string {
	if replicas, size, several := strings.Cut(value, times); several {
		return replicas + times + resources.Readable(size)
	}
	return resources.Readable(value)
}

// Summarize counts up the run.
func (r *Run) Summarize() Summary {
	first, last := r.History[0], r.last()
	summary := Summary{
		Name: r.Cluster.Name, From: first.Time.UTC(), To: last.Time.UTC(), Intervals: r.Intervals,
		Harm: r.Harm, Saved: r.Savings, Monthly: r.monthly(), Prices: r.Cluster.Prices,
		SavedAmount: price.Round(r.Cluster.Prices.OfHours(r.Savings.CoreHours, r.Savings.GiBHours)),
		First:       total(first).Quantities(), Last: total(last).Quantities(), Notes: r.Notes,
	}
	for _, decision := range r.Decisions {
		if decision.Action == v1alpha1.ActionChange {
			summary.Changes++
		}
	}
	for _, vm := range r.Cluster.Spec.VMs {
		summary.Targets = append(summary.Targets,
			r.target(vm.Name, func(point record.Point) string { return describe(point.VMs[vm.Name]) }))
	}
	for _, app := range r.Cluster.Apps {
		verdicts := map[tuner.Verdict]int{}
		for _, point := range r.History {
			verdicts[point.Apps[app.Name].Verdict]++
		}
		summary.Applications = append(summary.Applications,
			Outcome{app.Name, verdicts[tuner.Met], verdicts[tuner.Missed]})
		for _, p := range app.Parameters {
			summary.Targets = append(summary.Targets, r.parameterTarget(app.Name, p))
		}
	}
	return summary
}

func (r *Run) parameterTarget(app string, p parameter.Parameter) Target {
	return r.target(app+"/"+p.Name, func(point record.Point) string {
		if value, known := point.Apps[app].Parameters[p.Name]; known {
			return p.Scale.Display(value)
		}
		return ""
	})
}

func (r *Run) target(name string, value func(record.Point) string) Target {
	target := Target{Name: name}
	for i := 0; i < len(r.History) && target.First == ""; i++ {
		target.First = value(r.History[i])
	}
	for i := len(r.History) - 1; i >= 0 && target.Last == ""; i-- {
		target.Last = value(r.History[i])
	}
	return target
}

func total(point record.Point) (sum resources.Size) {
	for _, vm := range point.VMs {
		sum = sum.Plus(vm.Total())
	}
	return sum
}
