package history

import (
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
)

// App is the history of one application.
type App struct {
	table

	// Last is what the next reading is compared with.
	Last previous `json:"last,omitzero"`
	// Detail is nil for an application whose VMs are too slow to use it.
	Detail *Detail `json:"detail,omitempty"`
}

type previous struct {
	// Values is nil if they were unknown.
	Values []int64 `json:"values"`
	// Unserved is the load that was asked for, if requests were lost.
	Unserved float64 `json:"unserved,omitempty"`
}

// Service is one reading of an application.
type Service struct {
	// Time is the end of the window that was read.
	Time   time.Time
	Sample tuner.Sample
	// Values has the value of each parameter, in the policy's order. It is nil if any of them is unknown,
	// and empty if there are none.
	Values []int64
	// MostLoad is the most that the CPU in use bears out, or zero if that says nothing. It bounds the Detail.
	MostLoad float64
}

// AppHour is one hour of an application, in requests per second and seconds. What is unknown is NaN.
type AppHour struct {
	// Load is the mean throughput. PeakLoad is the most that was asked for, served or not.
	Load, PeakLoad float64
	// ResponseTime is the geometric mean, which an odd sample barely moves.
	ResponseTime float64
	// Lost is the mean share of requests that failed or were not served.
	Lost float64
	// Retuned means that parameters changed during the hour, or may have.
	Retuned bool
}

// Response times are averaged as logarithms of their ratio to quickest.
const quickest = 1e-5

// peakLoad is the column of the most that was asked for.
const peakLoad = 1

var appColumns = []column{
	{mean, 0.02, 0.01, plenty}, {peak, 0.02, 0.01, plenty},
	{mean, 0.0002, 100, 40}, {mean, 0.1, 0.005, 2}, {peak, 1, 1, 2},
}

// read turns a reading into figures, and makes it the previous one.
func (p *previous) read(latest Service) reading {
	s := latest.Sample
	asked, lost := s.Throughput, s.ErrorRatio
	// Offered load and throughput come from different counters, so only a wide gap between them is a loss.
	const evident, mostLost = 1.25, 0.8
	var unserved float64
	if s.Offered > evident*s.Throughput {
		unserved = s.Offered
		lost = max(lost, 1-s.Throughput/s.Offered)
	} else if s.Offered == 0 && lost > 0 {
		unserved = s.Throughput / (1 - min(lost, mostLost))
	}
	// It takes two readings in a row to show demand that was not served, so one odd sample sets no peak.
	asked = max(asked, min(unserved, p.Unserved))

	responseTime, retuned := math.NaN(), 0.0
	if !s.Silent && s.ResponseTime > 0 {
		responseTime = math.Log(max(s.ResponseTime/quickest, 1))
	}
	if (p.Values == nil) != (latest.Values == nil) || !slices.Equal(p.Values, latest.Values) {
		retuned = 1
	}
	*p = previous{Values: slices.Clone(latest.Values), Unserved: unserved}
	return reading{time: latest.Time, figures: []float64{s.Throughput, asked, responseTime, lost, retuned}}
}

// Observe adds the interval that has just ended.
func (a *App) Observe(latest Service, interval time.Duration) {
	r := a.Last.read(latest)
	a.observe(appColumns, r, interval)
	if a.Detail == nil {
		return
	}
	load := r.figures[peakLoad]
	if latest.MostLoad > 0 {
		load = min(load, latest.MostLoad)
	}
	a.Detail.add(StepOf(r.time), loadCode(load))
}

// KeepDetail says whether the Detail is wanted. Fill starts one in any case, as the past is read only once.
func (a *App) KeepDetail(wanted bool) {
	if !wanted {
		a.Detail = nil
	} else if a.Detail == nil {
		a.Detail = new(Detail)
	}
}

// Skip passes an interval whose sample is not to be kept, so that Prometheus is not asked for it either.
func (a *App) Skip(now time.Time, interval time.Duration) {
	a.observe(appColumns, reading{time: now}, interval)
}

// Fill adds what Prometheus held from the start of what was Missing until now, oldest first. It may be nothing.
func (a *App) Fill(past []Service, now time.Time) {
	var readings []reading
	for _, service := range past {
		if service.Sample.Plausible() {
			readings = append(readings, a.Last.read(service))
		}
	}
	a.fill(appColumns, readings, now)

	var filled Detail
	for _, r := range readings {
		if age := now.Sub(r.time); age >= 0 && age < detailKept {
			filled.add(StepOf(r.time), loadCode(r.figures[peakLoad]))
		}
	}
	if filled.Step != 0 {
		a.KeepDetail(true)
		a.Detail.merge(&filled)
	}
}

// Hours returns every kept hour, oldest first, and then the present one as far as it has gone.
func (a *App) Hours(now time.Time) []AppHour {
	f := a.figures(appColumns, now)
	hours := make([]AppHour, keptHours+1)
	for i := range hours {
		hours[i] = AppHour{
			Load: f[0][i], PeakLoad: f[1][i], ResponseTime: quickest * math.Exp(f[2][i]),
			Lost: f[3][i], Retuned: f[4][i] > 0,
		}
	}
	return hours
}
