// Package observe takes a snapshot of one group: its machines, files, servers and metrics.
//
// It writes to nothing outside the process. In the group's record it notes only what it saw and could not see again.
package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/parallel"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	// parallelism bounds one group's concurrent requests to servers and to Prometheus.
	parallelism = 8
	// readLimit is how long a group's servers, and then its queries, may take in all. What has not answered
	// by then is unknown, and the pass goes on.
	readLimit = 30 * time.Second
)

// Observer holds the ways to the outside.
type Observer struct {
	Platforms platform.Set
	// Client must not read ConfigMaps, Secrets or pods from a cache.
	Client    client.Client
	Connector live.Connector
	Clock     clock.PassiveClock
}

// Observe reads every machine, file and server of a group.
func (o Observer) Observe(
	ctx context.Context, group policy.Group, rec *record.Record, metrics application.Querier,
) (*Group, error) {
	g := &Group{
		Policy: group, Cluster: group.Cluster.Fitted(rec.Cadence), Record: rec, Metrics: metrics, Now: o.Clock.Now(),
	}
	for _, spec := range group.VMs {
		vm := &VM{
			VM: spec, Group: g, Platform: o.Platforms.Of(spec), State: recall(&rec.VMs, spec.Name),
			Revision: group.Cluster.VMRevision(spec),
		}
		if err := vm.inspect(ctx); err != nil {
			return nil, fmt.Errorf("inspecting VM %s: %w", spec.Name, err)
		}
		g.VMs = append(g.VMs, vm)
	}
	for _, app := range group.Apps {
		g.Apps = append(g.Apps, o.link(g, app))
	}

	bounded, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	parallel.Each(g.Apps, parallelism, func(app *App) {
		// Files come first, so that a server which hangs leaves time for them.
		for _, p := range app.Parameters {
			p.Stored = app.Session.ReadFile(bounded, p.Parameter)
		}
		for _, p := range app.Parameters {
			p.readServers(bounded)
		}
	})
	for _, vm := range g.VMs {
		vm.readNotes()
		if len(vm.Parameters) > 0 {
			vm.State.Coupled = vm.parametersTake((*Parameter).AtWorst)
		}
	}
	return g, ctx.Err()
}

func (vm *VM) inspect(ctx context.Context) error {
	cluster := vm.Group.Cluster
	if lost, isLost := cluster.Lost[vm.Name]; isLost {
		vm.Fault = lost
		return nil
	}
	machines, err := vm.inspectWithinBounds(ctx)
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		vm.Fault = refusal
		return nil
	}
	if err != nil {
		return err
	}
	vm.sortMachines(machines)
	if len(vm.Machines) == 0 {
		vm.Fault = fault.New(fault.VMStopped, "it is not running; tuning goes on when it starts")
	}
	return nil
}

// sortMachines tells the machines that serve from those that are still on their way to it.
// The loop goes on measuring while replicas boot, as it may need yet more of them.
func (vm *VM) sortMachines(all []platform.Machine) {
	var serving []string
	for _, m := range all {
		known := slices.Contains(vm.State.Serving, m.Name)
		switch {
		case m.Progress == platform.Stopped:
			vm.Stopped = append(vm.Stopped, m)
			// It would start with the stored parameters, too.
			if len(all) > 1 {
				vm.noteNewMember(m.Requested.Memory)
			}
			if known && vm.Restarting() {
				serving = append(serving, m.Name)
			}
			continue
		case vm.Replicas != nil && len(vm.State.Serving) > 0 && !known && !Steady(m):
			vm.Booting = append(vm.Booting, m)
		default:
			vm.Machines, serving = append(vm.Machines, m), append(serving, m.Name)
			vm.Joined = vm.Joined || vm.Replicas != nil && !known
		}
		vm.noteNewMember(m.NewMemberMemory)
	}
	if vm.Replicas != nil {
		vm.State.Serving = serving
	}
	if scale := &vm.State.Scale; vm.Joined && !scale.Asked.IsZero() {
		scale.BootTime, scale.Asked = vm.Group.Now.Sub(scale.Asked), time.Time{}
	}
}

func (vm *VM) noteNewMember(memory int64) {
	if memory > 0 {
		vm.newMemberMemory = min(cmp.Or(vm.newMemberMemory, memory), memory)
	}
}

func (o Observer) link(g *Group, given policy.App) *App {
	app := &App{App: given, Group: g, State: cmp.Or(g.Record.Apps[given.Name], new(record.App))}
	for _, name := range app.Spec.VMs {
		if vm := g.VM(name); vm != nil {
			app.VMs, vm.Apps = append(app.VMs, vm), append(vm.Apps, app)
		}
	}
	// An application that is refused keeps what it has in the record, but adds nothing.
	if app.Fault != nil {
		return app
	}
	tuner.Put(&g.Record.Apps, given.Name, app.State)
	if revision := g.Cluster.AppRevision(given); app.State.Lockouts == nil || app.State.LockedAt != revision {
		app.State.Logins = record.Logins{Lockouts: map[string]string{}, LockedAt: revision}
	}
	app.Session = &application.Session{
		Client: o.Client, Connector: o.Connector, Metrics: g.Metrics,
		Namespace: g.Cluster.Namespace, Tenant: g.Cluster.Tenant, Lockouts: app.State.Lockouts,
	}
	for _, spec := range given.Parameters {
		p := &Parameter{Parameter: spec, App: app, On: g.VM(spec.VM), State: recall(&app.State.Parameters, spec.Name)}
		if identity := p.Identity(); p.State.Identity != identity {
			// What a server starts with outlives a change of file, but not one of unit or VM.
			fresh := record.Parameter{Identity: identity, Meaning: fmt.Sprint(p.VM, p.Scale)}
			if fresh.Meaning == p.State.Meaning {
				fresh.BootValue, fresh.Noted = p.State.BootValue, p.State.Noted
			}
			*p.State = fresh
		}
		app.Parameters, p.On.Parameters = append(app.Parameters, p), append(p.On.Parameters, p)
	}
	maps.DeleteFunc(app.State.Parameters, func(name string, _ *record.Parameter) bool {
		return !slices.ContainsFunc(given.Parameters, func(spec parameter.Parameter) bool { return spec.Name == name })
	})
	return app
}

// recall returns the entry under name, and adds it if it is new.
func recall[T record.VM | record.Parameter](known *map[string]*T, name string) *T {
	if (*known)[name] == nil {
		tuner.Put(known, name, new(T))
	}
	return (*known)[name]
}
