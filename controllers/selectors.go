package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
)

// fillSelectors returns a copy of a VMCluster with an entry for each VM that its selectors get.
func (r *VMClusterReconciler) fillSelectors(
	ctx context.Context, object *v1alpha1.VMCluster,
) (*v1alpha1.VMCluster, error) {
	if !policy.Selects(object) {
		return object.DeepCopy(), nil
	}
	var others v1alpha1.VMClusterList
	if err := r.Client.List(ctx, &others, client.InNamespace(object.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return policy.Select(ctx, object, others.Items, r.Groups.Runner.Platforms)
}
