package cycle

import (
	"cmp"
	"math"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// The tuner only decides configurations whose parameters fit in their VMs. This file keeps that true
// on the way from one to the next, from what files and servers really hold.

func (g *group) overhead() int64 {
	if g.MemoryOverhead == nil {
		return tuner.DefaultMemoryOverhead
	}
	return resources.Mebibytes(*g.MemoryOverhead)
}

// need is the memory that the group's guests must have for the given values.
func (g *group) need(value func(*setting) int64) int64 {
	var coupled float64
	for _, s := range g.settings {
		coupled += s.Memory(value(s))
	}
	return g.overhead() + int64(math.Ceil(coupled))
}

// needAt is the group's need with this setting at value.
func (s *setting) needAt(value int64, others func(*setting) int64) int64 {
	return s.group.need(func(other *setting) int64 {
		if other == s {
			return value
		}
		return others(other)
	})
}

// atStart is the most that the setting can be when its server starts.
func (s *setting) atStart() int64 {
	if s.stored.Value != nil && s.readAtStart() {
		return *s.stored.Value
	}
	return max(s.state.BootValue, ptr.Deref(cmp.Or(s.stored.Value, s.state.Stored), 0))
}

// onNewMachine is what a server that has never been tuned starts with.
func (s *setting) onNewMachine() int64 {
	if s.readAtStart() {
		return s.atStart()
	}
	return s.state.BootValue
}

// atWorst is the most that the setting can be, now or after a crash.
func (s *setting) atWorst() int64 { return max(s.atStart(), ptr.Deref(s.state.Running, 0)) }

// outOfReach is the value that memory must cover whatever the tuner picks.
func (s *setting) outOfReach() int64 {
	switch {
	case s.state.Tuned == nil && s.atStart() > ptr.Deref(s.state.Running, 0):
		return s.atStart()
	case s.stored.Value != nil && s.readAtStart():
		return 0
	}
	return s.state.BootValue
}

// fits reports whether every machine can take the setting at value now, beside the others at their worst.
func (s *setting) fits(value int64) bool {
	if s.MemoryPerUnit == 0 {
		return true
	}
	// The guests may use far more beside their parameters than the stated overhead.
	unstated := max(ptr.Deref(s.group.state.Beside, 0)-s.group.overhead(), 0)
	need := s.needAt(value, (*setting).atWorst) + unstated
	for _, m := range s.group.machines {
		running, known := s.running[m.Name]
		if !known {
			running.Value = ptr.Deref(s.state.Running, 0)
		}
		if value > running.Value && (!resizable(m) || need > min(m.Size.Memory, m.Requested.Memory)) {
			return false
		}
	}
	return true
}

// newMemberCeiling is the highest value that a new member of a pool could start with.
func (s *setting) newMemberCeiling() int64 {
	memory := s.group.newMemberMemory
	if memory == 0 || s.MemoryPerUnit == 0 || !s.readAtStart() {
		return math.MaxInt64
	}
	return int64(float64(memory-s.needAt(0, (*setting).atWorst)) / s.MemoryPerUnit)
}

// mayShrink reports whether a running machine can give up memory now.
func (g *group) mayShrink(m platform.Machine, memory int64) bool {
	return memory >= m.Size.Memory || !g.memoryUnknown() && g.need((*setting).atWorst) <= memory
}

// mayBoot reports whether a machine can start with that much memory.
func (g *group) mayBoot(m platform.Machine, memory int64) bool {
	return memory >= m.Size.Memory || g.need((*setting).atStart) <= memory
}

// memoryUnknown reports whether something that consumes memory could not be read.
func (g *group) memoryUnknown() bool {
	for _, s := range g.settings {
		if s.MemoryPerUnit > 0 && s.serverFault != nil {
			return true
		}
	}
	return false
}
