package simulate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cli/manifest"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/policy"
	"cotuner.io/cotuner/internal/resources"
)

// standIns is a platform that only lists the VMs which stand in for selectors.
type standIns struct {
	platform.Platform

	vms []platform.Listing
}

func (s standIns) List(context.Context, string) ([]platform.Listing, error) { return s.vms, nil }

// Resolve gives each selector one stand-in VM, and says so. The first gets those that AppTunings name, if any.
func Resolve(ctx context.Context, p manifest.Policy) (_ *policy.Cluster, notes []string, err error) {
	if p.Selects() {
		var listed standIns
		p.Cluster = p.Cluster.DeepCopy()
		names := unlisted(p)
		for _, entry := range p.Cluster.Spec.VMs {
			if entry.Target().Selector == nil {
				continue
			}
			if len(names) == 0 {
				names = []string{entry.Name + "-stand-in"}
			}
			labels := map[string]string{"entry": entry.Name}
			entry.KubeVirt.Selector = &metav1.LabelSelector{MatchLabels: labels}
			for _, name := range names {
				listed.vms = append(listed.vms, platform.Listing{Name: name, Labels: labels})
			}
			notes = append(notes, fmt.Sprintf("With no cluster to select from, the selector of %s got only %s.",
				entry.Name, strings.Join(names, ", ")))
			names = nil
		}
		if p, err = p.FillSelectors(ctx, nil, platform.Set{v1alpha1.PlatformKubeVirt: listed}); err != nil {
			return nil, nil, err
		}
	}
	cluster, invalid := p.Resolve()
	if invalid != nil {
		return nil, nil, invalid
	}
	return cluster, notes, nil
}

// unlisted returns the VMs that AppTunings name and the VMCluster does not.
func unlisted(p manifest.Policy) (names []string) {
	for _, app := range p.Apps {
		names = append(names, app.Spec.VMs...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return slices.ContainsFunc(p.Cluster.Spec.VMs, func(vm v1alpha1.VM) bool {
			return vm.Name == name && vm.Target().Selector == nil
		})
	})
}

// firstSight is the size that a VM with relative bounds starts at, as far as its absolute bounds allow.
func firstSight(vm v1alpha1.VM) resources.Size {
	size := resources.Size{CPU: 4000, Memory: 8192}
	if vm.CPU != nil {
		size.CPU = min(max(size.CPU, 1000*vm.CPU.Min.Value()), max(vm.CPU.Max.MilliValue()/1000, 1)*1000)
	}
	if vm.Memory != nil {
		size.Memory = min(max(size.Memory, vm.Memory.Min.Value()>>20), vm.Memory.Max.Value()>>20)
	}
	return size
}

// fixBounds works out relative bounds, as the simulator needs absolute ones. It returns the sizes that they are of.
func fixBounds(cluster *policy.Cluster) (first map[string]resources.Size, notes []string) {
	first = map[string]resources.Size{}
	for i, vm := range cluster.Spec.VMs {
		if vm.Relative == nil {
			continue
		}
		first[vm.Name] = firstSight(vm)
		cluster.Spec.VMs[i] = policy.WithBounds(vm, first[vm.Name])
		cluster.Spec.VMs[i].Relative = nil
		notes = append(notes,
			fmt.Sprintf("VM %s has relative bounds, so it started at %s whatever --start says.", vm.Name, first[vm.Name]))
	}
	return first, notes
}
