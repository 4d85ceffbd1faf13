package published

import (
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// starved has, for CPU and for memory, the VMs that miss an SLO with their use above the band, and whose pools have
// no room to bring it back there.
type starved map[Kind][]string

func findStarved(g *guard.Guard) starved {
	found, ledger := starved{}, g.Ledger()
	for _, vm := range g.Problem.VMs {
		if !slices.ContainsFunc(g.AppsOn(vm.Name), func(app tuner.App) bool { return g.Suffers(app.Name) }) {
			continue
		}
		for _, kind := range []Kind{CPU, Memory} {
			if kind.of(banded(g, vm)) > kind.of(ledger.Ceiling(vm.Name)) {
				found[kind] = append(found[kind], vm.Name)
			}
		}
	}
	return found
}

// banded is the least size inside a VM's bounds at which its use is not above the bands.
// A resource whose use is unknown stays as it is.
func banded(g *guard.Guard, vm tuner.VM) resources.Size {
	least := func(grid resources.Range, has int64, share *float64, band tuner.Band) int64 {
		if share == nil {
			return has
		}
		return grid.Ceil(int64(*share * float64(has) / band.High))
	}
	size, usage := g.Seen.Config.VMs[vm.Name], g.Seen.Usage[vm.Name]
	return resources.Size{
		CPU:    least(vm.CPU, size.CPU, usage.CPU, g.Problem.Bands.CPU),
		Memory: least(vm.Memory, size.Memory, usage.Memory, g.Problem.Bands.Memory),
	}
}

// beside reports whether another VM in one of a VM's pools starves for a resource.
func (s starved) beside(g *guard.Guard, vm string, kind Kind) bool {
	return slices.ContainsFunc(s[kind], func(other string) bool { return sharePool(g, vm, other) })
}

func sharePool(g *guard.Guard, vm, other string) bool {
	return vm != other &&
		slices.ContainsFunc(g.Pools(vm), func(pool int) bool { return slices.Contains(g.Pools(other), pool) })
}

// reclaim restarts a VM for the idle memory that it booted with, if a neighbour starves for it. No agent can reach
// that memory, as they explore only what changes live.
func (s starved) reclaim(g *guard.Guard, next guard.Plan) {
	if !g.Seen.MayRestart {
		return
	}
	for _, vm := range g.Problem.VMs {
		least := banded(g, vm).Memory
		spare := g.Seen.Limits[vm.Name].Live.Floor.Memory - least
		if float64(spare) < guard.RestartShare*float64(least) || !s.beside(g, vm.Name, Memory) {
			continue
		}
		size := resources.Size{CPU: next.Config.VMs[vm.Name].CPU, Memory: least}
		next.Resize(vm.Name, size, fmt.Sprintf("it booted with %s that it does not use, and a neighbour misses "+
			"its SLO for lack of memory", resources.Gi(spare)))
	}
}
