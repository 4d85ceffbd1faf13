package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/resources"
)

// judgePlacement compares the genetic algorithm with the exact optimum and with two rules. It fails on a missed mark.
func judgePlacement(seeds int, short bool) ([]*table, error) {
	instances := 100
	if short {
		instances = 10
	}
	exact, exactErr := compareOptimum(instances)
	speed := newTable("placement-speed", "Goal", "VMs", "Hosts", "Mean CPU time, s", "Longest CPU time, s",
		"Longest on the clock, s")
	balance, balanceErr := compareDescheduler(seeds, speed)
	packing, packingErr := compareFirstFit(seeds, speed)
	return []*table{exact, balance, packing, speed}, errors.Join(exactErr, balanceErr, packingErr)
}

var vmCounts = []int{100, 1000}

// loadLimit is the most that a host may be filled to.
func loadLimit(capacity resources.Size) resources.Size {
	return resources.Size{CPU: capacity.CPU * 8 / 10, Memory: capacity.Memory}
}

// randomProblem makes hosts with 64 cores and 256 GiB, and VMs of 1 to 16 vCPUs with 2 to 8 GiB for each, which use
// from 5% to 95% of their CPU. Each VM is on a random host that has room for it. As on KubeVirt, a vCPU reserves a
// tenth of a core.
func randomProblem(goal placement.Goal, vms, hosts, seed int) placement.Problem {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(vms)))
	p := placement.Problem{Goal: goal, Seed: uint64(seed)}
	capacity := resources.Size{CPU: 64_000, Memory: 256 << 10}
	everywhere := make([]int, hosts)
	for i := range hosts {
		everywhere[i] = i
		p.Hosts = append(p.Hosts, placement.Host{Room: capacity, Capacity: capacity, Limit: loadLimit(capacity)})
	}
	reserved := make([]resources.Size, hosts)
	for len(p.VMs) < vms {
		vCPUs := []int64{1, 1, 2, 2, 2, 4, 4, 4, 8, 16}[random.IntN(10)]
		memory := vCPUs << (11 + []int{0, 0, 1, 1, 2}[random.IntN(5)])
		request := resources.Size{CPU: 100 * vCPUs, Memory: memory}
		vm := placement.VM{Host: random.IntN(hosts), Targets: everywhere, Cost: 1, Holds: request, Needs: request}
		vm.Load = resources.Size{CPU: vCPUs * (50 + random.Int64N(901)), Memory: memory}
		if after := reserved[vm.Host].Plus(vm.Holds); fitsIn(after, capacity) {
			reserved[vm.Host] = after
			p.VMs = append(p.VMs, vm)
		}
	}
	return p
}

func fitsIn(size, room resources.Size) bool {
	return size.CPU <= room.CPU && size.Memory <= room.Memory
}

func presentPlacement(p placement.Problem) placement.Chromosome {
	hosts := make(placement.Chromosome, len(p.VMs))
	for i, vm := range p.VMs {
		hosts[i] = vm.Host
	}
	return hosts
}

func placementAfter(p placement.Problem, moves []placement.Move) placement.Chromosome {
	hosts := presentPlacement(p)
	for _, move := range moves {
		hosts[move.VM] = move.To
	}
	return hosts
}

// stopwatch times the solver on problems of one size.
type stopwatch struct{ processor, clock []float64 }

func (w *stopwatch) solve(p placement.Problem) (plan placement.Plan) {
	var elapsed time.Duration
	spent := processorTime(func() {
		start := time.Now()
		plan = placement.Solve(p)
		elapsed = time.Since(start)
	})
	w.processor = append(w.processor, spent.Seconds())
	w.clock = append(w.clock, elapsed.Seconds())
	return plan
}

func (w *stopwatch) report(speed *table, goal placement.Goal, vms int) {
	speed.add(string(goal), fmt.Sprint(vms), fmt.Sprint(vms/10),
		decimal(mean(w.processor)), decimal(slices.Max(w.processor)), decimal(slices.Max(w.clock)))
}

