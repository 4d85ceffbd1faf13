// Package operator puts the manager together: platforms, metrics sources and controllers.
package operator

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/controllers"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/application/live"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/dispatch"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/observe"
	"cotuner.io/cotuner/internal/platform/registry"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/price"
	"cotuner.io/cotuner/internal/prometheus"
)

// Options configure the manager.
type Options struct {
	Sources prometheus.Sources
	Prices  price.Prices
	// Namespaces confines the manager. Empty means all.
	Namespaces []string
	// Shard selects the VMClusters that this replica serves. Each selector has a lease of its own.
	Shard labels.Selector
	// Tenancy means that the authors of policies are not trusted beyond their own namespaces.
	Tenancy bool
	// Leave is what tenants may do all the same.
	Leave policy.Leave
	// AllowLocalTargets lets live routes reach loopback and link-local addresses.
	AllowLocalTargets bool
	// AllowRestore lets VMClusters ask for onDelete Restore, whose finalizers an uninstall must remove with Release.
	AllowRestore bool
	// Disruption bounds the restarts and migrations of all shards that keep their Lease in DisruptionNamespace.
	Disruption          disruption.Limits
	DisruptionNamespace string

	LeaderElection          bool
	LeaderElectionNamespace string
	// An address of "0" turns its server off.
	MetricsAddress, ProbeAddress string
	SecureMetrics                bool
}

// Run runs the manager until ctx ends or leadership is lost.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	cluster = unthrottled(cluster)
	mgr, err := newManager(cluster, options)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	api, events := mgr.GetClient(), mgr.GetEventRecorder(v1alpha1.FieldManager)
	platforms, err := registry.New(ctx, registry.Access{
		Config: cluster, Namespaces: options.Namespaces, Client: api, Fresh: mgr.GetAPIReader(),
	})
	if err != nil {
		return err
	}
	gate := disruption.New(disruption.Options{
		Client: api, Namespace: options.DisruptionNamespace, Limits: options.Disruption,
		Platforms: platforms, Clock: clock.RealClock{},
	})
	groups := &dispatch.Dispatcher{Runner: cycle.NewRunner(observe.Observer{
		Platforms: platforms, Client: api, Clock: clock.RealClock{},
		Connector: live.Connector{AllowLocal: options.AllowLocalTargets},
	}, gate)}
	clusters := &controllers.VMClusterReconciler{
		Client: api, Fresh: mgr.GetAPIReader(), Events: events, Groups: groups,
		Prometheus: func(name string) (application.Querier, error) { return options.Sources.Get(name) },
		Shard:      options.Shard, AllowRestore: options.AllowRestore, Prices: options.Prices,
	}
	if options.Tenancy {
		options.Sources = options.Sources.Confined(protocol.LabelNamespace)
		clusters.Tenants = &options.Leave
	}
	apps := &controllers.AppTuningReconciler{Client: api, Fresh: mgr.GetAPIReader(), Events: events}
	if err := errors.Join(
		clusters.SetupWithManager(ctx, mgr),
		mgr.Add(groups),
		apps.SetupWithManager(mgr),
		controllers.SetupXen(mgr, options.Namespaces),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
	); err != nil {
		return fmt.Errorf("setting up the controllers (are CoTuner's CRDs installed?): %w", err)
	}
	return mgr.Start(ctx)
}

// unthrottled leaves pacing to the API server's own flow control, which is fairer than a limit here.
func unthrottled(cluster *rest.Config) *rest.Config {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS = -1
	return cluster
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(
		corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

func newManager(cluster *rest.Config, options Options) (ctrl.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	caching := cache.Options{DefaultTransform: cache.TransformStripManagedFields()}
	if len(options.Namespaces) > 0 {
		caching.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range options.Namespaces {
			caching.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	serving := metricsserver.Options{BindAddress: options.MetricsAddress, SecureServing: options.SecureMetrics}
	if options.SecureMetrics {
		serving.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	return ctrl.NewManager(cluster, ctrl.Options{
		Scheme: scheme,
		Cache:  caching,
		Client: client.Options{
			FieldOwner: v1alpha1.FieldManager,
			// Watching these would need the right to list them, and memory for those of other programs.
			Cache: &client.CacheOptions{DisableFor: []client.Object{
				&corev1.ConfigMap{}, &corev1.Secret{}, &corev1.Pod{}, &coordinationv1.Lease{},
			}},
		},
		Metrics:                       serving,
		HealthProbeBindAddress:        options.ProbeAddress,
		LeaderElection:                options.LeaderElection,
		LeaderElectionID:              leaseName(options.Shard),
		LeaderElectionNamespace:       options.LeaderElectionNamespace,
		LeaderElectionReleaseOnCancel: true,
		// Run may be called again in one process.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
}

func leaseName(shard labels.Selector) string {
	if shard.Empty() {
		return "cotuner"
	}
	return fmt.Sprintf("cotuner-%08x", crc32.ChecksumIEEE([]byte(shard.String())))
}
