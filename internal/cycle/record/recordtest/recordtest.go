// Package recordtest plants records, for tests and benchmarks.
package recordtest

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/policy"
)

// Edit changes the records of a VMCluster as if they were one. Its objects must have been through the API server.
func Edit(
	ctx context.Context, c client.Client, object *v1alpha1.VMCluster, apps []v1alpha1.AppTuning,
	edit func(*record.Record),
) error {
	cluster, invalid := policy.Resolve(object, apps)
	if invalid != nil {
		return invalid
	}
	store, err := record.Open(ctx, c, cluster)
	if err != nil {
		return err
	}
	if err := store.Regroup(ctx, cluster.Groups()); err != nil {
		return err
	}
	whole, err := record.Read(ctx, c, client.ObjectKeyFromObject(object))
	if err != nil {
		return err
	}
	edit(whole)
	for _, group := range cluster.Groups() {
		members := group.Members()
		stored, err := store.Load(ctx, members.ID())
		if err != nil {
			return err
		}
		part := whole.Part(members)
		part.Window, part.Savings = stored.Window, stored.Savings
		stored.Record = part
		if err := stored.Save(ctx); err != nil {
			return err
		}
	}
	return nil
}
