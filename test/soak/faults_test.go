package soak

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/standin"
)

var (
	faults = map[string]func(*tenant){
		"crash loop of the operator": (*tenant).crashOperator,
		"restart of the operator":    (*tenant).restartOperator,
		"two leaders at once":        (*tenant).overlapLeaders,
		"API outage":                 (*tenant).cutAPI,
		"Prometheus outage":          func(t *tenant) { t.breakQueries("", fault.Unreachable) },
		"bad metrics":                (*tenant).spoilMetrics,
		"stuck migration":            func(t *tenant) { t.breakMigrations(standin.StuckMigration) },
		"failed migration":           func(t *tenant) { t.breakMigrations(standin.FailedMigration) },
		"recreated VM":               (*tenant).recreateVM,
		"recreated ConfigMap":        (*tenant).recreateSettings,
		"crashing application":       (*tenant).crashApplication,
		"idle application":           (*tenant).idle,
		"corrupt state":              func(t *tenant) { t.replaceRecord([]byte("{")) },
		"state of a newer version":   func(t *tenant) { t.replaceRecord([]byte(`{"version": 1000}`)) },
	}
	faultNames = slices.Sorted(maps.Keys(faults))
)

func (t *tenant) locked(change func()) {
	t.Lock()
	defer t.Unlock()
	change()
}

func (t *tenant) anyApp() *application { return t.apps[t.random.IntN(len(t.apps))] }

// surge gives the tuner cause to act, and returns what ends it.
func (t *tenant) surge() func() {
	app := t.anyApp()
	usual := app.load
	t.locked(func() { app.load = func(interval int) float64 { return 1.8 * usual(interval) } })
	return func() { t.locked(func() { app.load = usual }) }
}

func (t *tenant) crashOperator() {
	defer t.surge()()
	t.crashy = true
	t.advance(8)
	t.crashy = false
}

// toRest runs until a window has just opened, and puts the clock at its start.
func (t *tenant) toRest() {
	for t.record.Window == nil {
		t.reconcile(new(fuse))
	}
	t.clock.SetTime(t.record.Window.Start)
}

func (t *tenant) restartOperator() {
	t.toRest()
	before, f := t.record, new(fuse)
	t.reconcile(f)
	if len(f.targetWrites) > 0 || t.record.Intervals != before.Intervals || !cmp.Equal(before.Decisions, t.record.Decisions) {
		t.t.Errorf("a restart alone wrote %v and decided %+v", f.targetWrites, t.record.Decisions)
	}
}

// overlapLeaders has a deposed leader finish its passes beside the new one's.
func (t *tenant) overlapLeaders() {
	defer t.surge()()
	for range 12 {
		f := new(fuse)
		t.locked(func() { t.fuse = f })
		var leaders sync.WaitGroup
		var waits [2]time.Duration
		for i := range waits {
			leaders.Go(func() {
				result, _ := t.reconciler.Reconcile(f.attach(t.t.Context()), reconcile.Request{NamespacedName: t.key("soak")})
				waits[i] = result.RequeueAfter
			})
		}
		leaders.Wait()
		t.check(f)
		t.clock.SetTime(t.clock.Now().Add(max(waits[0], waits[1])))
	}
}

func (t *tenant) cutAPI() {
	for range 5 {
		t.reconcile(&fuse{blown: true})
		t.clock.SetTime(t.clock.Now().Add(time.Duration(t.random.IntN(10)) * time.Minute))
	}
}

func (t *tenant) breakQueries(containing string, kind fault.Reason) {
	t.locked(func() { t.broken, t.brokenQuery = kind, containing })
	t.advance(3)
	t.locked(func() { t.broken = "" })
}

func (t *tenant) spoilMetrics() {
	kinds := []fault.Reason{fault.Empty, fault.NotANumber, fault.Stale, fault.Partial, fault.ManySeries}
	t.breakQueries([]string{" time", " rate", "memory", ""}[t.random.IntN(4)], kinds[t.random.IntN(len(kinds))])
}

func (t *tenant) breakMigrations(how standin.Fault) {
	defer t.surge()()
	for name := range t.sizes {
		t.kubeVirt.SetFault(t.key(name), how)
		defer t.kubeVirt.SetFault(t.key(name), standin.NoFault)
	}
	t.advance(3)
}

func (t *tenant) recreateVM() {
	ctx, name := t.t.Context(), t.anyApp().vms[0]
	t.look()
	vm := standin.NewVM(t.key(name).Namespace, name, t.sizes[name])
	must(t.t, t.admin.Delete(ctx, vm.DeepCopy()))
	must(t.t, wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		return apierrors.IsNotFound(t.admin.Get(ctx, t.key(name), new(virtv1.VirtualMachine))) &&
			apierrors.IsNotFound(t.admin.Get(ctx, t.key(name), new(virtv1.VirtualMachineInstance))), nil
	}))
	t.advance(1)
	must(t.t, t.admin.Create(ctx, vm))
	must(t.t, t.kubeVirt.WaitReady(ctx, t.key(name)))
	t.look()
}

func (t *tenant) recreateSettings() {
	var settings corev1.ConfigMap
	must(t.t, t.admin.Get(t.t.Context(), t.key("settings"), &settings))
	must(t.t, t.admin.Delete(t.t.Context(), &settings))
	t.advance(2)
	must(t.t, t.admin.Create(t.t.Context(), &corev1.ConfigMap{ObjectMeta: t.named("settings"), Data: settings.Data}))
}

func (t *tenant) crashApplication() {
	app := t.anyApp()
	t.locked(func() { app.down = true })
	t.advance(1 + t.random.Int64N(2))
	t.locked(func() { app.down = false; t.start(app) })
}

// idle takes all load away. Only a change made just before may be undone.
func (t *tenant) idle() {
	for _, app := range t.apps {
		usual := app.load
		t.locked(func() { app.load = sim.Steady(0) })
		defer t.locked(func() { app.load = usual })
	}
	t.advance(2)
	t.toRest()
	t.look()
	before := t.sizes
	t.advance(2)
	if t.look(); !maps.Equal(before, t.sizes) {
		t.t.Errorf("with no traffic the VMs went from %v to %v", before, t.sizes)
	}
}

// replaceRecord stores something unreadable for a while, and then the backup.
func (t *tenant) replaceRecord(content []byte) {
	var stored corev1.ConfigMap
	must(t.t, t.admin.Get(t.t.Context(), t.key(record.Name("soak")), &stored))
	backup := maps.Clone(stored.BinaryData)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(content)
	must(t.t, errors.Join(err, writer.Close()))
	for key := range stored.BinaryData {
		stored.BinaryData[key] = packed.Bytes()
	}
	must(t.t, t.admin.Update(t.t.Context(), &stored))
	for range 3 {
		f := new(fuse)
		if t.reconcile(f); len(f.targetWrites) > 0 {
			t.t.Errorf("without its record it wrote %v", f.targetWrites)
		}
	}
	// This fails if the operator has written over what it could not read.
	stored.BinaryData = backup
	must(t.t, t.admin.Update(t.t.Context(), &stored))
}
