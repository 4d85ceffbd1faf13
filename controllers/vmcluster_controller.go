// Package controllers holds the reconcilers: objects in, the loop called, status out.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/dispatch"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/operator/telemetry"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/price"
)

// +kubebuilder:rbac:groups=cotuner.io,resources=vmclusters;apptunings,verbs=get;list;watch
// +kubebuilder:rbac:groups=cotuner.io,resources=vmclusters/status;apptunings/status,verbs=patch

// VMClusterReconciler has the groups of each VMCluster served, and reports on them and on their AppTunings.
// It never waits for a pass, so no tenant's servers can hold it up.
type VMClusterReconciler struct {
	// Client must not read ConfigMaps or Secrets from a cache.
	Client client.Client
	// Fresh reads past the cache, so that a switch to Recommend or suspend holds at once.
	Fresh  client.Reader
	Events events.EventRecorder
	Groups *dispatch.Dispatcher
	// Prometheus looks a source up by name.
	Prometheus func(name string) (application.Querier, error)
	// Shard selects the VMClusters of this replica.
	Shard labels.Selector
	// AllowRestore is set where an uninstall removes the finalizers that restoring needs.
	AllowRestore bool
	// Tenants, if not nil, confines every policy, with this leave.
	Tenants *policy.Leave
	// Prices are the defaults if they are left out.
	Prices price.Prices
}

const (
	workers = 8
	// soon lets a write reach the cache before the next pass.
	soon = 20 * time.Millisecond
	// gather lets the other passes of a cluster end, so that they share one write of its status.
	gather = 250 * time.Millisecond
	// retryLater is the pace of checking for something that only a person can supply.
	retryLater = 30 * time.Second
)

// SetupWithManager registers the reconciler and the indexes that it needs.
func (r *VMClusterReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	if err := AddIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	edits := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	editsAndMetadata := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{},
		predicate.AnnotationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.VMCluster{}, builder.WithPredicates(editsAndMetadata)).
		WatchesRawSource(source.Func(r.watchGroups)).
		Watches(&v1alpha1.AppTuning{}, handler.EnqueueRequestsFromMapFunc(clusterOf), edits).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](soon, retryLater),
		}).
		Complete(r)
}

// watchGroups queues a cluster when one of its passes ends, and when the spec of one of its machines changes,
// so that a revert is met at once.
func (r *VMClusterReconciler) watchGroups(
	ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request],
) error {
	for _, source := range r.Groups.Runner.Platforms {
		if watcher, watches := source.(platform.Watcher); watches {
			watcher.OnChange(func(namespace string, machine v1alpha1.VM) {
				for _, request := range r.wake(ctx, namespace, machine) {
					queue.Add(request)
				}
			})
		}
	}
	r.Groups.Ended = func(cluster types.NamespacedName, busy bool) {
		wait := soon
		if busy {
			wait = gather
		}
		queue.AddAfter(ctrl.Request{NamespacedName: cluster}, wait)
	}
	return nil
}

func clusterOf(_ context.Context, app client.Object) []ctrl.Request {
	name := app.(*v1alpha1.AppTuning).Spec.ClusterRef.Name
	return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: app.GetNamespace(), Name: name}}}
}

// Reconcile starts the passes that are due in one cluster, and reports what the last ones found.
func (r *VMClusterReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	wait, err := r.reconcile(ctx, req.NamespacedName)
	switch {
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: soon}, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: wait}, nil
}

