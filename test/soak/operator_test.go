package soak

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"cotuner.io/cotuner/controllers"
	access "cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/dispatch"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// shard is the operator of one tenant.
type shard struct {
	// leaders has one entry, or two while a deposed leader is still at work.
	leaders []*controllers.VMClusterReconciler
	// due is the tick of the next reconcile. Like a timer, it ignores jumps of the clock.
	due int
	// crashy has the operator killed in most passes, and cutOff keeps it from the API server.
	crashy, cutOff bool
	// writes counts those that reached VMs, settings and servers.
	writes     int
	reconciles int
}

func (t *tenant) newLeader() *controllers.VMClusterReconciler {
	gate := disruption.New(disruption.Options{Client: t.fresh, Limits: limits, Platforms: t.platforms, Clock: t.clock})
	runner := cycle.NewRunner(observe.Observer{
		Platforms: t.platforms, Client: t.cached, Connector: live.Connector{AllowLocal: true}, Clock: t.clock,
	}, countingGate{gate, &t.tally})
	runner.Tuner = t.decide
	return &controllers.VMClusterReconciler{
		Events: new(events.FakeRecorder), Shard: labels.Everything(),
		Prometheus: func(string) (access.Querier, error) { return t, nil },
		Groups:     &dispatch.Dispatcher{Runner: runner},
	}
}

// replaceOperator loses all that the operator held in memory.
func (t *tenant) replaceOperator() {
	t.leaders, t.due = []*controllers.VMClusterReconciler{t.newLeader()}, t.ticks
}

// serve reconciles until nothing more is due in this tick, or the operator dies.
func (t *tenant) serve() {
	const mostReconciles = 200
	for range mostReconciles {
		f := &fuse{blown: t.cutOff}
		if t.crashy && t.random.IntN(3) > 0 {
			f.writesLeft, f.lands = 1+t.random.IntN(4), t.random.IntN(2) == 0
		}
		again := t.reconcile(f)
		t.checkWrites(f.targetWrites)
		if f.blown && !t.cutOff {
			t.tracef("the operator dies")
			if t.changing() || len(f.targetWrites) > 0 {
				t.count(countKilled)
			}
			t.replaceOperator()
			return
		}
		if !again {
			return
		}
	}
	t.errorf("the operator never comes to rest")
}

// reconcile runs each leader's reconciler and the passes that it starts. As in the manager, the end of a pass calls
// for another reconcile.
func (t *tenant) reconcile(f *fuse) (again bool) {
	t.locked(func() { t.fuse = f })
	ctx := logr.NewContext(f.attach(t.t.Context()), t.failureLog(f))
	writer, reader := t.clients()
	waits, passed := make([]int, len(t.leaders)), make([]bool, len(t.leaders))
	var leaders sync.WaitGroup
	for i, leader := range t.leaders {
		leaders.Go(func() {
			leader.Groups.Ended = func(types.NamespacedName, bool) { t.locked(func() { passed[i] = true }) }
			leader.Client, leader.Fresh = writer, reader
			result, err := leader.Reconcile(ctx, reconcile.Request{NamespacedName: t.key(clusterName)})
			leader.Groups.Wait()
			if err != nil && !f.isBlown() {
				t.errorf("a reconcile failed by itself: %v", err)
			}
			waits[i] = int((result.RequeueAfter + tick - 1) / tick)
		})
	}
	leaders.Wait()
	t.due = t.ticks + slices.Min(waits)
	return slices.Contains(passed, true)
}

// clients are those of the next reconcile. Status costs the API server more than all else, and nothing acts on it.
// So most reconciles write none, and can then take their VMCluster from the cache.
func (t *tenant) clients() (client.Client, client.Reader) {
	const reportEvery = 25
	t.reconciles++
	if t.reconciles%reportEvery == 0 {
		return t.cached, t.fresh
	}
	return withoutStatus{t.cached}, t.cached
}

type withoutStatus struct{ client.Client }

func (withoutStatus) Status() client.SubResourceWriter { return discardedPatches{} }

type discardedPatches struct{ client.SubResourceWriter }

func (discardedPatches) Patch(context.Context, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
	return nil
}

// failureLog fails the test for each error that the operator logs without cause.
func (t *tenant) failureLog(f *fuse) logr.Logger {
	return funcr.New(func(_, line string) {
		caused := f.isBlown() || t.unreadable || len(t.leaders) > 1
		if strings.Contains(line, `"stack"=`) || strings.Contains(line, `"error"=`) && !caused {
			t.errorf("the operator logged %s", line)
		}
	}, funcr.Options{})
}

// decide is the real tuner. It counts the groups that it is asked about.
func (t *tenant) decide(
	strategy engine.Strategy, problem tuner.Problem, state *engine.State, seen tuner.Observation,
) tuner.Decision {
	for i, app := range problem.Apps {
		sharesVM := func(other tuner.App) bool {
			return slices.ContainsFunc(other.VMs, func(vm string) bool { return slices.Contains(app.VMs, vm) })
		}
		if !slices.ContainsFunc(problem.Apps[:i], sharesVM) {
			t.count(countIntervals)
		}
	}
	decision := engine.Step(strategy, problem, state, seen)
	for knob, reason := range decision.Reasons {
		t.tracef("decided on %v: %s", knob, reason)
	}
	for vm, wait := range decision.Waits {
		t.tracef("%s waits: %s", vm, wait)
	}
	return decision
}

// countingGate counts what requests wait for.
type countingGate struct {
	disruption.Gate

	tally *tally
}

func (g countingGate) Admit(ctx context.Context, request disruption.Request) (*fault.Fault, error) {
	waiting, err := g.Gate.Admit(ctx, request)
	if waiting != nil {
		g.tally.count(countRefusals + string(waiting.Reason))
	}
	return waiting, err
}
