// Package report sums up a run of intervals, live or simulated, and draws it as one HTML page.
package report

import (
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Run is what happened under one policy.
type Run struct {
	Cluster   *policy.Cluster
	Simulated bool
	// History has at least one interval.
	History record.History
	// Decisions are newest first.
	Decisions []v1alpha1.Decision
	Savings   record.Savings
	// Harm is known only of a simulation.
	Harm  *Harm
	Notes []string
}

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

// Summarize counts up the run.
func (r *Run) Summarize() Summary {
	first, last := r.History[0], r.History[len(r.History)-1]
	summary := Summary{
		Name: r.Cluster.Name, From: first.Time.UTC(), To: last.Time.UTC(), Intervals: len(r.History),
		Harm: r.Harm, Saved: r.Savings,
		First: total(first).Quantities(), Last: total(last).Quantities(), Notes: r.Notes,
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
			summary.Targets = append(summary.Targets, r.target(app.Name+"/"+p.Name, func(point record.Point) string {
				if value, known := point.Apps[app.Name].Parameters[p.Name]; known {
					return p.Scale.Display(value)
				}
				return ""
			}))
		}
	}
	return summary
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
		sum = sum.Plus(vm.Times(int64(vm.Replicas)))
	}
	return sum
}
