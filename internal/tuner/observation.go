package tuner

import (
	"math"
	"time"

	"cotuner.io/cotuner/internal/resources"
)

// Config is a size for each VM and a value for each parameter.
type Config struct {
	VMs map[string]resources.Size `json:"vms"`
	// Parameters is keyed by application, then by parameter.
	Parameters map[string]map[string]int64 `json:"parameters"`
}

// Observation is what ran during one interval and what was measured.
type Observation struct {
	// Time is when the interval ended.
	Time time.Time
	// Config covers every VM and parameter of the problem. It need not be what the tuner last asked
	// for, nor inside the ranges: changes can fail, and others can make them.
	Config Config
	// Apps lacks an application whose sample is unknown.
	Apps map[string]Sample
	// Usage lacks a VM whose utilisation is unknown.
	Usage map[string]Usage
	// Limits lacks a VM that can take any size live.
	Limits map[string]Limits
	// Frozen holds the knobs that must keep their value for now. They still get a recommendation.
	Frozen map[Knob]bool
	// GrowOnly holds the VMs that must not shrink for now, and whose parameters change only for a rescue.
	GrowOnly map[string]bool
	// Urgent holds the VMs that must reach their lower bounds in this restart window, busy or not.
	Urgent map[string]bool
	// Pending holds the knobs whose last change is still under way. They are frozen too, and stay on trial.
	Pending map[Knob]bool
	// Unmade holds the knobs whose last change was never begun, as it waited for its turn or for room.
	Unmade map[Knob]bool
	// Disturbed holds the applications that were measured while a change was under way. Their samples can show
	// harm and shortage, but teach nothing.
	Disturbed map[string]bool
	// MayRestart allows changes that restart a VM. WindowOpened is when the window that allows them opened.
	MayRestart   bool
	WindowOpened time.Time
	// Passive means that the decision will only be shown, so nothing can be learnt by trying.
	Passive bool
}

// Sample is one application's measurement.
type Sample struct {
	// Silent means that monitoring works but shows no answered request; only Offered may be set with it.
	// It is harm if requests are offered, or if it follows a change that was made under traffic.
	// Otherwise the application is idle.
	Silent       bool    `json:"silent,omitempty"`
	ResponseTime float64 `json:"responseTime,omitempty"`
	// Throughput is answered requests per second. It may or may not count the failed ones.
	Throughput float64 `json:"throughput,omitempty"`
	ErrorRatio float64 `json:"errorRatio,omitempty"`
	// Offered is arriving requests per second, or zero if that is not measured.
	Offered float64 `json:"offered,omitempty"`
}

// Usage is a VM's utilisation, from 0 to 1. A nil resource is unknown.
type Usage struct {
	CPU    *float64 `json:"cpu,omitempty"`
	Memory *float64 `json:"memory,omitempty"`
	// Cache is the share of memory that holds a page cache, which Memory leaves out.
	Cache *float64 `json:"cache,omitempty"`
}

// Percents returns the use of CPU and memory in whole percent.
func (u Usage) Percents() (cpu, memory *int32) {
	percent := func(share *float64) *int32 {
		if share == nil {
			return nil
		}
		return new(int32(math.Round(100 * *share)))
	}
	return percent(u.CPU), percent(u.Memory)
}

// Limits are the sizes that a platform can give a VM at present. Both spans hold its current size.
type Limits struct {
	// Live is reached without a restart.
	Live resources.Span
	// Restart is reached with one. It holds Live.
	Restart resources.Span
	// OneWayCPU means that added CPU can be taken back only by a restart.
	OneWayCPU bool
}

// Restarts reports whether a VM has to restart to get a size.
func (o Observation) Restarts(vm string, size resources.Size) bool {
	limits, limited := o.Limits[vm]
	return limited && !limits.Live.Holds(size)
}
