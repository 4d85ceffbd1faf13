package cycle

import (
	"cmp"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Report is the state of a group after a pass, or that of several groups together.
type Report struct {
	Schedule

	// Measured is set if the pass ended in a decision, Late after it was due.
	Measured bool
	Late     time.Duration
	// Decided holds what the pass logged.
	Decided []v1alpha1.Decision

	// Restored means that deleted objects may go: their originals are back, as far as they can be.
	Restored bool
	// FreezeFault names a VM that a freeze lists in vain.
	FreezeFault *fault.Fault
	// Applying says what the operations in progress wait for. It is nil if there are none.
	Applying *fault.Fault

	// Cadence is that of the group whose interval it lengthens most.
	Cadence   prometheus.Cadence
	Intervals int64
	Savings   record.Savings
	// Decisions are the latest, newest first.
	Decisions []v1alpha1.Decision

	Requests []v1alpha1.RequestStatus

	// Moving holds the moves that are under way.
	Moving         []ActiveMove
	Placement      relocation.State
	PlacementFault *fault.Fault

	VMs  []VMReport
	Apps []AppReport
}

// ActiveMove is a move that has begun.
type ActiveMove struct {
	relocation.Move

	Started time.Time
}

// Join makes one report of the latest of each of a cluster's groups, in the order of its policy.
// It leaves out what concerns a single pass.
func Join(cluster *policy.Cluster, reports ...Report) Report {
	whole := Report{Restored: true}
	for _, part := range reports {
		whole.Restored = whole.Restored && part.Restored
		whole.Applying = cmp.Or(whole.Applying, part.Applying)
		whole.FreezeFault = cmp.Or(whole.FreezeFault, part.FreezeFault)
		whole.Cadence = whole.Cadence.Slower(part.Cadence)
		whole.Intervals = max(whole.Intervals, part.Intervals)
		whole.Savings = whole.Savings.Plus(part.Savings)
		whole.Decisions = record.Latest(whole.Decisions, part.Decisions)
		whole.Requests = append(whole.Requests, part.Requests...)
		whole.Moving = append(whole.Moving, part.Moving...)
		whole.Placement.Add(part.Placement)
		whole.PlacementFault = cmp.Or(whole.PlacementFault, part.PlacementFault)
		whole.VMs = append(whole.VMs, part.VMs...)
		whole.Apps = append(whole.Apps, part.Apps...)
	}
	position := make(map[string]int, len(cluster.Spec.VMs))
	for i, vm := range cluster.Spec.VMs {
		position[vm.Name] = i
	}
	slices.SortFunc(whole.VMs, func(a, b VMReport) int { return position[a.Name] - position[b.Name] })
	slices.SortFunc(whole.Apps, func(a, b AppReport) int { return cmp.Compare(a.Name, b.Name) })
	return whole
}

// Totals are sums over VMs.
type Totals struct {
	Machines       int
	Allocated      resources.Size
	Made, Possible record.Saving
}

// Totals adds up the report's VMs.
func (r Report) Totals() (sum Totals) {
	for _, vm := range r.VMs {
		sum.Machines, sum.Allocated = sum.Machines+vm.Replicas, sum.Allocated.Plus(vm.Total)
		sum.Made, sum.Possible = sum.Made.Plus(vm.Made), sum.Possible.Plus(vm.Possible)
	}
	return sum
}

// VMReport is the state of one entry of spec.vms.
type VMReport struct {
	Name     string
	Replicas int
	// RecommendedReplicas is zero for an entry that is not scaled.
	RecommendedReplicas int64
	// Size is that of one replica, and Total that of all.
	Size, Total resources.Size
	Recommended *resources.Size
	// Method is what the change to Recommended takes.
	Method   v1alpha1.Method
	Original *record.VMPoint
	// Made is what the VM has less than at first, and Possible what its advice would save on top.
	Made, Possible record.Saving
	Usage          tuner.Usage
	// UsageFault says why use is unknown, in the last window or in the past.
	UsageFault *fault.Fault
	// Missing says why the entry has no machine, and Held why it cannot be tuned freely.
	Missing, Held *fault.Fault
	// Waiting says why it is not at its recommended size, if nothing else does.
	Waiting string
	// Evidence is what Recommended rests on. Deferred says what a saving waits for, and until when.
	Evidence, Deferred string
}

// Message says why the entry is not at its recommended size, and what a saving waits for.
func (r VMReport) Message() string {
	obstacle := r.Waiting
	if r.Held != nil {
		obstacle = fault.Unnamed(r.Name, r.Held.Message)
	}
	if obstacle == "" || r.Deferred == "" {
		return obstacle + r.Deferred
	}
	return r.Deferred + "; " + obstacle
}

// AppReport is the state of one AppTuning.
type AppReport struct {
	// Cadence is that of its group.
	Cadence prometheus.Cadence

	policy.App

	// Blocked says why the application is not tuned at all.
	Blocked *fault.Fault
	// Unread says why its past cannot be read.
	Unread     *fault.Fault
	Last       record.App
	Parameters []ParameterReport
}

// ParameterReport is the state of one parameter. A value that is unknown is nil.
type ParameterReport struct {
	Name                                   string
	Scale                                  parameter.Scale
	Current, Stored, Original, Recommended *int64
	// Broken needs the user's attention. Held also covers what passes by itself.
	Broken, Held *fault.Fault
	// Waiting says why it is left alone, where nothing is wrong.
	Waiting string
}
