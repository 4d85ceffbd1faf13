package main

import (
	"context"
	"errors"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// ramp raises the load past the 290 requests a second that saturate one member of a pool.
func (s *tenant) ramp(ctx context.Context) error {
	const low, high, rise = 100, 340, 24
	s.progress.say("Meanwhile, in namespace %s: the load on a pool of one VM climbs from %d to %d requests a second",
		s.namespace, low, high)
	s.shop.SetLoad(low)
	err := s.create(ctx,
		standin.NewPool(s.namespace, "web", 1, resources.Size{CPU: 1000, Memory: 2048}),
		standin.NewVM(s.namespace, "db", resources.Size{CPU: 4000, Memory: 2048}))
	if err != nil {
		return err
	}
	err = s.applyPolicy(ctx, "vms:",
		"- {name: web, kubevirt: {pool: web}, replicas: {min: 1, max: 3}}",
		"- {name: db, kubevirt: {virtualMachine: db}}")
	if err != nil {
		return err
	}

	// The ramp follows the operator's intervals, not the clock, so a slow machine does not make it steeper.
	var steps, missed int
	for load := low; load <= high; load += rise {
		s.shop.SetLoad(float64(load))
		if err := s.until(ctx, "a sample", snapshot.judged); err != nil {
			return err
		}
		steps++
		if !s.last.met() {
			missed++
		}
	}
	s.progress.say("The pool has %d VMs. The SLO was missed in %d of the ramp's %d intervals",
		s.last.truth.Serving, missed, steps)
	if s.last.truth.Serving == 1 {
		return errors.New("the ramp added no VM")
	}
	return nil
}
