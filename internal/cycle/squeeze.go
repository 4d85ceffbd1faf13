package cycle

import (
	"cmp"
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/platform"
)

// relieveSqueeze lowers parameters at once when someone else has taken away the memory that they fill.
// Waiting for the tuner, or shrinking in gentle steps, would end in an OOM kill.
func (p *pass) relieveSqueeze(g *group) {
	if !p.cluster.Auto() || p.record.Step != nil && p.restarting(g) {
		return
	}
	for _, m := range g.machines {
		memory := min(m.Size.Memory, m.Requested.Memory)
		need := func() int64 { return g.need(func(s *setting) int64 { return s.heldOn(m) }) }
		if memory == 0 || need() <= memory {
			continue
		}
		reason := fmt.Sprintf("%s was cut to %d MiB, but its parameters and overhead need %d MiB", m.Name, memory, need())
		largestFirst := slices.SortedStableFunc(slices.Values(g.settings), func(a, b *setting) int {
			return cmp.Compare(b.Memory(b.heldOn(m)), a.Memory(a.heldOn(m)))
		})
		for _, s := range largestFirst {
			// A value that CoTuner did not raise is left to the tuner, which may rather grow the VM.
			if s.state.Original == nil || s.MemoryPerUnit == 0 || s.NeedsRestart || s.unwritable() != nil {
				continue
			}
			const headroom = 0.1
			excess := float64(need()) - (1-headroom)*float64(memory)
			if lower := s.Range.Floor(s.heldOn(m) - int64(excess/s.MemoryPerUnit)); lower < s.heldOn(m) {
				p.change(s, lower, reason)
			}
		}
	}
}

// heldOn is what the setting has on a machine, or the lower value that it is on its way to.
func (s *setting) heldOn(m platform.Machine) int64 {
	value := s.running[m.Name].Value
	if s.state.Tuned != nil {
		return min(value, *s.state.Tuned)
	}
	return value
}
