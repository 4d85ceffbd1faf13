package placement

import (
	"gonum.org/v1/gonum/stat"

	"cotuner.io/cotuner/internal/resources"
)

// The weights of the cost, in ordinary moves.
const (
	// balanceWeight makes it worth moving a twentieth of a host's capacity across a gap of a tenth.
	balanceWeight = 200
	// hostWeight is the price of using a host that is otherwise empty.
	hostWeight = 100
	// overloadWeight is the slope of the paper's penalty function.
	overloadWeight = 1000
	// unmetSizeWeight is the price of a wanted size that is not met. It is worth another host.
	unmetSizeWeight = 500

	// leastSpread, a share of the mean capacity, stands in for the deviation of hosts that are all alike.
	leastSpread = 0.1
	tolerance   = 1e-6
)

// pair holds a number for each resource.
type pair struct{ cpu, memory float64 }

func pairOf(size resources.Size) pair { return pair{float64(size.CPU), float64(size.Memory)} }

// row is one host's entry in the paper's two tables.
type row struct {
	// remaining is what is left to reserve, and load, over the host's capacity, is its utilisation.
	remaining, load resources.Size
	guests          int
}

// Scorer prices the placements of one problem. The cost is a sum over hosts and moved VMs,
// so a move's effect takes constant time to find.
type Scorer struct {
	Problem

	present Chromosome
	// mean is the utilisation of all hosts together, and spread the deviation of what they supply.
	mean, spread pair
	terms        []terms
}

// terms are what is fixed in a host's cost.
type terms struct {
	perCapacity pair
	weight      float64
}

// NewScorer returns the scorer that Solve uses.
func NewScorer(problem Problem) *Scorer {
	s := &Scorer{Problem: problem}
	var load, capacity resources.Size
	for _, vm := range s.VMs {
		s.present = append(s.present, vm.Host)
		load = load.Plus(vm.Load)
	}
	var cpu, memory []float64
	for _, host := range s.Hosts {
		load, capacity = load.Plus(host.Load), capacity.Plus(host.Capacity)
		supply := pairOf(host.Limit.Minus(host.Load).Max(resources.Size{}))
		cpu = append(cpu, supply.cpu)
		memory = append(memory, supply.memory)
	}
	total, count := pairOf(capacity), float64(len(s.Hosts))
	s.mean = pair{float64(load.CPU) / total.cpu, float64(load.Memory) / total.memory}
	s.spread = pair{
		max(stat.PopStdDev(cpu, nil), leastSpread*total.cpu/count),
		max(stat.PopStdDev(memory, nil), leastSpread*total.memory/count),
	}
	for _, host := range s.Hosts {
		has := pairOf(host.Capacity)
		weight := balanceWeight * has.cpu * count / total.cpu
		if s.Goal == Consolidate {
			// Hosts that others fill are cheap, so that tenants who plan apart gather on the same ones.
			weight = hostWeight * max(0, 1-float64(host.Load.Memory)/has.memory)
		}
		s.terms = append(s.terms, terms{pair{1 / has.cpu, 1 / has.memory}, weight})
	}
	return s
}

// Cost is what Solve minimises: the goal's measure, the penalties and the moves. It does not check constraints.
func (s *Scorer) Cost(placement Chromosome) float64 {
	rows := make([]row, len(s.Hosts))
	cost := s.tabulate(placement, rows)
	for host := range rows {
		cost += s.hostCost(host, &rows[host])
	}
	return cost
}

// tabulate fills in the tables, and returns the VMs' own part of the cost.
func (s *Scorer) tabulate(placement Chromosome, rows []row) (cost float64) {
	for i := range s.Hosts {
		rows[i] = row{remaining: s.Hosts[i].Room, load: s.Hosts[i].Load}
	}
	for vm, host := range placement {
		s.book(&rows[host], vm, host, 1)
		cost += s.vmCost(vm, host)
	}
	return cost
}

// book adds a VM to a host's row, or with a count of -1 takes it off.
func (s *Scorer) book(r *row, vm, host int, count int64) {
	r.remaining = r.remaining.Minus(s.reserves(vm, host).Times(count))
	r.load = r.load.Plus(s.VMs[vm].Load.Times(count))
	r.guests += int(count)
}

func (s *Scorer) reserves(vm, host int) resources.Size {
	if host == s.present[vm] {
		return s.VMs[vm].Holds
	}
	return s.VMs[vm].Needs
}

func (s *Scorer) vmCost(vm, host int) float64 {
	switch {
	case host != s.present[vm]:
		return s.VMs[vm].Cost
	case s.VMs[vm].Leaving:
		return unmetSizeWeight
	}
	return 0
}

func (s *Scorer) hostCost(host int, r *row) float64 {
	t := &s.terms[host]
	cost := s.penalty(host, r)
	if s.Goal == Consolidate {
		return cost + t.weight*float64(min(r.guests, 1))
	}
	cpu := float64(r.load.CPU)*t.perCapacity.cpu - s.mean.cpu
	memory := float64(r.load.Memory)*t.perCapacity.memory - s.mean.memory
	return cost + t.weight*(cpu*cpu+memory*memory)
}

// penalty is the negative of the paper's matching score, demand beyond supply in units of the supply's
// deviation, with a fixed price for a host that is overbooked.
func (s *Scorer) penalty(host int, r *row) (penalty float64) {
	if excess := r.load.Minus(s.Hosts[host].Limit); excess.CPU > 0 || excess.Memory > 0 {
		over := pairOf(excess.Max(resources.Size{}))
		penalty = overloadWeight * (over.cpu/s.spread.cpu + over.memory/s.spread.memory)
	}
	if r.overbooked() {
		penalty += unmetSizeWeight
	}
	return penalty
}

func (r *row) overbooked() bool { return r.remaining.CPU < 0 || r.remaining.Memory < 0 }

// within reports whether a row is inside its host's room and limit.
func (s *Scorer) within(host int, r *row) bool {
	limit := &s.Hosts[host].Limit
	return !r.overbooked() && r.load.CPU <= limit.CPU && r.load.Memory <= limit.Memory
}
