package scaffold

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

// Entry is one VM or pool, with its bounds.
type Entry struct {
	v1alpha1.VM

	// Machine is the name of the object, and Now its size.
	Machine, Now string

	labels, podLabels labels.Set
	unusable          string
}

const notRunning = "it is not running"

func discover(ctx context.Context, api client.Reader, namespace string) ([]Entry, error) {
	declared, err := kubevirt.Catalog(ctx, api, client.InNamespace(namespace))
	if err != nil {
		return nil, err
	}
	var domains v1alpha1.XenDomainList
	if err := api.List(ctx, &domains, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var entries []Entry
	for _, vm := range declared {
		entries = append(entries, kubeVirtEntry(vm))
	}
	for _, domain := range domains.Items {
		entries = append(entries, xenEntry(domain))
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Machine, b.Machine) })
	return entries, nil
}

func kubeVirtEntry(vm kubevirt.Declared) Entry {
	// KubeVirt plugs memory only into a guest that booted with 1Gi.
	span := around(vm.Size, resources.Size{CPU: vm.Step.CPU, Memory: max(vm.Step.Memory, memoryStep)}, 1024)
	span.Floor = span.Floor.Max(vm.Least).Min(vm.Size)
	entry := newEntry(cmp.Or(vm.Target.Pool, vm.Target.VirtualMachine), vm.Size, span)
	entry.KubeVirt, entry.labels, entry.podLabels = &vm.Target, vm.Labels, vm.PodLabels
	const mostInstancetypes = 32
	// From a smaller one, KubeVirt's default ceilings would not let the VM grow live to the top of its bounds.
	span.Floor = span.Floor.Max(resources.Size{CPU: vm.Size.CPU / 2, Memory: vm.Size.Memory / 2})
	for _, name := range slices.Sorted(maps.Keys(vm.Series)) {
		if span.Holds(vm.Series[name]) && len(vm.Target.Instancetypes) < mostInstancetypes {
			entry.KubeVirt.Instancetypes = append(entry.KubeVirt.Instancetypes, name)
		}
	}
	switch {
	case !vm.Running:
		entry.unusable = notRunning
	case vm.Size.CPU == 0:
		entry.unusable = "its instancetype cannot be read"
	}
	return entry
}

func xenEntry(domain v1alpha1.XenDomain) Entry {
	size := protocol.Size(domain.Status.Size)
	span := around(size, resources.Size{CPU: 100, Memory: memoryStep}, 512)
	if ceiling := domain.Status.Ceiling; ceiling != nil {
		span.Ceiling = span.Ceiling.Min(protocol.Size(ceiling)).Max(size)
	}
	entry := newEntry(domain.Name, size, span)
	entry.Xen, entry.labels = &v1alpha1.XenTarget{Domain: domain.Name}, domain.Labels
	if domain.Status.State != v1alpha1.XenDomainRunning || size.CPU == 0 {
		entry.unusable = notRunning
	}
	return entry
}

const memoryStep = 128

// around bounds a VM from a quarter of its size to twice that.
func around(size, step resources.Size, leastMemory int64) resources.Span {
	quarter := func(amount, step int64) int64 { return (amount + 4*step - 1) / (4 * step) * step }
	floor := resources.Size{
		CPU: quarter(size.CPU, step.CPU), Memory: max(quarter(size.Memory, step.Memory), leastMemory),
	}
	const mostCPU = 1024_000
	ceiling := resources.Size{CPU: min(2*size.CPU, mostCPU), Memory: 2 * size.Memory}
	return resources.Span{Floor: floor.Min(size), Ceiling: ceiling}
}

func newEntry(machine string, size resources.Size, span resources.Span) Entry {
	low, high := span.Floor.Quantities(), span.Ceiling.Quantities()
	entry := Entry{Machine: machine, Now: size.String()}
	entry.CPU = &v1alpha1.Bounds{Min: low.CPU, Max: high.CPU}
	const leastBound = 64
	if size.Memory >= leastBound {
		entry.Memory = &v1alpha1.Bounds{Min: low.Memory, Max: high.Memory}
	}
	return entry
}
