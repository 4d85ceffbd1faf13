package observe

import "time"

// manyMachines is the number from which machines are asked about together.
const manyMachines = 8

// sharesUsage reports whether many machines are measured at the same time as the group's.
func (g *Group) sharesUsage() bool {
	var machines int
	for _, vm := range g.VMs {
		machines += len(vm.Machines)
	}
	return g.Policy.Plain() || machines >= manyMachines
}

// measuredAt is the time that the group's queries wait for. Plain groups share an answer only if they ask
// about the same time, and their passes come one after another. So for them it is the end of the window, or a round
// time if that is long past, as after an outage.
func (g *Group) measuredAt() time.Time {
	end := g.Record.Window.Start.Add(g.Cluster.Interval)
	oldest := min(g.Cluster.Interval/4, 30*time.Second)
	switch late := g.Now.Sub(end); {
	case late < 0 || !g.Policy.Plain():
		return g.Now
	case late < oldest:
		return end
	}
	return g.Now.Truncate(oldest)
}
