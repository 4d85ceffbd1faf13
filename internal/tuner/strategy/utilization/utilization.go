// Package utilization serves the Utilization goal: it keeps each VM's utilisation inside the problem's bands.
package utilization

import (
	"fmt"
	"math"
	"strings"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

const (
	// calm is how many intervals in a row must lie below a band before a VM shrinks.
	calm = 5
	// decay is how much of a peak in use is kept from one interval to the next.
	decay = 0.97
)

// State is the recent use of each VM.
type State = tuner.ByName[recentUse]

type recentUse struct {
	CPU    trend `json:"cpu"`
	Memory trend `json:"memory"`
}

type trend struct {
	// Peak is a decaying maximum of the amount in use.
	Peak float64 `json:"peak,omitempty"`
	// Below counts the intervals in a row under the band.
	Below int `json:"below,omitempty"`
	// Wanted is the last proposal for the size From. It stands while it would keep the peak inside the band.
	From   int64 `json:"from,omitempty"`
	Wanted int64 `json:"wanted,omitempty"`
}

// Forget drops the recent use of a problem's VMs.
func Forget(problem tuner.Problem, state *State) {
	for _, vm := range problem.VMs {
		delete(*state, vm.Name)
	}
	if len(*state) == 0 {
		*state = nil
	}
}

// Propose grows a resource as soon as it is above its band, and shrinks it once it has stayed below.
func Propose(g *guard.Guard, state *State) guard.Proposal {
	proposal := g.Hold()
	sized := g.Problem.VMs
	if g.Planned() {
		// The week's plan applies the bands to the whole history.
		sized = nil
		Forget(g.Problem, state)
	}
	for _, vm := range sized {
		past := state.Recall(vm.Name)
		size := g.Seen.Config.VMs[vm.Name]
		usage := g.Seen.Usage[vm.Name]
		if g.Disturbed(vm.Name) {
			past.CPU.Below, past.Memory.Below = 0, 0
		}
		cpu, cpuReason := past.CPU.follow("CPU", usage.CPU, size.CPU, vm.CPU, g.Problem.Bands.CPU)
		memory, memoryReason := past.Memory.follow("memory", usage.Memory, size.Memory, vm.Memory,
			g.Problem.Bands.Memory)
		reason := strings.Trim(cpuReason+"; "+memoryReason, "; ")
		proposal.Next.Resize(vm.Name, resources.Size{CPU: cpu, Memory: memory}, reason)
		proposal.Best.Resize(vm.Name, resources.Size{CPU: cpu, Memory: memory}, reason)
	}
	for _, app := range g.Problem.Apps {
		report := tuner.AppReport{Summary: "keeping utilisation inside the bands", Settled: true}
		for _, name := range app.VMs {
			report.Settled = report.Settled && proposal.Next.Config.VMs[name] == g.Seen.Config.VMs[name]
		}
		proposal.Reports[app.Name] = report
	}
	return proposal
}

func (t *trend) follow(
	resource string, share *float64, size int64, grid resources.Range, band tuner.Band,
) (int64, string) {
	if share == nil {
		return size, ""
	}
	used := *share * float64(size)
	middle := band.Middle()
	t.Peak = max(used, decay*t.Peak)
	t.Below = min(t.Below+1, calm)
	if *share >= band.Low {
		t.Below = 0
	}
	// fit is the size nearest to the middle of the band that is not above the band.
	fit := func(use float64) int64 {
		return max(grid.Nearest(use/middle), grid.Ceil(int64(math.Ceil(use/band.High))))
	}
	if t.From != size || !grid.Holds(t.Wanted) {
		t.From, t.Wanted = size, size
	}
	switch peak := t.Peak / float64(max(t.Wanted, 1)); {
	case t.Wanted != size && band.Low <= peak && peak <= band.High:
	case *share > guard.Full:
		t.Wanted = max(size, fit(used/guard.Full))
	case *share > band.High:
		t.Wanted = max(size, fit(used))
	case t.Below == calm && t.Peak < band.Low*float64(size):
		t.Wanted = min(size, fit(t.Peak))
	default:
		t.Wanted = size
	}
	if t.Wanted == size {
		return size, ""
	}
	return t.Wanted, fmt.Sprintf("%s is at %.0f%%, lately at most %.0f%%, and its band is %.0f%% to %.0f%%",
		resource, 100**share, 100*min(t.Peak/float64(size), 1), 100*band.Low, 100*band.High)
}
