// Package soak runs the VMCluster reconciler for many intervals against a real API server and the KubeVirt
// stand-in, with seeded faults, and checks the safety rules after every reconcile.
//
// Time is simulated, so that a 90 s interval costs no more than its API calls. The applications and the answers
// of Prometheus come from internal/sim; their live routes are real HTTP.
package soak
