package guard

import (
	"fmt"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/history"
)

// This file finds out how much CPU a VM is short of.

func (g *Guard) watchCPU(vm string, record *vmRecord) {
	share := g.Seen.Usage[vm].CPU
	if g.Seen.Config.VMs[vm].CPU != record.Size.CPU || g.week != nil && g.vms[vm].Count() != record.Count {
		record.Hot = 0
	}
	if share == nil {
		return
	}
	record.Hot = min(record.Hot+1, sustained)
	pressed := g.AnyApp(vm, tuner.Missed) || g.Problem.Goal == tuner.Utilization
	if *share < hotCPU && (!pressed || *share <= g.Problem.Bands.CPU.High) {
		record.Hot = 0
	}
	if record.Hot <= 1 && g.week != nil {
		record.Cool = g.Seen.Time
	}
}

// Saturated reports whether a VM's CPU has been saturated for long enough to justify one-way growth.
func (g *Guard) Saturated(vm string) bool { return g.state.VMs.Recall(vm).Hot >= sustained }

// cpuShortage is the CPU for a VM that is too busy, or zero. Where growth is a migration, a burst does not count
// unless the VM is migrated anyway.
func (g *Guard) cpuShortage(vm tuner.VM, record *vmRecord, anyway bool) (cpu int64, reason string) {
	share := g.Seen.Usage[vm.Name].CPU
	if share == nil {
		return 0, ""
	}
	now := float64(g.Seen.Config.VMs[vm.Name].CPU)
	used := *share * now
	band := g.Problem.Bands.CPU
	prompt := anyway || !slow(vm, g.Seen)
	reason = fmt.Sprintf("CPU is at %.0f%%", 100**share)

	var want float64
	queued := slices.IndexFunc(g.appsOn[vm.Name], func(app tuner.App) bool { return g.waitsForCPU(app, vm.Name) })
	switch {
	case slow(vm, g.Seen) && g.scalesOut(vm, record):
		// Another machine can be given back, and CPU cannot.
		return 0, ""
	case g.Problem.Goal == tuner.Utilization:
		if *share <= band.High || slow(vm, g.Seen) && !g.outgrown(vm, record, anyway) {
			return 0, ""
		}
		want = used / band.Middle()
		reason = fmt.Sprintf("%s, above %.0f%%", reason, 100*band.High)
		if slow(vm, g.Seen) {
			want = used / band.High
		}
	case queued >= 0:
		app := g.appsOn[vm.Name][queued]
		want = max(g.asked(app, used, record)/comfortable, now+1)
		reason += " and " + Describe(app.SLO, g.Seen.Apps[app.Name])
	case prompt && *share >= hotCPU:
		want = max(used/comfortable, now+1)
		if *share >= Full {
			want = 1.5 * now
		}
	default:
		return 0, ""
	}

	g.keepCPU(vm, record, int64(want), queued >= 0)
	return int64(math.Ceil(want)), reason
}

// keepCPU keeps growth for a shortage from being given back too soon. missed means that requests waited for it.
func (g *Guard) keepCPU(vm tuner.VM, record *vmRecord, want int64, missed bool) {
	if !slow(vm, g.Seen) {
		// After a burst that did no harm, the forecast knows better than a timer when to give CPU back.
		if forecast, _ := g.Forecast(vm.Name); forecast == nil || vm.Scaling != nil || missed {
			record.KeptCPU = kept{want, g.Seen.Time.Add(time.Hour)}
		}
	} else if missed && g.Problem.Goal != tuner.Utilization || vm.Scaling != nil {
		// The week's plan would choose this size again: it saw no queue, or counts on machines that did not come.
		record.KeptCPU = kept{g.Seen.Config.VMs[vm.Name].CPU + 1, g.Seen.Time.Add(history.Kept)}
	}
}

// waitsForCPU reports whether an application misses its SLO, by more than chance, behind a VM's CPU.
func (g *Guard) waitsForCPU(app tuner.App, vm string) bool {
	m := &g.state.Apps.Recall(app.Name).Misses
	mayBeNoise := g.Seen.Disturbed[app.Name] && m.inARow() < m.patience()
	return g.Suffers(app.Name) && !mayBeNoise && g.queues(app, vm)
}

// scalesOut reports whether more machines can be expected to relieve a VM's CPU.
func (g *Guard) scalesOut(vm tuner.VM, record *vmRecord) bool {
	if vm.Scaling == nil || vm.Scaling.Frozen || vm.Count() >= vm.Scaling.Max {
		return false
	}
	room, _ := g.observed.Room(vm, g.Seen.Config.VMs[vm.Name].Max(vm.Scaling.NewSize))
	// A CPU that stays saturated with no machine on its way means that starts fail.
	return vm.Scaling.Booting > 0 || room > 0 && record.Hot < sustained
}

// outgrown reports whether a CPU that is above its band is so for longer, or by more, than the week's plan counted on.
func (g *Guard) outgrown(vm tuner.VM, record *vmRecord, anyway bool) bool {
	const unplanned = 1.05
	share := *g.Seen.Usage[vm.Name].CPU
	if share < Full && share*float64(g.Seen.Config.VMs[vm.Name].CPU) < unplanned*g.week[vm.Name].PeakCPU {
		return false
	}
	if share >= hotCPU {
		return anyway || record.Hot >= sustained
	}
	return g.Seen.Time.Sub(record.Cool) > time.Hour
}

// asked estimates the millicores that a VM would use if nothing held it back.
func (g *Guard) asked(app tuner.App, used float64, record *vmRecord) float64 {
	const most = 2
	sample := g.Seen.Apps[app.Name]
	m := &g.state.Apps.Recall(app.Name).Misses
	switch {
	case sample.Throughput > 0 && sample.Offered > Busier*sample.Throughput:
		return used * min(sample.Offered/sample.Throughput, most)
	case m.Run > 0 && record.Grown.After(m.Since):
		// It has grown once for this miss already.
		return 1.5 * used
	}
	return used
}

// queues reports whether a VM's CPU is busy enough to explain an application's miss.
func (g *Guard) queues(app tuner.App, vm string) bool {
	share, sample := g.Seen.Usage[vm].CPU, g.Seen.Apps[app.Name]
	switch {
	case share == nil || g.verdicts[app.Name] != tuner.Missed:
		return false
	case *share >= Full:
		return true
	case sample.Throughput == 0 || app.SLO.FailureStrain(sample) > 1:
		// A server that sheds load keeps its CPU just short of full.
		return *share >= hotCPU && g.state.Apps.Recall(app.Name).Misses.risen(sample)
	}
	// A percentile of the response time suffers a few times the mean wait at a station with several servers.
	const tail, telling = 3, 0.3
	cores := float64(g.Seen.Config.VMs[vm].CPU) / 1000
	service := *share * cores * float64(g.vms[vm].Count()) / sample.Throughput
	return *share > 0.5 && tail*service**share/(cores*(1-*share)) > telling*sample.ResponseTime
}
