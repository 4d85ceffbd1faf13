package cycle

import (
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
)

// noticeOtherWriters finds tuned values that someone else has changed. CoTuner does not fight back: it leaves
// that knob alone until the policy is edited. A change that comes with an edit is simply the new starting point.
func (p *pass) noticeOtherWriters(edited bool) {
	for _, g := range p.groups {
		if why := p.resizedByOthers(g); why != nil && !edited {
			p.yield(&g.state.Hold, g.Name, why)
		}
	}
	for _, a := range p.apps {
		for _, s := range a.settings {
			if p.storedByOthers(s) && !edited {
				p.yield(&s.state.Hold, s.key(), changedByOthers(s.stored.Shared, s.File.String()))
			}
		}
	}
}

func (p *pass) resizedByOthers(g *group) (changed *fault.Fault) {
	if !p.cluster.Auto() {
		g.state.Sized = nil
	}
	if len(g.machines) == 0 || p.record.Step != nil {
		return nil
	}
	maps.DeleteFunc(g.state.Sized, func(name string, _ record.Sized) bool {
		return !slices.ContainsFunc(g.machines, func(m platform.Machine) bool { return m.Name == name })
	})
	for _, m := range g.machines {
		switch left, found := g.state.Sized[m.Name]; {
		case !found || !steady(m) && left.Boot != m.Boot:
		case left.Size == m.Requested:
			g.state.Sized[m.Name] = record.Sized{Boot: m.Boot, Size: left.Size}
		default:
			// With another boot it may be a new VM of the same name.
			if left.Boot == m.Boot {
				changed = changedByOthers(m.Shared, "the size of "+m.Name)
			}
			delete(g.state.Sized, m.Name)
		}
	}
	return changed
}

func (p *pass) storedByOthers(s *setting) (changed bool) {
	if !p.cluster.Auto() {
		s.state.Tuned = nil
	}
	if s.stored.Fault != nil {
		return false
	}
	now := s.stored.Value
	ours := ptr.Equal(now, s.state.Stored) || ptr.Equal(now, s.state.Tuned) || now == nil && s.File.Own
	s.state.Stored = now
	if s.state.Tuned == nil || ours {
		return false
	}
	s.state.Tuned, s.state.Former = nil, nil
	if p.record.Step != nil {
		delete(p.record.Step.Parameters, s.key())
	}
	return true
}

func changedByOthers(shared gitops.Shared, what string) *fault.Fault {
	return fault.New(fault.ChangedByOthers,
		"%s changed %s, so CoTuner leaves it alone; stop that writer from setting it, then edit the policy to resume", shared.Writer(), what)
}

func (p *pass) yield(hold *record.Hold, target string, why *fault.Fault) {
	*hold = record.Hold{Fault: why}
	p.log(v1alpha1.Decision{Action: v1alpha1.ActionHold, Target: target, Reason: why.Message})
}
