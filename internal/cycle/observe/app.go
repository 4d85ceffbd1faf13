package observe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cotuner.io/cotuner/internal/application"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
)

// App is one AppTuning as it was found.
type App struct {
	policy.App

	Group      *Group
	Session    *application.Session
	State      *record.App
	VMs        []*VM
	Parameters []*Parameter
}

// Edited reports whether the record has yet to take in an edit that concerns the application.
func (a *App) Edited() bool {
	return a.Fault == nil && a.State.Revision != a.Group.Cluster.AppRevision(a.App)
}

// Blocked says why the application cannot be tuned at all, or is nil.
func (a *App) Blocked() *fault.Fault {
	for _, vm := range a.VMs {
		if vm.Fault != nil && a.Fault == nil {
			return vm.Fault.About("VM " + vm.Name)
		}
	}
	return a.Fault
}

// Disturbed reports whether a change is under way on one of the application's VMs.
func (a *App) Disturbed() bool {
	return slices.ContainsFunc(a.VMs, func(vm *VM) bool { return vm.Has((*record.Operation).UnderWay) })
}

// unverified says why a sample taken now would be of an unknown configuration, or is nil.
func (a *App) unverified() *fault.Fault {
	why := a.Blocked()
	for _, vm := range a.VMs {
		why = cmp.Or(why, vm.Unsteady())
	}
	for _, p := range a.Parameters {
		why = cmp.Or(why, p.unverified().About(p.Name))
	}
	if why == nil && a.Disturbed() {
		return fault.New(fault.Applying, "a change is under way")
	}
	return why
}

// fingerprint changes with anything that spoils a sample. It is empty while the configuration is not verified.
func (a *App) fingerprint() string {
	if a.unverified() != nil {
		return ""
	}
	var parts []string
	for _, vm := range a.VMs {
		parts = append(parts, vm.fingerprint())
	}
	for _, p := range a.Parameters {
		parts = append(parts, p.On.each(func(m platform.Machine) string {
			return strconv.FormatInt(p.Running[m.Name].Value, 10)
		}))
	}
	return checksum(strings.Join(parts, "|"))
}

// checksum keeps the record small, however many machines a VM has.
func checksum(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}
