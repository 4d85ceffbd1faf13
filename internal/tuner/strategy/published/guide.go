package published

import (
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Kind is what an axis of the search changes.
type Kind int

// The kinds.
const (
	CPU Kind = iota
	Memory
	Parameter
)

// of is a size's amount of CPU or of memory.
func (k Kind) of(size resources.Size) int64 {
	if k == CPU {
		return size.CPU
	}
	return size.Memory
}

// Situation is what a guide knows about one axis.
type Situation struct {
	Kind Kind
	// Usage is that of the VM, or of the parameter's VM.
	Usage tuner.Usage
	Bands tuner.Bands
	// Missed means that an application that depends on the axis missed its SLO.
	Missed bool
	// Crowds means that the axis holds a resource for which a neighbour starves.
	Crowds bool
}

// Advice removes actions from those that an agent may choose.
type Advice struct{ NoIncrease, NoDecrease bool }

// Guide keeps exploration away from unwise actions.
type Guide func(Situation) Advice

// UtilizationGuide is the paper's guide: no resource is taken from a busy VM or given to an idle one.
// A parameter is taken to admit more work, so it does not rise on a busy VM, nor fall on an idle one
// that misses its SLO. Nor does it take more of the memory that a neighbour starves for.
func UtilizationGuide(s Situation) Advice {
	above := func(share *float64, band tuner.Band) bool { return share != nil && *share > band.High }
	below := func(share *float64, band tuner.Band) bool { return share != nil && *share < band.Low }
	switch s.Kind {
	case CPU:
		return Advice{NoDecrease: above(s.Usage.CPU, s.Bands.CPU), NoIncrease: below(s.Usage.CPU, s.Bands.CPU)}
	case Memory:
		return Advice{
			NoDecrease: above(s.Usage.Memory, s.Bands.Memory), NoIncrease: below(s.Usage.Memory, s.Bands.Memory),
		}
	default:
		busy := above(s.Usage.CPU, s.Bands.CPU) && above(s.Usage.Memory, s.Bands.Memory)
		return Advice{NoIncrease: busy || s.Crowds && !s.Missed, NoDecrease: s.Missed && !busy}
	}
}
