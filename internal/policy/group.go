package policy

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
)

// What is learnt about a group within these limits still fits in its ConfigMaps.
const (
	MostGroupApps       = 128
	MostGroupVMs        = 128
	MostGroupParameters = 256
	// MostGroupUses counts each VM once for each application that lists it.
	MostGroupUses = 512
)

// Group is the applications that share VMs, with those VMs. A VM with no application is a group of its own.
type Group struct {
	Cluster *Cluster
	VMs     []v1alpha1.VM
	Apps    []App
}

// Members names the VMs and applications of a group, each sorted.
type Members struct {
	VMs  []string `json:"vms,omitempty"`
	Apps []string `json:"apps,omitempty"`
}

// ID is the same for as long as a group has the same members.
func (m Members) ID() string { return digest(m) }

// Members names what is in the group.
func (g Group) Members() (members Members) {
	for _, vm := range g.VMs {
		members.VMs = append(members.VMs, vm.Name)
	}
	for _, app := range g.Apps {
		members.Apps = append(members.Apps, app.Name)
	}
	slices.Sort(members.VMs)
	return members
}

// Groups divides the cluster, in the order of spec.vms. An application that names no known VM comes last, alone.
func (c *Cluster) Groups() []Group {
	position := make(map[string]int, len(c.Spec.VMs))
	// first has, for each VM, the position of the first VM of its group.
	first := make([]int, len(c.Spec.VMs))
	for i, vm := range c.Spec.VMs {
		position[vm.Name], first[i] = i, i
	}
	firstsOf := func(app App) (firsts []int) {
		for _, name := range app.Spec.VMs {
			if i, known := position[name]; known {
				firsts = append(firsts, first[i])
			}
		}
		return firsts
	}
	for _, app := range c.Apps {
		joined := firstsOf(app)
		for i := range first {
			if slices.Contains(joined, first[i]) {
				first[i] = slices.Min(joined)
			}
		}
	}

	groups := make([]Group, len(c.Spec.VMs))
	for i, vm := range c.Spec.VMs {
		groups[first[i]].Cluster = c
		groups[first[i]].VMs = append(groups[first[i]].VMs, vm)
	}
	for _, app := range c.Apps {
		if firsts := firstsOf(app); len(firsts) > 0 {
			groups[firsts[0]].Apps = append(groups[firsts[0]].Apps, app)
		} else {
			groups = append(groups, Group{Cluster: c, Apps: []App{app}})
		}
	}
	return slices.DeleteFunc(groups, func(g Group) bool { return g.Cluster == nil })
}

// Plain reports whether the group is one of many VMs without an application. Those of a cluster are measured at
// the same moment, and their records are saved only now and then while they rest.
func (g Group) Plain() bool {
	const many = 32
	return len(g.Apps) == 0 && len(g.Cluster.Spec.VMs) >= many
}

// Leaving reports whether the cluster or one of the applications waits, deleted, for its originals.
func (g Group) Leaving() bool {
	return g.Cluster.Leaving() || slices.ContainsFunc(g.Apps, func(app App) bool { return app.Leaving() })
}

// rejectExcess takes the newest applications out of each group that is too large.
func (c *Cluster) rejectExcess() {
	for _, group := range c.Groups() {
		slices.SortFunc(group.Apps, func(a, b App) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
		})
		var apps, parameters, uses int
		vms := sets.New[string]()
		for _, app := range group.Apps {
			added := sets.New(app.Spec.VMs...).Difference(vms)
			switch {
			case app.Fault != nil:
			case apps == MostGroupApps || len(vms)+len(added) > MostGroupVMs ||
				parameters+len(app.Parameters) > MostGroupParameters || uses+len(app.Spec.VMs) > MostGroupUses:
				c.app(app.Name).Reject(fault.New(fault.InvalidSpec,
					"applications that share VMs may number %d, with %d VMs, %d parameters and %d entries of spec.vms "+
						"in all, and this one is beyond that; merge AppTunings, or list fewer VMs or parameters",
					MostGroupApps, MostGroupVMs, MostGroupParameters, MostGroupUses))
			default:
				apps, parameters, uses = apps+1, parameters+len(app.Parameters), uses+len(app.Spec.VMs)
				vms.Insert(app.Spec.VMs...)
			}
		}
	}
}

func (c *Cluster) app(name string) *App {
	i, _ := slices.BinarySearchFunc(c.Apps, name, func(app App, name string) int { return cmp.Compare(app.Name, name) })
	return &c.Apps[i]
}
