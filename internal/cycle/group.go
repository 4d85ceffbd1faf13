package cycle

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
)

// group is one entry of spec.vms and the machines behind it.
type group struct {
	v1alpha1.VM

	platform Platform
	state    *record.VM
	// machines leaves out the stopped ones. It is empty if and only if fault is set.
	machines []platform.Machine
	fault    *fault.Fault

	// booting holds the replicas that do not serve yet, and joined is set when one has just begun to.
	booting []platform.Machine
	joined  bool
	// newMemberMemory is the least that a machine which is added or started would have, or zero.
	newMemberMemory int64
	// fleet is read only for a decision. promised is what this pass has asked for in new replicas.
	fleet    platform.Fleet
	promised resources.Size

	tenants  []*app
	settings []*setting
}

// size is the one size that stands for all machines. Those that CoTuner has sized speak for a pool,
// so that a new member at the template's size does not.
func (g *group) size() resources.Size {
	speakers := slices.DeleteFunc(slices.Clone(g.machines), func(m platform.Machine) bool { return !g.sized(m) })
	if len(speakers) == 0 {
		speakers = g.machines
	}
	size := speakers[0].Size
	for _, m := range speakers {
		size = size.Min(m.Size)
	}
	return size
}

func (g *group) sized(m platform.Machine) bool {
	_, found := g.state.Sized[m.Name]
	return found
}

// hasNewcomer reports whether a machine has joined a tuned pool at another size.
func (g *group) hasNewcomer() bool {
	return len(g.state.Sized) > 0 && slices.ContainsFunc(g.machines, func(m platform.Machine) bool {
		return !g.sized(m) && m.Size != g.size()
	})
}

// steady reports whether a machine runs at a size that is known and not changing.
func steady(m platform.Machine) bool {
	return m.Progress == platform.Settled || m.Progress == platform.Refused
}

// resizable includes a guest that fails its readiness check, which a shrink may have caused.
func resizable(m platform.Machine) bool { return steady(m) || m.Unready }

// unsteady says why the group cannot be measured now, or is nil.
func (g *group) unsteady() *fault.Fault { return g.unlessAll(steady) }

func (g *group) unlessAll(good func(platform.Machine) bool) *fault.Fault {
	for _, m := range g.machines {
		if !good(m) {
			return fault.New("VM"+fault.Reason(m.Progress), "%s: %s", m.Name, m.Detail)
		}
	}
	return g.fault
}

// fingerprint changes with anything that spoils a sample. It is empty while the group is not steady.
func (g *group) fingerprint() string {
	if g.unsteady() != nil {
		return ""
	}
	return g.each(func(m platform.Machine) string {
		cpu, memory := strconv.FormatInt(m.Size.CPU, 10), strconv.FormatInt(m.Size.Memory, 10)
		return m.Name + " " + m.Boot + " " + m.Host + "{" + cpu + " " + memory + "}"
	})
}

func (g *group) boots() string {
	return g.each(func(m platform.Machine) string { return m.Boot })
}

func (g *group) each(describe func(platform.Machine) string) string {
	parts := make([]string, len(g.machines))
	for i, m := range g.machines {
		parts[i] = describe(m)
	}
	return strings.Join(parts, ";")
}

// managed says which GitOps tool would revert a new size, or is nil.
func (g *group) managed() *fault.Fault {
	var why *fault.Fault
	for _, m := range g.machines {
		why = cmp.Or(why, g.managedIn(m.Shared))
	}
	return why
}

func (g *group) managedIn(shared gitops.Shared) *fault.Fault {
	if g.IgnoredByGitOps {
		return nil
	}
	return shared.Managed("ignoredByGitOps on " + g.Name)
}

func running(m platform.Machine) resources.Size { return m.Size }

// committed is what a machine holds or has been promised.
func committed(m platform.Machine) resources.Size { return m.Size.Max(m.Requested) }

func (g *group) total(size func(platform.Machine) resources.Size) resources.Size {
	var total resources.Size
	for _, m := range slices.Concat(g.machines, g.booting) {
		total = total.Plus(size(m))
	}
	return total
}

func (g *group) key(m platform.Machine) string { return g.Name + "/" + m.Name }
