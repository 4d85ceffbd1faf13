// Package week works out from the history what each VM needs for the coming week.
//
// Use has two parts. What requests explain is sized by the SLO, at the week's highest load. What they do not
// explain, such as a job or a leak, is bounded by its own history. The result depends on the history alone, so it
// is the same at any hour, and for any two VMs with the same past.
package week

import (
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// Length is how far ahead slow changes are planned.
const Length = 7 * 24 * time.Hour

const (
	hoursInDay  = 24
	hoursInWeek = 7 * hoursInDay
)

// Need is what the history says of one VM.
type Need struct {
	// Size is the round size to choose for the week. Below Least, the VM has to grow.
	Size  resources.Size `json:"size"`
	Least resources.Size `json:"least"`
	// Evidence cites the peaks behind Size.
	Evidence string `json:"evidence,omitempty"`
	// PeakCPU is the millicores of one machine that Size counts on.
	PeakCPU float64 `json:"peakCPU,omitempty"`
	// HourCPU is the millicores to have in this hour and the next, for a VM whose CPU changes quickly and which
	// has no forecast to follow.
	HourCPU int64  `json:"hourCPU,omitempty"`
	Quick   *Quick `json:"quick,omitempty"`

	// Memory is Size's before it was rounded, and PeakMemory the peak use that it counts on.
	Memory     int64 `json:"memory,omitempty"`
	PeakMemory int64 `json:"peakMemory,omitempty"`
	// MostMemory is the most that the VM has had.
	MostMemory int64 `json:"mostMemory,omitempty"`

	// Known is how much of the past was measured. Until is when that will be enough, or zero once it is.
	Known time.Duration `json:"known,omitempty"`
	Until time.Time     `json:"until,omitzero"`
	// Starved says why the VM's use may understate its need, or is empty.
	Starved string `json:"starved,omitempty"`

	Usual Usual `json:"usual,omitzero"`
	// Loads is keyed by application.
	Loads map[string]Loads `json:"loads,omitempty"`

	// Basis identifies all that the need was worked out from.
	Basis uint64 `json:"basis"`
}

// Loads are an application's requests per second: at its peak, and in the hours that are busier than most.
type Loads struct {
	Peak float64 `json:"peak"`
	Busy float64 `json:"busy"`
	// Strain is the share of the SLO that its busiest hours take, queues for CPU aside.
	Strain float64 `json:"strain,omitempty"`
}

// State keeps each VM's need from one review to the next, which is mostly an hour later.
type State map[string]*Need

// Plan has the need of each VM of the problem. It is nil while the tuner plans only for the next few intervals.
type Plan map[string]*Need

// Review adds the interval to the history, and works out the needs whose basis has changed.
func Review(problem tuner.Problem, state *State, past *history.State, seen tuner.Observation) Plan {
	record(problem, *state, past, seen)
	if problem.RequiredHistory == 0 && !slices.ContainsFunc(problem.VMs, func(vm tuner.VM) bool {
		return past.VM(vm.Name).Age() >= hoursInDay*time.Hour
	}) {
		*state = nil
		return nil
	}

	plan := make(Plan, len(problem.VMs))
	apps := problem.AppsByVM()
	var declared map[string]int64
	for _, vm := range problem.VMs {
		basis := basisOf(problem, vm, apps[vm.Name], past, seen)
		plan[vm.Name] = (*state)[vm.Name]
		if plan[vm.Name] != nil && plan[vm.Name].Basis == basis {
			continue
		}
		if declared == nil {
			declared = problem.MemoryNeeds(seen.Config)
		}
		need := newVMHistory(problem, vm, apps[vm.Name], past, seen, declared[vm.Name]).need()
		need.Basis = basis
		plan[vm.Name] = &need
	}
	*state = State(plan)
	return plan
}

// Loads is what an application is to be ready for, or zero if nothing is known.
func (p Plan) Loads(app tuner.App) (loads Loads) {
	for _, name := range app.VMs {
		if need := p[name]; need != nil && need.Loads[app.Name].Peak > loads.Peak {
			loads = need.Loads[app.Name]
		}
	}
	return loads
}

func record(problem tuner.Problem, needs State, past *history.State, seen tuner.Observation) {
	for _, vm := range problem.VMs {
		past.VM(vm.Name).Observe(history.Use{
			Time: seen.Time, Size: seen.Config.VMs[vm.Name], Count: vm.Count(), Usage: seen.Usage[vm.Name],
		}, problem.Interval)
	}
	for _, app := range problem.Apps {
		if seen.Disturbed[app.Name] {
			past.App(app.Name).Skip(seen.Time, problem.Interval)
			continue
		}
		sample, known := seen.Apps[app.Name]
		if !known {
			continue
		}
		values := make([]int64, len(app.Parameters))
		for k, p := range app.Parameters {
			values[k] = seen.Config.Parameters[app.Name][p.Name]
		}
		past.App(app.Name).Observe(history.Service{
			Time: seen.Time, Sample: sample, Values: values, MostLoad: needs.mostLoad(problem, app, seen),
		}, problem.Interval)
	}
}

// basisOf is a checksum of the hour, the histories and the policy.
func basisOf(
	problem tuner.Problem, vm tuner.VM, apps []tuner.App, past *history.State, seen tuner.Observation,
) (sum uint64) {
	add := func(figures ...float64) {
		const prime = 1099511628211
		for _, figure := range figures {
			sum = (sum ^ sum>>32 ^ math.Float64bits(figure)) * prime
		}
	}
	bands := problem.Bands
	add(float64(history.Start(seen.Time, 0).Unix()), float64(past.VM(vm.Name).Revision))
	add(float64(problem.RequiredHistory), bands.CPU.Low, bands.CPU.High, bands.Memory.Low, bands.Memory.High)
	for _, letter := range problem.Goal {
		add(float64(letter))
	}
	if rescued(vm, seen) {
		add(1)
	}
	add(float64(vm.Count()), float64(vm.MemoryOverhead), float64(seen.Config.VMs[vm.Name].Memory))
	if vm.Scaling != nil {
		add(float64(vm.Scaling.Min), float64(vm.Scaling.Max), float64(seen.Config.VMs[vm.Name].CPU))
	}
	for _, app := range apps {
		add(float64(past.App(app.Name).Revision), app.SLO.ResponseTime, app.SLO.MaxErrorRatio)
		for _, p := range app.Parameters {
			add(float64(seen.Config.Parameters[app.Name][p.Name]))
		}
	}
	return sum
}
