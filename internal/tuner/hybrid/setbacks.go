package hybrid

import (
	"slices"

	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/noise"
)

const (
	mostSetbacks = 8
	// setbackLife is how many intervals a setback bars its values. It may have been bad luck, and applications change.
	setbackLife = 500
	// suspicion is the same for memory, which often shrinks beside the real culprit.
	suspicion = 25
	sameLoad  = 0.85
)

// setback is a change that had to be undone. It is not repeated at that load, whatever the
// model makes of it.
type setback struct {
	// Moves has the value before and the value that hurt, by parameter.
	Moves map[string][2]int64 `json:"moves,omitempty"`
	// Memory has, by VM, a size a little above the one that it shrank to.
	Memory map[string]int64 `json:"memory,omitempty"`
	Load   float64          `json:"load"`
	// Until is when it lapses.
	Until int `json:"until"`
	Clock int `json:"clock"`
}

func (p *planner) recordSetback(restored []int64) {
	latest := setback{Load: noise.Round(p.now.Load), Clock: p.past.Model.Clock, Until: p.past.Model.Clock + setbackLife}
	if p.past.Pace.Missing > 1 {
		// The SLO was missed before the change too, so little is proved.
		latest.Until = latest.Clock + diagnosis/2
	}
	if history := p.past.Demand.History; p.now.Guessed && len(history) > 1 {
		latest.Load = history[len(history)-2]
	}
	for k, parameter := range p.app.Parameters {
		if restored[k] != p.now.Values[k] {
			tuner.Put(&latest.Moves, parameter.Name, [2]int64{restored[k], p.now.Values[k]})
		}
	}
	for v, vm := range p.vms {
		if hurt, before := p.now.Sizes[v].Memory, p.guard.Regrows(p.app.Name, vm.Name).Memory; before > hurt {
			tuner.Put(&latest.Memory, vm.Name, hurt+(before-hurt+2)/3)
		}
	}
	p.past.Setbacks = slices.DeleteFunc(p.past.Setbacks, func(s setback) bool { return s.Until < latest.Clock })
	p.past.Setbacks = append(p.past.Setbacks[max(len(p.past.Setbacks)+1-mostSetbacks, 0):], latest)
}

func (p *planner) setbackMemory(vm string) (least int64) {
	for _, s := range p.past.Setbacks {
		if p.past.Model.Clock-s.Clock <= suspicion && p.now.Load >= sameLoad*s.Load {
			least = max(least, s.Memory[vm])
		}
	}
	return least
}

// barred reports whether values go most of the way, in every parameter, that a setback went.
func (p *planner) barred(values []int64) bool {
	const most = 0.7
	return slices.ContainsFunc(p.past.Setbacks, func(s setback) bool {
		if p.past.Model.Clock > s.Until || p.now.Load < sameLoad*s.Load {
			return false
		}
		repeated, further := 0, false
		for k, a := range p.model.Axes() {
			move, moved := s.Moves[a.Name]
			if !moved {
				continue
			}
			way := func(value int64) float64 {
				return (a.Position(value) - a.Position(move[0])) / (a.Position(move[1]) - a.Position(move[0]))
			}
			// A higher load may well need the higher value that hurt before.
			outgrown := move[1] > move[0] && sameLoad*p.now.Load > s.Load
			if a.Unordered && values[k] == move[1] || !a.Unordered && !outgrown && way(values[k]) > most {
				repeated++
				further = further || values[k] != p.now.Values[k] && (a.Unordered || way(values[k]) > way(p.now.Values[k]))
			}
		}
		return repeated == len(s.Moves) && further
	})
}
