package main

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"cotuner.io/cotuner/internal/placement"
	"cotuner.io/cotuner/internal/resources"
)

func sharesOf(size, of resources.Size) (cpu, memory float64) {
	return float64(size.CPU) / float64(of.CPU), float64(size.Memory) / float64(of.Memory)
}

// hostTotals adds up what a placement puts on each host.
func hostTotals(p placement.Problem, hosts placement.Chromosome) (reserved, load []resources.Size) {
	reserved, load = make([]resources.Size, len(p.Hosts)), make([]resources.Size, len(p.Hosts))
	for i, host := range p.Hosts {
		load[i] = host.Load
	}
	for i, host := range hosts {
		reserved[host], load[host] = reserved[host].Plus(p.VMs[i].Holds), load[host].Plus(p.VMs[i].Load)
	}
	return reserved, load
}

func hostUtilisation(p placement.Problem, hosts placement.Chromosome) (cpu, memory []float64) {
	_, load := hostTotals(p, hosts)
	cpu, memory = make([]float64, len(load)), make([]float64, len(load))
	for i, host := range p.Hosts {
		cpu[i], memory[i] = sharesOf(load[i], host.Capacity)
	}
	return cpu, memory
}

// imbalance is the root mean square distance of the hosts' CPU and memory utilisation from their means.
func imbalance(p placement.Problem, hosts placement.Chromosome) float64 {
	cpu, memory := hostUtilisation(p, hosts)
	return math.Sqrt((stat.PopVariance(cpu, nil) + stat.PopVariance(memory, nil)) / 2)
}

// deschedule restates the descheduler's profile KubeVirtRelieveAndMigrate. In each round it evicts VMs, whatever their
// size, from the hosts that are ten points above the mean in CPU or memory: two from each and five in all. The
// scheduler sends each to the least reserved host, preferring those below the mean. Its cooldown lets a VM move once.
func deschedule(p placement.Problem) []placement.Move {
	const margin, perRound, perHost = 0.1, 5, 2
	hosts := presentPlacement(p)
	var moves []placement.Move
	for before := -1; before < len(moves); {
		before = len(moves)
		cpu, memory := hostUtilisation(p, hosts)
		meanCPU, meanMemory := mean(cpu), mean(memory)
		excess := func(host int) float64 { return max(cpu[host]-meanCPU, memory[host]-meanMemory) }
		// The scheduler sees utilisation only through taints, which are set once a round.
		tainted := make([]bool, len(p.Hosts))
		sources := make([]int, len(p.Hosts))
		for host := range sources {
			sources[host], tainted[host] = host, excess(host) >= 0
		}
		if !slices.Contains(tainted, false) {
			break
		}
		slices.SortStableFunc(sources, func(a, b int) int { return cmp.Compare(excess(b), excess(a)) })
		for _, source := range sources {
			evicted := 0
			for i, vm := range p.VMs {
				exhausted := evicted == perHost || len(moves) == before+perRound
				if vm.Host != source || hosts[i] != source || excess(source) <= margin || exhausted {
					continue
				}
				if to, found := schedule(p, hosts, i, tainted); found {
					hosts[i] = to
					moves = append(moves, placement.Move{VM: i, To: to})
					evicted++
					cpu, memory = hostUtilisation(p, hosts)
				}
			}
		}
	}
	return moves
}

func schedule(p placement.Problem, hosts placement.Chromosome, vm int, tainted []bool) (best int, found bool) {
	reserved, _ := hostTotals(p, hosts)
	least := math.Inf(1)
	for i, host := range p.Hosts {
		after := reserved[i].Plus(p.VMs[vm].Needs)
		cpu, memory := sharesOf(after, host.Room)
		score := (cpu + memory) / 2
		if tainted[i] {
			score++
		}
		if i != hosts[vm] && fitsIn(after, host.Room) && score < least {
			best, least, found = i, score, true
		}
	}
	return best, found
}

// firstFitDecreasing packs empty hosts, which are all alike, with no care for how the VMs would get there.
// It sorts by CPU, by memory, by their sum and by the larger, and keeps the best of the four.
func firstFitDecreasing(p placement.Problem) placement.Chromosome {
	host := p.Hosts[0]
	var packings []placement.Chromosome
	for _, measure := range []func(cpu, memory float64) float64{
		func(cpu, _ float64) float64 { return cpu },
		func(_, memory float64) float64 { return memory },
		func(cpu, memory float64) float64 { return cpu + memory },
		math.Max,
	} {
		order := make([]int, len(p.VMs))
		for i := range order {
			order[i] = i
		}
		bulk := func(vm int) float64 { return measure(sharesOf(p.VMs[vm].Load, host.Limit)) }
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(bulk(b), bulk(a)) })
		packed := make(placement.Chromosome, len(p.VMs))
		reserved, load := make([]resources.Size, len(p.VMs)), make([]resources.Size, len(p.VMs))
		for _, i := range order {
			vm, to := p.VMs[i], 0
			for !fitsIn(reserved[to].Plus(vm.Needs), host.Room) || !fitsIn(load[to].Plus(vm.Load), host.Limit) {
				to++
			}
			packed[i] = to
			reserved[to] = reserved[to].Plus(vm.Needs)
			load[to] = load[to].Plus(vm.Load)
		}
		packings = append(packings, packed)
	}
	return slices.MinFunc(packings, func(a, b placement.Chromosome) int {
		return cmp.Compare(hostsUsed(a), hostsUsed(b))
	})
}
