package placement

import (
	"cmp"
	"math"
	"slices"
)

// repair turns any chromosome into one that can be reached. From the present placement it makes each move
// as soon as it fits, and leaves at home the VMs whose moves never do. It returns the moves in that order.
func (s *search) repair(wanted Chromosome) []Move {
	s.reset()
	// Room on a host may depend on the moves out of it, so those go before the ones that nothing waits for.
	awaited := make([]bool, len(s.Hosts))
	var moves []Move
	for _, vm := range s.movable {
		if host := wanted[vm]; host != s.present[vm] && s.isOpen(vm, host) {
			moves = append(moves, Move{vm, host})
			awaited[host] = true
		}
	}
	var urgent, rest []Move
	for _, move := range moves {
		if awaited[s.present[move.VM]] {
			urgent = append(urgent, move)
		} else {
			rest = append(rest, move)
		}
	}
	made, stuck := s.replay(moves[:0], urgent)
	made, _ = s.replay(made, append(rest, stuck...))
	return made
}

// replay makes as many of the pending moves as come to fit.
func (s *search) replay(made, pending []Move) (all, stuck []Move) {
	for before := -1; before < len(made); {
		before = len(made)
		pending = slices.DeleteFunc(pending, func(move Move) bool {
			if math.IsInf(s.price(move.VM, move.To), 1) {
				return false
			}
			s.put(move.VM, move.To)
			made = append(made, move)
			return true
		})
	}
	return made, pending
}

// order puts the most useful moves first, so that a plan that is cut short has done the most good.
// If that leads to a dead end, it keeps the order that is known to fit.
func (s *search) order(safe []Move) []Move {
	s.reset()
	pending := slices.Clone(safe)
	var moves []Move
	for len(pending) > 0 {
		change := func(move Move) float64 { return s.price(move.VM, move.To) - s.refund(move.VM) }
		next := slices.MinFunc(pending, func(a, b Move) int {
			// Ties go host by host, which empties each in turn.
			return cmp.Or(cmp.Compare(change(a), change(b)), cmp.Compare(s.present[a.VM], s.present[b.VM]))
		})
		if math.IsInf(change(next), 1) {
			return safe
		}
		s.put(next.VM, next.To)
		moves = append(moves, next)
		pending = slices.DeleteFunc(pending, func(move Move) bool { return move == next })
	}
	return moves
}
