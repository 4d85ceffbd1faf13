package policy

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// MostVMs bounds one VMCluster once its selectors are filled in.
const MostVMs = 2000

// Selects reports whether a VMCluster has an entry with a selector.
func Selects(object *v1alpha1.VMCluster) bool {
	return slices.ContainsFunc(object.Spec.VMs, func(vm v1alpha1.VM) bool { return vm.Target().Selector != nil })
}

// Select returns a copy of a VMCluster in which each entry with a selector has given way to one for each VM that it
// gets. others are the VMClusters of the namespace. A VM goes to an entry that names it, or else as Selectors says.
// What only an edit can mend gives a *fault.Fault with the reason InvalidSpec.
func Select(
	ctx context.Context, object *v1alpha1.VMCluster, others []v1alpha1.VMCluster, platforms platform.Set,
) (*v1alpha1.VMCluster, error) {
	all := slices.DeleteFunc(slices.Clone(others), func(c v1alpha1.VMCluster) bool { return c.Name == object.Name })
	all = append(all, *object)
	selectors, named, names := SelectorsOf(all), sets.New[string](), sets.New[string]()
	for _, cluster := range all {
		for _, vm := range cluster.Spec.VMs {
			claims, _ := VMClaims(vm)
			named.Insert(claims...)
			if cluster.Name == object.Name && vm.Target().Selector == nil {
				names.Insert(vm.Name)
			}
		}
	}

	selected := object.DeepCopy()
	declared := selected.Spec.VMs
	selected.Spec.VMs = nil
	byEntry := map[string][]string{}
	for _, entry := range declared {
		if entry.Target().Selector == nil {
			selected.Spec.VMs = append(selected.Spec.VMs, entry)
			continue
		}
		if _, err := metav1.LabelSelectorAsSelector(entry.Target().Selector); err != nil {
			return nil, fault.New(fault.InvalidSpec, "spec.vms: the selector of %s: %v", entry.Name, err)
		}
		candidates, err := candidatesFor(ctx, platforms.Of(entry), object.Namespace)
		if err != nil {
			return nil, err
		}
		for _, candidate := range candidates {
			cluster, winner := selectors.Match(candidate.Labels)
			taken := named.Has(machineClaim(entry.Target().Platform, candidate.Name))
			if !taken && winner == entry.Name && cluster.Name == object.Name {
				vm := entryFor(entry, candidate.Name, names)
				selected.Spec.VMs = append(selected.Spec.VMs, vm)
				byEntry[entry.Name] = append(byEntry[entry.Name], vm.Name)
			}
		}
	}
	if count := len(selected.Spec.VMs); count > MostVMs {
		return nil, fault.New("TooManyVMs",
			"spec.vms covers %d VMs, and one VMCluster may have %d; divide them among several", count, MostVMs)
	}
	selectInFreezes(selected.Spec.Freezes, byEntry)
	return selected, nil
}

func candidatesFor(ctx context.Context, source platform.Platform, namespace string) ([]platform.Listing, error) {
	lister, lists := source.(platform.Lister)
	if !lists {
		return nil, fault.New(fault.InvalidSpec, "spec.vms: this platform has no selectors; name each VM")
	}
	candidates, err := lister.List(ctx, namespace)
	slices.SortFunc(candidates, func(a, b platform.Listing) int { return cmp.Compare(a.Name, b.Name) })
	return candidates, err
}

// Selectors are those of a namespace in the order in which they get VMs: those with more terms first, then those of
// the older VMCluster, then as they are listed. Modes play no part, or stopping one policy would start another.
type Selectors []selector

type selector struct {
	labels.Selector

	terms   int
	cluster *v1alpha1.VMCluster
	entry   string
}

// SelectorsOf orders the selectors of some VMClusters.
func SelectorsOf(clusters []v1alpha1.VMCluster) (all Selectors) {
	for i := range clusters {
		for _, vm := range clusters[i].Spec.VMs {
			written := vm.Target().Selector
			// One that is not valid stops its own VMCluster, and takes nothing.
			if parsed, err := metav1.LabelSelectorAsSelector(written); written != nil && err == nil {
				terms := len(written.MatchLabels) + len(written.MatchExpressions)
				all = append(all, selector{Selector: parsed, terms: terms, cluster: &clusters[i], entry: vm.Name})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b selector) int {
		switch {
		case a.terms != b.terms || a.cluster == b.cluster:
			return cmp.Compare(b.terms, a.terms)
		case Older(a.cluster, b.cluster):
			return -1
		}
		return 1
	})
	return all
}

// Match returns the VMCluster and the entry that get a VM with these labels, if any does.
func (s Selectors) Match(set labels.Set) (cluster *v1alpha1.VMCluster, entry string) {
	for _, candidate := range s {
		if candidate.Matches(set) {
			return candidate.cluster, candidate.entry
		}
	}
	return nil, ""
}

// entryFor is a selector's entry for one VM. It has the VM's name, unless a named entry has that already.
func entryFor(entry v1alpha1.VM, name string, taken sets.Set[string]) v1alpha1.VM {
	vm := entry
	vm.Name, vm.Selected = name, true
	if taken.Has(name) {
		vm.Name = entry.Name + ":" + name
	}
	vm.KubeVirt = &v1alpha1.KubeVirtTarget{VirtualMachine: name, Instancetypes: entry.KubeVirt.Instancetypes}
	if vm.CPU == nil && vm.Memory == nil && vm.Relative == nil {
		vm.Relative = WidestBounds()
	}
	return vm
}
