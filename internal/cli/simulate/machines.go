package simulate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// How long each change takes.
const (
	balloonTime   = 5 * time.Second
	migrationTime = 30 * time.Second
	bootTime      = time.Minute
	deadline      = 10 * time.Minute
)

// entry is one of spec.vms, with the machines behind it.
type entry struct {
	v1alpha1.VM

	machines []*machine
	// template is the size that a new machine has.
	template resources.Size
	// tenants counts the applications, which get equal shares.
	tenants int
}

type machine struct {
	name                    string
	size, requested, booted resources.Size
	boots                   int
	// landing is when the change under way ends, or zero.
	landing time.Time
	// down is set while it boots.
	down bool
}

func newEntry(vm v1alpha1.VM, start float64) *entry {
	e := &entry{VM: vm, template: resources.Size{CPU: 2000, Memory: 4096}}
	between := func(low, high, step int64) int64 {
		return max((low+int64(start*float64(high-low)))/step, (low+step-1)/step) * step
	}
	if vm.CPU != nil {
		e.template.CPU = between(vm.CPU.Min.MilliValue(), vm.CPU.Max.MilliValue(), e.step().CPU)
	}
	if vm.Memory != nil {
		e.template.Memory = between(vm.Memory.Min.Value()>>20, vm.Memory.Max.Value()>>20, 64)
	}
	count := 1
	if vm.Replicas != nil {
		count = int(vm.Replicas.Min)
	} else if vm.KubeVirt != nil && vm.KubeVirt.Pool != "" {
		count = 2
	}
	for range count {
		e.add()
	}
	return e
}

func (e *entry) add() *machine {
	m := &machine{name: fmt.Sprint(e.Name, "-", len(e.machines)), size: e.template, requested: e.template, booted: e.template}
	e.machines = append(e.machines, m)
	return m
}

func (e *entry) step() resources.Size {
	if e.Xen != nil {
		return resources.Size{CPU: 10, Memory: 16}
	}
	return resources.Size{CPU: 1000, Memory: 2}
}

func (e *entry) land(now time.Time) {
	for _, m := range e.machines {
		if m.landing.IsZero() || now.Before(m.landing) {
			continue
		}
		if m.down {
			m.booted = m.requested
			m.boots++
		}
		m.size, m.landing, m.down = m.requested, time.Time{}, false
	}
}

func (e *entry) boots() int { return e.machines[0].boots }

func (e *entry) serving() []*machine {
	return slices.DeleteFunc(slices.Clone(e.machines), func(m *machine) bool { return m.down })
}

// Inspect implements platform.Platform.
func (w *world) Inspect(_ context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	e := w.entries[vm.Name]
	anySize := resources.Span{Floor: resources.Size{CPU: e.step().CPU, Memory: 64}, Ceiling: resources.Size{CPU: resources.Unbounded, Memory: resources.Unbounded}}
	machines := make([]platform.Machine, len(e.machines))
	for i, m := range e.machines {
		seen := platform.Machine{
			Target: vm, Boot: fmt.Sprint(m.boots), Size: m.size, Requested: m.requested, Progress: platform.Settled,
			Step: e.step(), Limits: tuner.Limits{Live: anySize, Restart: anySize},
			ResizeCost: 0.03, RestartCost: 2, Deadline: deadline, ReadsConfigMaps: true,
			Usage: v1alpha1.UsageQueries{CPU: v1alpha1.WindowedQuery(vm.Name + cpuUsage), Memory: v1alpha1.WindowedQuery(vm.Name + memoryUsage)},
		}
		seen.Namespace, seen.Name = namespace, m.name
		if vm.KubeVirt != nil {
			// KubeVirt unplugs no CPU, and no memory that the guest booted with.
			seen.Limits.Live.Floor, seen.Limits.OneWayCPU = resources.Size{CPU: m.size.CPU, Memory: m.booted.Memory}, true
			seen.Limits.Live.Ceiling, seen.ResizeCost = m.booted.Times(4), 0.5
		}
		if !m.landing.IsZero() {
			seen.Progress, seen.Detail = platform.Pending, "it is being changed"
		}
		machines[i] = seen
	}
	return machines, nil
}

func (w *world) machine(seen platform.Machine) *machine {
	machines := w.entries[seen.Target.Name].machines
	return machines[slices.IndexFunc(machines, func(m *machine) bool { return m.name == seen.Name })]
}

// Resize implements platform.Platform.
func (w *world) Resize(_ context.Context, seen platform.Machine, size resources.Size) error {
	takes := migrationTime
	if seen.Target.Xen != nil {
		takes = balloonTime
	}
	if m := w.machine(seen); m.requested != size {
		m.requested, m.landing = size, w.now.Add(takes)
	}
	return nil
}

// Restart implements platform.Platform.
func (w *world) Restart(_ context.Context, seen platform.Machine, size resources.Size) error {
	if m := w.machine(seen); !m.down && seen.Boot == fmt.Sprint(m.boots) {
		m.requested, m.landing, m.down = size, w.now.Add(bootTime), true
		w.restarts++
	}
	return nil
}

// Withdraw implements platform.Platform.
func (w *world) Withdraw(_ context.Context, seen platform.Machine) error {
	m := w.machine(seen)
	m.requested = m.size
	return nil
}

// Fleet implements platform.Scaler.
func (w *world) Fleet(_ context.Context, _ string, vm v1alpha1.VM, _ *platform.Added) (platform.Fleet, error) {
	e := w.entries[vm.Name]
	lineup := slices.Repeat(platform.Lineup{{Switchable: true, Size: e.template}}, int(vm.Replicas.Max))
	for i, m := range e.machines {
		lineup[i].Name, lineup[i].On, lineup[i].Serving = m.name, true, !m.down
	}
	return lineup.Fleet(deadline), nil
}

// Scale implements platform.Scaler.
func (w *world) Scale(_ context.Context, _ string, vm v1alpha1.VM, count int64, _ *platform.Added) error {
	e := w.entries[vm.Name]
	for int64(len(e.machines)) < count {
		m := e.add()
		m.landing, m.down = w.now.Add(bootTime), true
	}
	e.machines = e.machines[:count]
	return nil
}
