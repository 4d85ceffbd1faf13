package history_test

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

func TestUseIsInCoresAndBytesAcrossAChangeOfSize(t *testing.T) {
	// Each hour takes 2 cores in all, and 2Gi of memory and 1Gi of cache on a machine.
	past := []history.Use{
		{Time: at(time.Hour), Count: 1, Size: resources.Size{CPU: 16000, Memory: 32768},
			Usage: tuner.Usage{CPU: new(0.125), Memory: new(0.0625), Cache: new(0.03125)}},
		{Time: at(2 * time.Hour), Count: 1, Size: resources.Size{CPU: 4000, Memory: 4096},
			Usage: tuner.Usage{CPU: new(0.5), Memory: new(0.5), Cache: new(0.25)}},
		{Time: at(3 * time.Hour), Count: 4, Size: resources.Size{CPU: 1000, Memory: 4096},
			Usage: tuner.Usage{CPU: new(0.5), Memory: new(0.5), Cache: new(0.25)}},
	}
	now := at(4 * time.Hour)
	var observed, filled history.VM
	for _, u := range past {
		observed.Observe(u, time.Hour)
	}
	filled.Fill(past, now)

	for name, vm := range map[string]*history.VM{"observed": &observed, "filled": &filled} {
		t.Run(name, func(t *testing.T) {
			for _, u := range past {
				h := hourFrom(t, vm.Hours(now), now, u.Time.Add(-time.Hour))
				wantAbout(t, "CPU", h.CPU, 2000)
				wantAbout(t, "Memory", h.Memory, 2048)
				wantAbout(t, "Cache", h.Cache, 1024)
				wantAbout(t, "HadCPU", h.HadCPU, float64(u.Size.CPU))
				wantAbout(t, "HadMemory", h.HadMemory, float64(u.Size.Memory))
				wantAbout(t, "Count", h.Count, float64(u.Count))
			}
		})
	}
}

func TestAShareThatMakesNoSenseIsUnknownRatherThanZero(t *testing.T) {
	for name, share := range map[string]*float64{
		"absent": nil, "negative": new(-0.1), "NaN": new(math.NaN()), "infinite": new(math.Inf(1)),
	} {
		t.Run(name, func(t *testing.T) {
			var vm history.VM
			reading := use(at(interval), 1000, 0)
			reading.Usage.Memory = share
			vm.Observe(reading, interval)
			h := hourFrom(t, vm.Hours(reading.Time), reading.Time, midnight)
			if !math.IsNaN(h.Memory) {
				t.Errorf("Memory is %v, want unknown", h.Memory)
			}
			wantAbout(t, "CPU", h.CPU, 1000)
		})
	}
}

func TestUseIsAtMostTheSize(t *testing.T) {
	var vm history.VM
	now := at(interval)
	vm.Observe(use(now, 1e6, 1e6), interval)
	h := hourFrom(t, vm.Hours(now), now, midnight)
	wantAbout(t, "PeakCPU", h.PeakCPU, float64(size.CPU))
	wantAbout(t, "Memory", h.Memory, float64(size.Memory))
}
