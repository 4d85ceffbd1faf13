package guard

import (
	"cmp"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/calendar"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/week"
)

// This file says when a VM may restart under the week's plan.

// mayRestart reports whether a VM may be restarted now for more than a saving. A rescue and an undo need only the
// window.
func (g *Guard) mayRestart(vm string) bool {
	if g.week[vm] == nil || !g.Seen.MayRestart {
		return g.Seen.MayRestart
	}
	if g.undoingOn(vm) || g.OutOfMemory(vm) || g.Seen.Urgent[vm] {
		return true
	}
	return !g.restartedInWindow(vm) && (g.memoryFull(vm) || g.suffers(vm) || g.overdue(vm) || g.whyBusy(vm) == "")
}

// ordered reports whether only a restart can bring a VM, or a parameter on it, inside the user's bounds.
func (g *Guard) ordered(vm tuner.VM) bool {
	size := g.Seen.Config.VMs[vm.Name]
	inside := size.Max(resources.Size{CPU: vm.CPU.Min, Memory: vm.Memory.Min}).
		Min(resources.Size{CPU: vm.CPU.Max, Memory: vm.Memory.Max})
	return g.Seen.Restarts(vm.Name, inside) || slices.ContainsFunc(g.appsOn[vm.Name], func(app tuner.App) bool {
		return slices.ContainsFunc(app.Parameters, func(p tuner.Parameter) bool {
			return p.VM == vm.Name && p.NeedsRestart && !p.Range.Holds(g.Seen.Config.Parameters[app.Name][p.Name])
		})
	})
}

// overdue reports whether an ordered restart has let a window pass. A VM can look busy in every window, so the next
// one is taken whatever it does.
func (g *Guard) overdue(vm string) bool {
	first := g.state.VMs.Recall(vm).Restarts.Ordered
	return !first.IsZero() && g.Seen.WindowOpened.After(first)
}

// whyOrderWaits says why an open window is not used for an ordered restart, or is empty.
func (g *Guard) whyOrderWaits(vm tuner.VM) string {
	switch {
	case !g.Seen.MayRestart || g.Seen.Passive || g.mayRestart(vm.Name) || !g.ordered(vm):
		return ""
	case g.restartedInWindow(vm.Name):
		return restartedAlready
	}
	return "the restart that its bounds call for waits, at most for the next window: " + g.whyBusy(vm.Name)
}

const restartedAlready = "it has been restarted in this window already, so it waits for the next"

func (g *Guard) restartedInWindow(vm string) bool {
	last := g.state.VMs.Recall(vm).Restarts.Last
	return !last.IsZero() && !last.Before(g.Seen.WindowOpened)
}

// nextSaving is the earliest time at which a VM may be restarted for a saving.
func (g *Guard) nextSaving(vm string) time.Time {
	if last := g.state.VMs.Recall(vm).Restarts.Saving; !last.IsZero() {
		return last.Add(week.Length)
	}
	return time.Time{}
}

// whyNoSaving says why a VM is not to be restarted for a saving now, the window aside, or is empty.
func (g *Guard) whyNoSaving(vm string) string {
	switch next := g.nextSaving(vm); {
	case g.Seen.Time.Before(next):
		return "it is restarted for a saving at most once a week, so not before " + g.clock(next)
	case !g.Seen.MayRestart:
		return ""
	case g.restartedInWindow(vm):
		return restartedAlready
	}
	if why := g.whyNoRestart(vm); why != "" {
		return "its restart waits: " + why
	}
	return ""
}

// CanSave reports whether a VM can give up CPU and memory, or soon will, so that needing less would pay.
func (g *Guard) CanSave(vm string) bool {
	const soon = 3 * 24 * time.Hour
	return g.week[vm] != nil && !g.week[vm].Until.After(g.Seen.Time.Add(soon)) &&
		(!slow(g.vms[vm], g.Seen) || g.Problem.Restarts)
}

// SavesAnyway reports whether a small saving on a VM would be collected: at no cost, or by a restart that is due.
func (g *Guard) SavesAnyway(vm string) bool {
	advised := g.state.VMs.Recall(vm).Advised
	now := g.Seen.Config.VMs[vm]
	return !slow(g.vms[vm], g.Seen) || advised.Max(now) != advised
}

