package week_test

import (
	"testing"

	"cotuner.io/cotuner/internal/tuner/week"
)

func TestSizesAreRound(t *testing.T) {
	for _, c := range []struct {
		// The use is flat, and a size is what puts it at 60% of the CPU and 65% of the memory.
		cpu, memory         float64
		wantCPU, wantMemory int64
	}{
		{cpu: 200, memory: 370, wantCPU: 400, wantMemory: 640},
		{cpu: 800, memory: 1240, wantCPU: 1500, wantMemory: 2 << 10},
		{cpu: 2830, memory: 6300, wantCPU: 5000, wantMemory: 9<<10 + 512},
		{cpu: 6200, memory: 12800, wantCPU: 11000, wantMemory: 20 << 10},
		{cpu: 9200, memory: 27000, wantCPU: 16000, wantMemory: 42 << 10},
	} {
		flat := func(m *moment) { m.load, m.cpu, m.memory = 0, c.cpu, c.memory }
		got := newShop(7*day, flat).withoutApp().need(t).Size
		if got.CPU != c.wantCPU || got.Memory != c.wantMemory {
			t.Errorf("a use of %vm and %vMi gets %v, want %dm and %dMi", c.cpu, c.memory, got, c.wantCPU, c.wantMemory)
		}
	}
}

func TestRoundingMemoryAddsLittleAndNeverTakesAway(t *testing.T) {
	for memory := 100.0; memory < 1<<20; memory *= 1.01 {
		got := week.RoundMemory(memory)
		wantBetween(t, "the rounded memory", got, memory, max(memory+128, 1.25*memory))
		if got%128 != 0 || got > 12<<10 && got%1024 != 0 || week.RoundMemory(float64(got)) != got {
			t.Errorf("RoundMemory(%v) = %d, which is not round", memory, got)
		}
	}
}
