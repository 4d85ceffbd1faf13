// Package world simulates a policy's VMs and applications in calendar time. To the operator's own loop it is the
// clock, the platforms and Prometheus. Beside what it shows, it keeps the truth: see Score and Events.
package world

import (
	"context"
	"fmt"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner/history"
)

// World is one simulation. Loads, jobs and noise change once in each tick, which is the policy's interval.
type World struct {
	ledger
	monitor

	// Notes say where the simulation departs from the policy.
	Notes []string

	cluster *policy.Cluster
	options Options
	files   files
	noise   noise
	entries []*entry
	byName  map[string]*entry
	apps    []*app

	// now is counted from sim.Epoch. The present tick began at tickStart.
	now, tickStart, tick time.Duration
	// changed is set when the applications must be played anew before time goes on.
	changed bool
}

// New plays the past, and stops at sim.Epoch. It points the policy's queries and parameters at the simulation.
func New(ctx context.Context, cluster *policy.Cluster, options Options) (*World, error) {
	w := &World{cluster: cluster, options: options, byName: map[string]*entry{}}
	w.byQuery = map[string]*series{}
	for i := range cluster.Spec.VMs {
		cluster.Spec.VMs[i].Usage = nil
		w.addEntry(cluster.Spec.VMs[i])
		if e := w.entries[i]; e.guest.CacheAsUsed {
			cluster.Spec.VMs[i].Usage = &v1alpha1.UsageQueries{Memory: e.shown.memory.query}
		}
	}
	for i := range cluster.Apps {
		if err := w.addApp(ctx, &cluster.Apps[i]); err != nil {
			return nil, err
		}
	}
	for _, e := range w.entries {
		if len(e.tiers) == 0 {
			w.addUnwatchedApp(e)
		}
	}

	// Nothing reads the past more finely than this.
	w.now, w.tick, w.changed = -options.Past, history.Step(cluster.Interval), true
	for _, e := range w.entries {
		e.leakFreed = w.now
	}
	if err := w.Advance(ctx, 0); err != nil {
		return nil, err
	}
	w.ledger, w.tick = ledger{}, cluster.Interval
	for _, e := range w.entries {
		e.outOfMemory = false
	}
	w.play()
	return w, nil
}

func (w *World) note(format string, args ...any) {
	w.Notes = append(w.Notes, fmt.Sprintf(format, args...))
}

// Now implements clock.PassiveClock.
func (w *World) Now() time.Time { return sim.Epoch.Add(w.now) }

// Since implements clock.PassiveClock.
func (w *World) Since(then time.Time) time.Duration { return w.Now().Sub(then) }

// Advance moves the clock on to a time after sim.Epoch, and plays all that happens on the way.
func (w *World) Advance(ctx context.Context, to time.Duration) error {
	for {
		next := w.land()
		if err := w.reload(ctx); err != nil {
			return err
		}
		if start := w.now - sim.Phase(w.now, w.tick); start != w.tickStart {
			w.startTick(start)
		}
		if w.changed {
			w.play()
		}
		if w.now >= to {
			return nil
		}
		next = min(next, to, w.tickStart+w.tick)
		w.account(w.now, next)
		w.now = next
	}
}
