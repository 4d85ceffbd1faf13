package soak

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

const faultRush = "rush of restarts and migrations"

var faults = map[string]func(*tenant){
	"crash loop of the operator": (*tenant).crashOperator,
	"restart of the operator":    (*tenant).restartOperator,
	"two leaders at once":        (*tenant).overlapLeaders,
	"API outage":                 (*tenant).cutAPI,
	"clock jump":                 (*tenant).jumpClock,
	"Prometheus outage":          func(t *tenant) { t.withhold(outage{reason: fault.Unreachable}) },
	"bad metrics":                (*tenant).spoilMetrics,
	"stuck migration":            func(t *tenant) { t.breakMigrations(standin.StuckMigration) },
	"failed migration":           func(t *tenant) { t.breakMigrations(standin.FailedMigration) },
	"recreated VM":               (*tenant).recreateVM,
	"recreated ConfigMap":        (*tenant).recreateSettings,
	"crashing application":       (*tenant).crashApplication,
	"idle application":           (*tenant).idle,
	"spent disruption budget":    (*tenant).spendDisruptionBudget,
	"harmful restart":            (*tenant).poisonRestart,

	faultRush:           (*tenant).rush,
	"edited policy":     (*tenant).editPolicy,
	"joined groups":     (*tenant).joinGroups,
	"renamed AppTuning": (*tenant).renameTuning,

	"corrupt record":            func(t *tenant) { t.spoilState(`{`) },
	"record of a newer version": func(t *tenant) { t.spoilState(`{"version": 1000}`) },
	"lost records":              func(t *tenant) { t.loseState(isRecord) },
	"lost index":                func(t *tenant) { t.loseState(isIndex) },
	"stale records":             (*tenant).rewindRecords,
	"stale index":               (*tenant).rewindIndex,
}

// meet is the script of a fault.
func (t *tenant) meet(name string) func(*script) {
	return func(s *script) {
		t.script = s
		t.count(countFault + name)
		t.tracef("meets: %s", name)
		faults[name](t)
		t.tracef("has met: %s", name)
	}
}

func (t *tenant) anyApp() *application { return t.apps[t.random.IntN(len(t.apps))] }

func (t *tenant) crashOperator() {
	t.crashy = true
	defer t.midChange()()
	const deaths = 4
	before := t.counted(countKilled)
	t.until(20, func() bool { return t.counted(countKilled) >= before+deaths })
	t.crashy = false
}

// rest waits until the operator has nothing under way, and reports whether it came to that.
func (t *tenant) rest() bool {
	return t.until(20, func() bool {
		found, err := record.Read(t.t.Context(), t.admin, t.key(clusterName))
		t.must(err)
		return len(slices.DeleteFunc(found.Operations, t.waitsForBudget)) == 0 && !t.changing()
	})
}

// waitsForBudget reports whether an operation is growth that the budget has no room for. It is planned again for
// as long as that lasts, as when another group has taken the room between two members of a pool.
func (t *tenant) waitsForBudget(op *record.Operation) bool {
	if !t.hasBudget() || !op.Sizes() || op.Phase != record.Planned || op.Shrinks() || op.ForParameters || op.Undo {
		return false
	}
	most := budget.Max(t.total())
	return t.total().Plus(op.To.Size).Minus(t.machines[op.Target.Machine].requested).Max(most) != most
}

// restartOperator makes sure that a restart alone changes nothing.
func (t *tenant) restartOperator() {
	if !t.rest() {
		return
	}
	t.until(2, func() bool { return t.due > t.ticks })
	writes, due, now := t.writes, t.due, t.clock.Now()
	t.replaceOperator()
	t.pause(1)
	jumped := t.clock.Now().Sub(now) != tick
	if due >= t.ticks && !jumped && t.writes != writes {
		t.errorf("a restart of the operator led to %d writes", t.writes-writes)
	}
}

// overlapLeaders has a deposed leader go on beside the new one.
func (t *tenant) overlapLeaders() {
	t.leaders = append(t.leaders, t.newLeader())
	defer t.midChange()()
	t.advance(2)
	t.leaders, t.due = t.leaders[1:], t.ticks
}

func (t *tenant) cutAPI() {
	defer t.midChange()()
	t.cutOff = true
	t.excuse(1+t.random.IntN(int(25*time.Minute/tick)), t.apps...)
	t.cutOff = false
}

// jumpClock strikes all tenants.
func (t *tenant) jumpClock() {
	const day = 24 * time.Hour
	for _, jump := range []time.Duration{day, -day} {
		calmDown := t.midChange()
		t.tracef("the clock jumps by %s", jump)
		t.moveClock(jump)
		t.advance(1 + t.random.IntN(4))
		calmDown()
	}
}

