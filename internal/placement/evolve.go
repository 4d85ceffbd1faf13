package placement

import (
	"cmp"
	"slices"
)

// The paper's constants.
const (
	populationSize = 20
	maxGenerations = 100
	mutationRate   = 1.0 / populationSize
	// settledShare of the population must be free of penalties for the search to end early.
	settledShare = 0.8
)

const (
	// elites pass to the next generation unchanged.
	elites = 2
	// stall is how many generations must also have passed without a gain. Repair alone frees most
	// chromosomes of penalties, so the paper's test would end the search before it began.
	stall = 30
	// greedySeeds is how many of the first population are built by a full local search.
	greedySeeds = 4
)

type individual struct {
	genes Chromosome
	// moves reach genes, in an order that fits.
	moves     []Move
	cost      float64
	penalised bool
}

func (s *search) evolve() (best individual, generations int) {
	population := s.seed()
	for improved := 0; ; generations++ {
		slices.SortStableFunc(population, func(a, b individual) int { return cmp.Compare(a.cost, b.cost) })
		if generations == 0 || population[0].cost < best.cost-tolerance {
			best, improved = population[0], generations
		}
		if generations == maxGenerations || generations-improved >= stall && settled(population) {
			return best, generations
		}
		next := slices.Clone(population[:elites])
		for len(next) < populationSize {
			next = append(next, s.breed(population, next))
		}
		population = next
	}
}

func settled(population []individual) bool {
	free := 0
	for _, member := range population {
		if !member.penalised {
			free++
		}
	}
	return float64(free) >= settledShare*float64(len(population))
}

// seed makes the first population: the present placement, some that are fitted to the forecast demand
// by local search, and random variations of those.
func (s *search) seed() []individual {
	population := []individual{s.realise(s.present)}
	for range greedySeeds {
		s.reset()
		s.descend()
		s.makeRoomToGrow()
		if s.Goal == Consolidate {
			s.pack()
			s.descend()
		}
		population = append(population, s.realise(slices.Clone(s.genes)))
		s.random.Shuffle(len(s.movable), func(i, j int) { s.movable[i], s.movable[j] = s.movable[j], s.movable[i] })
	}
	for i := 0; len(population) < populationSize; i++ {
		population = append(population, s.develop(s.scramble(population[i].genes)))
	}
	return population
}

// breed makes one offspring. If it would repeat a sibling, it is scrambled, or the population would soon be all alike.
func (s *search) breed(parents, siblings []individual) individual {
	genes := s.roulette(parents).cross(s.roulette(parents), s.random.IntN(len(s.VMs)))
	if s.random.Float64() < mutationRate {
		s.mutate(genes)
	}
	child := s.develop(genes)
	isTwin := func(sibling individual) bool { return slices.Equal(sibling.genes, child.genes) }
	if slices.ContainsFunc(siblings, isTwin) {
		return s.develop(s.scramble(child.genes))
	}
	return child
}

// roulette picks from a sorted population, with a chance that falls with the cost above the best.
func (s *search) roulette(population []individual) Chromosome {
	best := population[0].cost
	scale := population[len(population)/2].cost - best + tolerance
	fitness := func(member individual) float64 { return scale / (scale + member.cost - best) }
	var wheel float64
	for _, member := range population {
		wheel += fitness(member)
	}
	ball := wheel * s.random.Float64()
	for _, member := range population {
		ball -= fitness(member)
		if ball < 0 {
			return member.genes
		}
	}
	return population[0].genes
}

// mutate flips one bit among those that a VM's constraints leave open.
func (s *search) mutate(genes Chromosome) {
	vm := s.pick(s.movable)
	genes.flip(s.pick(s.choices[vm])*len(genes)+vm, s.pick(s.choices[vm]))
}

func (s *search) scramble(genes Chromosome) Chromosome {
	const mostFlips = 10
	genes = slices.Clone(genes)
	for range 1 + s.random.IntN(mostFlips) {
		s.mutate(genes)
	}
	return genes
}

// develop repairs a chromosome and improves it. Local search minds where VMs end up but not how they get there,
// so its result is repaired too, and kept only if it is still better.
func (s *search) develop(genes Chromosome) individual {
	plain := s.realise(genes)
	s.polish()
	if s.cost < plain.cost-tolerance {
		if polished := s.realise(slices.Clone(s.genes)); polished.cost < plain.cost {
			return polished
		}
	}
	return plain
}

func (s *search) realise(genes Chromosome) individual {
	moves := s.repair(genes)
	member := individual{genes: slices.Clone(s.genes), moves: moves, cost: s.cost}
	for host := range s.rows {
		member.penalised = member.penalised || s.penalty(host, &s.rows[host]) > 0
	}
	for _, vm := range s.movable {
		member.penalised = member.penalised || s.VMs[vm].Leaving && s.genes[vm] == s.present[vm]
	}
	return member
}
