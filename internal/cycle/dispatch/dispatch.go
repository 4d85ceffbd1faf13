// Package dispatch runs the passes of all groups in the background, and keeps their latest reports.
// A group that is slow, hangs or panics holds up no other.
package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
)

// Dispatcher serves every VMCluster of an operator. Calls for one cluster must not overlap.
// All that it holds in memory is found again by the first pass of each group.
type Dispatcher struct {
	Runner *cycle.Runner
	// Ended, if set, is called after each pass, with whether others of that cluster are still running.
	Ended func(cluster types.NamespacedName, busy bool)

	workers workers
	passes  sync.WaitGroup

	mutex    sync.Mutex
	clusters map[types.NamespacedName]*clusterState
	stopped  bool
}

type clusterState struct {
	uid    types.UID
	groups map[string]*groupState
	// woken names the machines whose specs have changed since the last call to Sync.
	woken []v1alpha1.VM
	news  News
	// running counts the passes that wait or run.
	running int
}

// News is what has happened in a cluster since the last call to Sync.
type News struct {
	Decided []v1alpha1.Decision
	// Late has, for each decision, how long after it was due it was made.
	Late []time.Duration
}

// Status is where a cluster stands.
type Status struct {
	News

	// Report covers the groups that have had a pass under the present policy, or that are not being served.
	// Complete means that this is all of them.
	Report   cycle.Report
	Complete bool
	// Next is when to call Sync again, if no pass ends before.
	Next time.Time
}

// Sync starts the passes that are due, and returns without waiting for them.
func (d *Dispatcher) Sync(
	ctx context.Context, cluster *policy.Cluster, store *record.Store, metrics application.Querier,
) Status {
	key, groups := types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}, cluster.Groups()
	var regroupErr error
	if !store.Holds(groups) && d.retire(key, store.Obsolete(groups)) {
		regroupErr = store.Regroup(ctx, groups)
	}

	d.mutex.Lock()
	defer d.mutex.Unlock()
	now := d.Runner.Clock.Now()
	state := d.track(key, cluster, groups, now)
	var idle []*groupState
	var schedules []cycle.Schedule
	for _, group := range groups {
		switch g := state.groups[group.Members().ID()]; {
		case !store.Has(g.id) && regroupErr != nil:
			g.fail(regroupErr, now)
		case store.Has(g.id) && g.cancel == nil && !d.stopped:
			idle, schedules = append(idle, g), append(schedules, g.schedule)
		}
	}
	passes, next := cycle.Passes(schedules, cluster.Interval, now)
	for _, indexes := range passes {
		p := &pass{Dispatcher: d, key: key, cluster: state, store: store, metrics: metrics}
		for _, i := range indexes {
			p.groups = append(p.groups, idle[i])
		}
		p.start(ctx)
	}
	return state.status(cluster, store, groups, next, now)
}

// retire stops the passes of groups that are no more, and reports whether they have all ended.
func (d *Dispatcher) retire(key types.NamespacedName, ids []string) (ended bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	ended = true
	if state := d.clusters[key]; state != nil {
		for _, id := range ids {
			if g := state.groups[id]; g != nil && g.stop() {
				ended = false
			}
		}
	}
	return ended
}

// track brings a cluster's groups into line with its policy. One that was edited or woken is due at once.
func (d *Dispatcher) track(
	key types.NamespacedName, cluster *policy.Cluster, groups []policy.Group, now time.Time,
) *clusterState {
	state := d.clusters[key]
	if state == nil || state.uid != cluster.UID {
		d.forget(key)
		state = &clusterState{uid: cluster.UID, groups: map[string]*groupState{}}
		if d.clusters == nil {
			d.clusters = map[types.NamespacedName]*clusterState{}
		}
		d.clusters[key] = state
	}
	present := map[string]bool{}
	for _, group := range groups {
		id := group.Members().ID()
		present[id] = true
		if state.groups[id] == nil {
			state.groups[id] = &groupState{id: id}
		}
		state.groups[id].update(group, state.wakes(group), now)
	}
	maps.DeleteFunc(state.groups, func(id string, g *groupState) bool { return !present[id] && !g.stop() })
	state.woken = nil
	return state
}

func (c *clusterState) wakes(group policy.Group) bool {
	return slices.ContainsFunc(c.woken, func(machine v1alpha1.VM) bool {
		return slices.ContainsFunc(group.VMs, func(vm v1alpha1.VM) bool { return policy.Overlap(vm, machine) })
	})
}

// Wake has the next call to Sync start a pass for the group of a machine.
func (d *Dispatcher) Wake(cluster types.NamespacedName, machine v1alpha1.VM) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	state := d.clusters[cluster]
	same := func(vm v1alpha1.VM) bool { return vm.Target() == machine.Target() }
	if state != nil && !slices.ContainsFunc(state.woken, same) {
		state.woken = append(state.woken, machine)
	}
}

// Forget stops a cluster's passes, and drops its reports.
func (d *Dispatcher) Forget(cluster types.NamespacedName) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.forget(cluster)
}

func (d *Dispatcher) forget(cluster types.NamespacedName) {
	if state := d.clusters[cluster]; state != nil {
		for _, g := range state.groups {
			g.stop()
		}
	}
	delete(d.clusters, cluster)
}

// Start implements manager.Runnable, so that the manager lets the last passes save before it gives up its lease.
func (d *Dispatcher) Start(ctx context.Context) error {
	<-ctx.Done()
	d.mutex.Lock()
	d.stopped = true
	d.mutex.Unlock()
	d.Wait()
	return nil
}

// Wait returns once no pass is running. No call to Sync may overlap it.
func (d *Dispatcher) Wait() { d.passes.Wait() }
