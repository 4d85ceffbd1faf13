package placement

import (
	"cmp"
	"math"
	"slices"
)

const (
	// sampled is how many VMs the local search of one offspring looks at, and displacements how many it forces
	// elsewhere.
	sampled       = 24
	displacements = 6
)

// shift moves a VM to its best host if that gains more than a threshold, and returns what it would gain.
func (s *search) shift(vm int, threshold float64) float64 {
	host, price := s.cheapest(vm, nowhere)
	gain := s.refund(vm) - price
	if gain > threshold {
		s.put(vm, host)
	}
	return gain
}

// descend makes single moves until none gains. It takes large gains first, which keeps the moves few.
func (s *search) descend() {
	const easing = 0.8
	for threshold := math.Inf(1); ; {
		var most float64
		for _, vm := range s.movable {
			most = max(most, s.shift(vm, threshold))
		}
		if most <= tolerance {
			return
		}
		threshold = max(easing*most, tolerance)
	}
}

// attempt keeps an edit only if it succeeds and lowers the cost.
func (s *search) attempt(edit func() bool) bool {
	cost, length := s.cost, len(s.journal)
	if edit() && s.cost < cost-tolerance {
		return true
	}
	s.undo(length)
	return false
}

// displace puts a VM on a host, and finds other hosts for the guests that must make way.
// This reaches what no single move does: an exchange, or room for a VM to grow.
func (s *search) displace(vm, host int) bool {
	s.put(vm, nowhere)
	guests := s.guests(host)
	s.put(vm, host)
	var lifted []int
	fits := func() bool { return s.within(host, &s.rows[host]) && s.bondsHold(vm, host) }
	// Half of the time one guest leaves even if the VM fits, which tries an exchange.
	for len(guests) > 0 && (!fits() || len(lifted) == 0 && s.random.IntN(2) == 0) {
		i := s.random.IntN(len(guests))
		s.put(guests[i], nowhere)
		lifted = append(lifted, guests[i])
		guests = slices.Delete(guests, i, i+1)
	}
	if !fits() {
		return false
	}
	for _, guest := range lifted {
		to, _ := s.cheapest(guest, nowhere)
		if to == nowhere {
			return false
		}
		s.put(guest, to)
	}
	return true
}

// polish is the local search of one offspring. Its work does not grow with the number of VMs.
func (s *search) polish() {
	for range min(sampled, 2*len(s.movable)) {
		s.shift(s.pick(s.movable), tolerance)
	}
	for range displacements {
		vm := s.pick(s.movable)
		s.attempt(func() bool { return s.displace(vm, s.pick(s.choices[vm])) })
	}
	if s.Goal == Consolidate {
		host := s.genes[s.pick(s.movable)]
		s.attempt(func() bool { return s.drain(host, 2) })
	}
}

// makeRoomToGrow makes room for the VMs that want to grow and have not found any.
func (s *search) makeRoomToGrow() {
	for _, vm := range s.movable {
		home := s.present[vm]
		for range 4 * len(s.choices[vm]) {
			if s.genes[vm] != home || !s.VMs[vm].Leaving {
				break
			}
			s.attempt(func() bool { return s.displace(vm, s.pick(s.choices[vm][1:])) })
		}
	}
	for vm, home := range s.present {
		if s.genes[vm] == home && s.rows[home].overbooked() {
			s.attempt(func() bool { return s.displace(vm, home) })
		}
	}
}

// pack empties hosts, the lightest first, until several in a row cannot be emptied.
func (s *search) pack() {
	const (
		patience  = 4
		ejections = 400
	)
	hostShares := make([]float64, len(s.Hosts))
	var hosts []int
	for vm, host := range s.genes {
		if !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
		// The noise gives each call an order of its own.
		hostShares[host] += s.hostShare(vm) * (1 + s.random.Float64()/2) / (s.terms[host].weight + 1)
	}
	slices.SortFunc(hosts, func(a, b int) int { return cmp.Compare(hostShares[a], hostShares[b]) })
	failures := 0
	for _, host := range hosts {
		switch {
		case len(s.guests(host)) < s.rows[host].guests:
		case s.attempt(func() bool { return s.drain(host, min(ejections, 2*len(s.movable))) }):
			failures = 0
		case failures == patience:
			return
		default:
			failures++
		}
	}
}

// drain empties a host. A VM that fits on no host in use takes the place of another, which then looks for one.
// Each such ejection makes the VM harder to eject in turn, so the VMs that are hard to fit settle first.
func (s *search) drain(host, ejections int) bool {
	unplaced := s.guests(host)
	slices.SortFunc(unplaced, func(a, b int) int { return cmp.Compare(s.hostShare(a), s.hostShare(b)) })
	for _, vm := range unplaced {
		s.put(vm, nowhere)
	}
	var misfits []float64
	for len(unplaced) > 0 {
		last := len(unplaced) - 1
		vm := unplaced[last]
		to, _ := s.cheapest(vm, host)
		if to != nowhere && (s.rows[to].guests > 0 || s.terms[to].weight < s.terms[host].weight) {
			s.put(vm, to)
			unplaced = unplaced[:last]
			continue
		}
		ejections--
		if ejections < 0 {
			return false
		}
		if misfits == nil {
			misfits = make([]float64, len(s.VMs))
		}
		misfits[vm]++
		ejected := s.toEject(vm, misfits)
		if ejected == nowhere {
			return false
		}
		to = s.genes[ejected]
		s.put(ejected, nowhere)
		s.put(vm, to)
		unplaced[last] = ejected
	}
	return true
}

// toEject finds the VM that is easiest to place anew among those in whose place another would fit.
func (s *search) toEject(vm int, misfits []float64) int {
	best, least := nowhere, math.Inf(1)
	for _, other := range s.movable {
		host := s.genes[other]
		if host == nowhere {
			continue
		}
		r := s.rows[host]
		s.book(&r, other, host, -1)
		s.book(&r, vm, host, 1)
		if !s.within(host, &r) || !s.isOpen(vm, host) || !s.bondsHold(vm, host) {
			continue
		}
		// Ejecting a VM that has not moved yet costs a move.
		difficulty := misfits[other] + s.hostShare(other)
		if host == s.present[other] {
			difficulty += 0.5
		}
		if difficulty < least {
			best, least = other, difficulty
		}
	}
	return best
}
