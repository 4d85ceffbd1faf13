package sim

import (
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Platform is what a hypervisor allows.
type Platform struct {
	// Step divides every size.
	Step resources.Size
	// Hotplug means that a live resize is a migration, and gives back no CPU and no memory that the guest booted with.
	Hotplug bool
	// ResizeTime is how long a live resize takes.
	ResizeTime time.Duration
	// ResizeCost and RestartCost are in the units of tuner.VM.
	ResizeCost, RestartCost float64
}

// The platforms.
var (
	KubeVirt = Platform{
		Step: resources.Size{CPU: 1000, Memory: 2}, Hotplug: true, ResizeTime: 30 * time.Second,
		ResizeCost: 0.5, RestartCost: 2,
	}
	Xen = Platform{
		Step: resources.Size{CPU: 10, Memory: 16}, ResizeTime: 5 * time.Second,
		ResizeCost: 0.03, RestartCost: 2,
	}
)

// Boot is how a machine was started.
type Boot struct {
	Size resources.Size
	// Ceiling is what was stated for hotplug, where the platform's own would be lower.
	Ceiling resources.Size
}

// Limits returns what a machine can be given, from its present size.
func (p Platform) Limits(size resources.Size, boot Boot) tuner.Limits {
	const leastMemory, hotplugRatio = 64, 4
	anySize := resources.Span{
		Floor:   resources.Size{CPU: p.Step.CPU, Memory: leastMemory}.Min(size),
		Ceiling: resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded},
	}
	if !p.Hotplug {
		return tuner.Limits{Live: anySize, Restart: anySize}
	}
	live := resources.Span{
		Floor:   resources.Size{CPU: size.CPU, Memory: boot.Size.Memory},
		Ceiling: boot.Size.Times(hotplugRatio).Max(boot.Ceiling).Max(size),
	}
	return tuner.Limits{Live: live, Restart: anySize, OneWayCPU: true}
}
