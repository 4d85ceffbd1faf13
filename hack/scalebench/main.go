// Command scalebench measures the real manager with up to 10,000 VMs, against a real API server and Prometheus.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
)

const (
	interval     = time.Minute
	vmsPerTenant = 4

	mostMiB, mostCores, leastOnTime = 200, 0.25, 0.99
	// mostDrift is what the garbage collector alone moves mean memory by.
	mostDrift = 1.1
)

func main() {
	vms := flag.Int("vms", 1000, "VMs with applications, or 0 for no such runs; the small run has a tenth")
	clutter := flag.Int("clutter", 10_000, "unrelated ConfigMaps and Secrets")
	intervals := flag.Int("intervals", 3, "intervals in each measurement")
	estate := flag.Int("estate", 10_000, "VMs under selectors, or 0 for no such run")
	flag.Parse()
	ctx, stop := lab.Interruptible(context.Background())
	var errs []error
	if *vms > 0 {
		errs = append(errs, run(ctx, *vms/vmsPerTenant, *clutter, *intervals))
	}
	if *estate > 0 {
		errs = append(errs, runEstate(ctx, *estate, *intervals))
	}
	stop()
	if err := errors.Join(errs...); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, tenants, clutter, intervals int) (err error) {
	world := &exporter{blueprint: newBlueprint(), started: time.Now()}
	server := httptest.NewServer(world)
	defer server.Close()
	l, err := lab.Start(ctx, lab.Options{
		Prometheus: controlplane.PrometheusOptions{
			Targets:        []string{server.Listener.Addr().String()},
			ScrapeInterval: 10 * time.Second,
		},
		KubeVirt:      &standin.Options{Nodes: 50},
		ScrapeManager: true,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()

	stages := []struct {
		name    string
		prepare func() error
	}{
		{fmt.Sprint(tenants/10*vmsPerTenant, " VMs"), func() error { return grow(ctx, l, world, tenants/10) }},
		{fmt.Sprint(tenants*vmsPerTenant, " VMs"), func() error { return grow(ctx, l, world, tenants) }},
		{fmt.Sprint("and ", clutter, " unrelated objects"), func() error { return addClutter(ctx, l, clutter) }},
	}
	var results []figures
	for _, stage := range stages {
		log.Print("Preparing ", stage.name)
		if err := stage.prepare(); err != nil {
			return err
		}
		f, err := measure(ctx, l, time.Duration(intervals)*interval, true)
		if err != nil {
			return err
		}
		results = append(results, f)
		fmt.Printf("%s: %s\n", stage.name, f)
	}
	return judge(results[0], results[1], results[2])
}

func judge(small, large, cluttered figures) error {
	return missed(map[string]bool{
		"every application is measured and meets its SLO": large.met == 1,

		"at most 200 MiB":                  max(large.peakMiB, cluttered.peakMiB) <= mostMiB,
		"at most 0.25 core":                large.cores <= mostCores,
		"99% of steps within 1 s":          large.onTime >= leastOnTime*large.steps,
		"no worse than linear":             large.cores <= 10*small.cores && large.meanMiB <= 10*small.meanMiB,
		"no write to a target at rest":     small.writes+large.writes+cluttered.writes == 0,
		"memory ignores unrelated objects": cluttered.meanMiB <= mostDrift*large.meanMiB,
	})
}

// missed names the limits that do not hold.
func missed(limits map[string]bool) error {
	var errs []error
	for _, limit := range slices.Sorted(maps.Keys(limits)) {
		if !limits[limit] {
			errs = append(errs, errors.New("missed: "+limit))
		}
	}
	return errors.Join(errs...)
}

// grow adds suspended tenants, resumes them all at once, and returns when each has had an interval.
func grow(ctx context.Context, l *lab.Lab, world *exporter, tenants int) error {
	have := int(world.tenants.Swap(int64(tenants)))
	if err := each(have, tenants, func(i int) error { return world.create(ctx, l.Client, i) }); err != nil {
		return err
	}
	booted := func(context.Context) (bool, error) { return len(l.KubeVirt.Guests()) == tenants*vmsPerTenant, nil }
	if err := l.Wait(ctx, "the VMs to boot", 30*time.Minute, booted); err != nil {
		return err
	}
	if err := each(have, tenants, func(i int) error { return resume(ctx, l.Client, i) }); err != nil {
		return err
	}
	return pause(ctx, l, interval*3/2)
}

func addClutter(ctx context.Context, l *lab.Lab, count int) error {
	content := map[string]string{"content": strings.Repeat("x", 4<<10)}
	return each(0, count, func(i int) error {
		meta := metav1.ObjectMeta{Namespace: namespace(0), Name: fmt.Sprint("unrelated-", i)}
		if i%2 == 0 {
			return l.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta, StringData: content})
		}
		return l.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: content})
	})
}

func each(from, to int, do func(int) error) error {
	var workers errgroup.Group
	workers.SetLimit(8)
	for i := from; i < to; i++ {
		workers.Go(func() error { return do(i) })
	}
	return workers.Wait()
}
