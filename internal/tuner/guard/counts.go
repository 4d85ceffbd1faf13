package guard

import (
	"cmp"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// This file has the rules for the number of a VM's machines.

// OutOfBounds is the reason for a count that the policy's bounds alone have moved.
const OutOfBounds = "the count was outside the bounds of the policy"

// DesiredCount is a number of machines with its reason.
type DesiredCount struct {
	Count  int64
	Reason string
}

// AtLeast keeps the higher of two counts, or else the first.
func (w DesiredCount) AtLeast(other DesiredCount) DesiredCount {
	if other.Count > w.Count {
		return other
	}
	return w
}

// Recount is the number of machines that an undo returns a VM to, or none.
func (g *Guard) Recount(vm string) (desired DesiredCount) {
	for _, app := range g.appsOn[vm] {
		if back := g.undo[app.Name]; back != nil {
			desired = desired.AtLeast(DesiredCount{back.counts[vm], back.reason})
		}
	}
	return desired
}

// FewestMachines is the count that a VM may not go below now, and why if that is more than its minimum.
func (g *Guard) FewestMachines(vm tuner.VM) DesiredCount {
	fewest := DesiredCount{Count: min(max(vm.Scaling.Min, 1), max(vm.Scaling.Max, 1))}
	if why := g.missingEvidence(vm.Name); why != "" {
		fewest = fewest.AtLeast(DesiredCount{min(g.state.VMs.Recall(vm.Name).FirstCount, vm.Count()), why})
	}
	why := g.Collapsed(vm.Name)
	if slices.ContainsFunc(g.appsOn[vm.Name], g.hidesUse) || g.Seen.Usage[vm.Name].CPU == nil {
		why = cmp.Or(why, "the load on them could not be measured in this interval")
	}
	if g.Disturbed(vm.Name) || g.Seen.Pending[tuner.Knob{Name: vm.Name}] {
		why = cmp.Or(why, "a change is under way")
	}
	if why != "" {
		fewest = fewest.AtLeast(DesiredCount{vm.Count(), why})
	}
	return fewest
}

// Scale turns a desired count into the nearest count that is safe, and adds it to a decision whose sizes ledger holds.
// A scale-in goes on trial like any other shrink.
func (g *Guard) Scale(decision *tuner.Decision, ledger *Ledger, vm tuner.VM, desired DesiredCount) {
	serving := vm.Count()
	present := vm.Count() + vm.Scaling.Booting
	most := max(vm.Scaling.Max, 1)
	desired = desired.AtLeast(g.Recount(vm.Name)).AtLeast(DesiredCount{min(vm.Scaling.Min, most), OutOfBounds})
	if fewest := g.FewestMachines(vm); desired.Count < fewest.Count && desired.Count < most {
		desired = DesiredCount{min(fewest.Count, most), fewest.Reason}
	}
	applied := !g.Seen.Passive && !vm.Scaling.Frozen
	if desired.Count > present {
		desired = g.grantMachines(decision, ledger, vm, desired, applied)
	}
	if desired.Count < serving && applied {
		for _, app := range g.appsOn[vm.Name] {
			if record := g.state.Apps.Recall(app.Name); g.Measured(app.Name) {
				record.Trial = cmp.Or(record.Trial, &trial{})
				tuner.Put(&record.Trial.Counts, vm.Name, serving)
			}
		}
	}
	count := tuner.Count{Count: desired.Count, Changed: desired.Count != present, Reason: desired.Reason}
	tuner.Put(&decision.Replicas, vm.Name, count)
}

func (g *Guard) grantMachines(
	decision *tuner.Decision, ledger *Ledger, vm tuner.VM, desired DesiredCount, applied bool,
) DesiredCount {
	present := vm.Count() + vm.Scaling.Booting
	size := decision.Config.VMs[vm.Name].Max(vm.Scaling.NewSize)
	room, pool := ledger.Room(vm, size)
	count := min(desired.Count, max(vm.Scaling.Max, 1), present+room)
	switch {
	case count > present:
		if applied {
			ledger.add(vm, size.Times(count-present))
		}
		return DesiredCount{count, desired.Reason}
	case present >= vm.Scaling.Max:
		return DesiredCount{present, desired.Reason + "; but no more machines may run"}
	}
	for _, app := range g.appsOn[vm.Name] {
		if report := decision.Apps[app.Name]; g.Suffers(app.Name) {
			report.ShortOf = pool
			decision.Apps[app.Name] = report
		}
	}
	return DesiredCount{present, desired.Reason + "; but " + pool + " has no room for another machine"}
}

// Room is how many new machines of a size fit, and the pool that says so. A machine that is to stop frees nothing
// until it has.
func (l *Ledger) Room(vm tuner.VM, size resources.Size) (count int64, pool string) {
	count = resources.Unbounded
	for _, i := range l.suppliers(vm) {
		free := l.Free(i).Max(resources.Size{})
		if fit := min(free.CPU/max(size.CPU, 1), free.Memory/max(size.Memory, 1)); fit < count {
			count, pool = fit, l.guard.Problem.Pools[i].Name
		}
	}
	return count, pool
}

func (l *Ledger) add(vm tuner.VM, total resources.Size) {
	for _, i := range l.suppliers(vm) {
		l.used[i] = l.used[i].Plus(total)
	}
}

// suppliers are the pools that a VM's new machines draw on.
func (l *Ledger) suppliers(vm tuner.VM) []int {
	return slices.DeleteFunc(slices.Clone(l.guard.pools[vm.Name]), func(i int) bool {
		return slices.Contains(vm.Scaling.Outside, l.guard.Problem.Pools[i].Name)
	})
}
