package world

import (
	"context"
	"slices"
	"strconv"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// deadline is how long a change may take.
const deadline = 10 * time.Minute

// Inspect implements platform.Platform.
func (w *World) Inspect(_ context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	e := w.byName[vm.Name]
	usage := v1alpha1.UsageQueries{CPU: e.shown.cpu.query, Memory: e.shown.memory.query, Cache: e.shown.cache.query}
	machines := make([]platform.Machine, len(e.machines))
	for i, m := range e.machines {
		machines[i] = platform.Machine{
			Target: vm, Boot: strconv.Itoa(m.boots), Size: m.size, Requested: m.requested, Progress: platform.Settled,
			Step: e.platform.Step, Limits: e.platform.Limits(m.size, m.boot),
			Migrates: e.platform.Hotplug, ResizeCost: e.platform.ResizeCost, RestartCost: e.platform.RestartCost,
			Deadline: deadline, ReadsConfigMaps: true,
			Usage:    usage,
			PastSize: platform.SizeQueries{CPU: e.shown.cores.query, Memory: e.shown.bytes.query},
		}
		if e.platform.Hotplug {
			// By default KubeVirt requests a tenth of each vCPU.
			machines[i].Overcommit.CPU = 0.9
		}
		machines[i].Namespace, machines[i].Name = namespace, m.name
		if m.landing != never {
			machines[i].Progress, machines[i].Detail = platform.Pending, "it is being changed"
		}
	}
	return machines, nil
}

func (w *World) find(seen platform.Machine) (*entry, *machine) {
	e := w.byName[seen.Target.Name]
	return e, e.machines[slices.Index(e.names, seen.Name)]
}

// Resize implements platform.Platform.
func (w *World) Resize(_ context.Context, seen platform.Machine, size resources.Size) error {
	e, m := w.find(seen)
	if m.requested == size {
		return nil
	}
	if !e.platform.Limits(m.size, m.boot).Live.Holds(size) {
		return fault.New("NeedsRestart", "%dm and %d MiB cannot be reached live", size.CPU, size.Memory)
	}
	kind := Resize
	if e.platform.Hotplug {
		kind = Migration
	}
	w.log(kind, m, size)
	m.requested, m.landing = size, w.now+e.platform.ResizeTime
	return nil
}

// Restart implements platform.Platform. Like CoTuner's on KubeVirt, it keeps the policy's max within reach.
func (w *World) Restart(_ context.Context, seen platform.Machine, size resources.Size) error {
	if e, m := w.find(seen); !m.down && seen.Boot == strconv.Itoa(m.boots) {
		w.log(Restart, m, size)
		m.requested, m.boot.Ceiling = size, e.most
		m.landing, m.down, w.changed = w.now+e.bootTime(), true, true
	}
	return nil
}

// Withdraw implements platform.Platform.
func (w *World) Withdraw(_ context.Context, seen platform.Machine) error {
	_, m := w.find(seen)
	m.requested = m.size
	return nil
}

// Fleet implements platform.Scaler.
func (w *World) Fleet(_ context.Context, _ string, vm v1alpha1.VM, _ *platform.Added) (platform.Fleet, error) {
	e := w.byName[vm.Name]
	lineup := slices.Repeat(platform.Lineup{{Switchable: true, Size: e.template}}, len(e.names))
	for i, m := range e.machines {
		lineup[i].Name, lineup[i].On, lineup[i].Serving = m.name, true, !m.down
	}
	return lineup.Fleet(deadline), nil
}

// Scale implements platform.Scaler.
func (w *World) Scale(_ context.Context, _ string, vm v1alpha1.VM, count int64, _ *platform.Added) error {
	e := w.byName[vm.Name]
	for int64(len(e.machines)) < count {
		m := e.add()
		m.landing, m.down, w.changed = w.now+e.bootTime(), true, true
		w.log(Start, m, m.size)
	}
	for _, m := range e.machines[count:] {
		w.changed = true
		w.log(Stop, m, m.size)
	}
	e.machines = e.machines[:count]
	return nil
}
