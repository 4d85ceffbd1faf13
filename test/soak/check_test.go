package soak

import (
	"slices"
	"strings"
	"time"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// Two restarts in a namespace leave it to the PodDisruptionBudget to keep its databases apart.
var limits = disruption.Limits{RestartsPerNamespace: 2, Restarts: 3, Migrations: 2, Moves: 1}

const (
	// KubeVirt retries a migration for ever. One that has had its time is no longer the operator's to count.
	migrationPatience = int(5 * time.Minute / tick)
	// longestDown is how long a restart may leave a VM without a node.
	longestDown = int(5 * time.Minute / tick)
	// longestUnmeasured leaves time for each member of a pool to restart, and for one to go back.
	longestUnmeasured = 10 * ticksPerInterval
)

// checkLimits counts what is under way in the whole cluster.
func (r *rig) checkLimits() {
	var restarting, migrating []string
	for _, t := range r.tenants {
		t.Lock()
		elsewhere := len(restarting)
		for name, m := range t.machines {
			moves := m.migrating && r.ticks-m.asked < migrationPatience
			if m.restarting || moves && m.forRestart {
				restarting = append(restarting, t.key(name).String())
			}
			if m.restarting && r.ticks-m.asked > longestDown {
				t.errorf("%s stays down after its restart", name)
			}
			if moves && !m.forRestart {
				migrating = append(migrating, t.key(name).String())
			}
		}
		if own := restarting[elsewhere:]; len(own) > limits.RestartsPerNamespace {
			t.errorf("%v restart at once in one namespace", own)
		}
		t.Unlock()
	}
	if len(restarting) > limits.Restarts {
		r.t.Errorf("%s: %v restart at once", r.clock.Now(), restarting)
	}
	if len(migrating) > limits.Migrations {
		r.t.Errorf("%s: %v migrate at once", r.clock.Now(), migrating)
	}
}

// checkRestart is called, with the mutex held, as the operator takes a running guest down.
func (t *tenant) checkRestart(m *machine) {
	if t.clock.Now().Minute()%windowEvery >= windowMinutes {
		t.errorf("%s restarts outside the window", m.name)
	}
	if culprit := m.app.culprit; culprit != nil && culprit != m {
		t.errorf("%s restarts, though every request has failed since %s did", m.name, culprit.name)
	}
	if t.budgetSpent && t.underDisruptionBudget(m) {
		t.errorf("%s restarts, though its PodDisruptionBudget is spent", m.name)
	}
	for _, other := range t.machines {
		if other.restarting && t.underDisruptionBudget(m) && t.underDisruptionBudget(other) {
			t.errorf("%s restarts while %s is down, against their PodDisruptionBudget", m.name, other.name)
		}
	}
}

// checkWrites follows a reconcile.
func (t *tenant) checkWrites(paths []string) {
	if len(paths) == 0 {
		return
	}
	t.writes += len(paths)
	before := t.total()
	t.look()
	for _, path := range paths {
		t.tracef("wrote %s", path)
		if _, rest, found := strings.Cut(path, "/virtualmachines/"); found {
			m := t.machines[strings.TrimSuffix(rest, "/restart")]
			restarts := func(path string) bool { return strings.HasSuffix(path, m.name+"/restart") }
			t.locked(func() { m.noteWrite(t.ticks, slices.ContainsFunc(paths, restarts)) })
		}
	}
	if total, most := t.total(), budget.Max(before); t.hasBudget() && total.Max(most) != most {
		t.errorf("the VMs grew to %s, over the budget", total)
	}
	for _, m := range t.machines {
		if m.requested.Memory > 0 && !bounds.Holds(m.requested) {
			t.errorf("%s was given %s", m.name, m.requested)
		}
	}
	for _, app := range t.apps {
		if app.stored < leastValue || app.stored > mostValue {
			t.errorf("the parameter of %s is stored as %d", app.name, app.stored)
		}
	}
	t.checkMemory()
}

func (t *tenant) total() (total resources.Size) {
	for _, m := range t.machines {
		total = total.Plus(m.requested)
	}
	return total
}

func (t *tenant) checkMemory() {
	t.Lock()
	defer t.Unlock()
	for _, app := range t.apps {
		for _, server := range app.servers() {
			t.checkServer(server)
		}
	}
}

// checkServer makes sure that a server fits as it runs, after a crash of its own, and after a boot of its VM.
func (t *tenant) checkServer(m *machine) {
	const overhead = tuner.DefaultMemoryOverhead
	atStart := m.app.startsWith()
	if next := m.requested.Memory; next > 0 && atStart+overhead > next {
		t.errorf("%s would boot with %d MiB, and its server with a value of %d", m.name, next, atStart)
	}
	if has := m.guest.Size.Memory; m.runs() && max(m.value, atStart)+overhead > has {
		t.errorf("%s has %d MiB for a server that runs at %d and starts at %d", m.name, has, m.value, atStart)
	}
}

// checkServed makes sure that no group starves.
func (t *tenant) checkServed() {
	for _, app := range t.apps {
		if t.ticks-app.measured > longestUnmeasured {
			t.errorf("%s has not been measured for %d intervals", app.name, longestUnmeasured/ticksPerInterval)
		}
	}
}

// excuse lets time pass in which some applications cannot be measured.
func (t *tenant) excuse(ticks int, apps ...*application) {
	for range ticks {
		for _, app := range apps {
			app.measured++
		}
		t.pause(1)
	}
}