// whyNoRestart says why this is no moment to take memory from a VM or to restart it, or is empty.
func (g *Guard) whyNoRestart(vm string) string { return cmp.Or(g.whyNoShrink(vm), g.whyBusy(vm)) }

// whyNoShrink says why a VM's applications cannot vouch for a shrink, or is empty.
func (g *Guard) whyNoShrink(vm string) string {
	if g.AnyApp(vm, tuner.Missed) && g.Problem.Goal != tuner.Utilization {
		return "the SLO is missed"
	}
	if g.Disturbed(vm) {
		return "a change is under way"
	}
	if slices.ContainsFunc(g.appsOn[vm], g.hidesUse) {
		return "an application has no usable sample"
	}
	return g.Collapsed(vm)
}

// whyBusy says why a restart would interrupt more than it must, or is empty.
func (g *Guard) whyBusy(vm string) string {
	// jobGrace is how long a job that comes with the window gets to show itself.
	const jobGrace = 20 * time.Minute
	usual := g.week[vm].Usual
	usage := g.Seen.Usage[vm]
	total := g.total(vm)
	load, measured := g.throughput(vm)
	if !measured && len(g.appsOn[vm]) > 0 {
		load = usual.Load
	}
	var cpu, memory float64
	if usage.CPU != nil {
		cpu = *usage.CPU * float64(total.CPU)
	}
	if usage.Memory != nil && !g.state.VMs.Recall(vm).Cached {
		memory = *usage.Memory * float64(g.Seen.Config.VMs[vm].Memory)
	}
	// The interval that ends on the hour belongs to the hour before, but a restart would fall in the next.
	jobHour := usual.JobHour || usual.JobNext && g.Seen.Time.Equal(g.Seen.Time.Truncate(time.Hour))
	switch {
	case usage.CPU == nil && usage.Memory == nil:
		return "its use is unknown"
	case usual.Job(cpu, memory, load, float64(g.vms[vm].Count())):
		return "it uses more than usual, so a job may be running"
	case usual.Busier(load) || len(g.appsOn[vm]) == 0 && usual.BusierCPU(cpu):
		return "it is busier than usual at this hour"
	case jobHour && g.Seen.MayRestart && g.Seen.Time.Sub(g.Seen.WindowOpened) < jobGrace:
		return "a job usually runs in this hour"
	}
	return ""
}

// JobRuns reports whether a VM uses clearly more CPU than its load explains.
func (g *Guard) JobRuns(vm string) bool {
	load, _ := g.throughput(vm)
	share := g.Seen.Usage[vm].CPU
	return g.week[vm] != nil && share != nil &&
		g.week[vm].Usual.Job(*share*float64(g.total(vm).CPU), 0, load, float64(g.vms[vm].Count()))
}

// parameterMayRestart reports whether a parameter that needs a restart may be lowered now, and whether it may be
// raised.
func (g *Guard) parameterMayRestart(app string, p tuner.Parameter) (lower, raise bool) {
	may := g.mayRestart(p.VM)
	// A value outside its bounds changes because the user says so, which is no saving.
	ordered := !p.Range.Holds(g.Seen.Config.Parameters[app][p.Name])
	if !may || ordered || g.week[p.VM] == nil || g.missingEvidence(p.VM) == "" && g.whyNoSaving(p.VM) == "" {
		return may, may
	}
	return g.cures(app, false), g.cures(app, !p.Unordered)
}

// cures reports whether a change of a parameter is made against a miss. Any other is a saving.
func (g *Guard) cures(app string, raised bool) bool {
	missedLately := g.Seen.Time.Sub(g.state.Apps.Recall(app).Misses.LastOwn) < week.Length
	return g.Undoing(app) || g.Suffers(app) || raised && missedLately
}

// clock writes a time as the user's restart window has it.
func (g *Guard) clock(t time.Time) string {
	return calendar.Format(t.In(cmp.Or(g.Problem.Zone, time.UTC)))
}
