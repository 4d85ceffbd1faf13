// Package soak runs the VMCluster reconciler for many intervals against a real API server and the KubeVirt
// stand-in, with seeded faults. It checks the safety rules by what reaches VMs, files and servers.
//
// The tenants share the nodes, the disruption limits and one simulated clock, and each has a shard of the operator to
// itself. The applications and the answers of Prometheus come from internal/sim; their live routes are real HTTP.
package soak
