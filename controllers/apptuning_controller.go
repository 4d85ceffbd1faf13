package controllers

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

// AppTuningReconciler reports on the AppTunings that have no VMCluster to report on them.
type AppTuningReconciler struct {
	Client client.Client
	Fresh  client.Reader
	Events events.EventRecorder
}

// SetupWithManager registers the reconciler. It uses the indexes of VMClusterReconciler.
func (r *AppTuningReconciler) SetupWithManager(mgr ctrl.Manager) error {
	edits := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.AppTuning{}, edits).
		Watches(&v1alpha1.VMCluster{}, handler.EnqueueRequestsFromMapFunc(r.membersOf), edits).
		Complete(r)
}

func (r *AppTuningReconciler) membersOf(ctx context.Context, cluster client.Object) []ctrl.Request {
	apps, err := appsOf(ctx, r.Client, client.ObjectKeyFromObject(cluster))
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list a VMCluster's AppTunings")
	}
	requests := make([]ctrl.Request, len(apps))
	for i := range apps {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&apps[i])
	}
	return requests
}

// Reconcile marks an AppTuning whose VMCluster does not exist.
func (r *AppTuningReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	app := new(v1alpha1.AppTuning)
	if err := r.Client.Get(ctx, req.NamespacedName, app); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	cluster := client.ObjectKey{Namespace: app.Namespace, Name: app.Spec.ClusterRef.Name}
	if err := r.Fresh.Get(ctx, cluster, new(v1alpha1.VMCluster)); !apierrors.IsNotFound(err) {
		return ctrl.Result{}, err
	}
	if err := setFinalizer(ctx, r.Client, app, false); err != nil || gone(app) {
		return ctrl.Result{}, err
	}
	missing := fault.New("ClusterNotFound",
		"VMCluster %s does not exist in namespace %s; create it, or correct spec.clusterRef", cluster.Name,
		cluster.Namespace)
	return ctrl.Result{}, writeAppStatus(ctx, r.Client, r.Events, app, stopApp(standstill{missing, false}))
}
