package agent

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xl"
)

// reportLife is how long a guest's report counts after the agent saw its heartbeat change.
const reportLife = 30 * time.Second

// usage turns successive snapshots into utilisation.
type usage struct {
	meters    map[types.NamespacedName]*meter
	published atomic.Pointer[[]prometheus.Metric]
}

// meter follows one grant. Its totals go on across reboots; its readings do not.
type meter struct {
	// used and allowed are in core-seconds. They advance together, so the ratio of their
	// increases is right whenever Prometheus scrapes.
	used, allowed float64
	boot          string
	cpu           cpuReading
	memory        memoryReading
}

type cpuReading struct {
	at         time.Time
	seconds    float64
	millicores int64
}

type memoryReading struct {
	// heartbeat and allocation are those of the last pass.
	heartbeat  string
	allocation int64
	used       int64
	at         time.Time
}

func (u *usage) measure(guests []*guest, reports map[int64]xl.Report, now time.Time) {
	meters := make(map[types.NamespacedName]*meter, len(guests))
	for _, guest := range guests {
		key := protocol.Key(guest.grant)
		m := u.meters[key]
		if m == nil {
			m = &meter{}
		}
		meters[key] = m
		running := guest.state == v1alpha1.XenDomainRunning
		if !running || m.boot != guest.boot {
			*m = meter{used: m.used, allowed: m.allowed, boot: guest.boot}
		}
		if running {
			m.readCPU(cpuReading{at: now, seconds: guest.CPUTime, millicores: sizeOf(guest.Domain).CPU})
			guest.memoryUsed = m.memory.read(reports[guest.ID], guest.Memory, now)
		}
	}
	u.meters = meters
}

func (m *meter) readCPU(reading cpuReading) {
	last := m.cpu
	if reading.millicores == last.millicores && reading.seconds >= last.seconds {
		allowed := reading.at.Sub(last.at).Seconds() * float64(reading.millicores) / core
		// xl prints CPU time as a float32, which after a busy year moves in steps of many seconds.
		// A shorter span than ten steps could show a busy guest as idle.
		if step := reading.seconds / (1 << 23); allowed < 10*step {
			return
		}
		m.used += reading.seconds - last.seconds
		m.allowed += allowed
	}
	m.cpu = reading
}

// read gives the memory that a guest uses, or nil if that is unknown. It counts from Xen's allocation,
// so that what the guest's kernel hides from its own total is in use too.
func (m *memoryReading) read(report xl.Report, allocation int64, now time.Time) *int64 {
	// Only a changed heartbeat proves a living reporter, and what the guest could spare means
	// something only if the balloon stood still around the report.
	beat := report.Heartbeat != "" && report.Heartbeat != m.heartbeat
	if beat && allocation == m.allocation && report.Available < allocation {
		m.used, m.at = allocation-report.Available, now
	}
	m.heartbeat, m.allocation = report.Heartbeat, allocation
	if now.Sub(m.at) > reportLife {
		return nil
	}
	return new(m.used)
}

var (
	labels      = []string{protocol.LabelNamespace, protocol.LabelDomain}
	usedDesc    = prometheus.NewDesc(protocol.MetricCPUUsed, "CPU time that the domain used.", labels, nil)
	allowedDesc = prometheus.NewDesc(protocol.MetricCPUAllowed,
		"CPU time that the domain's cap and online vCPUs allowed, over the same periods.", labels, nil)
	memoryDesc = prometheus.NewDesc(protocol.MetricMemory,
		"Share of the domain's memory that its guest cannot spare. Absent without a fresh report.", labels, nil)
	cpuSizeDesc = prometheus.NewDesc(protocol.MetricCPUSize,
		"CPU that the domain's cap and online vCPUs allow.", labels, nil)
	memorySizeDesc = prometheus.NewDesc(protocol.MetricMemorySize, "Memory that the domain has.", labels, nil)
)

// publish sets the series that scrapes see. What is not known has no series, never an old value.
func (u *usage) publish(guests []*guest) {
	var metrics []prometheus.Metric
	for _, guest := range guests {
		if guest.state != v1alpha1.XenDomainRunning {
			continue
		}
		add := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64) {
			metrics = append(metrics,
				prometheus.MustNewConstMetric(desc, kind, value, guest.grant.Namespace, guest.grant.Name))
		}
		m := u.meters[protocol.Key(guest.grant)]
		add(usedDesc, prometheus.CounterValue, m.used)
		add(allowedDesc, prometheus.CounterValue, m.allowed)
		add(cpuSizeDesc, prometheus.GaugeValue, float64(sizeOf(guest.Domain).CPU)/core)
		add(memorySizeDesc, prometheus.GaugeValue, float64(guest.Memory<<20))
		if guest.memoryUsed != nil {
			add(memoryDesc, prometheus.GaugeValue, min(1, float64(*guest.memoryUsed)/float64(guest.Memory)))
		}
	}
	u.published.Store(&metrics)
}

// Describe implements prometheus.Collector.
func (u *usage) Describe(descs chan<- *prometheus.Desc) {
	descs <- usedDesc
	descs <- allowedDesc
	descs <- memoryDesc
	descs <- cpuSizeDesc
	descs <- memorySizeDesc
}

// Collect implements prometheus.Collector.
func (u *usage) Collect(out chan<- prometheus.Metric) {
	if metrics := u.published.Load(); metrics != nil {
		for _, metric := range *metrics {
			out <- metric
		}
	}
}
