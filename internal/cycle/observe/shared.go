package observe

import "time"

// ManyMachines is the size from which a VMCluster's machines are asked about together.
const ManyMachines = 8

// inLargeCluster takes each VM of another group for one machine.
func (g *Group) inLargeCluster() bool {
	machines := len(g.Cluster.Spec.VMs)
	for _, vm := range g.VMs {
		machines += max(len(vm.Machines)-1, 0)
	}
	return machines >= ManyMachines
}

// measuredAt is the time that the group's queries are evaluated at. Groups share an answer only if they ask about
// the same time, and their passes come one after another. So in a large cluster it is the end of the window, or a round
// time if that is long past, as after an outage.
func (g *Group) measuredAt() time.Time {
	end := g.Record.Window.Start.Add(g.Cluster.Interval)
	oldest := min(g.Cluster.Interval/4, 30*time.Second)
	switch late := g.Now.Sub(end); {
	case late < 0 || !g.inLargeCluster():
		return g.Now
	case late < oldest:
		return end
	}
	return g.Now.Truncate(oldest)
}
