package cycle

import (
	"context"
	"slices"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// applySetting writes the tuned value as soon as nothing stands in its way.
func (p *pass) applySetting(ctx context.Context, s *setting) progress {
	change, changing := p.stepChange(s.key())
	if s.state.Tuned == nil || !changing && !s.lagging() {
		return progress{}
	}
	value := *s.state.Tuned
	switch problem := s.unwritable(); {
	case s.stored.Has(value) && s.runs(value):
		return progress{}
	case p.restarting(s.group):
		return waiting(moving, "Restarting", "%s waits for %s to restart", s.key(), s.group.Name)
	case problem != nil && changing:
		return progress{failed, problem}
	case problem != nil:
		return progress{}
	case !s.fits(value):
		return waiting(blocked, "WaitingForMemory", "VM %s has no memory for %s at %s", s.group.Name, s.Name, s.Scale.Display(value))
	case s.NeedsRestart && changing && !change.Returns && !s.stored.Has(value) && !p.cluster.Restarts.Open(p.now):
		return windowClosed()
	}
	return p.writeSetting(ctx, s)
}

// writeSetting goes to the servers and then to the file, so that a value which a server rejects is never
// stored for its next start.
func (p *pass) writeSetting(ctx context.Context, s *setting) progress {
	change, changing := p.stepChange(s.key())
	value := *s.state.Tuned
	result := waiting(moving, fault.Applying, "%s is not yet confirmed at %s", s.key(), s.Scale.Display(value))
	// From here on the higher value may be in effect, and the other parts of this pass must reckon with it.
	s.state.Running = new(max(value, *s.state.Running))
	if s.SetLive() {
		problem := p.setServers(ctx, s, value, changing)
		switch {
		case problem == nil:
		case !transient(problem):
			return progress{failed, problem}
		case changing && !change.Returns && problem.Reason != fault.Applying:
			return progress{moving, problem.About(s.key())}
		default:
			// A known good value is stored even so: the server may be down because of the one in its file.
			result.why = problem.About(s.key())
		}
	}
	if !s.stored.Has(value) {
		if err := p.store(ctx, s); err != nil {
			return progress{moving, fault.From(err, fault.Applying)}
		}
	}
	if s.NeedsRestart && !slices.ContainsFunc(s.group.machines, func(m platform.Machine) bool { return p.restartedFor(s.group, m) }) {
		result.stage = blocked
	}
	return result
}

// store writes the tuned value to the setting's file.
func (p *pass) store(ctx context.Context, s *setting) error {
	value := *s.state.Tuned
	if err := s.app.session.WriteFile(ctx, s.Parameter, value); err != nil {
		return err
	}
	s.stored.Value, s.stored.Uneven, s.state.Stored = &value, false, &value
	p.again = true
	p.extendDeadline(p.patience())
	return nil
}

// setServers writes to each server that can be reached. The tuner bounds the shrinks that it decides;
// one that only restores a value, as after a restart with a much larger pool, is bounded here.
func (p *pass) setServers(ctx context.Context, s *setting, value int64, decided bool) *fault.Fault {
	for _, m := range s.group.machines {
		running, known := s.running[m.Name]
		if !known || running == (application.Running{Value: value}) {
			continue
		}
		next := value
		if !decided && s.MaxShrink > 0 {
			steps := int64((float64(running.Value)*(1-s.MaxShrink) - float64(value)) / float64(s.Range.Step))
			next += max(steps, 0) * s.Range.Step
		}
		if problem := s.app.session.WriteServer(ctx, s.Parameter, m, next); problem != nil {
			return problem
		}
	}
	return s.serverFault
}

func (p *pass) abandonSetting(s *setting, last progress) {
	change, changing := p.stepChange(s.key())
	tried := *s.state.Tuned
	delete(p.record.Step.Parameters, s.key())
	rejected := last.why.Reason == fault.ValueRejected
	switch {
	case rejected && changing && !s.Unordered && tried < change.From:
		s.state.TooLow = &tried
	case rejected && changing && !s.Unordered:
		s.state.TooHigh = &tried
	}
	switch {
	case changing:
		change.Returns = change.Returns && !rejected
		takeBack(s.state, change)
	case last.stage == failed && last.why.Reason != fault.TimedOut:
		// The server no longer takes the value that it once had.
		s.state.Tuned = nil
	}
	p.backOff(&s.state.Hold, s.key(), last, s.NeedsRestart)
}
