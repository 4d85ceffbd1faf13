// Package cycle runs one VMCluster's loop:
//
//	observe -> decide -> apply in a safe order -> verify -> settle -> measure -> learn
//
// Each call to Advance looks at the world afresh, does what is due and returns without waiting.
// Where it stands is all in the record.
package cycle

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// Platform resizes machines, and starts and stops them.
type Platform interface {
	platform.Platform
	platform.Scaler
}

// Runner holds what every cluster's loop shares.
type Runner struct {
	KubeVirt, Xen Platform
	Relocator     *relocation.Relocator
	// Client must not read ConfigMaps or Secrets from a cache.
	Client    client.Client
	Connector live.Connector
	Clock     clock.PassiveClock
	// Tuner is engine.Step, unless a test scripts the decisions.
	Tuner func(engine.Strategy, tuner.Problem, *engine.State, tuner.Observation) tuner.Decision

	// readers counts the clusters that are reading their past.
	readers atomic.Int32
}

// parallelism bounds one cluster's concurrent requests to servers and to Prometheus.
const parallelism = 8

// pass is one call to Advance.
type pass struct {
	*Runner

	cluster *policy.Cluster
	record  *record.Record
	metrics application.Querier
	now     time.Time

	groups []*group
	apps   []*app
	report Report
	// again is set when the step can go on without waiting.
	again bool
	// polling is set while something outside a step is being waited for.
	polling bool
	// readAt is when more of the past can be read, or zero if none is unread.
	readAt time.Time
}

// Advance does what is due. The caller must save the record before it calls again: a decision is applied,
// and a machine restarted, only by the call after the one that recorded it.
func (r *Runner) Advance(ctx context.Context, cluster *policy.Cluster, rec *record.Record, metrics application.Querier) (Report, error) {
	p := &pass{Runner: r, cluster: cluster, record: rec, metrics: metrics, now: r.Clock.Now()}
	edited := rec.Revision != cluster.Revision
	restartFirst := edited && cluster.Auto() && rec.Step != nil && rec.Step.Restart != nil
	if edited && !restartFirst {
		p.startRevision()
	} else if step := rec.Step; step != nil && len(step.Requests) == 0 && p.now.Sub(step.Deadline) > cluster.Interval {
		p.dropStep("the operator was away for so long that the measurements behind the change are out of date")
	}
	if err := p.survey(ctx); err != nil {
		return Report{}, err
	}
	p.noticeOtherWriters(edited)
	for _, g := range p.groups {
		p.relieveSqueeze(g)
	}
	p.welcome()

	switch {
	case p.again:
		// The step or the window has just changed, and is saved first.
	case restartFirst:
		p.seeRestartThrough(ctx)
	case rec.Step != nil:
		p.apply(ctx)
	case p.leaving() && rec.Restored != rec.Revision:
		p.planRestore()
	case rec.Window == nil:
		p.openWindow()
		p.stagger()
	case rec.Window.Spoilt:
		p.openWindow()
	case !p.now.Before(p.windowEnd()):
		samples := p.measure(ctx)
		p.readBeforeDeciding(ctx)
		p.decide(ctx, samples)
		p.planMoves(ctx)
	}
	p.makeMoves(ctx)
	p.readWhileWaiting(ctx)
	p.describe()
	return p.report, nil
}

// startRevision gives an edited policy a clean slate, but keeps what was learnt.
func (p *pass) startRevision() {
	p.record.Revision = p.cluster.Revision
	for _, vm := range p.record.VMs {
		vm.Hold, vm.Scale.Hold, vm.Backlog.Retry = record.Hold{}, record.Hold{}, time.Time{}
		if !p.cluster.Leaving() {
			vm.Scale.Count = 0
		}
	}
	for _, remembered := range p.record.Apps {
		remembered.Lockouts, remembered.Backlog.Retry = nil, time.Time{}
		for _, state := range remembered.Parameters {
			state.Hold, state.TooLow, state.TooHigh = record.Hold{}, nil, nil
		}
	}
	if p.record.Step != nil {
		// A half-made change may be outside the new bounds.
		p.dropStep("the policy was edited while a change was under way")
	}
	// A trial must still be judged, so that it can be undone.
	if p.record.Window != nil && len(p.record.Window.Trials) == 0 {
		p.record.Window = nil
	}
}

func (p *pass) stepChange(key string) (record.Change, bool) {
	if p.record.Step == nil {
		return record.Change{}, false
	}
	change, found := p.record.Step.Parameters[key]
	return change, found
}

func (p *pass) stepResize(g *group) (record.Resize, bool) {
	if p.record.Step == nil {
		return record.Resize{}, false
	}
	resize, found := p.record.Step.VMs[g.Name]
	return resize, found
}

// keptDecisions is as many as status may hold.
const keptDecisions = 20

func (p *pass) log(decision v1alpha1.Decision) {
	decision.Time.Time = p.now.Truncate(time.Second)
	p.report.Decided = append(p.report.Decided, decision)
	all := append([]v1alpha1.Decision{decision}, p.record.Decisions...)
	p.record.Decisions = all[:min(len(all), keptDecisions)]
}

// recall returns the entry under name, and adds it if it is new.
func recall[T any](known *map[string]*T, name string) *T {
	if *known == nil {
		*known = map[string]*T{}
	}
	if (*known)[name] == nil {
		(*known)[name] = new(T)
	}
	return (*known)[name]
}

// put leaves a map nil until it is needed, as it is in a record that was just read.
func put[T any](into *map[string]T, name string, value T) {
	if *into == nil {
		*into = map[string]T{}
	}
	(*into)[name] = value
}
