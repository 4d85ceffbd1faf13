package week

import (
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

// Slow reports whether a change of a VM's size is a migration, or hard to take back.
func Slow(vm tuner.VM, seen tuner.Observation) bool {
	return vm.Migrates || seen.Limits[vm.Name].OneWayCPU
}

// Follows reports whether a VM's count, or else its CPU, can follow a forecast of its application's load. The load
// of one application says too little of a VM that has several.
func Follows(problem tuner.Problem, vm tuner.VM, apps []tuner.App, seen tuner.Observation) bool {
	// What stands for longer than this cannot be ready for a spike and cheap beside it.
	const longestInterval = 15 * time.Minute
	quick := vm.Scaling != nil || !Slow(vm, seen) && len(vm.Shapes) == 0
	return quick && len(apps) == 1 && problem.Goal != tuner.Utilization && problem.Interval <= longestInterval
}

// Quick turns a load into CPU, for a VM that Follows.
type Quick struct {
	Service float64 `json:"service,omitempty"`
	Slack   float64 `json:"slack,omitempty"`
	Busy    float64 `json:"busy"`
	// Jobs is the most millicores that jobs have taken in this hour of the day, or one next to it.
	Jobs float64 `json:"jobs,omitempty"`
}

// Work is the millicores that a load takes on all of a VM's machines together.
func (n *Need) Work(load float64) float64 { return n.Usual.CPU + n.Usual.CPUPerLoad*load }

// CPUFor is the millicores with which each of some machines meets the SLO at a load, beside this hour's jobs.
func (n *Need) CPUFor(load float64, machines int64) int64 {
	q := queue{service: n.Quick.Service, slack: n.Quick.Slack, busy: n.Quick.Busy}
	work := n.Work(load) / float64(machines)
	return int64(math.Ceil(max(q.millicores(work), work+n.Quick.Jobs/float64(machines))))
}

// mostLoad is the most load that the CPU of an application's following VMs bears out, or zero if that says nothing.
// An odd sample, cheap requests and the failures of a dependency all count as load, and need no more CPU.
func (s State) mostLoad(problem tuner.Problem, app tuner.App, seen tuner.Observation) (most float64) {
	const tolerance, saturated = 1.25, 0.85
	for _, vm := range problem.VMs {
		need, share := s[vm.Name], seen.Usage[vm.Name].CPU
		if need == nil || need.Quick == nil || need.Usual.CPUPerLoad <= 0 || !slices.Contains(app.VMs, vm.Name) {
			continue
		}
		if share == nil || *share >= saturated {
			return 0
		}
		used := *share * float64(seen.Config.VMs[vm.Name].CPU*vm.Count())
		// Where use is below the usual base, some of it may still be requests.
		requests := max(tolerance*used-need.Usual.CPU, (tolerance-1)*used)
		most = max(most, requests/need.Usual.CPUPerLoad)
	}
	return most
}

// quick is nil while nothing shows what a request takes.
func (s *vmHistory) quick(w work) *Quick {
	// The peaks of use and of load are measured apart, so a small difference between them is noise.
	const telling = 0.2
	if w.present.slope == 0 || !slices.ContainsFunc(w.requests, known) {
		return nil
	}
	jobs := s.series(func(i int) float64 {
		if w.jobs[i] > telling*w.requests[i] {
			return w.jobs[i]
		}
		return 0
	})
	q := s.queue(w, s.choice())
	return &Quick{
		Service: noise.Round(q.service), Slack: noise.Round(q.slack), Busy: q.busy, Jobs: noise.Round(s.coming(jobs)),
	}
}
