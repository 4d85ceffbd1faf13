// Package controllers holds the reconcilers: objects in, the loop called, status out.
package controllers

import (
	"context"
	"errors"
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
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/operator/telemetry"
	"cotuner.io/cotuner/internal/policy"
)

// +kubebuilder:rbac:groups=cotuner.io,resources=vmclusters;apptunings,verbs=get;list;watch
// +kubebuilder:rbac:groups=cotuner.io,resources=vmclusters/status;apptunings/status,verbs=patch

// VMClusterReconciler runs the loop of each VMCluster. It also applies and reports the cluster's AppTunings,
// because the order between a VM's size and its parameters is safe only with a single writer.
type VMClusterReconciler struct {
	// Client must not read ConfigMaps or Secrets from a cache.
	Client client.Client
	// Fresh reads past the cache, so that a switch to Recommend or suspend holds at once.
	Fresh  client.Reader
	Events events.EventRecorder
	Runner *cycle.Runner
	// Prometheus looks a source up by name.
	Prometheus func(name string) (application.Querier, error)
	// Shard selects the VMClusters of this replica.
	Shard labels.Selector
	// AllowRestore is set where an uninstall removes the finalizers that restoring needs.
	AllowRestore bool
	// Resized carries the KubeVirt VMs whose spec has changed, so that a revert is met at once.
	Resized <-chan event.TypedGenericEvent[types.NamespacedName]
}

const (
	// workers mostly wait on servers, so there are enough for slow ones not to hold up the rest.
	workers = 64
	// soon lets a write reach the cache before the next pass.
	soon = 20 * time.Millisecond
	// retryLater is the pace of checking for something that only a person can supply.
	retryLater = 30 * time.Second
)

// SetupWithManager registers the reconciler and the indexes that it needs.
func (r *VMClusterReconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	if err := AddIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return err
	}
	edits := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.VMCluster{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
		WatchesRawSource(source.Channel(r.Resized, handler.TypedEnqueueRequestsFromMapFunc(r.claimantsOf))).
		Watches(&v1alpha1.AppTuning{}, handler.EnqueueRequestsFromMapFunc(clusterOf), edits).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](soon, retryLater),
		}).
		Complete(r)
}

func clusterOf(_ context.Context, app client.Object) []ctrl.Request {
	name := app.(*v1alpha1.AppTuning).Spec.ClusterRef.Name
	return []ctrl.Request{{NamespacedName: types.NamespacedName{Namespace: app.GetNamespace(), Name: name}}}
}

// Reconcile advances one cluster's loop and reports on it.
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
		telemetry.Forget(key)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	apps, err := appsOf(ctx, r.Client, key)
	if err == nil {
		apps, err = r.keepFinalizers(ctx, object, apps, false)
	}
	if err != nil || gone(object) {
		return 0, err
	}

	cluster, invalid := policy.Resolve(object, apps)
	if invalid != nil {
		return 0, r.standStill(ctx, object, apps, standstill{invalid, true})
	}
	prometheus, err := r.Prometheus(object.Spec.Prometheus)
	if err != nil {
		return 0, r.standStill(ctx, object, apps, standstill{fault.From(err, "UnknownPrometheus").About("spec.prometheus"), true})
	}
	if object.Spec.OnDelete == v1alpha1.OnDeleteRestore && !r.AllowRestore {
		barred := fault.New("RestoreNotAllowed", "spec.onDelete: Restore needs the chart's value allowRestore; ask the administrator, or set Keep")
		return 0, r.standStill(ctx, object, apps, standstill{barred, true})
	}
	if object.Spec.Suspend {
		suspended := fault.New(fault.Suspended, "nothing is measured or changed while spec.suspend is set")
		return 0, r.standStill(ctx, object, apps, standstill{suspended, false})
	}

	report, err := r.advance(ctx, cluster, prometheus)
	if _, needsUser := errors.AsType[*fault.Fault](err); needsUser || apierrors.IsForbidden(err) {
		return retryLater, r.standStill(ctx, object, apps, standstill{fault.From(err, fault.Forbidden), false})
	}
	if err == nil && report.Restored {
		_, err = r.keepFinalizers(ctx, object, apps, true)
	}
	return max(report.Due.Sub(r.Runner.Clock.Now()), soon), err
}

func (r *VMClusterReconciler) advance(ctx context.Context, cluster *policy.Cluster, prometheus application.Querier) (report cycle.Report, err error) {
	if err := settleClaims(ctx, r.Client, cluster); err != nil {
		return report, err
	}
	stored, err := record.Load(ctx, r.Client, cluster.VMCluster)
	if err != nil {
		return report, err
	}
	stored.RequiredHistory = cluster.RequiredHistory
	report, err = r.Runner.Advance(ctx, cluster, stored.Record, prometheus)
	if err != nil {
		return report, err
	}
	if err := stored.Save(ctx); err != nil {
		return report, err
	}
	telemetry.Publish(client.ObjectKeyFromObject(cluster), report)
	announceDecisions(ctx, r.Events, cluster.VMCluster, report.Decided)

	errs := []error{writeClusterStatus(ctx, r.Client, r.Events, cluster.VMCluster, func(status *v1alpha1.VMClusterStatus, c conditions) {
		describeCluster(status, c, cluster, stored.Record, report)
	})}
	for _, app := range report.Apps {
		errs = append(errs, writeAppStatus(ctx, r.Client, r.Events, app.AppTuning, func(status *v1alpha1.AppTuningStatus, c conditions) {
			describeApp(status, c, cluster, app)
		}))
	}
	return report, errors.Join(errs...)
}

// standStill says on the cluster and on each of its applications why the loop does not run.
// Nothing can be restored either, so no deletion is kept waiting.
func (r *VMClusterReconciler) standStill(ctx context.Context, cluster *v1alpha1.VMCluster, apps []v1alpha1.AppTuning, why standstill) error {
	telemetry.Forget(client.ObjectKeyFromObject(cluster))
	errs := []error{writeClusterStatus(ctx, r.Client, r.Events, cluster, func(_ *v1alpha1.VMClusterStatus, c conditions) { c.stop(why) })}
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
