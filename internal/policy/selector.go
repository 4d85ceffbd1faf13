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
// gets. others are the VMClusters of the namespace. A VM goes to an entry that names it. Failing that it goes to
// a selector: of a VMCluster in mode Auto before one that recommends, of the older VMCluster, and of the first entry.
// What only an edit can mend gives a *fault.Fault with the reason InvalidSpec.
func Select(
	ctx context.Context, object *v1alpha1.VMCluster, others []v1alpha1.VMCluster, platforms platform.Set,
) (*v1alpha1.VMCluster, error) {
	named, stronger := sets.New[string](), []labels.Selector{}
	names := sets.New[string]()
	for _, vm := range object.Spec.VMs {
		claims, _ := VMClaims(vm)
		named.Insert(claims...)
		if vm.Target().Selector == nil {
			names.Insert(vm.Name)
		}
	}
	for i := range others {
		if other := &others[i]; other.Name != object.Name {
			stronger = append(stronger, rivalsOf(other, object, named)...)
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
		selector, err := metav1.LabelSelectorAsSelector(entry.Target().Selector)
		if err != nil {
			return nil, fault.New(fault.InvalidSpec, "spec.vms: the selector of %s: %v", entry.Name, err)
		}
		candidates, err := candidatesFor(ctx, platforms.Of(entry), object.Namespace)
		if err != nil {
			return nil, err
		}
		for _, candidate := range candidates {
			matches := func(s labels.Selector) bool { return s.Matches(labels.Set(candidate.Labels)) }
			taken := named.Has(machineClaim(entry.Target().Platform, candidate.Name))
			if matches(selector) && !taken && !slices.ContainsFunc(stronger, matches) {
				vm := entryFor(entry, candidate.Name, names)
				selected.Spec.VMs = append(selected.Spec.VMs, vm)
				byEntry[entry.Name] = append(byEntry[entry.Name], vm.Name)
			}
		}
		stronger = append(stronger, selector)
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

// rivalsOf adds what another VMCluster names to named, and returns those of its selectors that go before object's.
func rivalsOf(other, object *v1alpha1.VMCluster, named sets.Set[string]) (stronger []labels.Selector) {
	wins := Older(other, object)
	if other.Spec.Mode != object.Spec.Mode {
		wins = other.Spec.Mode == v1alpha1.ModeAuto
	}
	for _, vm := range other.Spec.VMs {
		claims, _ := VMClaims(vm)
		named.Insert(claims...)
		if vm.Target().Selector == nil || !wins {
			continue
		}
		// One that is not valid stops its own VMCluster, and takes nothing.
		if selector, err := metav1.LabelSelectorAsSelector(vm.Target().Selector); err == nil {
			stronger = append(stronger, selector)
		}
	}
	return stronger
}

// entryFor is a selector's entry for one VM. It has the VM's name, unless a named entry has that already.
func entryFor(entry v1alpha1.VM, name string, taken sets.Set[string]) v1alpha1.VM {
	vm := entry
	vm.Name = name
	if taken.Has(name) {
		vm.Name = entry.Name + ":" + name
	}
	vm.KubeVirt = &v1alpha1.KubeVirtTarget{VirtualMachine: name, Instancetypes: entry.KubeVirt.Instancetypes}
	if vm.CPU == nil && vm.Memory == nil && vm.Relative == nil {
		vm.Relative = WidestBounds()
	}
	return vm
}
