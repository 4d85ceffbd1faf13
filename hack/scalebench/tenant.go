package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/cycle/record/recordtest"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/test/standin"
)

// blueprint is a tenant of four VMs and three applications that has been tuned for long enough to have
// come to rest and to have filled its record. Every tenant is a copy of it.
type blueprint struct {
	scenario *sim.Scenario
	config   tuner.Config
	learnt   record.Record
}

const clusterName = "tenant"

func newBlueprint() *blueprint {
	const pastIntervals = 500
	b := &blueprint{scenario: sim.NewScenario(0, pastIntervals)}
	b.scenario.AddShop("shop", sim.NewShop(), sim.Steady(300))
	b.scenario.AddDatabase("orders", sim.NewDatabase(), sim.Steady(100))
	b.scenario.AddDatabase("stock", sim.NewDatabase(), sim.Steady(60))
	b.scenario.UseKubeVirt(nil)
	b.scenario.Run(func(seen tuner.Observation) tuner.Config {
		b.config = engine.Step(engine.Hybrid, b.scenario.Problem, &b.learnt.State, seen).Config
		point := record.Point{Time: time.Now(), VMs: map[string]record.VMPoint{}, Apps: map[string]record.AppPoint{}}
		for name, size := range b.config.VMs {
			point.VMs[name] = record.VMPoint{Size: size, Replicas: 1}
		}
		for name, sample := range seen.Apps {
			point.Apps[name] = record.AppPoint{
				Verdict: tuner.Met, ResponseTime: float32(sample.ResponseTime), Load: float32(sample.Load()),
				Forecast: float32(sample.Throughput), Parameters: b.config.Parameters[name],
			}
		}
		b.learnt.History = b.learnt.History.Add(point)
		return b.config
	})
	return b
}

func namespace(tenant int) string { return fmt.Sprint("tenant-", tenant) }

const appYAML = `
clusterRef: {name: tenant}
slo: {responseTime: 50ms}
metrics:
  responseTime: rate(request_seconds_total{namespace="$namespace", app="APP"}[$window]) / rate(requests_total{namespace="$namespace", app="APP"}[$window])
  throughput: rate(requests_total{namespace="$namespace", app="APP"}[$window])
  offeredLoad: rate(arrivals_total{namespace="$namespace", app="APP"}[$window])
parameters:
`

const parameterYAML = `
- name: %[1]s
  vm: %s
  min: %d
  max: %d
  step: %d
  memoryPerUnit: %.0fKi
  configMap: {name: settings, key: APP.properties, path: %[1]s, readAtStart: true}
  effectiveValue: setting{namespace="$namespace", vm="$vm", name="%[1]s"}
`

func (b *blueprint) create(ctx context.Context, c client.Client, tenant int) error {
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace(tenant), Name: name}
	}
	settings := &corev1.ConfigMap{ObjectMeta: named("settings"), Data: map[string]string{}}
	cluster := &v1alpha1.VMCluster{ObjectMeta: named(clusterName)}
	objects := []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace(tenant)}},
		settings,
		cluster,
	}

	spec := fmt.Appendf(nil, "mode: Auto\nsuspend: true\ninterval: %s\nhistory: {required: 0s}\nvms:\n", interval)
	for _, vm := range b.scenario.Problem.VMs {
		objects = append(objects, standin.NewVM(namespace(tenant), vm.Name, b.config.VMs[vm.Name]))
		spec = fmt.Appendf(spec,
			"- {name: %s, kubevirt: {virtualMachine: %[1]s}, cpu: {min: 1, max: 8}, memory: {min: 1Gi, max: 8Gi}}\n",
			vm.Name)
	}
	if err := yaml.UnmarshalStrict(spec, &cluster.Spec); err != nil {
		return err
	}
	for _, app := range b.scenario.Problem.Apps {
		spec, file := []byte(appYAML), []byte(nil)
		for _, p := range app.Parameters {
			spec = fmt.Appendf(spec, parameterYAML, p.Name, p.VM, p.Range.Min, p.Range.Max, p.Range.Step,
				1024*p.MemoryPerUnit)
			file = fmt.Appendf(file, "%s=%d\n", p.Name, b.config.Parameters[app.Name][p.Name])
		}
		tuning := &v1alpha1.AppTuning{ObjectMeta: named(app.Name), Spec: v1alpha1.AppTuningSpec{VMs: app.VMs}}
		if err := yaml.UnmarshalStrict(
			bytes.ReplaceAll(spec, []byte("APP"), []byte(app.Name)), &tuning.Spec,
		); err != nil {
			return err
		}
		objects, settings.Data[app.Name+".properties"] = append(objects, tuning), string(file)
	}
	var apps []v1alpha1.AppTuning
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return err
		}
		if app, isApp := object.(*v1alpha1.AppTuning); isApp {
			apps = append(apps, *app)
		}
	}

	return recordtest.Edit(ctx, c, cluster, apps, func(planted *record.Record) {
		planted.State, planted.History = b.learnt.State, b.learnt.History
	})
}

func resume(ctx context.Context, c client.Client, tenant int) error {
	cluster := &v1alpha1.VMCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace(tenant), Name: clusterName}}
	return c.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"suspend": false}}`)))
}
