package manifest

import (
	"context"
	"slices"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
)

// Selects reports whether the policy needs FillSelectors before it can be resolved.
func (p Policy) Selects() bool { return p.Cluster != nil && policy.Selects(p.Cluster) }

// FillSelectors returns the policy with an entry for each VM that its selectors get, which the other VMClusters of
// its namespace have a say in.
func (p Policy) FillSelectors(ctx context.Context, all []v1alpha1.VMCluster, platforms platform.Set) (Policy, error) {
	if !p.Selects() {
		return p, nil
	}
	elsewhere := func(other v1alpha1.VMCluster) bool { return other.Namespace != p.Key.Namespace }
	filled, err := policy.Select(ctx, p.Cluster, slices.DeleteFunc(slices.Clone(all), elsewhere), platforms)
	if err != nil {
		return p, err
	}
	p.Cluster = filled
	return p, nil
}
