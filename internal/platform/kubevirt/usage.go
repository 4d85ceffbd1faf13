package kubevirt

import (
	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
)

const (
	ofVM      = `{namespace="$namespace",name="$vm"}[$window]`
	vCPURates = `rate(kubevirt_vmi_vcpu_seconds_total` + ofVM + `)`
	// The vCPUs are counted in the window, because a plain selector would still see those of a larger boot
	// for five minutes.
	vCPUs = `count(count by (id) (` + vCPURates + `))`
	// Despite its name, available_bytes is the guest's total.
	guestTotal = `max(max_over_time(kubevirt_vmi_memory_available_bytes` + ofVM + `))`

	// Every migration starts new series, so all queries aggregate.
	cpuUsage = `sum(` + vCPURates + `) / ` + vCPUs
	// Memory is the window's peak.
	memoryUsage = `1 - min(min_over_time(kubevirt_vmi_memory_usable_bytes` + ofVM + `)) / ` + guestTotal
	// Cache is what the guest could free but has not. cached_bytes would also count shared memory, which is in use.
	cacheUsage = `clamp_min(max(avg_over_time(kubevirt_vmi_memory_usable_bytes` + ofVM + `))` +
		` - max(avg_over_time(kubevirt_vmi_memory_unused_bytes` + ofVM + `)), 0) / ` + guestTotal

	// During a migration both nodes report the vCPUs, and their rates add up to more than was used.
	onOneNode = `count(count by (node) (count_over_time(kubevirt_vmi_vcpu_seconds_total` + ofVM + `))) == 1`
	// A guest without a balloon driver reports no total, but its owner may have another query for its use.
	allocation = `max(max_over_time(kubevirt_vmi_memory_domain_bytes` + ofVM + `))`
)

var pastSize = platform.SizeQueries{CPU: vCPUs + ` and ` + onOneNode, Memory: guestTotal + ` or ` + allocation}

func (s *state) usageQueries() v1alpha1.UsageQueries {
	queries := v1alpha1.UsageQueries{CPU: cpuUsage, Memory: memoryUsage, Cache: cacheUsage}
	if s.before16() {
		// These versions count milliseconds as seconds.
		queries.CPU += ` / 1000`
	}
	return queries
}
