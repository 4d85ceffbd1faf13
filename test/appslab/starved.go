package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/resources"
)

const (
	warmUp        = 4 * time.Second
	measurePeriod = 12 * time.Second
	// leastGain is what tuning must multiply the starved shop's throughput by.
	leastGain = 2
)

// starved has too few threads, a pool a third the size of the data, and room to grow.
var starved = scenario{
	Name:   "starved start",
	Goal:   v1alpha1.GoalPerformance,
	Users:  80,
	Image:  settings{Threads: 2, PoolMiB: 64},
	VMSize: resources.Size{CPU: 1000, Memory: 1024},
	Budget: resources.Size{CPU: 5000, Memory: 2560},
}

// tuneAndMeasure measures the shop after some intervals of tuning, which goes on meanwhile.
// Nothing is restarted, so no request may fail.
func (t *shopTrial) tuneAndMeasure(ctx context.Context, intervals int64) (sample, error) {
	if err := t.tune(ctx); err != nil {
		return sample{}, err
	}
	if err := t.runIntervals(ctx, intervals); err != nil {
		return sample{}, err
	}
	tuned, err := measure(ctx, t.clients, measurePeriod)
	if err != nil {
		return sample{}, err
	}
	running, err := t.running(ctx)
	if err != nil {
		return sample{}, err
	}
	shop, oltp := t.shoppers.tally(), t.oltp.tally()
	log.Printf("  Tuned: %s on %s, with %d threads and a pool of %d MiB", tuned, describe(t.allocated()),
		running.Threads, running.PoolMiB)
	log.Printf("  Failed: %d of %d requests, %d of %d OLTP transactions", shop.failed, shop.served+shop.failed,
		oltp.failed, oltp.served+oltp.failed)
	if shop.failed+oltp.failed > 0 {
		return tuned, fmt.Errorf("%s: %d requests and %d transactions failed", t.Name, shop.failed, oltp.failed)
	}
	return tuned, nil
}

// relieve checks the gain from a starved start, and then what happens when the servers restart.
func relieve(ctx context.Context, store *shop, intervals int64) error {
	return store.try(ctx, starved, func(t *shopTrial) error {
		if err := sleep(ctx, warmUp); err != nil {
			return err
		}
		before, err := measure(ctx, t.clients, measurePeriod)
		if err != nil {
			return err
		}
		log.Printf("  Untuned: %s on %s", before, describe(t.allocated()))
		after, err := t.tuneAndMeasure(ctx, intervals)
		if err != nil {
			return err
		}
		if err := atLeast("throughput, tuned over untuned", after.throughput/before.throughput, leastGain); err != nil {
			return err
		}
		if err := t.checkRestartedServers(ctx); err != nil {
			return err
		}
		return t.checkRestartWindow(ctx)
	})
}

func atLeast(what string, got, target float64) error {
	return verdict(got >= target, fmt.Sprintf("%s is %.2f; the target is at least %.2f", what, got, target))
}

func atMost(what string, got, target float64) error {
	return verdict(got <= target, fmt.Sprintf("%s is %.2f; the target is at most %.2f", what, got, target))
}

func verdict(met bool, finding string) error {
	if !met {
		return fmt.Errorf("MISSED: %s", finding)
	}
	log.Print("Met: ", finding)
	return nil
}