func (r *VMClusterReconciler) reconcile(ctx context.Context, key client.ObjectKey) (time.Duration, error) {
	object := new(v1alpha1.VMCluster)
	err := r.Fresh.Get(ctx, key, object)
	if apierrors.IsNotFound(err) || err == nil && !r.Shard.Matches(labels.Set(object.Labels)) {
		r.forget(key)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	apps, err := appsOf(ctx, r.Client, key)
	if err == nil {
		apps, err = r.keepFinalizers(ctx, object, apps, false)
	}
	if err != nil {
		return 0, err
	}
	if gone(object) {
		r.forget(key)
		return 0, nil
	}

	selected, err := r.fillSelectors(ctx, object)
	if refusal, refused := errors.AsType[*fault.Fault](err); refused {
		return retryLater, r.standStill(ctx, object, apps, standstill{refusal, refusal.Reason == fault.InvalidSpec})
	} else if err != nil {
		return 0, err
	}
	cluster, prometheus, why := r.accept(selected, apps)
	if why.Fault != nil {
		return 0, r.standStill(ctx, object, apps, why)
	}
	status, err := r.serve(ctx, cluster, prometheus)
	if err == nil {
		err = r.report(ctx, object, apps, cluster, status)
	}
	if _, needsUser := errors.AsType[*fault.Fault](err); needsUser || apierrors.IsForbidden(err) {
		return retryLater, r.standStill(ctx, object, apps, standstill{fault.From(err, fault.Forbidden), false})
	}
	if err == nil && status.Complete && status.Report.Restored {
		_, err = r.keepFinalizers(ctx, object, apps, true)
	}
	return max(status.Next.Sub(r.Groups.Runner.Clock.Now()), soon), err
}

// accept resolves a policy, or says why its loop does not run.
func (r *VMClusterReconciler) accept(
	object *v1alpha1.VMCluster, apps []v1alpha1.AppTuning,
) (*policy.Cluster, application.Querier, standstill) {
	// Passes go on reading the policy while its objects here are patched.
	copies := make([]v1alpha1.AppTuning, len(apps))
	for i := range apps {
		apps[i].DeepCopyInto(&copies[i])
	}
	cluster, invalid := policy.Resolve(object, copies)
	if invalid != nil {
		return nil, nil, standstill{invalid, true}
	}
	cluster.Prices = cmp.Or(r.Prices, cluster.Prices)
	if r.Tenants != nil {
		cluster.Confine(*r.Tenants)
	}
	prometheus, err := r.Prometheus(object.Spec.Prometheus)
	switch {
	case err != nil:
		return nil, nil, standstill{fault.From(err, "UnknownPrometheus").About("spec.prometheus"), true}
	case object.Spec.OnDelete == v1alpha1.OnDeleteRestore && !r.AllowRestore:
		return nil, nil, standstill{fault.New("RestoreNotAllowed",
			"spec.onDelete: Restore needs the chart's value allowRestore; ask the administrator, or set Keep"), true}
	case object.Spec.Suspend:
		suspended := fault.New(fault.Suspended, "nothing is measured or changed while spec.suspend is set")
		return nil, nil, standstill{suspended, false}
	}
	return cluster, prometheus, standstill{}
}

func (r *VMClusterReconciler) serve(
	ctx context.Context, cluster *policy.Cluster, prometheus application.Querier,
) (dispatch.Status, error) {
	if err := settleClaims(ctx, r.Client, cluster); err != nil {
		return dispatch.Status{}, err
	}
	store, err := record.Open(ctx, r.Client, cluster)
	if err != nil {
		return dispatch.Status{}, err
	}
	return r.Groups.Sync(ctx, cluster, store, prometheus), nil
}

// report writes the status of each application whose group has reported, and the cluster's once all have.
func (r *VMClusterReconciler) report(
	ctx context.Context, object *v1alpha1.VMCluster, apps []v1alpha1.AppTuning, cluster *policy.Cluster,
	status dispatch.Status,
) error {
	key, report := client.ObjectKeyFromObject(object), status.Report
	telemetry.Count(key, status.Decided, status.Late)
	announceDecisions(ctx, r.Events, object, status.Decided)
	var errs []error
	if status.Complete {
		telemetry.Publish(key, report, cluster.Prices)
		errs = append(errs, writeClusterStatus(ctx, r.Client, r.Events, object, describeCluster(cluster, report)))
	}
	for _, app := range report.Apps {
		i := slices.IndexFunc(apps, func(object v1alpha1.AppTuning) bool { return object.Name == app.Name })
		errs = append(errs, writeAppStatus(ctx, r.Client, r.Events, &apps[i], describeApp(cluster, app)))
	}
	return errors.Join(errs...)
}

func (r *VMClusterReconciler) forget(cluster client.ObjectKey) {
	r.Groups.Forget(cluster)
	telemetry.Forget(cluster)
}

// standStill says on the cluster and on each of its applications why the loop does not run.
// Nothing can be restored either, so no deletion is kept waiting.
func (r *VMClusterReconciler) standStill(
	ctx context.Context, cluster *v1alpha1.VMCluster, apps []v1alpha1.AppTuning, why standstill,
) error {
	r.forget(client.ObjectKeyFromObject(cluster))
	stop := func(_ *v1alpha1.VMClusterStatus, c conditions) { c.stop(why) }
	errs := []error{writeClusterStatus(ctx, r.Client, r.Events, cluster, stop)}
	inherited := why.About("VMCluster " + cluster.Name)
	if why.Reason != fault.Suspended {
		inherited.Reason = "ClusterNotReady"
	}
	for i := range apps {
		errs = append(errs, writeAppStatus(ctx, r.Client, r.Events, &apps[i], stopApp(standstill{inherited, false})))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	_, err := r.keepFinalizers(ctx, cluster, apps, true)
	return err
}
