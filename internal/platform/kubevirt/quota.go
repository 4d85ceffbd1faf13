package kubevirt

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// quotaNames maps what a quota can cap to what a pod takes.
var quotaNames = map[corev1.ResourceName]int{
	"cpu": cpuRequest, "requests.cpu": cpuRequest, "limits.cpu": cpuLimit,
	"memory": memoryRequest, "requests.memory": memoryRequest, "limits.memory": memoryLimit,
	"hugepages-2Mi": pages2Mi, "requests.hugepages-2Mi": pages2Mi,
	"hugepages-1Gi": pages1Gi, "requests.hugepages-1Gi": pages1Gi,
	"pods": podCount, "count/pods": podCount,
}

// addQuotaRules counts both pods of a migration, but only the new one of a restart.
func (s *state) addQuotaRules(r *rules, desiredSize resources.Size) {
	launcher := s.pods.launcher(s.vmi)
	need, restated := s.footprint(launcher, live), s.footprint(launcher, restart)
	for _, quota := range s.quotas {
		if !s.inScope(&quota.Spec) {
			continue
		}
		free := unlimited()
		for name, hard := range quota.Spec.Hard {
			if kind, capped := quotaNames[name]; capped {
				free[kind] = min(free[kind], amount(kind, hard)-amount(kind, quota.Status.Used[name]))
			}
		}
		beside, instead := need.within(free, desiredSize), restated.within(free.plus(1, launcher.takes), desiredSize)
		r.add(live, beside, fault.New("Quota",
			"a live resize runs a second pod of the whole new size, and ResourceQuota %s has room for %s; raise it",
			quota.Name, describe(beside, desiredSize)))
		r.add(restart, instead, fault.New("Quota", "after a restart ResourceQuota %s would have room for %s; raise it",
			quota.Name, describe(instead, desiredSize)))
	}
}

// inScope reports whether a quota counts the VM's pod. In doubt, it does.
func (s *state) inScope(quota *corev1.ResourceQuotaSpec) bool {
	scopes := slices.Clone(ptr.Deref(quota.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions)
	for _, name := range quota.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: name})
	}
	class := s.vmi.Spec.PriorityClassName
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool {
		if scope.ScopeName == corev1.ResourceQuotaScopePriorityClass && class != "" {
			listed := slices.Contains(scope.Values, class)
			return scope.Operator == corev1.ScopeSelectorOpIn && !listed ||
				scope.Operator == corev1.ScopeSelectorOpNotIn && listed
		}
		return scope.ScopeName == corev1.ResourceQuotaScopeTerminating ||
			scope.ScopeName == corev1.ResourceQuotaScopeBestEffort
	})
}
