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

// wake finds the clusters that list a machine or its pool, and has its group looked at.
func (r *VMClusterReconciler) wake(
	ctx context.Context, namespace string, machine v1alpha1.VM,
) (requests []reconcile.Request) {
	_, claims := policy.VMClaims(machine)
	for _, claim := range append(claims, policy.SelectorClaim(machine.Target().Platform)) {
		var clusters v1alpha1.VMClusterList
		if err := listClaimants(ctx, r.Client, &clusters, namespace, claim); err != nil {
			log.FromContext(ctx).Error(err, "Cannot list the VMClusters of a VM")
		}
		for i := range clusters.Items {
			cluster := client.ObjectKeyFromObject(&clusters.Items[i])
			r.Groups.Wake(cluster, machine)
			requests = append(requests, reconcile.Request{NamespacedName: cluster})
		}
	}
	return requests
}

// listClaimants fills a list that must only be read, as its items are the cache's own.
func listClaimants(ctx context.Context, c client.Reader, list client.ObjectList, namespace, claim string) error {
	return c.List(ctx, list,
		client.InNamespace(namespace), client.MatchingFields{byClaim: claim}, client.UnsafeDisableDeepCopy)
}

// settleClaims takes from a cluster the VMs and applications that an older object also claims.
func settleClaims(ctx context.Context, c client.Reader, cluster *policy.Cluster) error {
	for _, vm := range cluster.Spec.VMs {
		_, rivals := policy.VMClaims(vm)
		for _, claim := range rivals {
			var others v1alpha1.VMClusterList
			if err := listClaimants(ctx, c, &others, cluster.Namespace, claim); err != nil {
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
			if err := listClaimants(ctx, c, &others, cluster.Namespace, claim); err != nil {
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
