package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
)

// Everything in a record is kept by name, so an edit that joins or parts groups can deal it out anew.

// KeptDecisions is as many as status may hold.
const KeptDecisions = 20

// Join makes one record of those of several groups. It has no window, as theirs began at different times.
func Join(records ...*Record) *Record {
	whole := &Record{VMs: map[string]*VM{}, Apps: map[string]*App{}}
	var histories []History
	for _, part := range records {
		whole.Add(part.State)
		whole.Relocation.Add(part.Relocation)
		maps.Copy(whole.VMs, part.VMs)
		maps.Copy(whole.Apps, part.Apps)
		whole.Operations = append(whole.Operations, part.Operations...)
		whole.Requests = append(whole.Requests, part.Requests...)
		whole.PlacementFault = cmp.Or(whole.PlacementFault, part.PlacementFault)
		whole.Savings = whole.Savings.Plus(part.Savings)
		whole.Intervals = max(whole.Intervals, part.Intervals)
		whole.Decisions = Latest(whole.Decisions, part.Decisions)
		histories = append(histories, part.History)
	}
	whole.History = Merge(histories...)
	return whole
}

// Latest keeps the newest of some decisions, newest first. One that names no target may be in both, and is kept once.
func Latest(a, b []v1alpha1.Decision) []v1alpha1.Decision {
	all := slices.Clone(a)
	for _, decision := range b {
		same := func(other v1alpha1.Decision) bool { return equality.Semantic.DeepEqual(other, decision) }
		if decision.Target != "" || !slices.ContainsFunc(a, same) {
			all = append(all, decision)
		}
	}
	slices.SortStableFunc(all, func(a, b v1alpha1.Decision) int { return b.Time.Compare(a.Time.Time) })
	return all[:min(len(all), KeptDecisions)]
}

// Part is what the record holds about some members. Savings are not kept by name, so it has none.
func (r *Record) Part(members policy.Members) *Record {
	part := &Record{
		State: r.State.Part(members.VMs, members.Apps), Relocation: r.Relocation.Part(members.VMs),
		VMs: only(r.VMs, members.VMs), Apps: only(r.Apps, members.Apps),
		PlacementFault: r.PlacementFault, Intervals: r.Intervals,
	}
	for _, op := range r.Operations {
		if slices.Contains(members.VMs, op.Target.VM) {
			part.Operations = append(part.Operations, op)
		}
	}
	for _, request := range r.Requests {
		if slices.Contains(members.VMs, request.VM) || slices.Contains(members.Apps, request.App) {
			part.Requests = append(part.Requests, request)
		}
	}
	for _, point := range r.History {
		point.VMs, point.Apps = only(point.VMs, members.VMs), only(point.Apps, members.Apps)
		part.History = part.History.Add(point)
	}
	for _, decision := range r.Decisions {
		name, _, _ := strings.Cut(decision.Target, "/")
		if name == "" || slices.Contains(members.VMs, name) || slices.Contains(members.Apps, name) {
			part.Decisions = append(part.Decisions, decision)
		}
	}
	return part
}

func only[T *VM | *App | VMPoint | AppPoint](all map[string]T, names []string) (kept map[string]T) {
	for _, name := range names {
		if value, found := all[name]; found {
			tuner.Put(&kept, name, value)
		}
	}
	return kept
}
