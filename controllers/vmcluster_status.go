package controllers

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/price"
)

func describeCluster(cluster *policy.Cluster, report cycle.Report) func(*v1alpha1.VMClusterStatus, conditions) {
	return func(status *v1alpha1.VMClusterStatus, c conditions) { fillCluster(status, c, cluster, report) }
}

func fillCluster(status *v1alpha1.VMClusterStatus, c conditions, cluster *policy.Cluster, report cycle.Report) {
	status.Intervals, status.Decisions, status.VMs = report.Intervals, report.Decisions, nil
	var missing, held, unmeasured []*fault.Fault
	for _, vm := range report.VMs {
		if vm.Missing != nil && vm.Missing.Reason != fault.VMStopped {
			missing = append(missing, vm.Missing.About("VM "+vm.Name))
		}
		held = append(held, vm.Held.About("VM "+vm.Name))
		unmeasured = append(unmeasured, vm.UsageFault)
	}
	held = append(held, report.FreezeFault)
	status.Requests = requestStatuses(cluster, report.Requests)
	status.VMCount = int32(len(report.VMs))
	for _, vm := range notable(report.VMs, cluster.Prices) {
		status.VMs = append(status.VMs, vmStatus(vm))
	}
	for _, app := range report.Apps {
		unmeasured = append(unmeasured, queryFault(app).About("AppTuning "+app.Name))
	}
	describeTotals(status, cluster.Prices, report)

	c.remove(v1alpha1.ConditionStalled)
	fitted := cluster.Fitted(report.Cadence)
	status.EffectiveInterval = &metav1.Duration{Duration: fitted.Interval}
	reason, message := operating(fitted)
	c.setUnless(v1alpha1.ConditionReady, fault.Reason(reason), message, missing...)
	c.setUnless(v1alpha1.ConditionTunable, "Tunable", "nothing stands in the way of resizing", held...)
	setMetricsAvailable(c, report.Intervals > 0, unmeasured...)
	setClusterSLO(c, report.Apps)
	describeMoves(status, c, cluster, report)
	c.setUnless(v1alpha1.ConditionSettled, "Settled", "no change is under way or being sought",
		unsettled(cluster, report))
}

// notable is as many VMs as status may hold: those in trouble, and then those furthest from their advice.
func notable(vms []cycle.VMReport, prices price.Prices) []cycle.VMReport {
	const shown = 128
	if len(vms) <= shown {
		return vms
	}
	notice := func(vm cycle.VMReport) float64 {
		if vm.Missing != nil && vm.Missing.Reason != fault.VMStopped {
			return math.Inf(1)
		}
		return math.Abs(prices.Monthly(vm.Possible.Guests))
	}
	vms = slices.SortedStableFunc(slices.Values(vms), func(a, b cycle.VMReport) int {
		return cmp.Compare(notice(b), notice(a))
	})[:shown]
	slices.SortFunc(vms, func(a, b cycle.VMReport) int { return cmp.Compare(a.Name, b.Name) })
	return vms
}

func operating(cluster *policy.Cluster) (reason, message string) {
	if len(cluster.Spec.VMs) == 0 {
		return "NoVMs", "no VM matches, or each that does belongs to another entry"
	}
	reason, message = "Tuning", fmt.Sprintf("tuning every %s", cluster.Interval)
	if !cluster.Auto() {
		reason = "Recommending"
		message = fmt.Sprintf("recommending every %s; the VMCluster's mode Auto would apply the advice",
			cluster.Interval)
	}
	if why := cluster.Lengthened(); why != "" {
		message += "; " + why
	}
	return reason, message
}

func vmStatus(vm cycle.VMReport) v1alpha1.VMStatus {
	status := v1alpha1.VMStatus{
		Name: vm.Name, Replicas: int32(vm.Replicas), RecommendedReplicas: int32(vm.RecommendedReplicas),
		Message: clip(vm.Message()), Evidence: clip(vm.Evidence), Method: vm.Method,
	}
	status.CPUPercent, status.MemoryPercent = vm.Usage.Percents()
	if vm.Missing == nil {
		status.Current = new(vm.Size.Quantities())
	}
	if vm.Original != nil {
		status.Original = new(vm.Original.Quantities())
	}
	if vm.Recommended != nil {
		status.Recommended = new(vm.Recommended.Quantities())
	}
	return status
}

const reasonNotMeasured = "NotYetMeasured"

func setMetricsAvailable(c conditions, measured bool, faults ...*fault.Fault) {
	if !measured {
		c.set(v1alpha1.ConditionMetricsAvailable, metav1.ConditionUnknown, reasonNotMeasured,
			"the first interval has not ended")
		return
	}
	c.setUnless(v1alpha1.ConditionMetricsAvailable, "Available", "no query failed in the last interval", faults...)
}

// setClusterSLO reports the applications that fare worst.
func setClusterSLO(c conditions, apps []cycle.AppReport) {
	if len(apps) == 0 {
		c.remove(v1alpha1.ConditionSLOMet)
		return
	}
	worstFirst := []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown, metav1.ConditionTrue}
	verdicts := make([]metav1.Condition, len(apps))
	for i, app := range apps {
		verdicts[i] = sloCondition(app)
		verdicts[i].Message = app.Name + ": " + verdicts[i].Message
	}
	slices.SortStableFunc(verdicts, func(a, b metav1.Condition) int {
		return cmp.Compare(slices.Index(worstFirst, a.Status), slices.Index(worstFirst, b.Status))
	})
	var messages []string
	for _, verdict := range verdicts {
		if verdict.Status == verdicts[0].Status {
			messages = append(messages, verdict.Message)
		}
	}
	c.set(v1alpha1.ConditionSLOMet, verdicts[0].Status, fault.Reason(verdicts[0].Reason), strings.Join(messages, "\n"))
}

func unsettled(cluster *policy.Cluster, report cycle.Report) *fault.Fault {
	switch {
	case report.Applying != nil:
		return report.Applying
	case report.Intervals == 0:
		return fault.New(reasonNotMeasured, "the first interval has not ended")
	}
	for _, app := range report.Apps {
		if !app.Last.Report.Settled && cluster.Spec.Goal != v1alpha1.GoalUtilization {
			return fault.New(fault.Searching, "%s: %s", app.Name, app.Last.Report.Summary)
		}
	}
	return nil
}
