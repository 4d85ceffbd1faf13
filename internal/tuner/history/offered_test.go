package history_test

import (
	"math"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

func TestUnservedLoadSetsAPeakOnlyIfItLasts(t *testing.T) {
	calm := tuner.Sample{Throughput: 100, Offered: 100, ResponseTime: 0.05}
	offered := func(load float64) tuner.Sample {
		return tuner.Sample{Throughput: 100, Offered: load, ResponseTime: 0.05}
	}
	failing := func(share float64) tuner.Sample {
		return tuner.Sample{Throughput: 100, ErrorRatio: share, ResponseTime: 0.05}
	}
	silent := tuner.Sample{Silent: true, Offered: 300}
	for _, c := range []struct {
		name    string
		samples []tuner.Sample
		peak    float64
	}{
		{"one odd sample", []tuner.Sample{calm, offered(50000), calm}, 100},
		{"an odd first sample", []tuner.Sample{offered(50000), calm}, 100},
		{"two odd samples apart", []tuner.Sample{offered(50000), calm, offered(50000), calm}, 100},
		{"two in a row", []tuner.Sample{calm, offered(300), offered(300), calm}, 300},
		{"an odd sample during an overload", []tuner.Sample{offered(300), offered(50000), offered(300)}, 300},
		{"counters that differ a little", []tuner.Sample{offered(115), offered(115)}, 100},
		{"no answer at all", []tuner.Sample{calm, silent, silent}, 300},
		{"one sample of failures", []tuner.Sample{failing(0), failing(0.5), failing(0)}, 100},
		{"lasting failures", []tuner.Sample{failing(0.5), failing(0.5)}, 200},
		{"only failures", []tuner.Sample{failing(1), failing(1)}, 500},
	} {
		t.Run(c.name, func(t *testing.T) {
			var observed, filled history.App
			var past []history.Service
			for i, sample := range c.samples {
				past = append(past, history.Service{Time: at(time.Duration(i+1) * interval), Sample: sample})
				observed.Observe(past[i], interval)
			}
			now := at(2 * time.Hour)
			filled.Fill(past, now)
			wantAbout(t, "the observed peak", hourFrom(t, observed.Hours(now), now, midnight).PeakLoad, c.peak)
			wantAbout(t, "the filled peak", hourFrom(t, filled.Hours(now), now, midnight).PeakLoad, c.peak)
		})
	}
}

func TestASilentApplicationLosesItsLoadAndHasNoResponseTime(t *testing.T) {
	var app history.App
	now := at(interval)
	app.Observe(history.Service{Time: now, Sample: tuner.Sample{Silent: true, Offered: 300}}, interval)
	if h := hourFrom(t, app.Hours(now), now, midnight); h.Load != 0 || h.Lost < 0.9 || !math.IsNaN(h.ResponseTime) {
		t.Errorf("the hour is %+v", h)
	}
}
