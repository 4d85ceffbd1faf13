package main

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/workload"
)

// tenant is a namespace with a VMCluster of the same name, and one application.
type tenant struct {
	lab            *lab.Lab
	registry       *prometheus.Registry
	namespace, app string
	shop           *workload.Workload
	progress       progress
	// last is the latest interval that was seen.
	last snapshot
	// always, if set, is a claim about every interval.
	always func(snapshot) error
}

// serve plays an application in the namespace until ctx ends.
func (s *tenant) serve(ctx context.Context, app workload.App) *workload.Workload {
	app.Namespace = s.namespace
	running := workload.New(app)
	s.registry.MustRegister(running)
	go running.Run(ctx, s.lab.KubeVirt, s.lab.Client)
	return running
}

func (s *tenant) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: s.namespace, Name: name}
}

func (s *tenant) awaitBoot(ctx context.Context) error {
	return s.lab.Wait(ctx, "the VMs to boot", stallTimeout, func(context.Context) (bool, error) {
		return s.shop.State().Up, nil
	})
}

// nextInterval waits for the operator to finish an interval, and reports it.
func (s *tenant) nextInterval(ctx context.Context) error {
	var seen snapshot
	err := s.lab.Wait(ctx, "the operator to measure", stallTimeout, func(ctx context.Context) (bool, error) {
		seen = snapshot{truth: s.shop.State()}
		if err := s.lab.Client.Get(ctx, s.key(s.namespace), &seen.cluster); err != nil {
			return false, err
		}
		err := s.lab.Client.Get(ctx, s.key(s.app), &seen.app)
		return seen.follows(s.last), err
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, seen.conditions())
	}
	s.progress.interval(s.last, seen)
	s.last = seen
	if s.always == nil {
		return nil
	}
	return s.always(seen)
}

// until follows the operator to the first interval of which done is true.
func (s *tenant) until(ctx context.Context, what string, done func(snapshot) bool) error {
	const intervals = 40
	return s.within(ctx, intervals, what, done)
}

// within is until with a limit of its own.
func (s *tenant) within(ctx context.Context, intervals int, what string, done func(snapshot) bool) error {
	for range intervals {
		if err := s.nextInterval(ctx); err != nil || done(s.last) {
			return err
		}
	}
	return fmt.Errorf("namespace %s: %d intervals passed without %s:\n%s",
		s.namespace, intervals, what, s.last.conditions())
}
