// Package lab installs and runs CoTuner the way a user would, on a throwaway control plane on loopback.
//
// etcd, kube-apiserver, Prometheus, helm, kubectl and bin/cotuner are real. There is no kubelet, so the
// manager runs as a local process, under the ServiceAccount and with the arguments that the chart rendered.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

// Where the chart is installed.
const (
	Release   = "cotuner"
	Namespace = "cotuner-system"
)

const pollInterval = 200 * time.Millisecond

// Options configures Start.
type Options struct {
	// Prometheus becomes the chart's default source.
	Prometheus controlplane.PrometheusOptions
	// KubeVirt, if not nil, starts the stand-in. Otherwise the cluster lacks even KubeVirt's CRDs.
	KubeVirt *standin.Options
	// Set holds further chart values as helm's --set takes them, such as allowLocalTargets=true.
	Set []string
	// ScrapeManager adds the manager's own metrics to Prometheus.
	ScrapeManager bool
	// Former, if set, is the tree of an earlier release, with its bin/cotuner built. Its chart and manager
	// are the ones that run until Upgrade.
	Former string
}

// Lab is a running control plane. Starting and stopping are for one goroutine; all else is for any.
type Lab struct {
	// Dir holds the kubeconfigs and the manager's log, and is removed by Stop.
	Dir string
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string
	// Config and Client are the administrator's. Config.Host is the API server's address.
	Config *rest.Config
	Client client.Client
	// KubeVirt is nil unless Options asked for it.
	KubeVirt      *standin.KubeVirt
	PrometheusURL string
	// MetricsURL is the manager's authenticated metrics endpoint.
	MetricsURL string

	root     string
	binary   string
	former   string
	manager  *controlplane.Process
	cleanups []func() error

	relay        atomic.Pointer[relayTarget]
	scraperToken string
}

// Interruptible returns a context that ends on Ctrl-C, a hangup or SIGTERM. Until stop is called those
// signals no longer end the program, so a deferred Stop always runs to its end.
func Interruptible(parent context.Context) (ctx context.Context, stop context.CancelFunc) {
	// Nor may a closed standard output end it. That is no interrupt, as any broken socket raises the same signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// Start returns a lab with the chart installed and the manager ready. The lab outlives ctx; end it with Stop.
func Start(ctx context.Context, options Options) (*Lab, error) {
	return assemble(func(l *Lab) error { return l.startAll(ctx, options) })
}

// assemble leaves nothing behind if start fails.
func assemble(start func(*Lab) error) (*Lab, error) {
	// Left unset, controller-runtime's logger prints a stack trace. An earlier choice of the caller stands.
	log.SetLogger(logr.Discard())
	root, err := controlplane.Root()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "cotuner-lab-")
	if err != nil {
		return nil, err
	}
	l := &Lab{Dir: dir, Kubeconfig: filepath.Join(dir, "admin.kubeconfig"), root: root, binary: filepath.Join(root, "bin", "cotuner")}
	l.Defer(func() error { return os.RemoveAll(dir) })
	if err := start(l); err != nil {
		return nil, errors.Join(err, l.Stop())
	}
	return l, nil
}

func (l *Lab) startAll(ctx context.Context, options Options) error {
	l.former = options.Former
	if options.ScrapeManager {
		options.Prometheus.Targets = append(slices.Clone(options.Prometheus.Targets), l.startRelay())
	}
	// First, as it takes some seconds to begin scraping.
	if err := l.startPrometheus(ctx, options.Prometheus); err != nil {
		return err
	}
	if err := l.startCluster(ctx, options.KubeVirt); err != nil {
		return err
	}
	if err := l.InstallChart(ctx, append([]string{"prometheus.sources.default.url=" + l.PrometheusURL}, options.Set...)...); err != nil {
		return err
	}
	if err := l.StartManager(ctx); err != nil || !options.ScrapeManager {
		return err
	}
	return l.aimRelay(ctx)
}

func (l *Lab) startPrometheus(ctx context.Context, options controlplane.PrometheusOptions) error {
	prometheus, err := controlplane.StartPrometheus(ctx, options)
	if err != nil {
		return err
	}
	l.Defer(prometheus.Stop)
	l.PrometheusURL = prometheus.URL
	return nil
}

func (l *Lab) startCluster(ctx context.Context, kubeVirt *standin.Options) error {
	if kubeVirt == nil {
		return l.startControlPlane()
	}
	if err := l.startControlPlane(standin.CRDs); err != nil {
		return err
	}
	return l.startStandIn(ctx, *kubeVirt)
}

func (l *Lab) startStandIn(ctx context.Context, options standin.Options) (err error) {
	if l.KubeVirt, err = standin.Start(ctx, l.Config, options); err != nil {
		return err
	}
	l.Defer(l.KubeVirt.Stop)
	return nil
}

func (l *Lab) startControlPlane(crdFolders ...string) error {
	env, err := controlplane.New(crdFolders...)
	if err != nil {
		return err
	}
	l.Defer(env.Stop)
	if l.Config, err = env.Start(); err != nil {
		return fmt.Errorf("start the control plane: %w", err)
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(standin.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	if l.Client, err = client.New(l.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	return os.WriteFile(l.Kubeconfig, env.KubeConfig, 0o600)
}

// Defer has Stop call cleanup: after the manager has ended, and before whatever was started earlier.
func (l *Lab) Defer(cleanup func() error) { l.cleanups = append(l.cleanups, cleanup) }

// Stop ends every process and removes every file. It may be called again.
func (l *Lab) Stop() error {
	l.StopManager()
	var err error
	for _, cleanup := range slices.Backward(l.cleanups) {
		err = errors.Join(err, cleanup())
	}
	l.cleanups = nil
	return err
}

// Wait polls until done. It fails at once if the manager has died, and its error says what it waited for.
func (l *Lab) Wait(ctx context.Context, what string, timeout time.Duration, done wait.ConditionWithContextFunc) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		if err := l.ManagerErr(); err != nil {
			return false, err
		}
		return done(ctx)
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
