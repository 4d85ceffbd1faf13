package cycle

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/placement/relocation"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// cacheLag is how long a request may take to show in what a platform reports.
const cacheLag = 15 * time.Second

func (p *pass) applyGroup(ctx context.Context, g *group) progress {
	if p.restarting(g) {
		return p.followRestart(ctx, g)
	}
	_, resizing := p.record.Step.VMs[g.Name]
	if resizing && g.fault != nil {
		return progress{failed, g.fault}
	}
	var result progress
	for i := range g.machines {
		if m := &g.machines[i]; result.stage != failed && (resizing || p.awaitsRestart(g, *m)) {
			result = result.and(p.applyMachine(ctx, g, m))
		}
	}
	return result
}

// goal is the size that a machine should end with.
func (p *pass) goal(g *group, m platform.Machine) resources.Size {
	goal := m.Requested
	resize, resizing := p.record.Step.VMs[g.Name]
	if resizing && (g.CPU != nil || len(m.Shapes) > 0) {
		goal.CPU = resize.To.CPU
	}
	if resizing && (g.Memory != nil || len(m.Shapes) > 0) {
		goal.Memory = resize.To.Memory
	}
	if !p.record.Step.MayRestart && len(g.machines) > 1 {
		// A replica that is larger than the others stays so until it may restart.
		goal = goal.Max(m.Limits.Live.Floor)
	}
	return goal
}

func (p *pass) applyMachine(ctx context.Context, g *group, m *platform.Machine) progress {
	goal, forParameters := p.goal(g, *m), p.awaitsRestart(g, *m)
	if _, asked := p.record.Step.Requests[g.key(*m)]; !asked && m.Progress == platform.Pending && m.Requested == goal && m.Size != goal {
		// The pass that asked for it was not saved.
		p.noteRequest(g, m, record.Request{Size: goal})
	}
	switch last := p.followRequest(g, *m); {
	case last.stage != done:
		return last
	case forParameters || m.Size != goal && !m.Limits.Live.Holds(goal):
		return p.planRestart(g, m, goal, forParameters)
	case m.Size == goal:
		return progress{}
	}
	return p.resize(ctx, g, m, goal)
}

// followRequest is done once a machine can be asked for something new.
func (p *pass) followRequest(g *group, m platform.Machine) progress {
	request, asked := p.record.Step.Requests[g.key(m)]
	outstanding := asked && request.Size != m.Size
	switch {
	case asked && request.Size != m.Requested && p.now.Sub(request.At) > cacheLag:
		return progress{failed, changedByOthers(m.Shared, "the size of "+m.Name)}
	case !resizable(m) || asked && m.Unready:
		return waiting(moving, "Resizing", "%s: %s", m.Name, m.Detail)
	case outstanding && request.Size == m.Requested && (m.Progress == platform.Refused || request.Restarted):
		return waiting(failed, "ResizeRefused", "%s did not reach %s: %s", m.Name, request.Size.String(), m.Detail)
	case outstanding:
		return waiting(moving, "Resizing", "%s was asked for %s", m.Name, request.Size.String())
	}
	return progress{}
}

func (p *pass) resize(ctx context.Context, g *group, m *platform.Machine, goal resources.Size) progress {
	if !g.mayShrink(*m, goal.Memory) {
		return waitingForParameters(*m)
	}
	if !p.hasRoom(*m, goal) {
		// Giving up one resource first lets two machines trade.
		if goal = goal.Min(m.Size); goal == m.Size || len(m.Shapes) > 0 {
			return waitingForRoom(*m)
		}
	}
	moved, err := p.Relocator.Resize(ctx, p.movable(), *m, goal)
	if moved {
		p.noteMove(relocation.Event{Move: p.record.Relocation.Moving.Move, Outcome: relocation.Started})
	} else if err == nil {
		err = g.platform.Resize(ctx, *m, goal)
	}
	if err != nil {
		return platformTrouble(m.Name, err)
	}
	p.noteRequest(g, m, record.Request{Size: goal})
	return waiting(moving, "Resizing", "%s was asked for %s", m.Name, goal.String())
}

func (p *pass) noteRequest(g *group, m *platform.Machine, request record.Request) {
	request.At, m.Requested = p.now, request.Size
	request.ForParameters = request.ForParameters || p.restartedFor(g, *m)
	put(&p.record.Step.Requests, g.key(*m), request)
	put(&g.state.Sized, m.Name, record.Sized{Boot: m.Boot, Size: request.Size})
	p.extendDeadline(m.Deadline)
}

// hasRoom reports whether the budget and the host can give a machine what it would gain.
func (p *pass) hasRoom(m platform.Machine, goal resources.Size) bool {
	room := p.budgetLeft()
	if m.Spare != nil {
		room = room.Min(*m.Spare)
	}
	gain := goal.Minus(committed(m))
	return gain.CPU <= max(room.CPU, 0) && gain.Memory <= max(room.Memory, 0)
}

func waitingForParameters(m platform.Machine) progress {
	return waiting(blocked, "WaitingForParameters", "the parameters of %s have not given up their memory", m.Name)
}

func waitingForRoom(m platform.Machine) progress {
	return waiting(blocked, "WaitingForRoom", "the budget or the host has no room for %s to grow", m.Name)
}

// platformTrouble gives up on a refusal, and tries anything else again.
func platformTrouble(subject string, err error) progress {
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		return progress{failed, refusal.About(subject)}
	}
	return progress{moving, fault.From(err, "Resizing").About(subject)}
}

func (p *pass) abandonGroup(ctx context.Context, g *group, last progress) {
	step := p.record.Step
	resize, resizing := step.VMs[g.Name]
	theirs := last.why.Reason == fault.ChangedByOthers
	if resizing && !theirs && g.fault == nil && g.size() != resize.From {
		// Part of it has landed.
		for _, a := range g.tenants {
			step.Trials = append(step.Trials, a.Name)
		}
	}
	restarted := false
	for i, m := range g.machines {
		request, asked := step.Requests[g.key(m)]
		restarted = restarted || request.Restarted
		delete(step.Requests, g.key(m))
		var err error
		switch {
		case !asked || theirs:
		case p.revivable(g, m):
			err = p.revive(ctx, g, &g.machines[i])
		case m.Size != m.Requested || m.Progress == platform.Refused:
			err = g.platform.Withdraw(ctx, m)
		}
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot take back a resize", "vm", m.Name)
		}
	}
	delete(step.VMs, g.Name)
	g.state.Sized = nil
	if p.restarting(g) {
		step.Restart = nil
	}
	// After any failure no further machine goes down for this decision.
	step.Failed = true
	if theirs {
		p.yield(&g.state.Hold, g.Name, last.why)
		return
	}
	p.backOff(&g.state.Hold, g.Name, last, restarted)
	if last.stage == failed {
		g.state.Hold.MayGrow = resize.To.Max(resize.From) != resize.To
	}
}