// withhold makes sure that nothing shrinks on unknown data.
func (t *tenant) withhold(broken outage) {
	t.outage = broken
	defer func() { t.outage = outage{} }()
	// What was decided before may still be carried out.
	t.advance(1)
	if !t.rest() {
		t.errorf("changes go on while queries give %s", broken.reason)
	}
	sizes, values := map[*machine]resources.Size{}, map[*application]int64{}
	for _, m := range t.machines {
		sizes[m], values[m.app] = m.requested, m.app.stored
	}
	t.advance(3)
	for m, before := range sizes {
		if m.requested.Max(before) != m.requested || m.app.stored < values[m.app] {
			t.errorf("%s went from %s with %d to %s with %d while queries gave %s",
				m.name, before, values[m.app], m.requested, m.app.stored, broken.reason)
		}
	}
}

func (t *tenant) spoilMetrics() {
	reasons := []fault.Reason{fault.Empty, fault.NotANumber, fault.Stale, fault.Partial, fault.ManySeries}
	reason := reasons[t.random.IntN(len(reasons))]
	t.withhold(outage{" time", reason})
	// Silence from a healthy Prometheus is not unknown: right after a change it is harm, and the change is undone.
	t.outage = outage{[]string{" rate", "memory", ""}[t.random.IntN(3)], reason}
	t.advance(3)
	t.outage = outage{}
}

func (t *tenant) breakMigrations(how standin.Fault) {
	m := t.shop.machines[t.random.IntN(len(t.shop.machines))]
	set := func(to standin.Fault) {
		t.kubeVirt.SetFault(t.key(m.name), to)
		t.locked(func() { m.fault, m.stirred = to, true })
	}
	set(how)
	defer t.forceSize(m)()
	t.advance(2 + t.random.IntN(10))
	set(standin.NoFault)
}

func (t *tenant) recreateVM() {
	t.rest()
	m := t.shop.machines[t.random.IntN(len(t.shop.machines))]
	vm := standin.NewVM(t.namespace, m.name, m.requested, t.options(m)...)
	// A VM that does not exist holds none of the budget, so others may grow meanwhile.
	t.locked(func() { m.absent, m.stirred, m.requested = true, true, resources.Size{} })
	t.must(t.admin.Delete(t.t.Context(), vm.DeepCopy()))
	t.excuse(ticksPerInterval, t.shop)
	t.must(t.admin.Create(t.t.Context(), vm))
	t.look()
	t.locked(func() { m.stirred = true })
	t.advance(1)
}

func (t *tenant) recreateSettings() {
	defer t.midChange()()
	var settings corev1.ConfigMap
	t.must(t.admin.Get(t.t.Context(), t.key(settingsName), &settings))
	t.must(t.admin.Delete(t.t.Context(), &settings))
	t.advance(2)
	t.must(t.admin.Create(t.t.Context(), &corev1.ConfigMap{ObjectMeta: t.named(settingsName), Data: settings.Data}))
}

func (t *tenant) crashApplication() {
	defer t.midChange()()
	app := t.anyApp()
	t.locked(func() { app.down = true })
	t.advance(1 + t.random.IntN(2))
	t.locked(func() {
		app.down = false
		for _, server := range app.servers() {
			server.value = app.startsWith()
		}
	})
}

// idle takes all load away. Only a change made just before may be undone.
func (t *tenant) idle() {
	for _, app := range t.apps {
		defer t.scaleLoad(app, 0)()
	}
	t.advance(2)
	t.rest()
	before := t.total()
	t.advance(2)
	if after := t.total(); after != before {
		t.errorf("with no traffic the VMs went from %s to %s", before, after)
	}
}

// poisonRestart has every request fail after the first of a pool's restarts.
func (t *tenant) poisonRestart() {
	app := t.catalog
	t.rest()
	t.locked(func() { app.doomed = true })
	defer t.quieten(app)()
	defer t.forceValue(app)()
	if !t.until(t.longestWait(), func() bool { return !app.doomed }) {
		t.errorf("no member of %s has restarted for its new value", app.name)
	}
	t.until(6, func() bool { return app.culprit == nil })
	t.locked(func() { app.culprit = nil })
}

// spendDisruptionBudget adds a member that is never ready to the PodDisruptionBudget, and asks for restarts.
func (t *tenant) spendDisruptionBudget() {
	if !t.rest() {
		return
	}
	pod := &corev1.Pod{
		ObjectMeta: t.named("unready"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: "db"}}},
	}
	pod.Labels = databaseLabels
	t.must(t.admin.Create(t.t.Context(), pod))
	t.locked(func() { t.budgetSpent = true })
	defer t.forceValue(t.catalog)()
	t.advance(3)
	t.until(t.longestWait(), func() bool { return t.counted(countRefusals+"DisruptionBudget") > 0 })
	t.locked(func() { t.budgetSpent = false })
	t.must(t.admin.Delete(t.t.Context(), pod))
}
