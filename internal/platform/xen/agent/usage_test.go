package agent_test

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
)

// metrics gives the series of a site with one domain, by name.
func (s *site) metrics() map[string]float64 {
	s.Helper()
	registry := prometheus.NewPedanticRegistry()
	s.check(registry.Register(s.agent))
	families, err := registry.Gather()
	s.check(err)
	values := map[string]float64{}
	for _, family := range families {
		metric := family.GetMetric()[0]
		values[family.GetName()] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
	}
	return values
}

// burn makes a pass after the guest has used some CPU time, and gives the increase of both counters.
func (s *site) burn(seconds float64) [2]float64 {
	s.Helper()
	before := s.metrics()
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.CPUTime += seconds })
	s.passes(1)
	after := s.metrics()
	return [2]float64{
		after[protocol.MetricCPUUsed] - before[protocol.MetricCPUUsed],
		after[protocol.MetricCPUAllowed] - before[protocol.MetricCPUAllowed],
	}
}

func TestCPUUseIsMeasuredAgainstTheCap(t *testing.T) {
	s := newSite(t, web)
	equal(s, [2]float64{2, 5}, s.burn(2))

	// No sample spans two sizes, or two boots.
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Cap = 50 })
	equal(s, [2]float64{}, s.burn(4))
	equal(s, [2]float64{2.5, 2.5}, s.burn(2.5))
	s.xl.Start(with(s.xl.Destroy("web"), func(g *xltest.Guest) { g.CPUTime = 100 }))
	equal(s, [2]float64{}, s.burn(0))
	equal(s, [2]float64{1, 2.5}, s.burn(1))
}

func TestACoarseCPUTimeNeverShowsABusyGuestAsIdle(t *testing.T) {
	// At this age a float32 moves in steps of 16 s.
	s := newSite(t, with(web, func(g *xltest.Guest) { g.CPUTime = 1 << 27 }))
	samples := 0
	for range 70 {
		if increase := s.burn(5); increase[1] > 0 {
			samples++
			if share := increase[0] / increase[1]; share < 0.85 || share > 1.15 {
				t.Fatalf("a busy guest was measured at %v", increase)
			}
		}
	}
	equal(s, 2, samples)
}

func TestMemoryUseNeedsAHeartbeat(t *testing.T) {
	s := newSite(t, web)
	equal(s, 0.25, s.metrics()[protocol.MetricMemory])

	// The old report says that 768 MiB are available, of what is now 2 GiB.
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Silent, g.TargetMemory = true, 2048 })
	s.passes(2)
	equal(s, 0.125, s.metrics()[protocol.MetricMemory])

	s.passes(6)
	_, reported := s.metrics()[protocol.MetricMemory]
	equal(s, false, reported)
	equal(s, "NoGuestReport", s.domain("web").Status.Obstacles[0].Reason)
}

func TestAGuestCannotSpareMoreThanItHas(t *testing.T) {
	s := newSite(t, with(web, func(g *xltest.Guest) { g.Used = -100 }))
	_, reported := s.metrics()[protocol.MetricMemory]
	equal(s, false, reported)
}

func TestTheSizeIsPublishedForReadingThePast(t *testing.T) {
	s := newSite(t, web)
	s.xl.EditGuest("web", func(g *xltest.Guest) { g.Cap = 50 })
	s.passes(1)
	equal(s, 0.5, s.metrics()[protocol.MetricCPUSize])
	equal(s, 1<<30, s.metrics()[protocol.MetricMemorySize])
}
