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
	dir string
	// logs are the files to keep after a failure, by name.
	logs   map[string]string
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

	// Unlike /tmp it is on a disk, and unlike a checkout it is open to PostgreSQL's user.
	r.dir, err = os.MkdirTemp("/var/tmp", "appslab-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.dir)) }()
	if err := os.Chmod(r.dir, 0o711); err != nil {
		return err
	}

	log.Print("Starting the control plane")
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

	r.logs = map[string]string{"manager.log": r.ManagerLog()}
	if err := use(ctx, r); err != nil {
		root, rootErr := controlplane.Root()
		logs := filepath.Join(root, "bin", "appslab-logs")
		return errors.Join(fmt.Errorf("%w\nThe logs are in %s", err, logs), rootErr, copyFiles(logs, r.logs))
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
			return t.machines[guest.Name].boot(ctx, guest, tuned)
		},
		Resize: func(_ context.Context, guest standin.Guest) error {
			t := r.current.Load()
			defer t.notePeak()
			return t.machines[guest.Name].resize(guest)
		},
		Stop: func(_ context.Context, guest standin.Guest) error {
			return r.current.Load().machines[guest.Name].shutDown()
		},
	}
}

// Describe sends nothing, as the series differ from one trial to the next.
func (r *rig) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (r *rig) Collect(metrics chan<- prometheus.Metric) {
	if t := r.current.Load(); t != nil {
		for _, m := range t.machines {
			m.collect(metrics)
		}
		t.clients.tally().collect(t.namespace, metrics)
	}
}
