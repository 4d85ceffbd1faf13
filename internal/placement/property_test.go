package placement

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"cotuner.io/cotuner/internal/resources"
)

// randomProblem may start out overbooked, overloaded and with broken bonds.
func randomProblem(seed uint64) Problem {
	random := rand.New(rand.NewPCG(seed, 1))
	size := func(least, most int64) resources.Size {
		return resources.Size{CPU: least + random.Int64N(most-least), Memory: least + random.Int64N(most-least)}
	}
	p := Problem{Goal: []Goal{Balance, Consolidate}[seed%2], Seed: seed}
	var zones []int
	for range 1 + random.IntN(12) {
		capacity := size(60, 200)
		p.Hosts = append(p.Hosts, Host{
			Room: capacity.Minus(size(0, 40)), Capacity: capacity, Limit: capacity.Minus(size(0, 30)),
			Load: size(0, 40),
		})
		zones = append(zones, random.IntN(3))
	}
	for range 1 + random.IntN(4*len(p.Hosts)) {
		vm := VM{
			Host: random.IntN(len(p.Hosts)), Holds: size(1, 50), Load: size(0, 50), Cost: 1 + random.Float64(),
			Leaving: random.IntN(15) == 0,
		}
		vm.Needs, vm.Targets = vm.Holds.Plus(size(0, 10)), random.Perm(len(p.Hosts))[:random.IntN(len(p.Hosts)+1)]
		p.VMs = append(p.VMs, vm)
	}
	for range random.IntN(len(p.VMs)) {
		ends := random.Perm(len(p.VMs))
		p.Bonds = append(p.Bonds, Bond{
			A: ends[0], B: ends[1], Together: random.IntN(4) == 0, Domains: [][]int{nil, zones}[random.IntN(2)],
		})
	}
	return p
}

// breach checks one step against the problem as stated, with none of the solver's tables.
func breach(p Problem, at Chromosome, move Move) error {
	vm, host := p.VMs[move.VM], p.Hosts[move.To]
	if at[move.VM] != vm.Host || move.To == vm.Host || !slices.Contains(vm.Targets, move.To) {
		return fmt.Errorf("it moves twice, or not to one of %v", vm.Targets)
	}
	reserved, load := vm.Needs, host.Load.Plus(vm.Load)
	for i, other := range p.VMs {
		switch {
		case at[i] != move.To:
		case other.Host == move.To:
			reserved, load = reserved.Plus(other.Holds), load.Plus(other.Load)
		default:
			reserved, load = reserved.Plus(other.Needs), load.Plus(other.Load)
		}
	}
	if reserved.Max(host.Room) != host.Room || load.Max(host.Limit) != host.Limit {
		return fmt.Errorf("it reserves %v and loads %v on %+v", reserved, load, host)
	}
	for _, bond := range p.Bonds {
		if bond.A != move.VM && bond.B != move.VM {
			continue
		}
		other := at[bond.A+bond.B-move.VM]
		same := other == move.To || bond.Domains != nil && bond.Domains[other] == bond.Domains[move.To]
		if same != bond.Together {
			return fmt.Errorf("it breaks %+v", bond)
		}
	}
	return nil
}

func TestNoStepBreaksAConstraintAndEveryPlanGains(t *testing.T) {
	moves := 0
	for seed := range uint64(120) {
		p := randomProblem(seed)
		plan, scorer := Solve(p), NewScorer(p)
		at := slices.Clone(scorer.present)
		for i, move := range plan.Moves {
			if err := breach(p, at, move); err != nil {
				t.Fatalf("seed %d, step %d, %+v: %v", seed, i, move, err)
			}
			at[move.VM] = move.To
		}
		gain := scorer.Cost(scorer.present) - scorer.Cost(at)
		if math.Abs(gain-plan.Gain) > 1e-3 || (gain > 0) != (len(plan.Moves) > 0) {
			t.Fatalf("seed %d: %d moves gain %v, and the plan says %v", seed, len(plan.Moves), gain, plan.Gain)
		}
		moves += len(plan.Moves)
	}
	if moves < 200 {
		t.Errorf("only %d moves were checked", moves)
	}
}

func TestSolveIsPure(t *testing.T) {
	for seed := range uint64(6) {
		p := randomProblem(seed)
		if diff := cmp.Diff(Solve(p), Solve(p)) + cmp.Diff(randomProblem(seed), p); diff != "" {
			t.Errorf("seed %d:\n%s", seed, diff)
		}
	}
}
