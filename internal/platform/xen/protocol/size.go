package protocol

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// CapStep is the millicores in one percent of a CPU, the unit of a cap.
const CapStep = 10

// MiB rounds an amount of memory up.
func MiB(memory resource.Quantity) int64 { return (memory.Value() + 1<<20 - 1) >> 20 }

// Size reads a reported size, which is zero if there is none.
func Size(size *v1alpha1.Size) resources.Size {
	if size == nil {
		return resources.Size{}
	}
	return resources.Size{CPU: size.CPU.MilliValue(), Memory: MiB(size.Memory)}
}

// Quantities writes a size for the API.
func Quantities(size resources.Size) *v1alpha1.Size {
	return &v1alpha1.Size{
		CPU:    *resource.NewMilliQuantity(size.CPU, resource.DecimalSI),
		Memory: *resource.NewQuantity(size.Memory<<20, resource.BinarySI),
	}
}

// Wanted is the size that a request asks for; what it leaves out is taken from present.
// CPU is rounded up, so that a small cap never becomes 0, which means none.
func Wanted(request v1alpha1.XenDomainSpec, present resources.Size) resources.Size {
	if request.CPU != nil {
		present.CPU = (request.CPU.MilliValue() + CapStep - 1) / CapStep * CapStep
	}
	if request.Memory != nil {
		present.Memory = MiB(*request.Memory)
	}
	return present
}

// Span holds the sizes that a running domain can take, were there room on its host.
func Span(status v1alpha1.XenDomainStatus, evidence v1alpha1.XenMemoryEvidence) resources.Span {
	size := Size(status.Size)
	span := resources.Span{Floor: Size(status.Floor).Min(size), Ceiling: Size(status.Ceiling).Max(size)}
	unreported := slices.ContainsFunc(status.Obstacles, func(o v1alpha1.XenObstacle) bool {
		return o.Reason == string(fault.NoGuestReport)
	})
	if unreported && evidence != v1alpha1.XenEvidenceQuery {
		span.Floor.Memory = size.Memory
	}
	return span
}

// Admit refuses a size that a domain cannot safely take now.
func Admit(status v1alpha1.XenDomainStatus, request v1alpha1.XenDomainSpec, spare resources.Size) *platform.Refusal {
	if status.State != v1alpha1.XenDomainRunning {
		return fault.New(fault.NotRunning, "the domain is %s, not Running", status.State)
	}
	size := Size(status.Size)
	want := Wanted(request, size)
	if span := Span(status, request.MemoryEvidence); !span.Holds(want) {
		causes := []string{
			fmt.Sprintf("the domain can take from %s to %s now, not %s", describe(span.Floor), describe(span.Ceiling),
				describe(want)),
		}
		for _, obstacle := range status.Obstacles {
			causes = append(causes, obstacle.Message)
		}
		return &platform.Refusal{Reason: "OutOfRange", Message: strings.Join(causes, "; ")}
	}
	// Growth that is under way is already off the host's spare.
	return Room(status.Host, want.Minus(size.Max(Size(status.Target))), spare)
}

// Room refuses growth that a host cannot spare.
func Room(host string, growth, spare resources.Size) *platform.Refusal {
	growth, spare = growth.Max(resources.Size{}), spare.Max(resources.Size{})
	if growth.CPU <= spare.CPU && growth.Memory <= spare.Memory {
		return nil
	}
	return fault.New(fault.NoRoom,
		"this takes %s more, but host %s can spare %s; "+
			"make room there, or change its XenHost's reserve or cpuOvercommit",
		describe(growth), host, describe(spare))
}

func describe(size resources.Size) string {
	return fmt.Sprintf("%s CPU and %s of memory", resources.Cores(size.CPU), resources.Gi(size.Memory))
}
