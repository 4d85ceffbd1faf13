package xen

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/survey"
	"cotuner.io/cotuner/internal/platform/xen/protocol"
	"cotuner.io/cotuner/internal/resources"
)

// Survey inspects the domains that match a selector.
func Survey(ctx context.Context, snapshot *survey.Snapshot, selector labels.Selector) ([]survey.VM, error) {
	var domains []*v1alpha1.XenDomain
	_, err := snapshot.Visit(ctx, survey.Kind{
		List:    &v1alpha1.XenDomainList{},
		Options: []client.ListOption{client.MatchingLabelsSelector{Selector: selector}},
		Without: "any Xen domains there are left out",
	}, func(domain client.Object) {
		snapshot.Keep(domain)
		domains = append(domains, domain.(*v1alpha1.XenDomain))
	})
	if err != nil || len(domains) == 0 {
		return nil, err
	}
	hostsKnown, err := snapshot.Visit(ctx, survey.Kind{
		List: &v1alpha1.XenHostList{}, WholeCluster: true,
		Without: "it is unknown whether the Xen hosts have room, and whether their reports are fresh",
	}, snapshot.Keep)
	if err != nil {
		return nil, err
	}
	found := make([]survey.VM, len(domains))
	for i, domain := range domains {
		found[i] = surveyDomain(ctx, snapshot, domain, hostsKnown)
	}
	return found, nil
}

func surveyDomain(ctx context.Context, snapshot client.Reader, domain *v1alpha1.XenDomain, hostsKnown bool) survey.VM {
	vm := survey.VM{
		NamespacedName: client.ObjectKeyFromObject(domain), Kind: "XenDomain", Size: protocol.Size(domain.Status.Size),
		Entry: v1alpha1.VM{Name: domain.Name, Xen: &v1alpha1.XenTarget{Domain: domain.Name}},
		// A host books each domain at its whole size.
		Obstacle: obstacle,
	}
	vm.Entry = survey.Bound(vm.Entry, vm.Size)
	found, err := (&Platform{Clock: clock.RealClock{}}).read(ctx, snapshot, vm.NamespacedName)
	if !hostsKnown && fault.ReasonOf(err) == fault.Forbidden {
		found, err = &report{domain: domain, host: &v1alpha1.XenHost{}}, nil
	}
	if err != nil {
		vm.Fault = fault.From(err, fault.InvalidSpec)
		return vm
	}
	machine := found.machine(vm.Entry)
	if !hostsKnown {
		machine.Spare = nil
	}
	vm.Machines = []platform.Machine{machine}
	return vm
}

// obstacle tells those that bound growth from those that bound a shrink.
func obstacle(m platform.Machine, size resources.Size) *fault.Fault {
	live := m.Limits.Live
	for _, candidate := range m.Obstacles {
		var hinders bool
		switch candidate.Reason {
		case "MaxVCPUs":
			hinders = size.CPU > live.Ceiling.CPU
		case "MaxMemory":
			hinders = size.Memory > live.Ceiling.Memory
		default:
			hinders = !live.Holds(size)
		}
		if hinders {
			return &candidate
		}
	}
	return nil
}
