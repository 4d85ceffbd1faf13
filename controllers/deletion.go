package controllers

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/cycle/record"
)

// +kubebuilder:rbac:groups=cotuner.io,resources=vmclusters;apptunings,verbs=patch

// keepFinalizers puts the finalizer on the objects of a cluster that restores, and on no others. With done set, it lets
// the deleted ones go. It returns the applications that the loop still has to serve.
func (r *VMClusterReconciler) keepFinalizers(
	ctx context.Context, cluster *v1alpha1.VMCluster, apps []v1alpha1.AppTuning, done bool,
) ([]v1alpha1.AppTuning, error) {
	c, now, spec := r.Client, r.Groups.Runner.Clock.Now(), cluster.Spec
	restores := r.AllowRestore && spec.OnDelete == v1alpha1.OnDeleteRestore && spec.Mode == v1alpha1.ModeAuto &&
		!spec.Suspend
	wanted := func(object client.Object) bool {
		if deleted := object.GetDeletionTimestamp(); deleted != nil {
			return restores && !done && now.Sub(deleted.Time) < decide.RestoreLimit &&
				controllerutil.ContainsFinalizer(object, v1alpha1.RestoreFinalizer)
		}
		return restores
	}

	var errs []error
	for i := range apps {
		errs = append(errs, setFinalizer(ctx, c, &apps[i], wanted(cluster) && wanted(&apps[i])))
	}
	if !wanted(cluster) && controllerutil.ContainsFinalizer(cluster, v1alpha1.RestoreFinalizer) {
		errs = append(errs, record.Own(ctx, c, cluster))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	apps = slices.DeleteFunc(apps, func(app v1alpha1.AppTuning) bool { return gone(&app) })
	return apps, setFinalizer(ctx, c, cluster, wanted(cluster))
}

// RemoveFinalizers lets go of every policy in a namespace.
func RemoveFinalizers(ctx context.Context, c client.Client, namespace string) error {
	for _, list := range []client.ObjectList{&v1alpha1.AppTuningList{}, &v1alpha1.VMClusterList{}} {
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		release := func(item runtime.Object) error { return setFinalizer(ctx, c, item.(client.Object), false) }
		if err := meta.EachListItem(list, release); err != nil {
			return err
		}
	}
	return nil
}

// gone reports whether an object is deleted and CoTuner has nothing left to do for it.
func gone(object client.Object) bool {
	return object.GetDeletionTimestamp() != nil && !controllerutil.ContainsFinalizer(object, v1alpha1.RestoreFinalizer)
}

func setFinalizer(ctx context.Context, c client.Client, object client.Object, wanted bool) error {
	if controllerutil.ContainsFinalizer(object, v1alpha1.RestoreFinalizer) == wanted {
		return nil
	}
	patch := client.MergeFromWithOptions(object.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
	if wanted {
		controllerutil.AddFinalizer(object, v1alpha1.RestoreFinalizer)
	} else {
		controllerutil.RemoveFinalizer(object, v1alpha1.RestoreFinalizer)
	}
	return client.IgnoreNotFound(c.Patch(ctx, object, patch))
}
