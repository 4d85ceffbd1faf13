package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/fault"
)

// problems lists each cause once, the gravest first, although several conditions repeat it.
func problems(p manifest.Policy, now time.Time) []Problem {
	cluster := "VMCluster " + p.Key.Name
	found := silence(p, now)
	add := func(object string, c metav1.Condition) {
		if c.Status != metav1.ConditionFalse {
			return
		}
		for line := range strings.Lines(c.Message) {
			line = strings.TrimSpace(line)
			if !slices.ContainsFunc(found, func(known Problem) bool {
				return strings.HasSuffix(line, known.Message) || strings.HasSuffix(known.Message, line)
			}) {
				found = append(found, Problem{object, fault.Reason(c.Reason), line})
			}
		}
	}
	add(cluster, condition(p.Cluster.Status.Conditions, v1alpha1.ConditionReady))
	appsReady := true
	kinds := []string{v1alpha1.ConditionReady, v1alpha1.ConditionMetricsAvailable, v1alpha1.ConditionTunable}
	for _, kind := range kinds {
		for _, app := range p.Apps {
			c := condition(app.Status.Conditions, kind)
			add("AppTuning "+app.Name, c)
			appsReady = appsReady && (kind != v1alpha1.ConditionReady || c.Status != metav1.ConditionFalse)
		}
		// That no working AppTuning covers a VM only follows from the fault in one.
		if c := condition(p.Cluster.Status.Conditions, kind); appsReady || fault.Reason(c.Reason) != fault.NotCovered {
			add(cluster, c)
		}
	}
	return found
}

// silence notices an operator that does not answer, as status then describes the past.
func silence(p manifest.Policy, now time.Time) []Problem {
	const patience = 30 * time.Second
	cluster := p.Cluster
	var edited time.Time
	for _, entry := range cluster.ManagedFields {
		if entry.Time != nil && entry.Subresource == "" && entry.Time.After(edited) {
			edited = entry.Time.Time
		}
	}
	silent := cluster.Status.ObservedGeneration < cluster.Generation && now.Sub(edited) > patience
	if !silent && !overdue(p, now) {
		return nil
	}
	const message = "the operator does not report on it, so what is shown may be old; " +
		"check that the manager runs, and that its namespaces and label selector cover this VMCluster"
	return []Problem{{"VMCluster " + cluster.Name, fault.OperatorSilent, message}}
}

// interval falls back on the spec's, as an older operator reports none.
func interval(cluster *v1alpha1.VMCluster) time.Duration {
	return cmp.Or(cluster.Status.EffectiveInterval, cluster.Spec.Interval).Duration
}

// overdue reports whether measuring has stopped though no change is being applied.
func overdue(p manifest.Policy, now time.Time) bool {
	settled := condition(p.Cluster.Status.Conditions, v1alpha1.ConditionSettled)
	patience := 3*interval(p.Cluster) + time.Minute
	operating := settled.Status != metav1.ConditionTrue && fault.Reason(settled.Reason) != fault.Searching
	if operating || now.Sub(settled.LastTransitionTime.Time) < patience {
		return false
	}
	decisions := p.Cluster.Status.Decisions
	// An operation may have ended just now, after the longest migration.
	lastChanged := len(decisions) > 0 && decisions[0].Action == v1alpha1.ActionChange
	if lastChanged && now.Sub(decisions[0].Time.Time) < patience+time.Hour {
		return false
	}
	return slices.ContainsFunc(p.Apps, func(app v1alpha1.AppTuning) bool {
		return app.Status.Measured != nil && now.Sub(app.Status.Measured.Time.Time) > patience
	})
}
