package decide

import (
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// buildProblem states the groups as the tuner sees them, with the configuration and limits that they have now.
func buildProblem(groups []*observe.Group, budgetLeft resources.Size) (tuner.Problem, tuner.Observation) {
	cluster, now := groups[0].Cluster, groups[0].Now
	problem := tuner.NewProblem(uint64(cluster.Spec.Seed))
	problem.Goal, problem.Bands = tuner.Goal(cluster.Spec.Goal), bands(cluster)
	problem.GiBPrice = cluster.Prices.Ratio()
	problem.Interval, problem.RequiredHistory = cluster.Interval, cluster.RequiredHistory
	problem.Restarts, problem.Zone = cluster.Restarts.Exists(), cluster.Restarts.Zone()
	seen := tuner.Observation{
		Time: now, Config: tuner.Config{}.Clone(), Passive: !cluster.Auto(),
		Apps: map[string]tuner.Sample{}, Usage: map[string]tuner.Usage{}, Limits: map[string]tuner.Limits{},
		Frozen: map[tuner.Knob]bool{}, Pending: map[tuner.Knob]bool{}, Unmade: map[tuner.Knob]bool{},
		Disturbed:  map[string]bool{},
		MayRestart: slices.ContainsFunc(groups, mayRestart), WindowOpened: cluster.Restarts.Opened(now),
	}

	var tuned []*observe.VM
	for _, g := range groups {
		for _, vm := range g.VMs {
			if vm.Untuned() == nil {
				tuned = append(tuned, vm)
				stated := addVM(&seen, vm)
				stateFreezes(vm, &stated, &seen)
				problem.VMs = append(problem.VMs, stated)
			}
		}
		for _, app := range g.Apps {
			if app.Blocked() == nil {
				problem.Apps = append(problem.Apps, addApp(&seen, app))
			}
		}
	}
	problem.Pools = pools(cluster, tuned, budgetLeft)
	return problem, seen
}

// mayRestart gives leave to restart while no machine is still down, and the window will stay open for long enough.
// The undo of a restart may use the rest of it.
func mayRestart(g *observe.Group) bool {
	down := func(vm *observe.VM) bool { return vm.Fault == nil && vm.Unsteady() != nil }
	hurt := func(app *observe.App) bool {
		trial, sample := app.State.Trial, app.State.Sample
		return trial != nil && trial.AfterRestart && sample != nil && app.SLO.Strain(*sample) > 1
	}
	return g.Cluster.Restarts.Open(g.Now) && !slices.ContainsFunc(g.VMs, down) &&
		(g.Cluster.MayRestart(g.Now) || slices.ContainsFunc(g.Apps, hurt))
}

func mayRestartVM(vm *observe.VM) bool {
	return mayRestart(vm.Group) && vm.MayEverRestart()
}

func bands(cluster *policy.Cluster) tuner.Bands {
	bands := tuner.NewProblem(0).Bands
	if given := cluster.Spec.Utilization; given != nil {
		bands = tuner.Bands{CPU: band(given.CPU, bands.CPU), Memory: band(given.Memory, bands.Memory)}
	}
	return bands
}

func band(given *v1alpha1.Band, otherwise tuner.Band) tuner.Band {
	if given == nil {
		return otherwise
	}
	return tuner.Band{Low: float64(given.Low) / 100, High: float64(given.High) / 100}
}

// changing reports whether a VM's machines have yet to land. A restart that is only being verified has.
func changing(vm *observe.VM) bool {
	return vm.Has(func(op *record.Operation) bool { return op.Sizes() && op.Phase != record.Verifying })
}

// resizing leaves out the restarts that change no size and wait their turn.
func resizing(vm *observe.VM) bool {
	return vm.Has(func(op *record.Operation) bool { return op.Sizes() && op.Phase != record.Verifying && !op.KeepsSize() })
}

func addVM(seen *tuner.Observation, vm *observe.VM) tuner.VM {
	knob, size, limits := tuner.Knob{Name: vm.Name}, vm.Size(), vm.Limits()
	// Nothing shrinks on a past that is partly unread.
	if vm.Group.Cluster.Auto() && vm.Unread() {
		limits.Live.Floor, limits.Restart.Floor = size, size
	}
	// The leave to restart may be another group's, and a VM may have opted out.
	if seen.MayRestart && !mayRestartVM(vm) && vm.Group.Cluster.Auto() {
		limits.Restart = limits.Live
	}
	seen.Config.VMs[vm.Name], seen.Limits[vm.Name], seen.Usage[vm.Name] = size, limits, vm.State.Usage
	seen.Pending[knob], seen.Unmade[knob] = resizing(vm), vm.State.Unmade
	seen.Frozen[knob] = vm.Frozen() != nil || resizing(vm) || vm.Request() != nil
	vm.State.Unmade = false

	first := vm.Machines[0]
	cpu, memory, _ := vm.Ranges()
	return tuner.VM{
		Name: vm.Name, Replicas: int64(len(vm.Machines)), CPU: cpu, Memory: memory, Shapes: first.Shapes,
		MemoryOverhead: vm.Overhead(), Migrates: first.Migrates,
		ExcludesCache: vm.Usage == nil || vm.Usage.Memory == "" || vm.Usage.Cache != "",
		ResizeCost:    first.ResizeCost, RestartCost: first.RestartCost, Scaling: scaling(vm),
	}
}

func addApp(seen *tuner.Observation, app *observe.App) tuner.App {
	var resizeTime time.Duration
	for _, vm := range app.VMs {
		resizeTime = max(resizeTime, vm.State.ResizeTime)
	}
	stated := tuner.App{
		Name: app.Name, VMs: app.Spec.VMs, SLO: app.SLO, Weight: float64(app.Spec.SLO.Weight),
		Lead: 1 + int(resizeTime/app.Group.Cluster.Interval),
	}
	if sample := app.State.Sample; sample != nil {
		seen.Apps[app.Name], seen.Disturbed[app.Name] = *sample, app.Disturbed()
	}
	values := map[string]int64{}
	for _, p := range app.Parameters {
		if p.Value() == nil {
			continue
		}
		parameter := p.Parameter.Parameter
		parameter.Range, parameter.BootValue = p.OpenRange(), p.OutOfReach()
		stated.Parameters, values[p.Name] = append(stated.Parameters, parameter), *p.Value()

		knob, op := tuner.Knob{App: app.Name, Name: p.Name}, p.Operation()
		// Setting a lost value again does not keep the tuner from choosing another.
		pending := op != nil && op.From != op.To && (op.Phase != record.Verifying || changing(p.On))
		noRestart := p.NeedsRestart && (changing(p.On) || !mayRestart(app.Group) && seen.MayRestart)
		seen.Pending[knob], seen.Unmade[knob] = pending, p.State.Unmade
		seen.Frozen[knob] = p.Held() != nil || pending || noRestart || p.On.Request() != nil
		p.State.Unmade = false
	}
	seen.Config.Parameters[app.Name] = values
	return stated
}
