package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/tuner"
)

// dimension is one thing that a fixed configuration sets.
type dimension struct {
	resources.Range

	vm  string
	set func(*world.Guest, int64)
}

// sizeGrid is the sizes that the operator itself would choose from.
func sizeGrid(vm v1alpha1.VM) (cpu, memory resources.Range) {
	cpu = resources.Range{Min: vm.CPU.Min.MilliValue(), Max: vm.CPU.Max.MilliValue(), Step: 1000}
	if vm.Xen != nil {
		cpu.Step = 100
	}
	return cpu, resources.Range{Min: vm.Memory.Min.Value() >> 20, Max: vm.Memory.Max.Value() >> 20, Step: 128}
}

func (t trial) dimensions() ([]dimension, error) {
	cluster, problem := t.Resolve()
	if problem != nil {
		return nil, problem
	}
	var dimensions []dimension
	for _, vm := range cluster.Spec.VMs {
		cpu, memory := sizeGrid(vm)
		dimensions = append(dimensions,
			dimension{cpu, vm.Name, func(g *world.Guest, value int64) { g.Size.CPU = value }},
			dimension{memory, vm.Name, func(g *world.Guest, value int64) { g.Size.Memory = value }})
	}
	if t.sizesOnly {
		return dimensions, nil
	}
	for _, p := range cluster.Apps[0].Parameters {
		dimensions = append(dimensions, dimension{
			p.Range, p.VM, func(g *world.Guest, value int64) { g.Values[p.Name] = value },
		})
	}
	return dimensions, nil
}

// fixedSearch looks for the configuration that costs least if it is kept throughout.
type fixedSearch struct {
	trial      trial
	dimensions []dimension
	// best has a value for each dimension.
	best  []int64
	least float64
	tried map[string]bool
}

// newFixedSearch starts from the largest configuration, with no past.
func newFixedSearch(t trial) (*fixedSearch, error) {
	dimensions, err := t.dimensions()
	t.Past = 0
	s := &fixedSearch{trial: t.clone(), dimensions: dimensions}
	for _, d := range dimensions {
		s.best = append(s.best, d.Top())
	}
	return s, err
}

// bestFixed returns the trial with the best fixed configuration found in place from the start, and no past.
func bestFixed(ctx context.Context, t trial) (trial, error) {
	t.Past = 0
	s, err := newFixedSearch(t)
	if err != nil {
		return t, err
	}
	// Loads and jobs turn on the half hour, so most of the way can be found with one look at each.
	s.trial.Cluster.Spec.Interval.Duration = 30 * time.Minute
	if err := s.descend(ctx, s.moves(true, 32, 8, 2, 1)); err != nil {
		return t, err
	}
	s.trial = t
	err = s.descend(ctx, s.moves(false, 1))
	return s.with(s.best), err
}

// bestFixedForPeaks is bestFixed for a trial without jobs whose peaks may come at any minute. Giving up a peak pays
// only if every dimension gives it up, so each of the highest loads gets a search of its own.
func bestFixedForPeaks(ctx context.Context, t trial) (trial, error) {
	whole, err := newFixedSearch(t)
	if err != nil {
		return t, err
	}
	var loads []float64
	for at := time.Duration(0); at < t.scored; at += tuner.DefaultInterval {
		loads = append(loads, t.Load(at))
	}
	slices.Sort(loads)

	steady := *whole
	steady.trial.scored = tuner.DefaultInterval
	whole.least, whole.tried = math.Inf(1), map[string]bool{}
	for _, served := range []float64{1, 0.9995, 0.999, 0.998, 0.996, 0.99} {
		steady.trial.Load = sim.Flat(loads[int(served*float64(len(loads)-1))])
		if err := steady.descend(ctx, steady.moves(true, 32, 8, 2, 1)); err != nil {
			return t, err
		}
		if _, err := whole.try(ctx, steady.best); err != nil {
			return t, err
		}
	}
	err = whole.descend(ctx, whole.moves(false, 1))
	return whole.with(whole.best), err
}

// move has the number of steps by which each dimension changes.
type move []int64

// moves changes one dimension by each stride. Pairs also change a second one by a step, as a lower parameter saves
// nothing until its memory is given up too.
func (s *fixedSearch) moves(pairs bool, strides ...int64) (moves []move) {
	var paired []move
	for _, stride := range strides {
		for i := range s.dimensions {
			for _, by := range []int64{-stride, stride} {
				single := make(move, len(s.dimensions))
				single[i] = by
				moves = append(moves, single)
				for j := 0; pairs && j < len(s.dimensions); j++ {
					for _, other := range []int64{-1, 1} {
						pair := slices.Clone(single)
						pair[j] += other
						paired = append(paired, pair)
					}
				}
			}
		}
	}
	return append(moves, paired...)
}

// descend takes the first move that lowers the cost, until none does.
func (s *fixedSearch) descend(ctx context.Context, moves []move) error {
	s.least, s.tried = math.Inf(1), map[string]bool{}
	if _, err := s.try(ctx, s.best); err != nil {
		return err
	}
	for next := 0; next < len(moves); next++ {
		values := slices.Clone(s.best)
		for i, d := range s.dimensions {
			values[i] = d.Floor(values[i] + moves[next][i]*d.Step)
		}
		better, err := s.try(ctx, values)
		if err != nil {
			return err
		}
		if better {
			next = -1
		}
	}
	return nil
}

func (s *fixedSearch) try(ctx context.Context, values []int64) (better bool, err error) {
	t, key := s.with(values), fmt.Sprint(values)
	var total resources.Size
	for _, guest := range t.Guests {
		total = total.Plus(guest.Size)
	}
	// Sums of seconds are not exact, and a rounding error is no gain.
	const least = 1e-6
	if s.tried[key] || tuner.NewProblem(0).Price(total) > s.least-least {
		return false, nil
	}
	s.tried[key] = true
	o, err := t.play(ctx, leaveAlone)
	if err != nil || o.cost() > s.least-least {
		return false, err
	}
	s.best, s.least = values, o.cost()
	return true, nil
}

func (s *fixedSearch) with(values []int64) trial {
	t := s.trial.clone()
	for i, d := range s.dimensions {
		guest := t.Guests[d.vm]
		d.set(&guest, values[i])
		t.Guests[d.vm] = guest
	}
	return t
}
