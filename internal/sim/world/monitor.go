package world

import (
	"context"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/internal/sim"
)

// monitor is the world's Prometheus. It keeps a frame for each stretch of time in which nothing changed.
type monitor struct {
	// starts has the time at which each frame began.
	starts  []time.Duration
	all     []*series
	byQuery map[string]*series
}

// series has a value for each frame, which is NaN where there is none.
type series struct {
	query  v1alpha1.WindowedQuery
	values []float64
	// ofMachine, if set, turns the value that stands for all machines of a VM into that of one.
	ofMachine func(name string) func(frame int, value float64) float64
}

func (m *monitor) newSeries(query string) *series {
	s := &series{query: v1alpha1.WindowedQuery(query)}
	m.all, m.byQuery[query] = append(m.all, s), s
	return s
}

func (m *monitor) startFrame(at time.Duration) {
	m.starts = append(m.starts, at)
	for _, s := range m.all {
		s.values = append(s.values, math.NaN())
	}
}

// set gives the latest frame its value.
func (s *series) set(value float64) { s.values[len(s.values)-1] = value }

// frameAt is the frame that stands for a window: that of its middle. It is negative before the first.
func (m *monitor) frameAt(end, window time.Duration) int {
	next, _ := slices.BinarySearch(m.starts, end-window/2+1)
	return next - 1
}

// Range implements application.Querier.
func (m *monitor) Range(_ context.Context, query prometheus.Query, steps prometheus.Steps) ([]float64, error) {
	values := steps.Unknown()
	s, found := m.byQuery[query.Text]
	if !found {
		return values, nil
	}
	convert := func(_ int, value float64) float64 { return value }
	if s.ofMachine != nil {
		convert = s.ofMachine(query.VM)
	}
	first := steps.First.Sub(sim.Epoch)
	for i := range values {
		if frame := m.frameAt(first+time.Duration(i)*steps.Every, query.Window); frame >= 0 {
			values[i] = convert(frame, s.values[frame])
		}
	}
	return values, nil
}

// Value implements application.Querier.
func (m *monitor) Value(ctx context.Context, query prometheus.Query, at time.Time) (float64, error) {
	values, err := m.Range(ctx, query, prometheus.Steps{First: at, Count: 1})
	if err == nil && math.IsNaN(values[0]) {
		err = &fault.Fault{Reason: fault.Empty, Message: "no machine is up"}
	}
	return values[0], err
}
