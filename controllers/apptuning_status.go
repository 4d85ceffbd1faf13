package controllers

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

func stopApp(why standstill) func(*v1alpha1.AppTuningStatus, conditions) {
	return func(status *v1alpha1.AppTuningStatus, c conditions) {
		status.Measured, status.Forecast = nil, nil
		c.stop(why)
	}
}

func describeApp(cluster *policy.Cluster, app cycle.AppReport) func(*v1alpha1.AppTuningStatus, conditions) {
	return func(status *v1alpha1.AppTuningStatus, c conditions) { fillApp(status, c, cluster, app) }
}

func fillApp(status *v1alpha1.AppTuningStatus, c conditions, cluster *policy.Cluster, app cycle.AppReport) {
	status.Parameters = nil
	if app.Blocked != nil {
		stopApp(standstill{app.Blocked, app.Blocked.Reason == fault.InvalidSpec})(status, c)
		return
	}
	var broken, held []*fault.Fault
	for _, parameter := range app.Parameters {
		status.Parameters = append(status.Parameters, parameterStatus(parameter))
		broken = append(broken, parameter.Broken.About("parameter "+parameter.Name))
		held = append(held, parameter.Held.About("parameter "+parameter.Name))
	}
	status.Measured, status.Forecast = measurement(app), forecast(app.Last.Report.Forecast)

	c.remove(v1alpha1.ConditionStalled)
	reason, message := operating(cluster.Fitted(app.Cadence))
	c.setUnless(v1alpha1.ConditionReady, fault.Reason(reason), message, broken...)
	c.setUnless(v1alpha1.ConditionTunable, "Tunable", "every parameter can be set and confirmed", held...)
	setMetricsAvailable(c, !app.Last.Measured.IsZero(), queryFault(app))
	slo := sloCondition(app)
	if measured := status.Measured; measured != nil && measured.ResponseTime != nil {
		if doubt := policy.DoubtSLO(app.Spec.SLO.ResponseTime.Duration, measured.ResponseTime.Duration); doubt != nil {
			slo.Message += "; but " + doubt.Message
		}
	}
	c.set(v1alpha1.ConditionSLOMet, slo.Status, fault.Reason(slo.Reason), slo.Message)
}

func queryFault(app cycle.AppReport) *fault.Fault {
	if problem := app.Last.SampleFault; problem != nil && problem.Reason != fault.ConfigurationUnverified {
		return problem
	}
	return app.Unread
}

func sloCondition(app cycle.AppReport) metav1.Condition {
	report := app.Last.Report
	condition := metav1.Condition{
		Status:  metav1.ConditionUnknown,
		Reason:  string(report.Verdict),
		Message: report.Summary,
	}
	switch {
	case app.Blocked != nil:
		condition.Reason, condition.Message = string(tuner.Unknown), app.Blocked.Message
	case report.Verdict == "":
		condition.Reason, condition.Message = reasonNotMeasured, "the first interval has not ended"
	case report.Verdict == tuner.Met || report.Verdict == tuner.Idle:
		condition.Status = metav1.ConditionTrue
	case report.Verdict == tuner.Missed && report.Elsewhere:
		condition.Status, condition.Reason = metav1.ConditionFalse, "CauseElsewhere"
	case report.Verdict == tuner.Missed && report.ShortOf != "":
		condition.Status, condition.Reason = metav1.ConditionFalse, "OutOfCapacity"
		condition.Message = fmt.Sprintf("%s cannot meet every SLO, so weights decide: %s", report.ShortOf,
			report.Summary)
	case report.Verdict == tuner.Missed:
		condition.Status = metav1.ConditionFalse
	}
	return condition
}

func parameterStatus(parameter cycle.ParameterReport) v1alpha1.ParameterStatus {
	show := func(value *int64) string {
		if value == nil {
			return ""
		}
		return parameter.Scale.Display(*value)
	}
	status := v1alpha1.ParameterStatus{
		Name:        parameter.Name,
		Current:     show(parameter.Current),
		Stored:      show(parameter.Stored),
		Original:    show(parameter.Original),
		Recommended: show(parameter.Recommended),
		Message:     parameter.Waiting,
	}
	if parameter.Held != nil {
		status.Message = clip(parameter.Held.Message)
	}
	return status
}

func measurement(app cycle.AppReport) *v1alpha1.Measurement {
	sample := app.Last.Sample
	if sample == nil {
		return nil
	}
	measured := &v1alpha1.Measurement{
		Time:       metav1.NewTime(app.Last.Measured.Truncate(time.Second)),
		Throughput: guard.Figure(sample.Throughput),
	}
	if !sample.Silent {
		measured.ResponseTime = new(duration(sample.ResponseTime))
	}
	if app.Spec.Metrics.ErrorRatio != "" {
		measured.ErrorRatio = percentage(sample.ErrorRatio)
	}
	return measured
}

func forecast(predicted *tuner.Forecast) *v1alpha1.Forecast {
	if predicted == nil {
		return nil
	}
	return &v1alpha1.Forecast{
		Load: guard.Figure(predicted.Load), ResponseTime: duration(predicted.ResponseTime),
		Error: percentage(predicted.Error), NaiveError: percentage(predicted.NaiveError), Trusted: predicted.Trusted,
	}
}

func percentage(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// duration keeps three digits, which is more than a measurement has.
func duration(seconds float64) metav1.Duration {
	exact, unit := time.Duration(seconds*float64(time.Second)), time.Duration(1)
	for exact/unit >= 1000 {
		unit *= 10
	}
	return metav1.Duration{Duration: exact.Round(unit)}
}
