package workload

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
)

var (
	vcpuSeconds = prometheus.NewDesc("kubevirt_vmi_vcpu_seconds_total",
		"CPU time of each vCPU.", []string{"namespace", "name", "node", "id", "state"}, nil)
	memoryAvailable = prometheus.NewDesc("kubevirt_vmi_memory_available_bytes",
		"The guest's total memory.", []string{"namespace", "name", "node"}, nil)
	memoryUsable = prometheus.NewDesc("kubevirt_vmi_memory_usable_bytes",
		"The guest's free and reclaimable memory.", []string{"namespace", "name", "node"}, nil)
	memoryUnused = prometheus.NewDesc("kubevirt_vmi_memory_unused_bytes",
		"The guest's strictly free memory.", []string{"namespace", "name", "node"}, nil)
	memoryCached = prometheus.NewDesc("kubevirt_vmi_memory_cached_bytes",
		"The guest's page cache.", []string{"namespace", "name", "node"}, nil)
)

// machine is what KubeVirt reports of one guest.
type machine struct {
	guest      standin.Guest
	background Background
	// busy is the CPU time of each vCPU.
	busy float64
	// memory is the share in use.
	memory float64
}

// follow starts the counters anew after a boot or a migration, as KubeVirt does.
func (m *machine) follow(guest standin.Guest) *machine {
	if m == nil || m.guest.Boot != guest.Boot || m.guest.Node != guest.Node {
		m = &machine{}
	}
	m.guest = guest
	return m
}

// leftToApplication is never zero, which would mean that the VM is off.
func (m *machine) leftToApplication() resources.Size {
	return resources.Size{CPU: m.guest.Size.CPU, Memory: max(1, m.guest.Size.Memory-int64(m.background.Memory))}
}

func (m *machine) add(demand sim.Demand, seconds float64) {
	demand.CPU += m.background.CPU
	demand.Memory += m.background.Memory
	var cpu float64
	cpu, m.memory = demand.Utilization(m.guest.Size)
	m.busy += cpu * seconds
}

func (m *machine) counters() []prometheus.Metric {
	var counters []prometheus.Metric
	for id := range int(m.guest.Size.CPU / 1000) {
		counters = append(counters, prometheus.MustNewConstMetric(vcpuSeconds, prometheus.CounterValue, m.busy,
			m.guest.Namespace, m.guest.Name, m.guest.Node, strconv.Itoa(id), "running"))
	}
	return counters
}

func (m *machine) gauges() []prometheus.Metric {
	total := float64(m.guest.Size.Memory * resources.MiB)
	labels := []string{m.guest.Namespace, m.guest.Name, m.guest.Node}
	usable := total * (1 - m.memory)
	cached := min(usable, m.background.Cache*resources.MiB)
	return []prometheus.Metric{
		prometheus.MustNewConstMetric(memoryAvailable, prometheus.GaugeValue, total, labels...),
		prometheus.MustNewConstMetric(memoryUsable, prometheus.GaugeValue, usable, labels...),
		prometheus.MustNewConstMetric(memoryUnused, prometheus.GaugeValue, usable-cached, labels...),
		prometheus.MustNewConstMetric(memoryCached, prometheus.GaugeValue, cached, labels...),
	}
}
