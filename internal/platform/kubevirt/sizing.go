package kubevirt

import (
	"cmp"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"
)

// sizing holds the fields of a VM's domain that a restart may write. Those that are not stated are zero.
type sizing struct {
	Sockets    uint32 `json:"sockets,omitempty"`
	Cores      uint32 `json:"cores,omitempty"`
	Threads    uint32 `json:"threads,omitempty"`
	MaxSockets uint32 `json:"maxSockets,omitempty"`

	Guest         *resource.Quantity `json:"guest,omitempty"`
	MaxGuest      *resource.Quantity `json:"maxGuest,omitempty"`
	CPURequest    *resource.Quantity `json:"cpuRequest,omitempty"`
	CPULimit      *resource.Quantity `json:"cpuLimit,omitempty"`
	MemoryRequest *resource.Quantity `json:"memoryRequest,omitempty"`
	MemoryLimit   *resource.Quantity `json:"memoryLimit,omitempty"`
}

func sizingOf(domain *virtv1.DomainSpec) sizing {
	entry := func(list corev1.ResourceList, name corev1.ResourceName) *resource.Quantity {
		if amount, stated := list[name]; stated {
			return &amount
		}
		return nil
	}
	cpu, memory, stated := cpuOf(domain), memoryOf(domain), domain.Resources
	return sizing{
		Sockets: cpu.Sockets, Cores: cpu.Cores, Threads: cpu.Threads, MaxSockets: cpu.MaxSockets,
		Guest: memory.Guest, MaxGuest: memory.MaxGuest,
		CPURequest: entry(stated.Requests, corev1.ResourceCPU), CPULimit: entry(stated.Limits, corev1.ResourceCPU),
		MemoryRequest: entry(stated.Requests, corev1.ResourceMemory),
		MemoryLimit:   entry(stated.Limits, corev1.ResourceMemory),
	}
}

// applyTo removes a block that is left empty, as only an exact return clears RestartRequired.
func (z sizing) applyTo(domain *virtv1.DomainSpec) {
	cpu, memory := cpuOf(domain), memoryOf(domain)
	cpu.Sockets, cpu.Cores, cpu.Threads, cpu.MaxSockets = z.Sockets, z.Cores, z.Threads, z.MaxSockets
	memory.Guest, memory.MaxGuest = z.Guest, z.MaxGuest
	domain.CPU, domain.Memory = unlessEmpty(cpu), unlessEmpty(memory)

	set := func(list *corev1.ResourceList, name corev1.ResourceName, amount *resource.Quantity) {
		switch {
		case amount == nil:
			delete(*list, name)
		case *list == nil:
			*list = corev1.ResourceList{name: *amount}
		default:
			(*list)[name] = *amount
		}
	}
	set(&domain.Resources.Requests, corev1.ResourceCPU, z.CPURequest)
	set(&domain.Resources.Limits, corev1.ResourceCPU, z.CPULimit)
	set(&domain.Resources.Requests, corev1.ResourceMemory, z.MemoryRequest)
	set(&domain.Resources.Limits, corev1.ResourceMemory, z.MemoryLimit)
}

func unlessEmpty[Block virtv1.CPU | virtv1.Memory](block Block) *Block {
	var empty Block
	if equality.Semantic.DeepEqual(block, empty) {
		return nil
	}
	return &block
}

// changesTo names the fields that differ in next, with both values. A size that was stated and stays so is left out.
func (z sizing) changesTo(next sizing) []string {
	var changes []string
	note := func(field, from, to string) {
		if from != to {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", field, cmp.Or(from, "none"), cmp.Or(to, "none")))
		}
	}
	count := func(n uint32) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(int(n))
	}
	amount := func(quantity *resource.Quantity) string {
		if quantity == nil {
			return ""
		}
		return new(quantity.DeepCopy()).String()
	}
	if z.Sockets == 0 || z.Cores != next.Cores {
		note("sockets", count(z.Sockets), count(next.Sockets))
	}
	note("cores", count(z.Cores), count(next.Cores))
	note("threads", count(z.Threads), count(next.Threads))
	note("maxSockets", count(z.MaxSockets), count(next.MaxSockets))
	if z.Guest == nil || misaligned(z.Guest) {
		note("guest", amount(z.Guest), amount(next.Guest))
	}
	note("maxGuest", amount(z.MaxGuest), amount(next.MaxGuest))
	note("requests.cpu", amount(z.CPURequest), amount(next.CPURequest))
	note("limits.cpu", amount(z.CPULimit), amount(next.CPULimit))
	note("requests.memory", amount(z.MemoryRequest), amount(next.MemoryRequest))
	note("limits.memory", amount(z.MemoryLimit), amount(next.MemoryLimit))
	return changes
}
