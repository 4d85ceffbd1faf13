// Package explain tells from status alone how a policy fares, and why CoTuner acted or waits.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/fault"
)

// Summary is one policy in one line.
type Summary struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Mode      v1alpha1.Mode `json:"mode,omitempty"`
	Ready     bool          `json:"ready"`
	// SLO is the reason of the condition SLOMet.
	SLO string `json:"slo,omitempty"`
	// Machines counts the running ones. Current and Recommended are their sums.
	Machines    int32             `json:"machines"`
	Current     *v1alpha1.Size    `json:"current,omitempty"`
	Recommended *v1alpha1.Size    `json:"recommended,omitempty"`
	Saved       *v1alpha1.Savings `json:"saved,omitempty"`
	Monthly     *v1alpha1.Monthly `json:"monthly,omitempty"`
	Prices      *v1alpha1.Prices  `json:"prices,omitempty"`
	// PlannedMoves counts the planned migrations.
	PlannedMoves int `json:"plannedMoves,omitempty"`
	// Why gives the first problem, or else what CoTuner is doing or waiting for.
	Why      string    `json:"why"`
	Problems []Problem `json:"problems,omitempty"`
}

// Problem is something that needs the user.
type Problem struct {
	Object  string       `json:"object"`
	Reason  fault.Reason `json:"reason"`
	Message string       `json:"message"`
}

// Summarize reads a policy's status.
func Summarize(p manifest.Policy, now time.Time) Summary {
	summary := Summary{Namespace: p.Key.Namespace, Name: p.Key.Name}
	if p.Cluster == nil {
		_, missing := p.Resolve()
		summary.Why = missing.Message
		summary.Problems = []Problem{{"AppTuning " + p.Apps[0].Name, missing.Reason, missing.Message}}
		return summary
	}
	status := p.Cluster.Status
	summary.Mode, summary.Current, summary.Saved = p.Cluster.Spec.Mode, status.Allocated, status.Saved
	summary.PlannedMoves = len(status.Moves)
	summary.SLO = condition(status.Conditions, v1alpha1.ConditionSLOMet).Reason
	summary.Monthly, summary.Prices = status.Monthly, status.Prices
	summary.Machines, summary.Recommended = status.Machines, status.Recommended
	// An older operator leaves the sums to the reader.
	if status.Monthly == nil {
		summary.Machines, summary.Recommended = totals(status.VMs)
	}
	summary.Ready = meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	for _, app := range p.Apps {
		summary.Ready = summary.Ready && meta.IsStatusConditionTrue(app.Status.Conditions, v1alpha1.ConditionReady)
	}
	summary.Problems = problems(p, now)
	summary.Why = doing(p)
	if len(summary.Problems) > 0 {
		summary.Why = summary.Problems[0].Message
	}
	return summary
}

func condition(conditions []metav1.Condition, kind string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(conditions, kind), &metav1.Condition{})
}

// totals sums the machines and the recommended sizes. A VM with no recommendation counts at its present size.
func totals(vms []v1alpha1.VMStatus) (machines int32, recommended *v1alpha1.Size) {
	var sum v1alpha1.Size
	for _, vm := range vms {
		machines += vm.Replicas
		if vm.Recommended != nil {
			recommended = &sum
		}
		if size := cmp.Or(vm.Recommended, vm.Current); size != nil {
			for range cmp.Or(vm.RecommendedReplicas, vm.Replicas) {
				sum.CPU.Add(size.CPU)
				sum.Memory.Add(size.Memory)
			}
		}
	}
	return machines, recommended
}

// doing says what the loop is busy with, whatever its problems.
func doing(p manifest.Policy) string {
	spec, status := p.Cluster.Spec, p.Cluster.Status
	settled := condition(status.Conditions, v1alpha1.ConditionSettled)
	waiting := slices.IndexFunc(status.VMs, func(vm v1alpha1.VMStatus) bool { return vm.Message != "" })
	switch {
	case spec.Suspend || settled.Reason == "":
		return cmp.Or(condition(status.Conditions, v1alpha1.ConditionReady).Message, "the operator has not seen it yet")
	case status.Intervals == 0:
		return fmt.Sprintf("measuring; the first interval takes %s", interval(p.Cluster))
	case spec.Mode == v1alpha1.ModeRecommend && advises(p):
		return "waiting for you: set mode: Auto to apply the recommendation, or take it to Git with export"
	case len(status.Moves) > 0 && status.Moves[0].Started != nil:
		move := status.Moves[0]
		return fmt.Sprintf("moving %s from %s to %s: %s", move.Machine, move.From, move.To, move.Reason)
	case settled.Status != metav1.ConditionTrue:
		return settled.Message
	case waiting >= 0:
		return fmt.Sprintf("VM %s: %s", status.VMs[waiting].Name, status.VMs[waiting].Message)
	}
	return settled.Message
}

func advises(p manifest.Policy) bool {
	for _, app := range p.Apps {
		for _, parameter := range app.Status.Parameters {
			if parameter.Recommended != "" && parameter.Recommended != parameter.Current {
				return true
			}
		}
	}
	status := p.Cluster.Status
	return len(status.Moves) > 0 || slices.ContainsFunc(status.VMs, func(vm v1alpha1.VMStatus) bool {
		resized := vm.Recommended != nil && !equality.Semantic.DeepEqual(vm.Recommended, vm.Current)
		return resized || cmp.Or(vm.RecommendedReplicas, vm.Replicas) != vm.Replicas
	})
}
