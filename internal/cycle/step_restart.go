package cycle

import (
	"context"
	"errors"
	"slices"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

func (p *pass) restarting(g *group) bool {
	return p.record.Step.Restart != nil && p.record.Step.Restart.VM == g.Name
}

func (p *pass) restartedFor(g *group, m platform.Machine) bool {
	return p.record.Step.Requests[g.key(m)].ForParameters
}

// awaitsRestart reports whether a machine has yet to start with the step's stored parameters. It waits
// until all of them are stored, and is restarted for them once, whatever comes of it.
func (p *pass) awaitsRestart(g *group, m platform.Machine) bool {
	awaits := false
	for _, s := range g.settings {
		if _, changing := p.stepChange(s.key()); !changing || !s.NeedsRestart {
			continue
		}
		if !s.stored.Has(*s.state.Tuned) {
			return false
		}
		running, known := s.running[m.Name]
		awaits = awaits || !known || running.Value != *s.state.Tuned
	}
	return awaits && !p.restartedFor(g, m)
}

func windowClosed() progress {
	return waiting(blocked, "RestartWindowClosed", "it needs a restart, which is not allowed now")
}

// planRestart records the restart that the next pass makes.
func (p *pass) planRestart(g *group, m *platform.Machine, goal resources.Size, forParameters bool) progress {
	step := p.record.Step
	switch {
	case !step.MayRestart || step.Failed || !p.cluster.Restarts.Open(p.now):
		return windowClosed()
	case step.Restart != nil:
		return waiting(blocked, "Restarting", "%s waits for %s to restart", m.Name, step.Restart.Machine)
	case !g.mayBoot(*m, goal.Memory):
		return waitingForParameters(*m)
	case !p.hasRoom(*m, goal):
		return waitingForRoom(*m)
	}
	step.Restart = &record.Restart{VM: g.Name, Machine: m.Name, Boot: m.Boot}
	p.noteRequest(g, m, record.Request{Size: goal, Restarted: true, ForParameters: forParameters})
	p.again = true
	return waiting(moving, "Restarting", "%s is about to restart", m.Name)
}

// followRestart makes the recorded restart, and lets the next one go only when this machine's
// servers have answered and settled.
func (p *pass) followRestart(ctx context.Context, g *group) progress {
	restart := p.record.Step.Restart
	down := waiting(moving, "Restarting", "%s is restarting", restart.Machine)
	i := slices.IndexFunc(g.machines, func(m platform.Machine) bool { return m.Name == restart.Machine })
	if i < 0 {
		return down
	}
	m := &g.machines[i]
	request := p.record.Step.Requests[g.key(*m)]
	switch {
	case m.Boot == restart.Boot && p.cluster.Restarts.Open(p.now) && !p.record.Step.Failed:
		if err := g.platform.Restart(ctx, *m, request.Size); err != nil {
			return platformTrouble(m.Name, err)
		}
		m.Requested = request.Size
	case m.Boot == restart.Boot && steady(*m):
		return progress{failed, windowClosed().why}
	case !steady(*m) || slices.ContainsFunc(g.settings, func(s *setting) bool { return s.serverFault != nil && transient(s.serverFault) }):
	case restart.Back.IsZero():
		restart.Back = p.now
		p.extendDeadline(p.patience())
	case p.now.Sub(restart.Back) >= p.cluster.Settle:
		p.record.Step.Restart = nil
		p.again = true
	}
	return down
}

// seeRestartThrough puts off an edit of the policy until a machine that the step took down is back, or revived.
func (p *pass) seeRestartThrough(ctx context.Context) {
	step := p.record.Step
	g := p.group(step.Restart.VM)
	if step.Failed = true; g == nil {
		step.Restart = nil
		return
	}
	last := p.followRestart(ctx, g)
	if last.stage == moving && step.Restart != nil && p.now.After(step.Deadline) {
		last = last.timedOut()
	}
	if p.report.Applying = last.why; last.stage != failed {
		return
	}
	for _, s := range g.settings {
		if _, changing := p.stepChange(s.key()); changing {
			p.abandonSetting(s, last)
		}
	}
	p.abandonGroup(ctx, g, last)
}

// revivable reports whether the step's restart has left a machine or its server down, and another may bring it back.
func (p *pass) revivable(g *group, m platform.Machine) bool {
	restart := p.record.Step.Restart
	if !p.restarting(g) || restart.Machine != m.Name || restart.Boot == m.Boot || !restart.Back.IsZero() {
		return false
	}
	if _, resizing := p.stepResize(g); m.Progress == platform.Pending {
		// It is down already, so its old size need not wait for a window.
		return resizing || p.cluster.Restarts.Open(p.now)
	}
	return p.cluster.Restarts.Open(p.now) && slices.ContainsFunc(g.settings, func(s *setting) bool {
		_, known := s.running[m.Name]
		return !known && s.serverFault.Reason == fault.ServerUnreachable
	})
}

// revive starts a machine with the size and the stored values that it is known to start with.
// It keeps growth, unless that may be why no host has taken it.
func (p *pass) revive(ctx context.Context, g *group, m *platform.Machine) error {
	size := m.Size
	if resize, resizing := p.stepResize(g); resizing {
		size = resize.From
	}
	lowered := p.storeWhatFits(ctx, g)
	if resizable(*m) || !g.mayBoot(*m, size.Memory) {
		size = size.Max(m.Size)
	}
	if !p.hasRoom(*m, size) {
		size = size.Min(committed(*m))
	}
	if err := g.platform.Restart(ctx, *m, size); err != nil {
		return errors.Join(lowered, err)
	}
	m.Requested, m.Progress, m.Unready = size, platform.Pending, false
	return p.storeWhatFits(ctx, g)
}

// storeWhatFits puts the tuned values in their files, as far as every machine could start with them.
func (p *pass) storeWhatFits(ctx context.Context, g *group) error {
	var errs []error
	for _, s := range g.settings {
		if s.state.Tuned == nil || s.stored.Fault != nil || s.stored.Has(*s.state.Tuned) {
			continue
		}
		need := s.needAt(*s.state.Tuned, (*setting).atStart)
		if !slices.ContainsFunc(g.machines, func(m platform.Machine) bool { return need > m.Requested.Memory }) {
			errs = append(errs, p.store(ctx, s))
		}
	}
	return errors.Join(errs...)
}
