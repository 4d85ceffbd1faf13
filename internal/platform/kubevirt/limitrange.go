package kubevirt

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

// addLimitRangeRules keeps the VM's next pod admissible: it may ask for no more than a LimitRange's maximum,
// nor than the default limit that it would be given.
func (s *state) addLimitRangeRules(r *rules, desiredSize resources.Size) {
	// A restart never needs less than a live change.
	need := s.footprint(s.pods.launcher(s.vmi), restart)
	for _, limitRange := range s.limitRanges {
		most, cpus := unlimited(), int64(unbounded)
		for _, item := range limitRange.Spec.Limits {
			for request, limit := range map[int]int{cpuRequest: cpuLimit, memoryRequest: memoryLimit} {
				name := requestNames[request]
				if quantity, capped := item.Max[name]; capped {
					most[request] = min(most[request], amount(request, quantity))
					if s.hasLimit(name) {
						most[limit] = min(most[limit], amount(limit, quantity))
					}
				}
				if quantity, defaulted := item.Default[name]; defaulted && !s.hasLimit(name) {
					most[request] = min(most[request], amount(request, quantity))
					if request == cpuRequest {
						// CPUs beyond the limit would only be throttled.
						cpus = min(cpus, max(quantity.MilliValue(), s.size.CPU))
					}
				}
			}
		}
		span := need.within(most, desiredSize)
		span.Ceiling.CPU = min(span.Ceiling.CPU, cpus)
		r.add(live|restart, span,
			fault.New("LimitRange", "LimitRange %s leaves the VM's pod room for %s; raise its max and default",
				limitRange.Name, describe(span, desiredSize)))
	}
}

// hasLimit reports whether the VM's pod comes with a limit: the VM's own, or one that KubeVirt adds for
// dedicated CPUs and under a quota on limits.
func (s *state) hasLimit(name corev1.ResourceName) bool {
	_, own := s.template.Domain.Resources.Limits[name]
	return own || name == corev1.ResourceCPU && cpuOf(&s.template.Domain).DedicatedCPUPlacement ||
		slices.ContainsFunc(s.quotas, func(quota corev1.ResourceQuota) bool {
			_, capped := quota.Spec.Hard["limits."+name]
			return capped
		})
}
