package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/guard"
)

const (
	mostRejected = 8
	// rejectedValueLife is how many intervals a rejected change bars its values. It may have been bad luck, and
	// applications change.
	rejectedValueLife = 500
	// rejectedSizeLife is how many intervals it bars a size. That is short, as a VM often shrinks in the same
	// interval as the parameter that did the harm.
	rejectedSizeLife = 25
)

// rejectedChange is a change that had to be undone. It is not repeated at that load, whatever the
// model makes of it.
type rejectedChange struct {
	// Moves has the value before and the value that hurt, by parameter.
	Moves map[string][2]int64 `json:"moves,omitempty"`
	// Floors has, by VM, a size halfway between the one that hurt and the one before.
	Floors map[string]resources.Size `json:"floors,omitempty"`
	Load   float64                   `json:"load"`
	// Until is when it lapses.
	Until int `json:"until"`
	Clock int `json:"clock"`
}

func (p *planner) rejectChange(restored []int64) {
	latest := rejectedChange{Load: p.now.Load, Clock: p.past.Model.Clock, Until: p.past.Model.Clock + rejectedValueLife}
	if p.past.Schedule.Missing > 1 {
		// The SLO was missed before the change too, so little is proved.
		latest.Until = latest.Clock + urgentIntervals/2
	}
	for k, parameter := range p.app.Parameters {
		if restored[k] != p.now.Values[k] {
			tuner.Put(&latest.Moves, parameter.Name, [2]int64{restored[k], p.now.Values[k]})
		}
	}
	for v, vm := range p.vms {
		hurt := p.now.Sizes[v]
		before := p.guard.Regrows(p.app.Name, vm.Name)
		var floor resources.Size
		for _, r := range bothResources {
			if r.of(before) > r.of(hurt) {
				floor = r.with(floor, (r.of(hurt)+r.of(before)+1)/2)
			}
		}
		if floor != (resources.Size{}) {
			tuner.Put(&latest.Floors, vm.Name, floor)
		}
	}
	if len(latest.Moves)+len(latest.Floors) == 0 {
		return
	}
	p.past.Rejected = slices.DeleteFunc(p.past.Rejected, func(s rejectedChange) bool { return s.Until < latest.Clock })
	p.past.Rejected = tuner.AppendRecent(p.past.Rejected, latest, mostRejected)
}

// applies reports whether the load is as high as it was then, and the rejected change has not lapsed.
func (p *planner) applies(s rejectedChange) bool {
	return p.past.Model.Clock <= s.Until && max(p.now.Load, p.guard.Loads(p.app).Peak) >= guard.SameLoad*s.Load
}

// rejectedFloor is the size that a VM should keep. The more often a shrink of it was undone, the longer.
func (p *planner) rejectedFloor(vm string) (least resources.Size) {
	life := rejectedSizeLife
	for _, s := range p.past.Rejected {
		if floor, shrank := s.Floors[vm]; shrank && p.applies(s) {
			if p.past.Model.Clock-s.Clock <= life {
				least = least.Max(floor)
			}
			life *= 3
		}
	}
	return least
}

// rejected reports whether values repeat every move of a rejected change, or one move that two rejected changes had.
func (p *planner) rejected(values []int64) bool {
	repeats := make([]int, len(values))
	for _, s := range p.past.Rejected {
		if !p.applies(s) {
			continue
		}
		reached, further := 0, false
		for k := range values {
			if p.repeats(s, k, values[k]) {
				reached++
				if !p.repeats(s, k, p.now.Values[k]) {
					further, repeats[k] = true, repeats[k]+1
				}
			}
		}
		if further && reached == len(s.Moves) {
			return true
		}
	}
	return slices.ContainsFunc(repeats, func(count int) bool { return count > 1 })
}

// repeats reports whether a value goes most of the way that its parameter went in a rejected change.
func (p *planner) repeats(s rejectedChange, k int, value int64) bool {
	const most = 0.55
	a := p.model.Scales()[k]
	move, moved := s.Moves[a.Name]
	switch {
	case !moved:
		return false
	case a.Unordered:
		return value == move[1]
	case move[1] > move[0] && (guard.SameLoad*p.now.Load > s.Load || p.past.Schedule.Missing > dwellIntervals):
		// A higher load or a lasting miss may well need the higher value that hurt before.
		return false
	}
	return (a.Position(value)-a.Position(move[0]))/(a.Position(move[1])-a.Position(move[0])) > most
}
