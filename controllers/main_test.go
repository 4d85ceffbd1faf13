package controllers_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	exporter "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/operator"
	"cotuner.io/cotuner/internal/prometheus"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

// The tests share a real API server and Prometheus, and the KubeVirt stand-in.
// Each has a namespace, a simulated shop and an operator of its own.
var (
	admin      *rest.Config
	kubeconfig []byte
	api        client.Client
	kubeVirt   *standin.KubeVirt
	scraped    = exporter.NewRegistry()
	sources    prometheus.Sources
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	exporter := httptest.NewServer(promhttp.HandlerFor(scraped, promhttp.HandlerOpts{}))
	defer exporter.Close()
	server, err := controlplane.StartPrometheus(ctx,
		controlplane.PrometheusOptions{Targets: []string{exporter.Listener.Addr().String()}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if sources, err = sourcesFor(server.URL); err != nil {
		return err
	}

	env, err := controlplane.New("config/crd/bases", standin.CRDs)
	if err != nil {
		return err
	}
	if admin, err = env.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	kubeconfig = env.KubeConfig
	if kubeVirt, err = standin.Start(ctx, admin, standin.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kubeVirt.Stop()) }()
	scheme := runtime.NewScheme()
	if err := errors.Join(standin.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if api, err = client.New(admin, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	m.Run()
	return nil
}

func sourcesFor(url string) (prometheus.Sources, error) {
	dir, err := os.MkdirTemp("", "sources")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "sources.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, "sources: {default: {url: %q}}", url), 0o600); err != nil {
		return nil, err
	}
	return prometheus.LoadSources(file)
}

// startOperator runs the operator for one namespace, and returns what stops it.
func startOperator(
	t *testing.T, namespace string, shard labels.Selector, edits ...func(*operator.Options),
) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	options := operator.Options{
		Sources: sources, Namespaces: []string{namespace}, Shard: shard, AllowRestore: true,
		DisruptionNamespace: namespace, MetricsAddress: "0", ProbeAddress: "0",
	}
	for _, edit := range edits {
		edit(&options)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := operator.Run(ctx, admin, options)
		if err != nil && ctx.Err() == nil {
			t.Errorf("the operator ended: %v", err)
		}
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return stop
}

// untilDone stops a collector's series when its test ends.
type untilDone struct {
	exporter.Collector

	ctx context.Context
}

func (u untilDone) Collect(into chan<- exporter.Metric) {
	if u.ctx.Err() == nil {
		u.Collector.Collect(into)
	}
}
