// Package sizing tests what becomes of VMs over days and weeks. Each test runs the operator's own loop in a
// simulated world, at the default interval and with the default history.required.
package sizing
