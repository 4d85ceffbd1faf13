package published

import (
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
	"cotuner.io/cotuner/internal/tuner/strategy/utilization"
)

// followBands sizes what cannot be explored: one-way CPU, and everything when no change is applied.
func followBands(g *guard.Guard, state *State, proposal guard.Proposal) {
	banded := utilization.Propose(g, &state.Bands).Next
	for _, vm := range g.Problem.VMs {
		now, want := g.Seen.Config.VMs[vm.Name], banded.Config.VMs[vm.Name]
		if slices.ContainsFunc(g.AppsOn(vm.Name), func(app tuner.App) bool {
			return g.Verdict(app.Name) != tuner.Met
		}) {
			want = want.Max(now)
		}
		for _, plan := range []guard.Plan{proposal.Next, proposal.Best} {
			size := want
			if !g.Seen.Passive {
				if !g.Seen.Limits[vm.Name].OneWayCPU || want.CPU == now.CPU {
					continue
				}
				size.Memory = plan.Config.VMs[vm.Name].Memory
				if want.CPU < now.CPU && g.Seen.MayRestart {
					size.Memory = want.Memory
				}
			}
			plan.Resize(vm.Name, size, banded.Reasons[tuner.Knob{Name: vm.Name}])
		}
	}
}
