// Package protocol holds the rules that the operator and the Xen agent share.
package protocol

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/fault"
)

// The conditions of XenHost and XenDomain.
const (
	// Ready means that an agent reports on the object and may write to it.
	Ready = "Ready"
	// Applied answers a XenDomain's latest request. It is Unknown while the agent works on it.
	Applied = "Applied"
)

// The metrics that the agent exports for each domain, and their labels. The namespace label has a
// prefix because Prometheus gives the plain name to the agent's own pod.
const (
	MetricCPUUsed    = "cotuner_xen_domain_cpu_used_seconds_total"
	MetricCPUAllowed = "cotuner_xen_domain_cpu_allowed_seconds_total"
	MetricMemory     = "cotuner_xen_domain_memory_utilization_ratio"
	MetricCPUSize    = "cotuner_xen_domain_cpu_cores"
	MetricMemorySize = "cotuner_xen_domain_memory_bytes"
	LabelNamespace   = "domain_namespace"
	LabelDomain      = "domain"
)

const (
	// StaleAfter is the age at which an agent's report no longer counts.
	StaleAfter = time.Minute
	// ResizeTimeout is how long a guest has to follow a resize before the agent takes it back.
	ResizeTimeout = 2 * time.Minute
)

// Silence says why nothing is known of a host, or is empty if its report is fresh.
func Silence(host *v1alpha1.XenHost, now time.Time) string {
	reported := host.Status.ReportedAt
	ready := meta.FindStatusCondition(host.Status.Conditions, Ready)
	switch {
	case reported != nil && now.Sub(reported.Time).Abs() < StaleAfter:
		return ""
	case ready != nil && ready.Reason == string(fault.XLFailed):
		return fmt.Sprintf("the agent cannot read host %s: %s", host.Name, ready.Message)
	case reported == nil:
		return fmt.Sprintf("no agent has reported on host %s; run cotuner xen-agent --host %[1]s in its dom0",
			host.Name)
	}
	return fmt.Sprintf(
		"the last report on host %s is dated %s; check its agent, its way to the API server and its clock",
		host.Name, calendar.Format(reported.UTC()))
}

// Grant finds a host's grant for a XenDomain.
func Grant(host *v1alpha1.XenHost, key types.NamespacedName) (v1alpha1.XenGrant, bool) {
	for _, grant := range host.Spec.Domains {
		if Key(grant) == key {
			return grant, true
		}
	}
	return v1alpha1.XenGrant{}, false
}

// Key names the XenDomain of a grant.
func Key(grant v1alpha1.XenGrant) types.NamespacedName {
	return types.NamespacedName{Namespace: grant.Namespace, Name: grant.Name}
}

// NotGranted is the message for a XenDomain that has no grant.
func NotGranted(key types.NamespacedName) string {
	return fmt.Sprintf(
		"no XenHost grants domain %s to namespace %s; ask the host's administrator to list it in spec.domains",
		key.Name, key.Namespace)
}

// Answer is the agent's last word on a domain's latest request, or nil while the request is open.
func Answer(domain *v1alpha1.XenDomain) *metav1.Condition {
	applied := meta.FindStatusCondition(domain.Status.Conditions, Applied)
	if applied == nil || applied.ObservedGeneration != domain.Generation || applied.Status == metav1.ConditionUnknown {
		return nil
	}
	return applied
}
