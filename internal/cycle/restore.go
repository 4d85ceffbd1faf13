package cycle

import (
	"cmp"
	"math"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// leaving reports whether the cluster or an application waits, deleted, for its originals to be put back.
func (p *pass) leaving() bool {
	return p.cluster.Leaving() || slices.ContainsFunc(p.apps, func(a *app) bool { return a.Leaving() })
}

// planRestore makes one attempt to bring back what there was before tuning, as far as needs no restart.
func (p *pass) planRestore() {
	const reason = "the policy is being deleted, so the original is put back"
	p.record.Restored = p.record.Revision
	p.step()
	for _, a := range p.apps {
		for _, s := range a.settings {
			original := s.state.Original
			if (a.Leaving() || p.cluster.Leaving()) && original != nil && s.value() != nil && *original != *s.value() &&
				!s.NeedsRestart && p.held(s) == nil {
				p.change(s, *original, reason)
			}
		}
	}
	for _, g := range p.groups {
		if !p.cluster.Leaving() || g.state.Original == nil || p.frozen(g) != nil {
			continue
		}
		live := p.limits(g).Live
		live.Floor.Memory = max(live.Floor.Memory, g.leastMemory())
		if size := g.state.Original.Max(live.Floor).Min(live.Ceiling); size != g.size() && g.takes(size) {
			p.resizeTo(g, size, reason)
		}
		if count, original := g.state.Scale.Count, int64(g.state.Original.Replicas); count != 0 && count != original && p.scaleHeld(g) == nil {
			p.scaleTo(g, count, original, reason)
		}
	}
}

// leastMemory is what the guests need, with headroom, once the step's parameters are in effect.
func (g *group) leastMemory() int64 {
	has, step := g.size().Memory, g.machines[0].Step.Memory
	if g.state.Beside == nil {
		return has
	}
	coupled := g.state.Coupled
	if len(g.settings) > 0 {
		coupled = g.need(func(s *setting) int64 { return max(*cmp.Or(s.value(), new(int64)), s.outOfReach()) }) - g.overhead()
	}
	need := float64(max(*g.state.Beside, g.overhead())+coupled) / guard.MemoryFill
	return min(int64(math.Ceil(need/float64(step)))*step, has)
}

func (g *group) takes(size resources.Size) bool {
	shapes := g.machines[0].Shapes
	return len(shapes) == 0 || slices.Contains(shapes, size)
}
