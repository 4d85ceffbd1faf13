package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/registry"
	"cotuner.io/cotuner/internal/policy"
)

// onlyPolicy is for a command that takes one.
func onlyPolicy(policies []manifest.Policy) (manifest.Policy, error) {
	if len(policies) > 1 {
		return manifest.Policy{},
			fmt.Errorf("there are %d VMClusters; name one of %s", len(policies), manifest.Names(policies))
	}
	return policies[0], nil
}

// resolveOne returns the only policy, with the VMs that its selectors get now.
func (c *connection) resolveOne(ctx context.Context, policies []manifest.Policy) (*policy.Cluster, error) {
	p, err := onlyPolicy(policies)
	if err == nil && p.Selects() {
		p, err = c.fillSelectors(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	cluster, invalid := p.Resolve()
	if invalid != nil {
		return nil, invalid
	}
	return cluster, nil
}

func (c *connection) fillSelectors(ctx context.Context, p manifest.Policy) (manifest.Policy, error) {
	var neighbours v1alpha1.VMClusterList
	if err := c.api.List(ctx, &neighbours, client.InNamespace(p.Key.Namespace)); err != nil {
		return p, err
	}
	ctx, stopCaches := context.WithCancel(ctx)
	defer stopCaches()
	platforms, err := c.platformsOf(ctx, p.Key.Namespace)
	if err != nil {
		return p, err
	}
	return p.FillSelectors(ctx, neighbours.Items, platforms)
}

// withAllVMs adds to a large policy's status the VMs that only its record has.
func (c *connection) withAllVMs(command *cobra.Command, p manifest.Policy) manifest.Policy {
	if p.Cluster == nil || !manifest.Abridged(p.Cluster.Status) {
		return p
	}
	stored, err := manifest.Record(command.Context(), c.api, p.Cluster)
	if err != nil {
		command.PrintErrf("The figures of VMCluster %s are of only %d of its %d VMs: %v.\n",
			p.Key.Name, len(p.Cluster.Status.VMs), p.Cluster.Status.VMCount, err)
		return p
	}
	p.Cluster = p.Cluster.DeepCopy()
	p.Cluster.Status.VMs = manifest.AllVMs(p.Cluster.Status, stored)
	return p
}

// platformsOf reads some namespaces, or all for none. Its caches last as long as ctx.
func (c *connection) platformsOf(ctx context.Context, namespaces ...string) (platform.Set, error) {
	return registry.New(ctx, registry.Access{Config: c.config, Namespaces: namespaces, Client: c.api, Fresh: c.api})
}