func compareDescheduler(seeds int, speed *table) (*table, error) {
	t := newTable("placement-balance", "VMs", "Imbalance at first", "Descheduler: imbalance", "Descheduler: moves",
		"GA: moves to match it", "GA: share of its moves", "GA: worst share",
		"GA, whole plan: imbalance", "GA, whole plan: moves")
	var missed error
	for _, vms := range vmCounts {
		var watch stopwatch
		var before, theirs, theirMoves, matching, shares, ours, ourMoves []float64
		for seed := range seeds {
			p := randomProblem(placement.Balance, vms, vms/10, seed)
			evictions, plan := deschedule(p), watch.solve(p)
			mark := imbalance(p, placementAfter(p, evictions))
			needed := 0
			for ; imbalance(p, placementAfter(p, plan.Moves[:needed])) > mark; needed++ {
				if needed == len(plan.Moves) {
					return t, fmt.Errorf("with %d VMs and seed %d the plan never reaches the descheduler's balance",
						vms, seed)
				}
			}
			before = append(before, imbalance(p, presentPlacement(p)))
			theirs = append(theirs, mark)
			theirMoves = append(theirMoves, float64(len(evictions)))
			matching = append(matching, float64(needed))
			shares = append(shares, float64(needed)/float64(max(len(evictions), 1)))
			ours = append(ours, imbalance(p, placementAfter(p, plan.Moves)))
			ourMoves = append(ourMoves, float64(len(plan.Moves)))
		}
		share := mean(matching) / mean(theirMoves)
		t.add(fmt.Sprint(vms), percent(mean(before)), percent(mean(theirs)), decimal(mean(theirMoves)),
			decimal(mean(matching)), percent(share), percent(slices.Max(shares)),
			percent(mean(ours)), decimal(mean(ourMoves)))
		watch.report(speed, placement.Balance, vms)
		if share > 0.5 {
			missed = fmt.Errorf("with %d VMs the plans need %s of the descheduler's moves", vms, percent(share))
		}
	}
	return t, missed
}

func compareFirstFit(seeds int, speed *table) (*table, error) {
	t := newTable("placement-consolidate", "VMs", "Lower bound", "First-fit decreasing: hosts",
		"First-fit decreasing: moves", "GA: hosts", "GA: moves", "GA: fewer / same / more hosts")
	var missed error
	for _, vms := range vmCounts {
		var watch stopwatch
		var bounds, theirs, theirMoves, ours, ourMoves []float64
		outcomes := map[int]int{}
		for seed := range seeds {
			p := randomProblem(placement.Consolidate, vms, vms/10, seed)
			packed, plan := firstFitDecreasing(p), watch.solve(p)
			rival, used := hostsUsed(packed), hostsUsed(placementAfter(p, plan.Moves))
			var load resources.Size
			var moved float64
			for i, vm := range p.VMs {
				load = load.Plus(vm.Load)
				if packed[i] != vm.Host {
					moved++
				}
			}
			bounds = append(bounds, math.Ceil(math.Max(sharesOf(load, p.Hosts[0].Limit))))
			theirs = append(theirs, float64(rival))
			theirMoves = append(theirMoves, moved)
			ours = append(ours, float64(used))
			ourMoves = append(ourMoves, float64(len(plan.Moves)))
			outcomes[min(max(used-rival, -1), 1)]++
		}
		t.add(fmt.Sprint(vms), decimal(mean(bounds)), decimal(mean(theirs)), decimal(mean(theirMoves)),
			decimal(mean(ours)), decimal(mean(ourMoves)),
			fmt.Sprintf("%d / %d / %d", outcomes[-1], outcomes[0], outcomes[1]))
		watch.report(speed, placement.Consolidate, vms)
		if outcomes[1] > 0 {
			missed = fmt.Errorf("with %d VMs, %d plans use more hosts than first-fit decreasing", vms, outcomes[1])
		}
	}
	return t, missed
}

func hostsUsed(hosts placement.Chromosome) int {
	return len(slices.Compact(slices.Sorted(slices.Values(hosts))))
}
