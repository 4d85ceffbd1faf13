package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner/guard"
)

// This file has what measurements demand of the VM agent, whatever the model says.

// spans are the sizes that each VM may take, pools aside.
func (p *planner) spans(reach guard.Reach) []resources.Span {
	spans := make([]resources.Span, len(p.vms))
	for v, vm := range p.vms {
		span := p.guard.Span(vm.Name, reach)
		switch {
		case p.now.Sample.Silent:
			span.Ceiling.CPU = p.now.Sizes[v].CPU
		case reach == guard.Now && p.guard.Seen.Limits[vm.Name].OneWayCPU:
			span.Ceiling.CPU = min(span.Ceiling.CPU, p.earnedCPU(v))
		}
		span.Floor = span.Floor.Max(p.least(v)).Min(span.Ceiling)
		spans[v] = span
	}
	return spans
}

// least is the smallest size to consider. Nothing is given back during a miss, since a starved application
// looks idle.
func (p *planner) least(v int) resources.Size {
	if !p.missed && (!p.guard.Seen.Passive || p.past.Schedule.Troubled == 0) {
		return p.rejectedFloor(p.vms[v].Name).Min(p.now.Sizes[v])
	}
	return p.now.Sizes[v].Max(p.guard.Shortage(p.vms[v].Name))
}

// earnedCPU is the most that measurements justify for a VM that cannot give CPU back: none while it is not
// busy, and otherwise twice what it has. A guess of hidden load is no measurement.
func (p *planner) earnedCPU(v int) int64 {
	busy := 0.55
	if p.missed && p.past.Schedule.Missing <= 2 {
		// A miss makes every remedy look worthwhile, so those that can be taken back go first.
		busy = 0.8
	}
	vm, now, share := p.vms[v], p.now.Sizes[v].CPU, p.now.Usage[v].CPU
	if share == nil {
		return now
	}
	asked := *share
	if !p.now.Guessed {
		asked *= p.now.Load / p.now.Served
	}
	if asked < busy && !p.guard.Saturated(vm.Name) {
		return now
	}
	most := max(2*now, vm.CPU.Ceil(now+1))
	reachable := func(s resources.Size) bool { return now < s.CPU && s.CPU <= most }
	if len(vm.Shapes) > 0 && !slices.ContainsFunc(vm.Shapes, reachable) {
		return vm.CPU.Max
	}
	return most
}
