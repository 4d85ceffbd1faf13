package main

import (
	"context"
	"errors"
	"log"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

const (
	// coresPerVCPU fits a budget of several vCPUs, the clients and the control plane in two cores.
	coresPerVCPU = 0.15
	// systemMiB stands for the guest's own system. KubeVirt resizes memory live only from 1Gi,
	// and without this the limit would never come near a small server.
	systemMiB = 640
	// bootCores lifts the quota while a server starts, which would otherwise take most of a run.
	bootCores = 1
)

// machine is a server in a cgroup that follows a VM.
type machine struct {
	cgroup cgroup
	// start runs the server with the tuned ConfigMap's data on top of its image's settings.
	start func(ctx context.Context, tuned map[string]string) error
	stop  func()
	// readsThroughCache is false for a server with direct I/O, or no data.
	readsThroughCache bool

	// power keeps a resize from landing in the middle of restartServer.
	power sync.Mutex

	mu sync.Mutex
	// guest is zero while the VM is down.
	guest standin.Guest
	boots int
	// vcpuSeconds is the time that each vCPU has run, when the cgroup had used cpuTime.
	vcpuSeconds float64
	cpuTime     time.Duration
}

func (m *machine) boot(ctx context.Context, guest standin.Guest, tuned map[string]string) error {
	if err := errors.Join(m.cgroup.limitCPU(bootCores), m.limitMemory(guest.Size)); err != nil {
		return err
	}
	if err := m.start(ctx, tuned); err != nil {
		return err
	}
	m.mu.Lock()
	m.boots++
	m.mu.Unlock()
	return m.resize(guest)
}

// restartServer restarts the server inside a VM that keeps running.
func (m *machine) restartServer(ctx context.Context, tuned map[string]string) error {
	m.power.Lock()
	defer m.power.Unlock()
	guest, _ := m.state()
	err := m.cgroup.limitCPU(bootCores)
	m.stop()
	return errors.Join(err, m.start(ctx, tuned), m.cgroup.limitCPU(cores(guest.Size)))
}

func (m *machine) limitMemory(size resources.Size) error {
	return m.cgroup.limitMemory((size.Memory - systemMiB) << 20)
}

func cores(size resources.Size) float64 { return float64(size.CPU) / 1000 * coresPerVCPU }

func (m *machine) resize(guest standin.Guest) error {
	m.power.Lock()
	defer m.power.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := errors.Join(m.account(), m.cgroup.limitCPU(cores(guest.Size)), m.limitMemory(guest.Size)); err != nil {
		return err
	}
	m.guest = guest
	return nil
}

func (m *machine) shutDown() error {
	m.mu.Lock()
	m.guest, m.vcpuSeconds = standin.Guest{}, 0
	m.mu.Unlock()
	err := m.cgroup.limitCPU(bootCores)
	m.stop()
	return err
}

func (m *machine) state() (guest standin.Guest, boots int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.guest, m.boots
}

// account spreads the CPU time used since the last call over the vCPUs.
func (m *machine) account() error {
	now, err := m.cgroup.cpuTime()
	if err != nil {
		return err
	}
	if m.guest.Size.CPU > 0 {
		m.vcpuSeconds += (now - m.cpuTime).Seconds() / cores(m.guest.Size)
	}
	m.cpuTime = now
	return nil
}

// collect reports the cgroup under the names that KubeVirt gives a guest's usage.
func (m *machine) collect(metrics chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.guest.Name == "" {
		return
	}
	held, cached, err := m.cgroup.memoryUse()
	if err := errors.Join(err, m.account()); err != nil {
		log.Print(err)
		return
	}
	labels := prometheus.Labels{"namespace": m.guest.Namespace, "name": m.guest.Name}
	total := m.guest.Size.Memory << 20
	metrics <- metric("kubevirt_vmi_memory_available_bytes", prometheus.GaugeValue, float64(total), labels)
	usable := total - systemMiB<<20 - held
	metrics <- metric("kubevirt_vmi_memory_usable_bytes", prometheus.GaugeValue, float64(usable), labels)
	if m.readsThroughCache {
		metrics <- metric("kubevirt_vmi_memory_unused_bytes", prometheus.GaugeValue, float64(usable-cached), labels)
	}
	for id := range int(m.guest.Size.CPU / 1000) {
		labels["id"], labels["state"] = strconv.Itoa(id), "running"
		metrics <- metric("kubevirt_vmi_vcpu_seconds_total", prometheus.CounterValue, m.vcpuSeconds, labels)
	}
}

func metric(name string, kind prometheus.ValueType, value float64, labels prometheus.Labels) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, "Measured by the lab.", nil, labels), kind, value)
}
