package kubevirt

import "cotuner.io/cotuner/api/v1alpha1"

const (
	ofVM      = `{namespace="$namespace",name="$vm"}[$window]`
	vCPURates = `rate(kubevirt_vmi_vcpu_seconds_total` + ofVM + `)`

	// Every migration starts new series, so both queries aggregate. The vCPUs are counted in the same window,
	// because a plain selector would still see those of a larger boot for five minutes.
	cpuUsage = `sum(` + vCPURates + `) / count(count by (id) (` + vCPURates + `))`
	// Memory is the window's peak. Despite its name, available_bytes is the guest's total.
	memoryUsage = `1 - min(min_over_time(kubevirt_vmi_memory_usable_bytes` + ofVM + `))` +
		` / max(max_over_time(kubevirt_vmi_memory_available_bytes` + ofVM + `))`
)

func (s *state) usageQueries() v1alpha1.UsageQueries {
	if s.before16() {
		// These versions count milliseconds as seconds.
		return v1alpha1.UsageQueries{CPU: cpuUsage + ` / 1000`, Memory: memoryUsage}
	}
	return v1alpha1.UsageQueries{CPU: cpuUsage, Memory: memoryUsage}
}
