package replicas

import (
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// footprint is how the memory that a machine uses beyond its declared needs grows with its work, as sessions do.
// It holds the moving moments of a regression.
type footprint struct {
	Count      int     `json:"count,omitempty"`
	Work       float64 `json:"work,omitempty"`
	Memory     float64 `json:"memory,omitempty"`
	Variance   float64 `json:"variance,omitempty"`
	Covariance float64 `json:"covariance,omitempty"`
}

func (f *footprint) observe(work, memory float64) {
	f.Count = min(f.Count+1, remembered)
	rate := 1 / float64(f.Count)
	dw := work - f.Work
	dm := memory - f.Memory
	f.Work = noise.Round(f.Work + rate*dw)
	f.Memory = noise.Round(f.Memory + rate*dm)
	f.Variance = noise.Round((1 - rate) * (f.Variance + rate*dw*dw))
	f.Covariance = noise.Round((1 - rate) * (f.Covariance + rate*dw*dm))
}

// slope is the MiB for each core of work. Until the work has varied, all of the memory is taken to grow with it.
func (f *footprint) slope() float64 {
	const telling = 0.07
	work := max(f.Work, idleWork)
	doubt := telling * work * telling * work
	return max((f.Covariance+doubt*f.Memory/work)/(f.Variance+doubt), 0)
}

func (s *scaler) usedMemory() float64 { return *s.memory * float64(s.size.Memory) }

func (s *scaler) outOfMemory() bool {
	return s.suffering != nil && s.guard.OutOfMemory(s.vm.Name)
}

func (s *scaler) learnFootprint() {
	if s.healthy && s.memory != nil {
		declared := float64(s.problem.MemoryNeeds(s.seen.Config)[s.vm.Name])
		s.past.Footprint.observe(s.work/float64(s.serving), max(s.usedMemory()-declared, 0))
	}
}

// memoryFor is what each of count machines needs for work, with headroom and with the tuner's next parameters.
func (s *scaler) memoryFor(count int64, work float64) int64 {
	added := max(s.problem.MemoryAdded(s.seen.Config, s.decision.Config)[s.vm.Name], 0)
	taken := max(work/float64(count)-s.work/float64(s.serving), 0)
	return int64((s.usedMemory() + added + s.past.Footprint.slope()*taken) / guard.MemoryFill)
}
