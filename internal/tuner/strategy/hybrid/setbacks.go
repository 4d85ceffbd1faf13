package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	mostSetbacks = 8
	// setbackLife is how many intervals a setback bars its values. It may have been bad luck, and applications change.
	setbackLife = 500
	// suspicion is the same for a size, which often shrinks beside the real culprit.
	suspicion = 25
	sameLoad  = 0.85
)

// setback is a change that had to be undone. It is not repeated at that load, whatever the
// model makes of it.
type setback struct {
	// Moves has the value before and the value that hurt, by parameter.
	Moves map[string][2]int64 `json:"moves,omitempty"`
	// Floors has, by VM, a size halfway between the one that hurt and the one before.
	Floors map[string]resources.Size `json:"floors,omitempty"`
	Load   float64                   `json:"load"`
	// Until is when it lapses.
	Until int `json:"until"`
	Clock int `json:"clock"`
}

func (p *planner) recordSetback(restored []int64) {
	latest := setback{Load: p.now.Load, Clock: p.past.Model.Clock, Until: p.past.Model.Clock + setbackLife}
	if p.past.Pace.Missing > 1 {
		// The SLO was missed before the change too, so little is proved.
		latest.Until = latest.Clock + diagnosis/2
	}
	for k, parameter := range p.app.Parameters {
		if restored[k] != p.now.Values[k] {
			tuner.Put(&latest.Moves, parameter.Name, [2]int64{restored[k], p.now.Values[k]})
		}
	}
	for v, vm := range p.vms {
		hurt, before := p.now.Sizes[v], p.guard.Regrows(p.app.Name, vm.Name)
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
	p.past.Setbacks = slices.DeleteFunc(p.past.Setbacks, func(s setback) bool { return s.Until < latest.Clock })
	p.past.Setbacks = append(p.past.Setbacks[max(len(p.past.Setbacks)+1-mostSetbacks, 0):], latest)
}

// applies reports whether the load is as high as it was then, and the setback has not lapsed.
func (p *planner) applies(s setback) bool {
	return p.past.Model.Clock <= s.Until && max(p.now.Load, p.guard.Loads(p.app).Peak) >= sameLoad*s.Load
}

// setbackFloor is the size that a VM should keep. The more often a shrink of it was undone, the longer.
func (p *planner) setbackFloor(vm string) (least resources.Size) {
	life := suspicion
	for _, s := range p.past.Setbacks {
		if floor, shrank := s.Floors[vm]; shrank && p.applies(s) {
			if p.past.Model.Clock-s.Clock <= life {
				least = least.Max(floor)
			}
			life *= 3
		}
	}
	return least
}

// barred reports whether values repeat every move of a setback, or one move that two setbacks had.
func (p *planner) barred(values []int64) bool {
	repeats := make([]int, len(values))
	for _, s := range p.past.Setbacks {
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

// repeats reports whether a value goes most of the way that its parameter went in a setback.
func (p *planner) repeats(s setback, k int, value int64) bool {
	const most = 0.55
	a := p.model.Axes()[k]
	move, moved := s.Moves[a.Name]
	switch {
	case !moved:
		return false
	case a.Unordered:
		return value == move[1]
	case move[1] > move[0] && (sameLoad*p.now.Load > s.Load || p.past.Pace.Missing > dwell):
		// A higher load or a lasting miss may well need the higher value that hurt before.
		return false
	}
	return (a.Position(value)-a.Position(move[0]))/(a.Position(move[1])-a.Position(move[0])) > most
}
