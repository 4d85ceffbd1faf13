// Demo assesses some VMs, and then tunes a simulated shop with the real operator, on a throwaway control plane.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/estate"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

const introduction = `CoTuner demo: strategy %s, seed %d

  Real       etcd, kube-apiserver, Prometheus, helm, kubectl, and bin/cotuner under the chart's RBAC
  Simulated  KubeVirt (a stand-in that boots no guest) and the shop (a queueing model that exports metrics)
  Made up    the shop's last %d days, which the same model writes into Prometheus; its noon is put at this hour.
             Also %d VMs with no policy, and their last 15 days
  Sped up    an interval is %s instead of 90s, VMs migrate and boot at once, the restart window is always open

`

type options struct {
	seed     int64
	strategy v1alpha1.Strategy
	keep     bool
}

func main() {
	var o options
	flag.Int64Var(&o.seed, "seed", 1, "seeds the tuner and the shop's noise")
	flag.StringVar((*string)(&o.strategy), "strategy", string(v1alpha1.StrategyHybrid), "Hybrid or Published")
	flag.BoolVar(&o.keep, "keep", false, "leave everything running until Ctrl-C")
	flag.Parse()

	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func (o options) validate() error {
	if _, known := phaseLengths[o.strategy]; !known {
		return fmt.Errorf("unknown strategy %q: use Hybrid or Published", o.strategy)
	}
	if o.seed < 0 {
		return fmt.Errorf("the seed is %d: use 0 or more", o.seed)
	}
	return nil
}

func run(o options) error {
	if err := o.validate(); err != nil {
		return err
	}
	ctx, stop := lab.Interruptible(context.Background())
	defer stop()
	office := estate.Office(time.Now())
	fmt.Printf(introduction, o.strategy, o.seed, pastDays, len(office), interval)

	registry := prometheus.NewRegistry()
	exporter := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	defer exporter.Close()

	d := &demo{options: o, tenant: tenant{
		registry: registry, namespace: namespace, app: appName, progress: progress{out: os.Stdout, start: time.Now()},
	}}
	shop := workload.App{
		Namespace: namespace, Name: appName, Model: sim.NewShop(), VMs: []string{webVM, dbVM},
		ConfigMap: "shop-settings", Key: "tuned.properties", Seed: uint64(o.seed),
	}
	d.progress.say("Filling Prometheus with the past of those VMs and of the shop, whose database has a nightly job")
	d.progress.say("Starting it, etcd and the API server, installing the chart with helm, and starting the manager")
	var err error
	d.lab, err = lab.Start(ctx, lab.Options{
		Prometheus: controlplane.PrometheusOptions{
			Targets:  []string{exporter.Listener.Addr().String()},
			Backfill: append(estate.Past(office, d.progress.start), past(shop, d.progress.start).Scrapes()),
		},
		KubeVirt:      &standin.Options{},
		ScrapeManager: true,
	})
	if err != nil {
		return orInterrupted(ctx, err)
	}
	d.shop = d.serve(ctx, shop)

	err = d.assess(ctx, office)
	if err == nil {
		err = d.playAll(ctx)
	}
	if err == nil {
		err = d.show(ctx)
	}
	err = orInterrupted(ctx, err)
	if o.keep && ctx.Err() == nil {
		d.keepRunning(ctx, err)
	}
	err = errors.Join(err, d.lab.Stop())
	d.progress.say("Stopped everything and removed its files")
	return err
}

// orInterrupted replaces the many ways in which a step reports Ctrl-C.
func orInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

func (d *demo) keepRunning(ctx context.Context, outcome error) {
	if outcome != nil {
		fmt.Println("The demo failed:", outcome)
	}
	fmt.Printf(`
Everything stays up until Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  bin/tools/kubectl --namespace %s get cotuner,virtualmachines
  bin/cotuner explain --namespace %[2]s %s

Prometheus is at %s, and the manager's log is %s

`, d.lab.Kubeconfig, namespace, clusterName, d.lab.PrometheusURL, d.lab.ManagerLog())
	<-ctx.Done()
}
