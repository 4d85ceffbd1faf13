package disruption

import (
	"cmp"
	"context"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// Options configure a gate. Gates with one Namespace share their permits.
type Options struct {
	// Client must not read from a cache, and its scheme must know coordination.k8s.io/v1.
	Client client.Client
	// Namespace holds the Lease. It defaults to DefaultNamespace.
	Namespace string
	// Limits default to DefaultLimits if none is set.
	Limits    Limits
	Platforms platform.Set
	Clock     clock.PassiveClock
}

// leaseGate is the Gate of a real cluster. It keeps nothing in memory.
type leaseGate struct {
	store     store
	limits    Limits
	platforms platform.Set
}

// New returns a gate that keeps its permits in a Lease. Every machine that it is given must have its Target.
func New(options Options) Gate {
	return &leaseGate{
		store: store{
			client:   options.Client,
			key:      client.ObjectKey{Namespace: cmp.Or(options.Namespace, DefaultNamespace), Name: leaseName},
			clock:    options.Clock,
			retrying: make(chan struct{}, 1),
		},
		limits:    cmp.Or(options.Limits, DefaultLimits()),
		platforms: options.Platforms,
	}
}

// Admit implements Gate.
func (g *leaseGate) Admit(ctx context.Context, request Request) (*fault.Fault, error) {
	var waiting *fault.Fault
	err := g.store.update(ctx, func(l *ledger, now time.Time) (err error) {
		waiting, err = g.admission(l, request, now).decide(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return waiting, nil
}

// Hold implements Gate.
func (g *leaseGate) Hold(ctx context.Context, request Request) error {
	return g.store.update(ctx, func(l *ledger, now time.Time) error {
		a := g.admission(l, request, now)
		if a.held.Goal == goalOf(request) {
			a.renew()
		} else {
			a.force(ctx)
		}
		return nil
	})
}

// Release implements Gate.
func (g *leaseGate) Release(ctx context.Context, machine platform.Machine) error {
	return g.store.update(ctx, func(l *ledger, _ time.Time) error {
		l.release(idOf(machine))
		return nil
	})
}

// Pause implements Gate.
func (g *leaseGate) Pause(ctx context.Context, namespace string, until time.Time, why string) error {
	return g.store.update(ctx, func(l *ledger, now time.Time) error {
		if until.After(now) {
			l.pause(pause{Namespace: namespace, term: newTerm(now, min(until.Sub(now), longestPause)), Why: why})
		}
		return nil
	})
}

func (g *leaseGate) admission(l *ledger, request Request, now time.Time) *admission {
	machine := idOf(request.Machine)
	return &admission{
		ledger:   l,
		limits:   g.limits,
		platform: g.platforms.Of(request.Machine.Target),
		now:      now,
		request:  request,
		ticket:   ticket{Machine: machine, Kind: request.Kind, Rescue: request.Rescue},
		held:     l.permitOf(machine),
	}
}
