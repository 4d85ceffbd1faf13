package history_test

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner/history"
)

func TestFillKeepsMeasuredMeansAndOnlyRaisesPeaks(t *testing.T) {
	for name, c := range map[string]struct{ found, peak float64 }{
		"higher readings": {found: 3, peak: 3},
		"lower readings":  {found: 0.5, peak: 1},
	} {
		t.Run(name, func(t *testing.T) {
			var vm history.VM
			var app history.App
			vm.Observe(use(at(10*time.Minute), 1000, 2048), interval)
			app.Observe(served(at(10*time.Minute), 100), interval)

			now := at(3 * time.Hour)
			var uses []history.Use
			var services []history.Service
			for _, when := range []time.Time{at(40 * time.Minute), at(100 * time.Minute)} {
				uses = append(uses, use(when, 1000*c.found, 2048*c.found))
				services = append(services, served(when, 100*c.found))
			}
			vm.Fill(uses, now)
			app.Fill(services, now)

			used, load := hourFrom(t, vm.Hours(now), now, midnight), hourFrom(t, app.Hours(now), now, midnight)
			wantAbout(t, "the measured CPU", used.CPU, 1000)
			wantAbout(t, "the measured load", load.Load, 100)
			wantAbout(t, "the peak CPU", used.PeakCPU, 1000*c.peak)
			wantAbout(t, "the peak memory", used.Memory, 2048*c.peak)
			wantAbout(t, "the peak load", load.PeakLoad, 100*c.peak)
			wantAbout(t, "the CPU in the gap", hourFrom(t, vm.Hours(now), now, at(time.Hour)).CPU, 1000*c.found)
			wantAbout(t, "the load in the gap", hourFrom(t, app.Hours(now), now, at(time.Hour)).Load, 100*c.found)
		})
	}
}

func TestThePresentHourJoinsFilledAndObservedReadings(t *testing.T) {
	var vm history.VM
	now := at(30 * time.Minute)
	vm.Fill([]history.Use{use(at(10*time.Minute), 500, 4096), use(at(20*time.Minute), 500, 1024)}, at(20*time.Minute))
	vm.Observe(use(now, 2000, 1024), interval)
	h := hourFrom(t, vm.Hours(now), now, midnight)
	wantAbout(t, "the mean CPU", h.CPU, 1000)
	wantAbout(t, "the peak CPU", h.PeakCPU, 2000)
	wantAbout(t, "the peak memory", h.Memory, 4096)
}

func TestFillPassesOverReadingsOutsideTheKeptWeeks(t *testing.T) {
	state, now := new(history.State), at(6*week)
	for _, when := range []time.Time{{}, midnight, now.Add(-day), now.Add(day)} {
		state.VM("web").Fill([]history.Use{use(when, 1000, 2048)}, now)
		state.App("shop").Fill([]history.Service{served(when, 100)}, now)
	}
	if vm, app := knownHours(state, now); vm != 1 || app != 1 {
		t.Errorf("%d hours of the VM and %d of the application are known, want only yesterday's", vm, app)
	}
}

func TestFillPassesOverSamplesThatNoMonitorCouldGive(t *testing.T) {
	var app history.App
	var past []history.Service
	for i, load := range []float64{100, math.Inf(1), -5, math.NaN(), 1e15, 100} {
		past = append(past, served(at(time.Duration(i+1)*interval), load))
	}
	now := at(2 * time.Hour)
	app.Fill(past, now)
	h := hourFrom(t, app.Hours(now), now, midnight)
	wantAbout(t, "the load", h.Load, 100)
	wantAbout(t, "the peak load", h.PeakLoad, 100)
}
