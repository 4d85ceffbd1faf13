package xen

import (
	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
)

const (
	selector = `{` + protocol.LabelNamespace + `="$namespace",` + protocol.LabelDomain + `=~"$vm"}[$window]`
	sumOf    = `sum by (` + protocol.LabelDomain + `) `
	maxOf    = `max by (` + protocol.LabelDomain + `) `

	cpuUsed     = `increase(` + protocol.MetricCPUUsed + selector + `)`
	cpuAllowed  = `increase(` + protocol.MetricCPUAllowed + selector + `)`
	memoryShare = `max_over_time(` + protocol.MetricMemory + selector + `)`
	cpuSize     = protocol.MetricCPUSize + selector
	memorySize  = protocol.MetricMemorySize + selector
)

var usage = v1alpha1.UsageQueries{
	CPU:    `clamp_max(` + sumOf + `(` + cpuUsed + `) / ` + sumOf + `(` + cpuAllowed + `), 1)`,
	Memory: maxOf + `(` + memoryShare + `)`,
}

var pastSize = platform.SizeQueries{
	CPU:    maxOf + `(max_over_time(` + cpuSize + `))`,
	Memory: maxOf + `(max_over_time(` + memorySize + `))`,
}

// Shares are multiplied by the window's smallest size, so that a share of it is never taken for one of a larger.
var bulk = platform.BulkQueries{
	By:        protocol.LabelDomain,
	UsedCores: maxOf + `(` + cpuUsed + ` / (` + cpuAllowed + ` > 0) * min_over_time(` + cpuSize + `))`,
	UsedBytes: maxOf + `(` + memoryShare + ` * min_over_time(` + memorySize + `))`,
	Cores:     pastSize.CPU,
	Bytes:     pastSize.Memory,
}
