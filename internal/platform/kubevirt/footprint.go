package kubevirt

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/internal/resources"
)

// The resources that a pod takes from its node and its quotas.
const (
	cpuRequest = iota
	memoryRequest
	pages2Mi
	pages1Gi
	podCount
	cpuLimit
	memoryLimit
	resourceCount
)

// amounts are in millicores, bytes and pods.
type amounts [resourceCount]int64

// requestNames are the names of the resources that nodes offer.
var requestNames = [...]corev1.ResourceName{
	cpuRequest: corev1.ResourceCPU, memoryRequest: corev1.ResourceMemory,
	pages2Mi: "hugepages-2Mi", pages1Gi: "hugepages-1Gi", podCount: corev1.ResourcePods,
}

func amount(kind int, quantity resource.Quantity) int64 {
	if kind == cpuRequest || kind == cpuLimit {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

func amountsOf(resources corev1.ResourceList) amounts {
	var a amounts
	for kind, name := range requestNames {
		a[kind] = amount(kind, resources[name])
	}
	return a
}

func unlimited() amounts {
	var a amounts
	for kind := range a {
		a[kind] = unbounded
	}
	return a
}

func (a amounts) plus(times int64, other amounts) amounts {
	for kind := range a {
		a[kind] += times * other[kind]
	}
	return a
}

// KubeVirt's memory overhead: the least for any pod, and what each vCPU and each MiB (for page tables) add.
const (
	leastOverhead   = 200 * resources.MiB
	overheadPerVCPU = 8 * resources.MiB
	overheadPerMiB  = resources.MiB / 512
)

// footprint estimates the VM's next pod from its present one. It errs high: shrinking earns no credit.
type footprint struct {
	size                  resources.Size
	base, perVCPU, perMiB amounts
	// lift is added by any growth in memory, which raises an overcommitted request to the guest's size.
	lift amounts
}

func (s *state) footprint(launcher *pod, by way) footprint {
	domain := &s.template.Domain
	f := footprint{size: s.size}

	f.perVCPU[cpuRequest] = s.requestPerVCPU()
	f.perVCPU[memoryRequest], f.perMiB[memoryRequest] = overheadPerVCPU, overheadPerMiB
	guest := memoryRequest
	switch pageSize(domain) {
	case "2Mi":
		guest = pages2Mi
	case "1Gi":
		guest = pages1Gi
	}
	f.perMiB[guest] += resources.MiB

	// The template may ask for more than the present pod does.
	reserved := max(domain.Resources.Requests.Memory().Value(), s.vmi.Spec.Domain.Resources.Requests.Memory().Value())
	reserved = cmp.Or(reserved, s.size.Memory*resources.MiB*100/s.memoryOvercommit())
	f.base[cpuRequest] = cmp.Or(domain.Resources.Requests.Cpu().MilliValue(),
		domain.Resources.Limits.Cpu().MilliValue(), s.size.CPU/core*f.perVCPU[cpuRequest])
	f.base[memoryRequest], f.base[podCount] = leastOverhead, 1
	f.base[guest] += reserved
	f.lift[guest] = max(s.size.Memory*resources.MiB-reserved, 0)
	for kind := range f.base {
		f.base[kind] = max(f.base[kind], launcher.takes[kind])
	}
	s.addReservations(&f, by)

	// Limits that KubeVirt sets by itself follow the size.
	if f.base[cpuLimit] > 0 && domain.Resources.Limits.Cpu().IsZero() {
		f.perVCPU[cpuLimit] = core
	}
	if f.base[memoryLimit] > 0 && domain.Resources.Limits.Memory().IsZero() {
		ratio := (f.base[memoryLimit] + f.base[memoryRequest] - 1) / f.base[memoryRequest]
		for _, part := range []*amounts{&f.perVCPU, &f.perMiB, &f.lift} {
			part[memoryLimit] = ratio * part[memoryRequest]
		}
	}
	return f
}

// addReservations lets the VM's own requests and limits grow: live as KubeVirt adds to them, and at a restart by
// their share of the size.
func (s *state) addReservations(f *footprint, by way) {
	cpu, memory := cpuReservation(&s.template.Domain), memoryReservation(&s.template.Domain)
	if !cpu.stated() && !memory.stated() {
		return
	}
	f.perVCPU[cpuLimit] = min(cpu.limit, 1) * s.requestPerVCPU()
	f.perMiB[memoryLimit] = min(memory.limit, 1) * resources.MiB
	if by == live {
		return
	}
	base := s.reservedFor()
	f.perVCPU[cpuRequest] = max(f.perVCPU[cpuRequest], cpu.reserved()*core/base.CPU)
	f.perVCPU[cpuLimit] = cpu.limit * core / base.CPU
	// CPUs that were added live get their whole share at the next growth.
	if added := (s.size.CPU - base.CPU) / core; added > 0 && !cpu.limitIsCeiling() {
		f.base[cpuRequest] += added * (f.perVCPU[cpuRequest] - s.requestPerVCPU())
	}
	if memory.limitIsCeiling() {
		f.perMiB[memoryRequest] += max(memory.reserved()*resources.MiB/base.Memory-resources.MiB, 0)
		f.perMiB[memoryLimit] = memory.limit * resources.MiB / base.Memory
	}
}

// within returns the sizes whose pod fits into free. CPU beyond the desired size gives way to memory, from which its
// overhead comes.
func (f footprint) within(free amounts, desiredSize resources.Size) resources.Span {
	left := free.plus(-1, f.base)
	for kind := range left {
		if f.base[kind] > 0 && left[kind] < 0 {
			return noSize
		}
	}
	memoryWith := func(vCPUs int64) int64 {
		return f.size.Memory + times(f.perMiB, left.plus(-vCPUs, f.perVCPU).plus(-1, f.lift))
	}
	vCPUs := times(f.perVCPU, left)
	if memoryWith(vCPUs) < desiredSize.Memory {
		vCPUs = min(vCPUs, max(desiredSize.CPU-f.size.CPU, 0)/core)
	}
	return atMost(resources.Size{CPU: f.size.CPU + vCPUs*core, Memory: memoryWith(vCPUs)})
}

// times is how often part fits into whole, up to a count that is beyond any VM's vCPUs or MiB.
func times(part, whole amounts) int64 {
	count := int64(1 << 30)
	for kind := range part {
		if part[kind] > 0 {
			count = min(count, max(whole[kind], 0)/part[kind])
		}
	}
	return count
}
