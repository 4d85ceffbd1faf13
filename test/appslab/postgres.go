package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

const (
	postgresIntervals = 30
	// mostMisses of the judged intervals leave leastSLOShare.
	mostMisses = 1
	mostBill   = 0.5
	memoryStep = 256
)

var smallestVM = resources.Size{CPU: 1000, Memory: 1024}

// rule gives the settings for a VM of some size.
type rule struct {
	name     string
	settings func(resources.Size) string
}

var stock = rule{"stock settings", func(resources.Size) string { return "" }}

// pgtune is PGTune's advice for a web application on an SSD. It is told of only 20 connections, the fewest that it
// takes, as its default of 200 would leave work_mem at stock.
var pgtune = rule{"the PGTune rule", func(size resources.Size) string {
	const connections = 20
	memory, workers := size.Memory<<10, int64(8)
	if size.CPU >= 4000 {
		workers = size.CPU / 1000
	}
	return fmt.Sprintf("max_connections = %d\nshared_buffers = %dkB\neffective_cache_size = %dkB\nwork_mem = %dkB\n"+
		"min_wal_size = 1GB\nmax_wal_size = 4GB\nrandom_page_cost = 1.1\neffective_io_concurrency = 200\njit = off\n",
		connections, memory/4, memory*3/4, max(4<<10, memory*3/4/((connections+workers)*3)))
}}

func bill(size resources.Size) float64 { return tuner.NewProblem(0).Price(size) }

// serves reports whether a rule meets the SLO at a size. It gets a second try, so that noise does not count against it.
func (c *catalog) serves(ctx context.Context, r rule, size resources.Size) (bool, error) {
	for range 2 {
		var met int
		err := c.try(ctx, r.name, size, r.settings(size), func(t *trial) (err error) {
			met, _, err = t.watch(ctx, judgedIntervals, mostMisses)
			return err
		})
		switch {
		case errors.Is(err, errKilled):
		case err != nil:
			return false, err
		case met >= judgedIntervals-mostMisses:
			return true, nil
		}
	}
	return false, nil
}

// smallest finds the cheapest size at which a rule meets the SLO.
func (c *catalog) smallest(ctx context.Context, r rule) (resources.Size, error) {
	size, err := cheapest(func(size resources.Size) (bool, error) { return c.serves(ctx, r, size) })
	if err != nil {
		return size, fmt.Errorf("%s: %w", r.name, err)
	}
	return size, nil
}

// cheapest looks for the fewest vCPUs first, since all of the memory costs less than one. No size is tried again
// once it has served: one at the edge of the SLO may not do so twice.
func cheapest(serves func(resources.Size) (bool, error)) (resources.Size, error) {
	for cpu := smallestVM.CPU; cpu <= catalogBudget.CPU; cpu += 1000 {
		roomy := resources.Size{CPU: cpu, Memory: catalogBudget.Memory}
		if served, err := serves(roomy); err != nil {
			return roomy, err
		} else if !served {
			continue
		}
		for memory := smallestVM.Memory; memory < roomy.Memory; memory += memoryStep {
			size := resources.Size{CPU: cpu, Memory: memory}
			if served, err := serves(size); served || err != nil {
				return size, err
			}
		}
		return roomy, nil
	}
	return resources.Size{}, errors.New("no size meets the SLO")
}

// comparePostgres tunes a server that starts with stock settings, at the size that they need.
func comparePostgres(ctx context.Context, c *catalog) error {
	start, err := c.smallest(ctx, stock)
	if err != nil {
		return err
	}
	byRule, err := c.smallest(ctx, pgtune)
	if err != nil {
		return err
	}
	var sloShares, bills figures
	for round := range rounds {
		err := c.try(ctx, "CoTuner", start, "", func(t *trial) error {
			met, most, err := c.tuneAndWatch(ctx, t, round+1)
			sloShares, bills = append(sloShares, float64(met)/judgedIntervals), append(bills, bill(most)/bill(start))
			return err
		})
		if err != nil {
			return err
		}
	}
	log.Printf("Stock settings need %s. The PGTune rule needs %s, which is %.2f of their bill", describe(start),
		describe(byRule), bill(byRule)/bill(start))
	log.Printf("CoTuner's share of their bill: %s. Its share of intervals within the SLO: %s", bills, sloShares)
	return errors.Join(
		atLeast("the share of intervals within the SLO, in the worst run", slices.Min(sloShares), leastSLOShare),
		atMost("the share of the stock settings' bill, in the worst run", slices.Max(bills), mostBill))
}

func (c *catalog) tuneAndWatch(ctx context.Context, t *trial, seed int) (met int, most resources.Size, err error) {
	const settling, judged = postgresIntervals, judgedIntervals
	if err := c.tune(ctx, t, seed); err != nil {
		return 0, most, err
	}
	if met, _, err = t.watch(ctx, settling, settling); err != nil {
		return 0, most, err
	}
	_, boots := t.machines["db"].state()
	log.Printf("  On the way, it met the SLO in %d of %d intervals and made %d restarts", met, settling, boots-1)
	if met, most, err = t.watch(ctx, judged, judged); err != nil {
		return met, most, err
	}
	running, err := c.running(ctx)
	log.Printf("  Settled on at most %s with %s, and met the SLO in %d of %d intervals", describe(most), running,
		met, judged)
	return met, most, err
}

// relievePostgres starts too small, and checks that the SLO comes to be met with no kill.
func relievePostgres(ctx context.Context, c *catalog) error {
	const wanted = 4
	return c.try(ctx, "CoTuner", resources.Size{CPU: 2000, Memory: 1024}, "", func(t *trial) error {
		if err := c.tune(ctx, t, 1); err != nil {
			return err
		}
		inARow := 0
		for tries := 0; inARow < wanted && tries < postgresIntervals; tries++ {
			var err error
			if inARow, _, err = t.watch(ctx, wanted, 0); err != nil {
				return err
			}
		}
		running, err := c.running(ctx)
		log.Printf("  Ended on %s with %s", describe(t.allocated()), running)
		return errors.Join(err, atLeast("the number of intervals in a row within the SLO", float64(inARow), wanted))
	})
}
