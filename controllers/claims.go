package controllers

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/policy"
)

const (
	byCluster = "cluster"
	byClaim   = "claim"
)

// AddIndexes adds the indexes that the reconcilers list by.
func AddIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &v1alpha1.AppTuning{}, byCluster, func(app client.Object) []string {
			return []string{app.(*v1alpha1.AppTuning).Spec.ClusterRef.Name}
		}),
		indexer.IndexField(ctx, &v1alpha1.AppTuning{}, byClaim, func(app client.Object) []string {
			return policy.AppClaims(app.(*v1alpha1.AppTuning))
		}),
		indexer.IndexField(ctx, &v1alpha1.VMCluster{}, byClaim, func(cluster client.Object) (all []string) {
			for _, vm := range cluster.(*v1alpha1.VMCluster).Spec.VMs {
				claims, _ := policy.VMClaims(vm)
				all = append(all, claims...)
			}
			return all
		}),
	)
}

func appsOf(ctx context.Context, c client.Reader, cluster client.ObjectKey) ([]v1alpha1.AppTuning, error) {
	var list v1alpha1.AppTuningList
	err := c.List(ctx, &list, client.InNamespace(cluster.Namespace), client.MatchingFields{byCluster: cluster.Name})
	return list.Items, err
}

// claimantsOf returns the clusters that list a KubeVirt VM, or its pool.
func (r *VMClusterReconciler) claimantsOf(ctx context.Context, vm client.ObjectKey) (requests []reconcile.Request) {
	_, claims := policy.VMClaims(v1alpha1.VM{KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: vm.Name}})
	for _, claim := range claims {
		var clusters v1alpha1.VMClusterList
		if err := r.Client.List(ctx, &clusters, client.InNamespace(vm.Namespace), client.MatchingFields{byClaim: claim}); err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the VMClusters of a VM")
		}
		for i := range clusters.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&clusters.Items[i])})
		}
	}
	return requests
}

// settleClaims takes from a cluster the VMs and applications that an older object also claims.
func settleClaims(ctx context.Context, c client.Reader, cluster *policy.Cluster) error {
	here := client.InNamespace(cluster.Namespace)
	for _, vm := range cluster.Spec.VMs {
		_, rivals := policy.VMClaims(vm)
		for _, claim := range rivals {
			var others v1alpha1.VMClusterList
			if err := c.List(ctx, &others, here, client.MatchingFields{byClaim: claim}); err != nil {
				return err
			}
			if winner := oldest(cluster, others.Items); winner != cluster.Name {
				cluster.Lose(vm.Name, winner)
			}
		}
	}
	for i := range cluster.Apps {
		app := &cluster.Apps[i]
		for _, claim := range app.Claims() {
			var others v1alpha1.AppTuningList
			if err := c.List(ctx, &others, here, client.MatchingFields{byClaim: claim}); err != nil {
				return err
			}
			if winner := oldest(app, others.Items); winner != app.Name {
				app.Lose(claim, winner)
			}
		}
	}
	return nil
}

func oldest[T any, P interface {
	*T
	client.Object
}](winner client.Object, others []T) string {
	for i := range others {
		if other := P(&others[i]); policy.Older(other, winner) {
			winner = other
		}
	}
	return winner.GetName()
}
