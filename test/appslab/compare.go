package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/gonum/stat"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	rounds = 3
	// The oversized start gets a fixed time to settle, and is then judged on a fixed number of intervals.
	settlingIntervals = 20
	judgedIntervals   = 20

	leastLead     = 1.3
	leastSLOShare = 0.95
	mostResources = 0.6
)

// oversized has a light load on large VMs. KubeVirt takes CPU away only by a restart.
var oversized = scenario{
	Name:       "oversized start",
	Goal:       v1alpha1.GoalEfficiency,
	Users:      20,
	Image:      settings{Threads: 100, PoolMiB: 512},
	VMSize:     resources.Size{CPU: 4000, Memory: 2048},
	Budget:     resources.Size{CPU: 8000, Memory: 4096},
	MayRestart: true,
}

// figures are one measurement's value in each round.
type figures []float64

func (f figures) mean() float64 { return stat.Mean(f, nil) }

func (f figures) String() string {
	return fmt.Sprintf("mean %.3g, from %.3g to %.3g", f.mean(), slices.Min(f), slices.Max(f))
}

// trimmed is what came of the oversized starts. Resources are shares of the start.
type trimmed struct{ sloShare, cpu, memory, price figures }

// compare runs the scenarios in turn, so that a change in the machine's other work falls on all alike.
func compare(ctx context.Context, store *shop) error {
	both, vmOnly, appOnly := starved, starved, starved
	both.Name = "VMs and parameters"
	vmOnly.Name, vmOnly.FixedParameters = "VMs only", true
	appOnly.Name, appOnly.FixedVMs = "parameters only", true
	rivals := []scenario{both, vmOnly, appOnly}

	throughputs := map[string]figures{}
	var trims trimmed
	for round := range rounds {
		for i := range rivals {
			s := rivals[(round+i)%len(rivals)]
			s.Seed = round + 1
			err := store.try(ctx, s, func(t *shopTrial) error {
				tuned, err := t.tuneAndMeasure(ctx, fullIntervals)
				throughputs[s.Name] = append(throughputs[s.Name], tuned.throughput)
				return err
			})
			if err != nil {
				return err
			}
		}
		if err := trims.run(ctx, store, round+1); err != nil {
			return err
		}
	}

	for _, s := range rivals {
		log.Printf("Requests/s, %s: %s", s.Name, throughputs[s.Name])
	}
	ours := throughputs[both.Name].mean()
	return errors.Join(
		atLeast("throughput over that of VMs only", ours/throughputs[vmOnly.Name].mean(), leastLead),
		atLeast("throughput over that of parameters only", ours/throughputs[appOnly.Name].mean(), leastLead),
		trims.judge())
}

// trim runs the oversized start once.
func trim(ctx context.Context, store *shop) error {
	var trims trimmed
	if err := trims.run(ctx, store, 1); err != nil {
		return err
	}
	return trims.judge()
}

func (trims *trimmed) run(ctx context.Context, store *shop, seed int) error {
	s := oversized
	s.Seed = seed
	return store.try(ctx, s, func(t *shopTrial) error {
		start := t.allocated()
		if err := errors.Join(t.tune(ctx), t.runIntervals(ctx, settlingIntervals)); err != nil {
			return err
		}
		met, most, err := t.watch(ctx, judgedIntervals, judgedIntervals)
		if err != nil {
			return err
		}
		log.Printf("  Settled on at most %s, and met the SLO in %d of %d intervals", describe(most),
			met, judgedIntervals)
		prices := tuner.NewProblem(0)
		trims.sloShare = append(trims.sloShare, float64(met)/judgedIntervals)
		trims.cpu = append(trims.cpu, float64(most.CPU)/float64(start.CPU))
		trims.memory = append(trims.memory, float64(most.Memory)/float64(start.Memory))
		trims.price = append(trims.price, prices.Price(most)/prices.Price(start))
		return nil
	})
}

func (trims *trimmed) judge() error {
	log.Printf("Oversized start, share of intervals within the SLO: %s", trims.sloShare)
	log.Printf("Oversized start, share kept of CPU: %s; of memory: %s; of both by price: %s", trims.cpu,
		trims.memory, trims.price)
	return errors.Join(
		atLeast("the share of settled intervals within the SLO", trims.sloShare.mean(), leastSLOShare),
		atMost("the share of the oversized start's resources", trims.price.mean(), mostResources))
}
