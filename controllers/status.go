package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
)

func writeClusterStatus(
	ctx context.Context, c client.Client, recorder events.EventRecorder, before *v1alpha1.VMCluster,
	edit func(*v1alpha1.VMClusterStatus, conditions),
) error {
	after := before.DeepCopy()
	after.Status.ObservedGeneration = after.Generation
	edit(&after.Status, conditions{&after.Status.Conditions, after.Generation})
	return patchStatus(ctx, c, before, after, func() {
		announceConditions(recorder, after, before.Status.Conditions, after.Status.Conditions)
	})
}

func writeAppStatus(
	ctx context.Context, c client.Client, recorder events.EventRecorder, before *v1alpha1.AppTuning,
	edit func(*v1alpha1.AppTuningStatus, conditions),
) error {
	after := before.DeepCopy()
	after.Status.ObservedGeneration = after.Generation
	edit(&after.Status, conditions{&after.Status.Conditions, after.Generation})
	return patchStatus(ctx, c, before, after, func() {
		announceConditions(recorder, after, before.Status.Conditions, after.Status.Conditions)
	})
}

// patchStatus writes only a status that differs, and only over the version that it was made from.
func patchStatus(ctx context.Context, c client.Client, before, after client.Object, written func()) error {
	if equality.Semantic.DeepEqual(before, after) {
		return nil
	}
	err := c.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	if err == nil {
		written()
		before.SetResourceVersion(after.GetResourceVersion())
	}
	return client.IgnoreNotFound(err)
}
