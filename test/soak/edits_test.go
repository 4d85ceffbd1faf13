package soak

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

// longestWait is how many intervals a change may wait for its window and its turn. About ten restarts fit in a window
// of twenty intervals, and each tenant's five VMs may go first.
// A tenant that explores can need one rescue after another, and those go first too.
func (t *tenant) longestWait() int {
	wait := 60 + 15**tenants
	if t.explores() {
		return 3 * wait
	}
	return wait
}

func (t *tenant) editCluster(edit func(*v1alpha1.VMClusterSpec)) {
	var cluster v1alpha1.VMCluster
	t.must(t.admin.Get(t.t.Context(), t.key(clusterName), &cluster))
	edit(&cluster.Spec)
	t.must(t.admin.Update(t.t.Context(), &cluster))
	t.awaitPolicy()
}

func (t *tenant) editTuning(app *application, edit func(*v1alpha1.AppTuningSpec)) {
	var tuning v1alpha1.AppTuning
	t.must(t.admin.Get(t.t.Context(), t.key(app.tuning), &tuning))
	edit(&tuning.Spec)
	t.must(t.admin.Update(t.t.Context(), &tuning))
	t.awaitPolicy()
}

// The next four give the operator cause to act, and return what ends it.

func (t *tenant) scaleLoad(app *application, factor float64) func() {
	t.locked(func() { app.surge = factor })
	return func() { t.locked(func() { app.surge = 1 }) }
}

// quieten lets restarts come, as they wait while an application is busier than usual.
func (t *tenant) quieten(app *application) func() { return t.scaleLoad(app, 0.5) }

// forceSize narrows a VM's bounds so that they leave its memory out.
func (t *tenant) forceSize(m *machine) func() {
	const step, large = 128, 2048
	entry := m.name
	if m.app.pooled {
		entry = m.app.name
	}
	bound := func(least, most int64) {
		t.tracef("%s is bounded to %d-%d MiB", entry, least, most)
		t.editCluster(func(spec *v1alpha1.VMClusterSpec) {
			memory := spec.VMs[slices.IndexFunc(spec.VMs, func(vm v1alpha1.VM) bool { return vm.Name == entry })].Memory
			memory.Min = *resource.NewQuantity(least*resources.MiB, resource.BinarySI)
			memory.Max = *resource.NewQuantity(most*resources.MiB, resource.BinarySI)
		})
	}
	if has := m.requested.Memory; has < large {
		bound(has+step, bounds.Ceiling.Memory)
	} else {
		bound(bounds.Floor.Memory, has-step)
	}
	return func() { bound(bounds.Floor.Memory, bounds.Ceiling.Memory) }
}

// forceValue narrows a parameter's range so that it leaves its value out, but has one that fits the least VM.
func (t *tenant) forceValue(app *application) func() {
	const large = 384
	bound := func(least, most int64) {
		t.tracef("the parameter of %s is bounded to %d-%d", app.name, least, most)
		t.editTuning(app, func(spec *v1alpha1.AppTuningSpec) {
			spec.Parameters[0].Min = new(intstr.FromInt32(int32(least)))
			spec.Parameters[0].Max = new(intstr.FromInt32(int32(most)))
		})
	}
	if app.stored < large {
		bound(app.stored+valueStep, mostValue)
	} else {
		bound(leastValue, app.stored-valueStep)
	}
	return func() { bound(leastValue, mostValue) }
}

// midChange provokes changes, and waits until one is under way. It returns what ends their cause.
func (t *tenant) midChange() func() {
	app := t.anyApp()
	ends := []func(){t.forceValue(app), t.forceSize(app.machines[t.random.IntN(len(app.machines))])}
	if t.random.IntN(3) == 0 {
		ends = append(ends, t.scaleLoad(t.anyApp(), 1.8))
	}
	if t.until(6, t.changing) {
		t.count(countMidChange)
	}
	t.pause(t.random.IntN(bootTicks + 1))
	return func() {
		for _, end := range ends {
			end()
		}
	}
}

// rush wants something of every group at once, and makes sure that the pool gets its turn to restart.
func (t *tenant) rush() {
	t.rest()
	before := t.catalog.stored
	defer t.quieten(t.catalog)()
	defer t.forceValue(t.catalog)()
	for _, m := range slices.Concat(t.shop.machines, t.orders.machines) {
		defer t.forceSize(m)()
	}
	if !t.until(t.longestWait(), func() bool {
		return !slices.ContainsFunc(t.catalog.machines, func(m *machine) bool { return m.value == before })
	}) {
		t.errorf("%s has waited for %d intervals to restart", t.catalog.name, t.longestWait())
	}
}

// editPolicy edits a field that concerns all groups, and then takes back the edits that caused a change.
func (t *tenant) editPolicy() {
	defer t.midChange()()
	t.editCluster(func(spec *v1alpha1.VMClusterSpec) { spec.Seed++ })
	t.pause(t.random.IntN(ticksPerInterval))
}

// join makes one group of the shop and another application, and returns what parts them.
func (t *tenant) join() func() {
	list := func(entries []string) {
		t.tracef("the shop lists %v", entries)
		t.editTuning(t.shop, func(spec *v1alpha1.AppTuningSpec) { spec.VMs = entries })
	}
	other := []*application{t.orders, t.catalog}[t.random.IntN(2)]
	list(slices.Concat(t.shop.entries, other.entries))
	return func() { list(t.shop.entries) }
}

func (t *tenant) joinGroups() {
	calmDown := t.midChange()
	part := t.join()
	t.advance(2)
	calmDown()
	defer t.midChange()()
	part()
	t.advance(2)
}

// renameTuning renames all AppTunings. For a moment the operator may see the old and the new ones.
func (t *tenant) renameTuning() {
	defer t.midChange()()
	var old []client.Object
	for _, app := range t.apps {
		tuning := new(v1alpha1.AppTuning)
		t.must(t.admin.Get(t.t.Context(), t.key(app.tuning), tuning))
		app.tuning, old = fmt.Sprint(app.name, "-", t.ticks), append(old, tuning)
		t.must(t.admin.Create(t.t.Context(), &v1alpha1.AppTuning{ObjectMeta: t.named(app.tuning), Spec: tuning.Spec}))
	}
	t.awaitPolicy()
	t.pause(t.random.IntN(2))
	for _, tuning := range old {
		t.must(t.admin.Delete(t.t.Context(), tuning))
	}
	t.awaitPolicy()
	t.advance(3)
}
