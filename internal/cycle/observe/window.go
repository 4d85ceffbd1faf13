package observe

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner"
)

// longestWindow is how many intervals may pass unmeasured while changes keep landing.
const longestWindow = 3

// OpenWindow starts an interval under the configuration of the snapshot.
func (g *Group) OpenWindow(start time.Time) {
	window := &record.Window{Start: start, Latest: start.Add(longestWindow * g.Cluster.Interval)}
	if last := g.Record.Window; last != nil && last.Spoilt {
		window.Latest = last.Latest
	}
	for _, vm := range g.VMs {
		tuner.Put(&window.VMs, vm.Name, vm.fingerprint())
		tuner.Put(&window.Boots, vm.Name, vm.boots())
		tuner.Put(&window.Sizes, vm.Name, vm.sizes())
		tuner.Put(&window.Hosts, vm.Name, vm.hosts())
	}
	for _, app := range g.Apps {
		if app.Fault == nil {
			tuner.Put(&window.Apps, app.Name, app.fingerprint())
		}
	}
	g.Record.Window = window
}

// SpoilWindow has the window begin anew, rather than run on to a sample that cannot count.
func (g *Group) SpoilWindow() {
	if g.Record.Window != nil {
		g.Record.Window.Spoilt = true
	}
}

// WindowEnd is when the open window is to be measured.
func (g *Group) WindowEnd() time.Time {
	window := g.Record.Window
	end := window.Start.Add(g.Cluster.Interval)
	if window.Latest.Before(end) && g.Has((*record.Operation).UnderWay) {
		return window.Latest
	}
	return end
}

// unbroken reports whether a whole interval has passed under one fingerprint.
func (g *Group) unbroken(atStart, atEnd string) bool {
	return atEnd != "" && atStart == atEnd && g.Now.Sub(g.Record.Window.Start) >= g.Cluster.Interval
}

// inTransit reports whether one of the application's machines is moving or starting of its own accord,
// and so cannot grow back yet.
func (a *App) inTransit() bool {
	return slices.ContainsFunc(a.VMs, func(vm *VM) bool {
		pending := func(m platform.Machine) bool { return m.Progress == platform.Pending && !m.Unready }
		return slices.ContainsFunc(vm.Machines, pending) && !vm.Has((*record.Operation).UnderWay)
	})
}

// crashed reports whether one of the application's guests or servers started anew during the window.
// A machine that merely joins or leaves a pool is no crash, nor is a value that was not in effect to begin with.
func (a *App) crashed() bool {
	window := a.Group.Record.Window
	rebooted := func(vm *VM) bool {
		before := sets.New(strings.Split(window.Boots[vm.Name], ";")...)
		now := sets.New(strings.Split(vm.boots(), ";")...)
		moved := vm.Machines[0].MoveChangesBoot && vm.hosts() != window.Hosts[vm.Name]
		return !now.IsSuperset(before) && !before.IsSuperset(now) && !moved
	}
	dropped := func(p *Parameter) bool {
		return p.Lost() && window.Apps[a.Name] != "" && p.On.boots() == window.Boots[p.On.Name]
	}
	return slices.ContainsFunc(a.VMs, rebooted) || slices.ContainsFunc(a.Parameters, dropped)
}
