package agent

import (
	"context"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/xen/xl"
)

const (
	// MaxPeriod leaves room for a pass to fail before guests' reports and the host's go stale.
	MaxPeriod = reportLife / 2
	// busyPeriod is the time between passes while work is in progress.
	busyPeriod = time.Second
	// apiTimeout keeps a dead connection from holding up passes.
	apiTimeout = 20 * time.Second
)

// Setup adds an agent to a manager. It makes a pass every period, and at once for a new request.
func Setup(mgr manager.Manager, host string, machine xl.Machine, period time.Duration) (*Agent, error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.Timeout = apiTimeout
	live, err := client.New(config, client.Options{Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	agent := &Agent{
		Host: host, Driver: xl.Driver{Machine: machine}, Clock: clock.RealClock{},
		Client: client.WithFieldOwner(live, v1alpha1.FieldManager), Cache: mgr.GetCache(),
	}

	// There is one key, so passes never overlap.
	key := reconcile.Request{NamespacedName: client.ObjectKey{Name: host}}
	first := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(key)
		return nil
	})
	wake := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if domain := object.(*v1alpha1.XenDomain); domain.Status.Host == host || domain.Spec.Host == host {
			return []reconcile.Request{key}
		}
		return nil
	})
	return agent, builder.ControllerManagedBy(mgr).Named("xen-agent").
		WatchesRawSource(first).
		Watches(&v1alpha1.XenDomain{}, wake, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
			busy, err := agent.Pass(ctx)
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
