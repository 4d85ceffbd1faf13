package placement

import (
	"math"
	"math/rand/v2"
	"slices"
)

// nowhere is the host of a VM that has been lifted and not yet put down.
const nowhere = -1

// search is one run of the algorithm. It edits one placement at a time, and keeps its tables and cost in step.
type search struct {
	*Scorer

	random  *rand.Rand
	movable []int
	// open has an entry for each VM and host, and choices lists the open hosts of each VM, its own included.
	open    []bool
	choices [][]int
	bonds   [][]*Bond

	genes Chromosome
	rows  []row
	// costs holds each host's part of cost, and arrivals how many of its guests have moved there.
	costs    []float64
	arrivals []int
	cost     float64
	// journal holds where each edit found its VM, for undo.
	journal []Move
}

func newSearch(problem Problem) *search {
	vms, hosts := len(problem.VMs), len(problem.Hosts)
	s := &search{
		Scorer: NewScorer(problem), random: rand.New(rand.NewPCG(problem.Seed, 0)),
		open: make([]bool, vms*hosts), choices: make([][]int, vms), bonds: make([][]*Bond, vms),
		genes: make(Chromosome, vms), rows: make([]row, hosts), costs: make([]float64, hosts),
		arrivals: make([]int, hosts),
	}
	for i, vm := range s.VMs {
		for _, host := range append([]int{vm.Host}, vm.Targets...) {
			if !s.isOpen(i, host) {
				s.open[i*hosts+host] = true
				s.choices[i] = append(s.choices[i], host)
			}
		}
		if len(s.choices[i]) > 1 {
			s.movable = append(s.movable, i)
		}
	}
	for i := range s.Bonds {
		bond := &s.Bonds[i]
		s.bonds[bond.A] = append(s.bonds[bond.A], bond)
		s.bonds[bond.B] = append(s.bonds[bond.B], bond)
	}
	return s
}

func (s *search) isOpen(vm, host int) bool { return s.open[vm*len(s.Hosts)+host] }

func (s *search) pick(from []int) int { return from[s.random.IntN(len(from))] }

// reset returns to the present placement.
func (s *search) reset() {
	copy(s.genes, s.present)
	clear(s.arrivals)
	s.cost = s.tabulate(s.genes, s.rows)
	s.journal = s.journal[:0]
	for host := range s.rows {
		s.costs[host] = s.hostCost(host, &s.rows[host])
		s.cost += s.costs[host]
	}
}

func (s *search) put(vm, host int) {
	s.journal = append(s.journal, Move{vm, s.genes[vm]})
	s.set(vm, host)
}

// undo takes back the edits since the journal had a length.
func (s *search) undo(length int) {
	for _, edit := range slices.Backward(s.journal[length:]) {
		s.set(edit.VM, edit.To)
	}
	s.journal = s.journal[:length]
}

func (s *search) set(vm, host int) {
	s.account(vm, s.genes[vm], -1)
	s.genes[vm] = host
	s.account(vm, host, 1)
}

func (s *search) account(vm, host int, count int64) {
	if host == nowhere {
		return
	}
	s.book(&s.rows[host], vm, host, count)
	if host != s.present[vm] {
		s.arrivals[host] += int(count)
	}
	cost := s.hostCost(host, &s.rows[host])
	s.cost += cost - s.costs[host] + float64(count)*s.vmCost(vm, host)
	s.costs[host] = cost
}

// bondsHold reports whether a VM's bonds let it onto a host.
func (s *search) bondsHold(vm, host int) bool {
	for _, bond := range s.bonds[vm] {
		partner := bond.A + bond.B - vm
		other := s.genes[partner]
		unmoved := host == s.present[vm] && other == s.present[partner]
		if other != nowhere && !unmoved && !bond.holds(host, other) {
			return false
		}
	}
	return true
}

// price is what putting a VM on a host would add to the cost, or infinite if it may not go there.
func (s *search) price(vm, host int) float64 {
	if !s.bondsHold(vm, host) {
		return math.Inf(1)
	}
	return s.unboundPrice(vm, host)
}

// unboundPrice ignores bonds. A VM may always stay on its own host, however full, as long as no other has come.
func (s *search) unboundPrice(vm, host int) float64 {
	r := s.rows[host]
	s.book(&r, vm, host, 1)
	if !s.within(host, &r) && (host != s.present[vm] || s.arrivals[host] > 0) {
		return math.Inf(1)
	}
	return s.hostCost(host, &r) - s.costs[host] + s.vmCost(vm, host)
}

// refund is what lifting a VM off its host would take from the cost.
func (s *search) refund(vm int) float64 {
	host := s.genes[vm]
	r := s.rows[host]
	s.book(&r, vm, host, -1)
	return s.costs[host] - s.hostCost(host, &r) + s.vmCost(vm, host)
}

// cheapest finds the best host for a VM, other than the one it is on and one to avoid.
// Of equally cheap hosts it takes the one that the VM fills best.
func (s *search) cheapest(vm, avoid int) (best int, least float64) {
	best, least = nowhere, math.Inf(1)
	var bestFit float64
	for _, host := range s.choices[vm] {
		if host == avoid || host == s.genes[vm] {
			continue
		}
		price := s.unboundPrice(vm, host)
		if price > least+tolerance || math.IsInf(price, 1) {
			continue
		}
		if fit := s.fit(vm, host); (price < least-tolerance || fit > bestFit) && s.bondsHold(vm, host) {
			best, least, bestFit = host, price, fit
		}
	}
	return best, least
}

// fit is highest where a VM leaves equal shares of CPU and memory, so that neither is stranded.
func (s *search) fit(vm, host int) float64 {
	r, h := s.rows[host], &s.Hosts[host]
	lopsided := func() float64 {
		left := h.Limit.Minus(r.load)
		gap := float64(left.CPU)/float64(max(h.Limit.CPU, 1)) - float64(left.Memory)/float64(max(h.Limit.Memory, 1))
		return gap * gap
	}
	before := lopsided()
	s.book(&r, vm, host, 1)
	return before - lopsided()
}

// hostShare is a VM's size as a share of its host.
func (s *search) hostShare(vm int) float64 {
	load, per := pairOf(s.VMs[vm].Load), s.terms[s.present[vm]].perCapacity
	return load.cpu*per.cpu + load.memory*per.memory
}

// guests lists the movable VMs on a host.
func (s *search) guests(host int) []int {
	var guests []int
	for _, vm := range s.movable {
		if s.genes[vm] == host {
			guests = append(guests, vm)
		}
	}
	return guests
}
