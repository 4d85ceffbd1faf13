package kubevirt

import (
	"fmt"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
)

// Every migration starts new series, so all queries aggregate.
const (
	ofVM      = `{namespace="$namespace",name=~"$vm"}[$window]`
	vCPUTime  = `kubevirt_vmi_vcpu_seconds_total` + ofVM
	vCPURates = `rate(` + vCPUTime + `)`
	// Two jobs that scrape one virt-handler, or two replicas of Prometheus, each have a series of every vCPU.
	vCPURatesOnce = `max by (name, node, id, state) (` + vCPURates + `)`
	// Despite its name, available_bytes is the guest's total.
	totalBytes  = `kubevirt_vmi_memory_available_bytes` + ofVM
	usableBytes = `kubevirt_vmi_memory_usable_bytes` + ofVM
	unusedBytes = `kubevirt_vmi_memory_unused_bytes` + ofVM

	// The vCPUs are counted in the window, because a plain selector would still see those of a larger boot
	// for five minutes.
	vCPUs      = `count by (name) (count by (name, id) (` + vCPURates + `))`
	guestTotal = `max by (name) (max_over_time(` + totalBytes + `))`

	cpuUsage = `sum by (name) (` + vCPURatesOnce + `) / ` + vCPUs
	// Memory is the window's peak.
	memoryUsage = `1 - min by (name) (min_over_time(` + usableBytes + `)) / ` + guestTotal
	// Cache is what the guest could free but has not. cached_bytes would also count shared memory, which is in use.
	cacheUsage = `clamp_min(max by (name) (avg_over_time(` + usableBytes + `))` +
		` - max by (name) (avg_over_time(` + unusedBytes + `)), 0) / ` + guestTotal

	// During a migration both nodes report the vCPUs, and their rates add up to more than was used.
	onOneNode = `count by (name) (count by (name, node) (count_over_time(` + vCPUTime + `))) == 1`
	// A guest without a balloon driver reports no total, but its owner may have another query for its use.
	allocation = `max by (name) (max_over_time(kubevirt_vmi_memory_domain_bytes` + ofVM + `))`
)

// hostUsage is the cores that the guests of a node use.
func hostUsage(node string) v1alpha1.WindowedQuery {
	return v1alpha1.WindowedQuery(fmt.Sprintf(
		`sum(max by (namespace, name, id, state) (rate(kubevirt_vmi_vcpu_seconds_total{node=%q}[$window])))`, node))
}

var pastSize = platform.SizeQueries{CPU: vCPUs + ` and ` + onOneNode, Memory: guestTotal + ` or ` + allocation}

func (s *state) usageQueries() v1alpha1.UsageQueries {
	return v1alpha1.UsageQueries{CPU: s.inSeconds(cpuUsage), Memory: memoryUsage, Cache: cacheUsage}
}

func (s *state) bulkQueries() platform.BulkQueries {
	return platform.BulkQueries{
		By: "name",
		// Of the two nodes of a migration, only the busier counts.
		UsedCores: s.inSeconds(`max by (name) (sum by (name, node) (` + vCPURatesOnce + `))`),
		// With the smallest total, memory that was plugged in during the window does not count as used.
		UsedBytes: `max by (name) (min_over_time(` + totalBytes + `) - min_over_time(` + usableBytes + `))`,
		CachedBytes: `clamp_min(max by (name) (avg_over_time(` + usableBytes + `)` +
			` - avg_over_time(` + unusedBytes + `)), 0)`,
		Cores: vCPUs,
		Bytes: pastSize.Memory,
	}
}

// inSeconds corrects a query of CPU time for the versions that count milliseconds as seconds.
func (s *state) inSeconds(query v1alpha1.WindowedQuery) v1alpha1.WindowedQuery {
	if s.before16() {
		return query + ` / 1000`
	}
	return query
}
