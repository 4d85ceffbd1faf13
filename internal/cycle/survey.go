package cycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/policy/parameter"
)

// survey reads every machine, file and server, and forgets what the policy no longer names.
func (p *pass) survey(ctx context.Context) error {
	for _, vm := range p.cluster.Spec.VMs {
		g, err := p.surveyGroup(ctx, vm)
		if err != nil {
			return fmt.Errorf("inspecting VM %s: %w", vm.Name, err)
		}
		p.groups = append(p.groups, g)
	}
	for _, resolved := range p.cluster.Apps {
		p.apps = append(p.apps, p.link(resolved))
	}
	maps.DeleteFunc(p.record.VMs, func(name string, _ *record.VM) bool { return p.group(name) == nil })
	maps.DeleteFunc(p.record.Apps, func(name string, _ *record.App) bool {
		return !slices.ContainsFunc(p.apps, func(a *app) bool { return a.Name == name })
	})
	p.forgetOthers()

	inParallel(p.apps, func(a *app) {
		for _, s := range a.settings {
			p.read(ctx, s)
		}
	})
	for _, g := range p.groups {
		if len(g.settings) > 0 {
			g.state.Coupled = g.need((*setting).atWorst) - g.overhead()
		}
	}
	return ctx.Err()
}

func inParallel[T any](items []T, do func(T)) {
	if len(items) == 1 {
		do(items[0])
		return
	}
	var workers errgroup.Group
	workers.SetLimit(parallelism)
	for _, item := range items {
		workers.Go(func() error { do(item); return nil })
	}
	_ = workers.Wait()
}

func (p *pass) group(name string) *group {
	if i := slices.IndexFunc(p.groups, func(g *group) bool { return g.Name == name }); i >= 0 {
		return p.groups[i]
	}
	return nil
}

func (p *pass) surveyGroup(ctx context.Context, vm v1alpha1.VM) (*group, error) {
	g := &group{VM: vm, platform: p.KubeVirt, state: recall(&p.record.VMs, vm.Name), fault: p.cluster.Lost[vm.Name]}
	if vm.Xen != nil {
		g.platform = p.Xen
	}
	if _, lost := p.cluster.Lost[vm.Name]; lost {
		return g, nil
	}
	machines, err := g.platform.Inspect(ctx, p.cluster.Namespace, vm)
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		g.fault = refusal
		return g, nil
	}
	if err != nil {
		return nil, err
	}
	p.sortMachines(g, machines)
	if len(g.machines) == 0 {
		g.fault = fault.New(fault.VMStopped, "it is not running; tuning goes on when it starts")
	}
	return g, nil
}

func (p *pass) link(resolved policy.App) *app {
	a := &app{App: resolved, state: recall(&p.record.Apps, resolved.Name)}
	if a.state.Lockouts == nil {
		a.state.Lockouts = map[string]string{}
	}
	a.session = &application.Session{
		Client: p.Client, Connector: p.Connector, Metrics: p.metrics,
		Namespace: p.cluster.Namespace, Lockouts: a.state.Lockouts,
	}
	for _, name := range a.Spec.VMs {
		if g := p.group(name); g != nil {
			a.groups, g.tenants = append(a.groups, g), append(g.tenants, a)
		}
	}
	for _, given := range a.Parameters {
		s := &setting{Parameter: given, app: a, group: p.group(given.VM), state: recall(&a.state.Parameters, given.Name)}
		if identity := s.Identity(); s.state.Identity != identity {
			// What a server starts with outlives a change of file, but not one of unit or VM.
			fresh := record.Parameter{Identity: identity, Meaning: fmt.Sprint(s.VM, s.Scale)}
			if fresh.Meaning == s.state.Meaning {
				fresh.BootValue = s.state.BootValue
			}
			*s.state = fresh
		}
		a.settings, s.group.settings = append(a.settings, s), append(s.group.settings, s)
	}
	if a.Fault == nil {
		maps.DeleteFunc(a.state.Parameters, func(name string, _ *record.Parameter) bool {
			return !slices.ContainsFunc(a.Parameters, func(given parameter.Parameter) bool { return given.Name == name })
		})
	}
	return a
}

func (p *pass) read(ctx context.Context, s *setting) {
	s.stored = s.app.session.ReadFile(ctx, s.Parameter)
	s.running, s.serverFault = map[string]application.Running{}, s.group.fault
	for _, m := range s.group.machines {
		running, problem := p.readMachine(ctx, s, m)
		if s.serverFault = cmp.Or(s.serverFault, problem); problem == nil {
			s.running[m.Name] = running
		}
	}
	if s.group.fault == nil {
		maps.DeleteFunc(s.state.Started, func(name string, _ record.Started) bool { _, found := s.running[name]; return !found })
	}

	if len(s.running) == 0 {
		return
	}
	// A value that is there at first sight, or comes of itself, is one that the server can start with.
	_, highest := s.spread()
	if s.state.Running == nil || p.record.Step == nil && highest != *s.state.Running && !ptr.Equal(s.state.Tuned, &highest) {
		s.state.BootValue = max(s.state.BootValue, highest)
	}
	s.state.Running = &highest
}

func (p *pass) readMachine(ctx context.Context, s *setting, m platform.Machine) (application.Running, *fault.Fault) {
	if s.ReadBack() {
		return s.app.session.ReadServer(ctx, s.Parameter, m, p.now)
	}
	started, found := s.state.Started[m.Name]
	if !found || started.Boot != m.Boot {
		if s.stored.Value == nil {
			return application.Running{}, cmp.Or(s.stored.Fault, fault.New("ValueUnknown",
				"%s lacks the setting and nothing reads it back; write its present value there, or add a live route", s.File))
		}
		started = record.Started{Boot: m.Boot, Value: *s.stored.Value}
		put(&s.state.Started, m.Name, started)
	}
	return application.Running{Value: started.Value}, nil
}
