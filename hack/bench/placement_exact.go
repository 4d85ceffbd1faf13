package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/resources"
)

func compareOptimum(instances int) (*table, error) {
	t := newTable("placement-optimum", "Goal", "VMs", "Hosts", "Instances", "Optimum found", "Mean gap", "Worst gap")
	var missed error
	for _, goal := range []placement.Goal{placement.Balance, placement.Consolidate} {
		for _, shape := range []struct{ vms, hosts int }{{7, 5}, {9, 4}, {12, 3}} {
			var gaps []float64
			found := 0
			for seed := range instances {
				p := smallProblem(goal, shape.vms, shape.hosts, seed)
				scorer := placement.NewScorer(p)
				best := optimum(scorer)
				gap := scorer.Cost(placementAfter(p, placement.Solve(p).Moves))/best - 1
				if gap < -1e-9 {
					return t, fmt.Errorf("%s, %d VMs, seed %d: the plan beats the optimum, so it breaks a constraint",
						goal, shape.vms, seed)
				}
				if gap < 1e-9 {
					found++
				}
				gaps = append(gaps, max(gap, 0))
			}
			exactly := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
			worst := slices.Max(gaps)
			t.add(string(goal), fmt.Sprint(shape.vms), fmt.Sprint(shape.hosts), fmt.Sprint(instances),
				fmt.Sprint(found), exactly(mean(gaps)), exactly(worst))
			if worst > 0.01 {
				missed = fmt.Errorf("%s, %d VMs: a plan is %s above the optimum", goal, shape.vms, exactly(worst))
			}
		}
	}
	return t, missed
}

// smallProblem shrinks a random problem's hosts until they are about half full, and adds unequal sizes, other tenants,
// closed hosts, an immovable VM and an anti-affinity.
func smallProblem(goal placement.Goal, vms, hosts, seed int) placement.Problem {
	p := randomProblem(goal, vms, hosts, seed)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	closed := func(int) bool { return random.IntN(10) == 0 }
	var total resources.Size
	for i := range p.VMs {
		total = total.Plus(p.VMs[i].Load)
		p.VMs[i].Targets = slices.DeleteFunc(slices.Clone(p.VMs[i].Targets), closed)
	}
	reserved, _ := hostTotals(p, presentPlacement(p))
	for i := range p.Hosts {
		share := func(percent int64, of resources.Size) resources.Size {
			return resources.Size{CPU: of.CPU * percent / 100, Memory: of.Memory * percent / 100}
		}
		capacity := share((170+random.Int64N(130))/int64(hosts), total).Max(share(125, reserved[i]))
		others := resources.Size{
			CPU: capacity.CPU * random.Int64N(20) / 100, Memory: capacity.Memory * random.Int64N(20) / 100,
		}
		p.Hosts[i] = placement.Host{
			Capacity: capacity, Load: others, Room: capacity.Minus(others), Limit: loadLimit(capacity),
		}
	}
	p.VMs[0].Targets, p.Bonds = nil, []placement.Bond{{A: 1, B: 2}}
	return p
}

// optimum tries every placement, and every order of its moves, for the lowest cost that can be reached.
func optimum(s *placement.Scorer) float64 {
	wanted := presentPlacement(s.Problem)
	best := s.Cost(wanted)
	var try func(vm int)
	try = func(vm int) {
		if vm == len(wanted) {
			cost := s.Cost(wanted)
			if cost < best && reachable(s.Problem, presentPlacement(s.Problem), wanted, 0, map[uint]bool{}) {
				best = cost
			}
			return
		}
		for host := range s.Hosts {
			if host == s.VMs[vm].Host || slices.Contains(s.VMs[vm].Targets, host) {
				wanted[vm] = host
				try(vm + 1)
			}
		}
	}
	try(0)
	return best
}

// reachable reports whether the remaining moves fit in some order. Moved has a bit for each VM that has moved.
func reachable(p placement.Problem, now, wanted placement.Chromosome, moved uint, tried map[uint]bool) bool {
	if tried[moved] {
		return false
	}
	tried[moved] = true
	reserved, load := hostTotals(p, now)
	for i, to := range wanted {
		vm, host := p.VMs[i], p.Hosts[to]
		repelled := slices.ContainsFunc(p.Bonds, func(b placement.Bond) bool {
			return b.A == i && now[b.B] == to || b.B == i && now[b.A] == to
		})
		fits := fitsIn(reserved[to].Plus(vm.Needs), host.Room) && fitsIn(load[to].Plus(vm.Load), host.Limit)
		if now[i] == to || repelled || !fits {
			continue
		}
		next := slices.Clone(now)
		next[i] = to
		if reachable(p, next, wanted, moved|1<<i, tried) {
			return true
		}
	}
	return slices.Equal(now, wanted)
}
