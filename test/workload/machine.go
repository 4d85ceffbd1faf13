package workload

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
)

const mebibyte = 1 << 20

var (
	vcpuSeconds = prometheus.NewDesc("kubevirt_vmi_vcpu_seconds_total",
		"CPU time of each vCPU.", []string{"namespace", "name", "node", "id", "state"}, nil)
	memoryAvailable = prometheus.NewDesc("kubevirt_vmi_memory_available_bytes",
		"The guest's total memory.", []string{"namespace", "name", "node"}, nil)
	memoryUsable = prometheus.NewDesc("kubevirt_vmi_memory_usable_bytes",
		"The guest's free and reclaimable memory.", []string{"namespace", "name", "node"}, nil)
)

// machine is what KubeVirt reports of one guest.
type machine struct {
	guest standin.Guest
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

func (m *machine) add(demand sim.Demand, seconds float64) {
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
	total, labels := float64(m.guest.Size.Memory*mebibyte), []string{m.guest.Namespace, m.guest.Name, m.guest.Node}
	return []prometheus.Metric{
		prometheus.MustNewConstMetric(memoryAvailable, prometheus.GaugeValue, total, labels...),
		prometheus.MustNewConstMetric(memoryUsable, prometheus.GaugeValue, total*(1-m.memory), labels...),
	}
}
