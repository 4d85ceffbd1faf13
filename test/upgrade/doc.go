// Package upgrade lets release 0.1.0 tune in the lab, and upgrades it with helm in mid-change.
// Run it with make e2e-upgrade, which builds that release from the repository's history.
package upgrade
