// Package placement decides which host each VM should run on, with the genetic algorithm of Huang et al.,
// "Applications of Machine Learning to Resource Management in Cloud Computing" (2013).
// It is pure: the same problem always gives the same plan.
package placement

import (
	"math"

	"cotuner.io/cotuner/internal/resources"
)

// Goal is what a placement is judged by, once no host is short of anything.
type Goal string

// The goals.
const (
	// Balance evens out the hosts' utilisation.
	Balance Goal = "Balance"
	// Consolidate uses as few hosts as it can.
	Consolidate Goal = "Consolidate"
)

// Problem is a present placement and the rules for changing it. VMs and hosts refer to each other by index.
type Problem struct {
	Goal  Goal
	Seed  uint64
	Hosts []Host
	VMs   []VM
	Bonds []Bond
}

// Host is a physical machine. It keeps two accounts: what is reserved on it, and what is really used.
type Host struct {
	// Room is what the problem's VMs together may reserve.
	Room resources.Size
	// Capacity is what the hardware has. Both amounts are positive.
	Capacity resources.Size
	// Limit is the load that no move may take the host beyond.
	Limit resources.Size
	// Load is that of other tenants.
	Load resources.Size
}

// VM is a guest that runs on one of the hosts.
type VM struct {
	Host int
	// Targets are the other hosts that it may move to.
	Targets []int
	// Holds is what it reserves where it is, and Needs what it would reserve on another host.
	// A VM that wants to grow in place holds its wanted size, even if that overbooks its host.
	Holds, Needs resources.Size
	// Load is its forecast demand.
	Load resources.Size
	// Cost is that of moving it. An ordinary move costs 1.
	Cost float64
	// Leaving VMs can get the size that they want only by moving.
	Leaving bool
}

// Bond keeps two VMs in different topology domains, or in the same one. It binds each move of either VM;
// a bond that is broken already forces none.
type Bond struct {
	A, B     int
	Together bool
	// Domains numbers each host's domain, such as its zone. If it is nil, each host is its own.
	Domains []int
}

func (b *Bond) holds(one, other int) bool {
	if b.Domains != nil {
		one, other = b.Domains[one], b.Domains[other]
	}
	return (one == other) == b.Together
}

// Move takes a VM from its present host to another.
type Move struct {
	VM, To int
}

// Plan lists moves in an order in which each fits while its VM still holds room on the host that it leaves.
// No VM moves twice.
type Plan struct {
	Moves []Move
	// Gain is the fall in Cost. It is positive unless there are no moves.
	Gain float64
	// Generations is how many the search went through.
	Generations int
}

// Solve returns the best plan that it finds.
func Solve(problem Problem) Plan {
	s := newSearch(problem)
	if len(s.movable) == 0 {
		return Plan{}
	}
	// A population of twenty can settle in the wrong valley, and a small problem has time for several.
	const mostRuns, bitsForOneRun = 12, 2000
	var plan Plan
	best := individual{cost: math.Inf(1)}
	for range min(mostRuns, 1+bitsForOneRun/len(s.open)) {
		found, generations := s.evolve()
		plan.Generations += generations
		if found.cost < best.cost-tolerance {
			best = found
		}
	}
	if gain := s.Cost(s.present) - best.cost; gain > tolerance {
		plan.Moves, plan.Gain = s.order(best.moves), gain
	}
	return plan
}
