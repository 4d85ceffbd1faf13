package guard

import (
	"cmp"
	"fmt"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const outOfBounds = "the value was outside the bounds of the policy"

// enforce returns the safe plan that is nearest to the desired one.
func (g *Guard) enforce(desired Plan, reach Reach, earned map[string]bool) Plan {
	safe := g.plan()
	for _, app := range g.Problem.Apps {
		for _, p := range app.Parameters {
			g.enforceParameter(safe, desired, app, p, reach)
		}
	}
	needs := g.plannedNeeds(safe.Config)

	// Shrinks go first, because they make room. Growth is then granted by weight.
	ledger := g.Ledger()
	order := slices.Clone(g.Problem.VMs)
	slices.SortStableFunc(order, func(a, b tuner.VM) int { return cmp.Compare(g.Weight(b.Name), g.Weight(a.Name)) })
	requests := make([]request, len(order))
	for i, vm := range order {
		requests[i] = g.request(desired, vm, needs[vm.Name], reach, earned[vm.Name])
		if len(vm.Shapes) == 0 {
			ledger.Set(vm.Name, g.grant(requests[i], g.Seen.Config.VMs[vm.Name]))
		} else if size := g.grant(requests[i], ledger.Ceiling(vm.Name)); size.Min(requests[i].now) == size {
			ledger.Set(vm.Name, size)
		}
	}
	for _, r := range requests {
		ceiling := ledger.Ceiling(r.vm.Name)
		if reach == Now {
			r = g.withMinimums(r, ceiling)
		}
		size := g.grant(r, ceiling)
		ledger.Set(r.vm.Name, size)
		safe.Resize(r.vm.Name, size, r.reason)
	}
	g.fitParameters(safe, needs, reach)
	return safe
}

// Weight is the priority of the most important application on a VM.
func (g *Guard) Weight(vm string) (heaviest float64) {
	for _, app := range g.appsOn[vm] {
		heaviest = max(heaviest, app.Priority())
	}
	return heaviest
}

func (g *Guard) enforceParameter(safe, desired Plan, app tuner.App, p tuner.Parameter, reach Reach) {
	value := g.Seen.Config.Parameters[app.Name][p.Name]
	want := desired.Config.Parameters[app.Name][p.Name]
	reason := desired.Reasons[tuner.Knob{App: app.Name, Name: p.Name}]
	back := g.undo[app.Name]
	if before, undone := back.parameter(p.Name); undone {
		want, reason = before, back.reason
	} else if forced, found := g.forced[tuner.Knob{App: app.Name, Name: p.Name}]; found && reach == Now {
		want, reason = forced.value, forced.reason
	} else if back != nil && len(back.parameters) > 0 || reach == Now && !g.Measured(app.Name) {
		want = value
	}
	if inside := min(max(want, p.Range.Min), p.Range.Max); !p.Range.Holds(value) && (want == value || inside != want) {
		want, reason = inside, outOfBounds
	}
	low, high := g.Interval(app.Name, p, reach)
	if reach == Now && g.verdicts[app.Name] == tuner.Unknown {
		low = value
	}
	if next := approach(p.Range, value, want, low, high); next != value {
		safe.Set(app.Name, p.Name, next, reason)
	}
}

// approach is Range.Toward, except that a value too far outside the range to enter it at once moves closer,
// along the continuation of the grid.
func approach(r resources.Range, current, want, low, high int64) int64 {
	step := max(r.Step, 1)
	switch {
	case want < current && low > r.Top():
		r.Max = current
	case want > current && high < r.Min:
		r.Min -= (r.Min - current) / step * step
	}
	return r.Toward(current, want, low, high)
}

// fitParameters lowers the parameters that their VM could not grow for. Growth gives way first; a value
// falls below the current one only if the VM cannot hold even that.
func (g *Guard) fitParameters(safe Plan, needs map[string]int64, reach Reach) {
	for _, growthOnly := range []bool{true, false} {
		for _, app := range g.Problem.Apps {
			for _, p := range app.Parameters {
				if _, tuned := g.vms[p.VM]; !tuned || p.MemoryPerUnit == 0 {
					continue
				}
				value := g.Seen.Config.Parameters[app.Name][p.Name]
				planned := safe.Config.Parameters[app.Name][p.Name]
				knob, memory := tuner.Knob{App: app.Name, Name: p.Name}, safe.Config.VMs[p.VM].Memory
				room := g.parameterRoom(p.VM, memory)
				low, reason := value, safe.Reasons[knob]
				if !growthOnly {
					room = memory
					reason = fmt.Sprintf("%s has %s, but its parameters and overhead need %s",
						p.VM, resources.Gi(memory), resources.Gi(g.needs[p.VM]))
					low, _ = g.Interval(app.Name, p, reach)
					low = max(low, p.BootValue)
				}
				if needs[p.VM] <= room || planned <= low {
					continue
				}
				fitting := int64(float64(planned) - float64(needs[p.VM]-room)/p.MemoryPerUnit)
				lowered := approach(p.Range, planned, min(p.Range.Floor(fitting), planned), low, planned)
				if growthOnly && (lowered > fitting || lowered < value) {
					lowered = value
				}
				safe.Set(app.Name, p.Name, lowered, reason)
				if lowered != planned {
					needs = g.plannedNeeds(safe.Config)
				}
			}
		}
	}
}

// parameterRoom is the MiB to which a VM's parameters and overhead may grow, once it has that much memory.
func (g *Guard) parameterRoom(vm string, memory int64) int64 {
	present := min(g.needs[vm], memory)
	if g.memoryFull(vm) && memory <= g.Seen.Config.VMs[vm].Memory {
		return present
	}
	room := int64(MemoryFill*float64(memory)) - g.undeclared(vm)
	// The loop refuses a raise that would fill the VM. It does let through an undo that takes a restart.
	if !g.undoingOn(vm) {
		room = min(room, int64(Full*float64(memory))-g.undeclaredNow(vm))
	}
	return max(room, present)
}
