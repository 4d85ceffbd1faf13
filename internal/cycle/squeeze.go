package cycle

import (
	"cmp"
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/cycle/record"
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
			if s.state.Original == nil || s.MemoryPerUnit == 0 || s.unwritable() != nil {
				continue
			}
			const headroom = 0.1
			excess := float64(need()) - (1-headroom)*float64(memory)
			open := p.openRange(s)
			lower := open.Floor(s.heldOn(m) - int64(excess/s.MemoryPerUnit))
			if lower >= s.heldOn(m) {
				continue
			}
			// A file that was reverted with the VM is not written again if its value will do.
			if stored := s.stored.Value; stored != nil && *stored >= open.Min {
				lower = min(lower, *stored)
			}
			// The old value does not fit, so the new one stands even if it cannot be confirmed.
			p.change(s, lower, reason)
			p.record.Step.Parameters[s.key()] = record.Change{From: *s.state.Former, Returns: true}
		}
	}
}

// heldOn is what the setting has on a machine, or the lower value that it is on its way to.
// A server that does not answer may be failing to start with the stored value.
func (s *setting) heldOn(m platform.Machine) int64 {
	running, known := s.running[m.Name]
	switch {
	case s.state.Tuned == nil:
		return running.Value
	case !known && s.readAtStart():
		return min(s.atStart(), *s.state.Tuned)
	}
	return min(running.Value, *s.state.Tuned)
}
