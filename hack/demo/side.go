package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/workload"
)

// sideScenarios run beside the main one, each in the namespace of its name, and are printed after it.
var sideScenarios = []struct {
	name string
	play func(*tenant, context.Context) error
}{
	{"ramp", (*tenant).ramp},
	{"crowded", (*tenant).hotNode},
}

func (d *demo) playAll(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var sides errgroup.Group
	printed := make([]strings.Builder, len(sideScenarios))
	for i, scenario := range sideScenarios {
		s := &tenant{
			lab: d.lab, registry: d.registry, namespace: scenario.name, app: scenario.name,
			progress: progress{out: &printed[i], start: d.progress.start, terse: true},
		}
		sides.Go(func() error {
			if err := s.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}); err != nil {
				return err
			}
			s.shop = s.serve(ctx, workload.App{
				Name: s.app, Model: sim.NewShop(), VMs: []string{"web-0", "db"}, Replicas: []string{"web-1", "web-2"},
				Seed: uint64(d.seed),
			})
			return scenario.play(s, ctx)
		})
	}
	if err := d.play(ctx); err != nil {
		cancel()
		_ = sides.Wait() // They were cut short, which says nothing.
		return err
	}
	err := sides.Wait()
	for i := range printed {
		_, printErr := io.WriteString(d.progress.out, printed[i].String()+"\n")
		err = errors.Join(err, printErr)
	}
	return err
}

func (s *tenant) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := s.lab.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

const sidePolicy = `apiVersion: cotuner.io/v1alpha1
kind: AppTuning
metadata: {name: NAME}
spec:
  clusterRef: {name: NAME}
  vms: [web, db]
  slo: {responseTime: 200ms}
  metrics:
    responseTime: >-
      histogram_quantile(0.95, sum by (le) (rate(http_request_duration_seconds_bucket{app="NAME"}[$window])))
    throughput: sum(rate(http_requests_total{app="NAME", code="200"}[$window]))
    errorRatio: >-
      sum(rate(http_requests_total{app="NAME", code="503"}[$window]))
      / sum(rate(http_requests_total{app="NAME"}[$window]))
---
apiVersion: cotuner.io/v1alpha1
kind: VMCluster
metadata: {name: NAME}
spec:
  mode: Auto
  interval: %s
  settle: %s
  %s
`

// applyPolicy gives the tenant's VMs to the operator once they run. spec holds the rest of the VMCluster's fields.
func (s *tenant) applyPolicy(ctx context.Context, spec ...string) error {
	if err := s.awaitBoot(ctx); err != nil {
		return err
	}
	policy := fmt.Sprintf(sidePolicy, interval, settle, strings.Join(spec, "\n  "))
	return s.lab.Apply(ctx, strings.ReplaceAll(policy, "NAME", s.namespace), "--namespace", s.namespace)
}
