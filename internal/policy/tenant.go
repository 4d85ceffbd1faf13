package policy

import (
	"net/netip"
	"slices"

	"cotuner.io/cotuner/internal/fault"
)

// Leave is what the administrator allows tenants beyond the rights that they have themselves.
type Leave struct {
	// Placement names the namespaces whose VMs may be moved.
	Placement []string
	// Networks holds, by namespace, the networks on which no other tenant has an address.
	Networks map[string][]netip.Prefix
}

// Tenant marks a policy whose author is not trusted beyond its namespace.
type Tenant struct {
	networks []netip.Prefix
}

// Owns reports whether the administrator has said that an address is the tenant's.
func (t *Tenant) Owns(address netip.Addr) bool {
	return slices.ContainsFunc(t.networks, func(network netip.Prefix) bool { return network.Contains(address) })
}

// Confine makes the policy a tenant's. Placement without leave is dropped, so that the VMs are still tuned.
func (c *Cluster) Confine(leave Leave) {
	c.Tenant = &Tenant{networks: leave.Networks[c.Namespace]}
	if c.Spec.Placement != nil && !slices.Contains(leave.Placement, c.Namespace) {
		c.Spec.Placement = nil
		c.PlacementRefused = fault.New("PlacementNotAllowed",
			"nothing is moved, as the chart's tenancy.placement does not list namespace %s; "+
				"ask the administrator, or remove spec.placement", c.Namespace)
	}
}
