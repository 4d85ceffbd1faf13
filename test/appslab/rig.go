package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
)

// rig is what all trials share: the control plane, the operator and the servers' files.
type rig struct {
	*lab.Lab
	shop   *shop
	cgroup cgroup
	trials int
	// current is the trial that the stand-in's hooks and Prometheus's scrapes go to.
	current atomic.Pointer[trial]
}

// withRig leaves nothing behind but, after a failure, the logs.
func withRig(ctx context.Context, use func(context.Context, *rig) error) (err error) {
	r := &rig{}
	var leave func() error
	r.cgroup, leave, err = enterCgroup()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, leave()) }()

	// In the checkout, as a temporary folder may be in memory.
	root, err := controlplane.Root()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Join(root, "bin"), "appslab-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	log.Print("Setting up Tomcat, MariaDB and the control plane")
	r.shop, err = newShop(ctx, dir)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(r)
	exporter := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	defer exporter.Close()
	errorsOnly := funcr.Options{Verbosity: -1}
	r.Lab, err = lab.Start(ctx, lab.Options{
		Prometheus: controlplane.PrometheusOptions{Targets: []string{exporter.Listener.Addr().String()}},
		KubeVirt: &standin.Options{
			Hooks: r.hooks(), Log: funcr.New(func(_, line string) { log.Print(line) }, errorsOnly),
		},
		Set: []string{"allowLocalTargets=true"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Stop()) }()

	err = use(ctx, r)
	if err != nil {
		logs := filepath.Join(root, "bin", "appslab-logs")
		return errors.Join(fmt.Errorf("%w\nThe logs are in %s", err, logs), copyFiles(logs, map[string]string{
			"manager.log": r.ManagerLog(), "tomcat.log": r.shop.Tomcat.LogPath(),
			"mariadb.log": r.shop.Database.LogPath(),
		}))
	}
	return nil
}

func copyFiles(dir string, sources map[string]string) error {
	err := os.MkdirAll(dir, 0o755)
	for name, source := range sources {
		content, readErr := os.ReadFile(source)
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	return err
}

func (r *rig) hooks() standin.Hooks {
	return standin.Hooks{
		Boot: func(ctx context.Context, guest standin.Guest) error {
			t := r.current.Load()
			tuned, err := t.tuned(ctx)
			if err != nil {
				return err
			}
			defer t.notePeak()
			return t.machine(guest.Name).boot(ctx, guest, tuned)
		},
		Resize: func(_ context.Context, guest standin.Guest) error {
			t := r.current.Load()
			defer t.notePeak()
			return t.machine(guest.Name).resize(guest)
		},
		Stop: func(_ context.Context, guest standin.Guest) error {
			return r.current.Load().machine(guest.Name).shutDown()
		},
	}
}

// Describe sends nothing, as the series differ from one trial to the next.
func (r *rig) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (r *rig) Collect(metrics chan<- prometheus.Metric) {
	if t := r.current.Load(); t != nil {
		t.web.collect(metrics)
		t.db.collect(metrics)
		t.shoppers.collect(t.Namespace, metrics)
	}
}
