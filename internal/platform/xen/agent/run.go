package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/xen/xl"
)

const (
	// maxPeriod leaves room for a pass to fail before guests' reports and the host's go stale.
	maxPeriod = reportLife / 2
	// busyPeriod is the time between passes while work is in progress.
	busyPeriod = time.Second
	// apiTimeout keeps a dead connection from holding up passes.
	apiTimeout = 20 * time.Second
)

// Options configure Run.
type Options struct {
	// Host names the agent's XenHost.
	Host    string
	Machine xl.Machine
	// Period is the time between passes. A new request starts one at once.
	Period time.Duration
	// An address of "0" turns its server off.
	MetricsAddress, ProbeAddress string
	SecureMetrics                bool
}

// Run runs an agent until ctx ends. Its end leaves every domain as it is.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	if options.Period <= 0 || options.Period > maxPeriod {
		return fmt.Errorf("the period must be above 0 and at most %s, or guests' reports go stale between passes",
			maxPeriod)
	}
	mgr, err := newManager(cluster, options)
	if err != nil {
		return err
	}
	direct := rest.CopyConfig(cluster)
	direct.Timeout, direct.QPS = apiTimeout, -1
	live, err := client.New(direct, client.Options{Scheme: mgr.GetScheme(), FieldOwner: v1alpha1.FieldManager})
	if err != nil {
		return err
	}
	agent := &Agent{
		Host: options.Host, Driver: xl.Driver{Machine: options.Machine}, Clock: clock.RealClock{}, Client: live,
		Cache: mgr.GetCache(),
	}
	if err := errors.Join(metrics.Registry.Register(agent), mgr.AddHealthzCheck("ping", healthz.Ping),
		agent.schedule(mgr, options.Period)); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(agent)
	return mgr.Start(ctx)
}

func newManager(cluster *rest.Config, options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	settings := manager.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.ProbeAddress,
		Controller:             config.Controller{SkipNameValidation: new(true)},
	}
	if options.SecureMetrics {
		settings.Metrics.SecureServing = true
		settings.Metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	return manager.New(cluster, settings)
}

func (a *Agent) schedule(mgr manager.Manager, period time.Duration) error {
	// There is one key, so passes never overlap.
	key := reconcile.Request{NamespacedName: client.ObjectKey{Name: a.Host}}
	first := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(key)
		return nil
	})
	wake := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if domain := object.(*v1alpha1.XenDomain); domain.Status.Host == a.Host || domain.Spec.Host == a.Host {
			return []reconcile.Request{key}
		}
		return nil
	})
	return builder.ControllerManagedBy(mgr).Named("xen-agent").
		WatchesRawSource(first).
		Watches(&v1alpha1.XenDomain{}, wake, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			busy, err := a.Pass(ctx)
			if err != nil {
				// A returned error would back off for minutes, and the host's report would go stale.
				log.FromContext(ctx).Error(err, "Pass failed")
			}
			if busy {
				return reconcile.Result{RequeueAfter: min(period, busyPeriod)}, nil
			}
			return reconcile.Result{RequeueAfter: period}, nil
		}))
}
