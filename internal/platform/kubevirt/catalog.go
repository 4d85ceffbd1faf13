package kubevirt

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// Declared is a VM or a pool as its manifest states it. Reading it takes no cache and no right to see nodes.
type Declared struct {
	Target  v1alpha1.KubeVirtTarget
	Running bool
	OptOut  platform.OptOut
	// Labels are its own, and PodLabels those that Services select it by.
	Labels, PodLabels map[string]string
	// Size lacks a resource that the manifest leaves open.
	Size, Step resources.Size
	// Series holds the sizes of its instancetype and of those that differ from it in nothing else.
	Series map[string]resources.Size

	// vm has the spec, and the managed fields unless it is a pool's template.
	vm *virtv1.VirtualMachine
	// installation is empty if it may not be read, which stands for KubeVirt's defaults.
	installation *virtv1.KubeVirt
}

// Catalog lists the pools of a namespace and the VMs outside them. It is empty where KubeVirt is not installed.
func Catalog(ctx context.Context, api client.Reader, options ...client.ListOption) ([]Declared, error) {
	var (
		vms           virtv1.VirtualMachineList
		pools         poolv1.VirtualMachinePoolList
		local         instancetypev1.VirtualMachineInstancetypeList
		clusterWide   instancetypev1.VirtualMachineClusterInstancetypeList
		installations virtv1.KubeVirtList
		lists         errgroup.Group
		ownNamespace  = client.InNamespace(new(client.ListOptions).ApplyOptions(options).Namespace)
	)
	optional := func(err error) error {
		if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
			return nil
		}
		return err
	}
	lists.Go(func() error { return optional(api.List(ctx, &local, ownNamespace)) })
	lists.Go(func() error { return optional(api.List(ctx, &clusterWide)) })
	lists.Go(func() error { return optional(api.List(ctx, &installations)) })
	lists.Go(func() error { return optional(api.List(ctx, &pools, options...)) })
	if err := cmp.Or(api.List(ctx, &vms, options...), lists.Wait()); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	known := map[bool]map[string]instancetypev1.VirtualMachineInstancetypeSpec{true: {}, false: {}}
	for _, item := range local.Items {
		known[true][item.Name] = item.Spec
	}
	for _, item := range clusterWide.Items {
		known[false][item.Name] = item.Spec
	}

	installation := &virtv1.KubeVirt{}
	if len(installations.Items) > 0 {
		installation = &installations.Items[0]
	}

	var all []Declared
	add := func(target v1alpha1.KubeVirtTarget, vm *virtv1.VirtualMachine, running bool) {
		spec := &vm.Spec
		if spec.Template == nil {
			return
		}
		s := state{template: spec.Template.Spec}
		declared := Declared{
			Target: target, Running: running, Size: sizeOf(&s.template.Domain), Step: s.step(),
			Labels: vm.Labels, PodLabels: spec.Template.ObjectMeta.Labels,
			OptOut: platform.OptOutOf(vm), vm: vm, installation: installation,
		}
		if matcher := spec.Instancetype; matcher != nil {
			declared.Series = seriesOf(matcher.Name, known[isKind(matcher.Kind, instancetype.SingularResourceName)])
			declared.Size = declared.Series[matcher.Name]
		}
		all = append(all, declared)
	}
	for _, pool := range pools.Items {
		if template := pool.Spec.VirtualMachineTemplate; template != nil {
			member := &virtv1.VirtualMachine{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			member.Labels = labels.Merge(member.Labels, pool.Labels)
			add(v1alpha1.KubeVirtTarget{Pool: pool.Name}, member, pool.Status.Replicas > 0)
		}
	}
	for i := range vms.Items {
		vm := &vms.Items[i]
		if owner := metav1.GetControllerOfNoCopy(vm); owner == nil || owner.Kind != poolv1.VirtualMachinePoolKind {
			add(v1alpha1.KubeVirtTarget{VirtualMachine: vm.Name}, vm, vm.Status.Created)
		}
	}
	return all, nil
}

func seriesOf(name string, known map[string]instancetypev1.VirtualMachineInstancetypeSpec) map[string]resources.Size {
	own, found := known[name]
	series := map[string]resources.Size{}
	for other, spec := range known {
		if found && equality.Semantic.DeepEqual(withoutSize(own), withoutSize(spec)) {
			series[other] = instancetypeSize(spec)
		}
	}
	return series
}

// SizePatch returns the merge patch for a VM's spec that gives it a size, in the resources that the entry bounds.
// It states them even where the live object has them already, as the manifest in Git may not.
func (d Declared) SizePatch(entry v1alpha1.VM, size resources.Size) (json.RawMessage, error) {
	type requirements struct {
		Requests map[string]string `json:"requests"`
	}
	var patch struct {
		Instancetype *virtv1.InstancetypeMatcher `json:"instancetype,omitempty"`
		Template     struct {
			Spec struct {
				Domain struct {
					CPU       *virtv1.CPU    `json:"cpu,omitempty"`
					Memory    *virtv1.Memory `json:"memory,omitempty"`
					Resources *requirements  `json:"resources,omitempty"`
				} `json:"domain"`
			} `json:"spec"`
		} `json:"template,omitzero"`
	}
	if matcher := d.vm.Spec.Instancetype; matcher != nil {
		for _, name := range slices.Concat([]string{matcher.Name}, entry.KubeVirt.Instancetypes) {
			if d.Series[name] == size {
				patch.Instancetype = &virtv1.InstancetypeMatcher{Name: name}
				return json.Marshal(patch)
			}
		}
		return nil, fmt.Errorf("no listed instancetype has its size; list in kubevirt.instancetypes one of %v",
			slices.Sorted(maps.Keys(d.Series)))
	}
	domain, stated := &patch.Template.Spec.Domain, d.vm.Spec.Template.Spec.Domain.Resources
	ceilings := d.ceilings(entry, size)
	if entry.CPU != nil {
		domain.CPU = &virtv1.CPU{Sockets: uint32(size.CPU / d.Step.CPU), MaxSockets: cpuOf(ceilings).MaxSockets}
	}
	if entry.Memory != nil {
		domain.Memory = &virtv1.Memory{Guest: quantity(size.Memory), MaxGuest: memoryOf(ceilings).MaxGuest}
		// KubeVirt refuses a guest with less memory than its request.
		request := mebibytes(stated.Requests.Memory())
		if request > size.Memory || request == d.Size.Memory && stated.Limits.Memory().IsZero() {
			domain.Resources = &requirements{Requests: map[string]string{"memory": domain.Memory.Guest.String()}}
		}
	}
	return json.Marshal(patch)
}

// ceilings returns the VM's domain with the ceilings that go with a size. Changing them takes a restart, so they
// stay as they are for a size that may be reached without one.
func (d Declared) ceilings(entry v1alpha1.VM, size resources.Size) *virtv1.DomainSpec {
	s := &state{target: entry, installation: d.installation, vm: d.vm, template: d.vm.Spec.Template.Spec, size: d.Size}
	// With no size requested, resized states both resources, as the patch does.
	domain := &s.resized(size).Spec.Template.Spec.Domain
	stated := ceilingsOf(domain)
	grows := resources.Span{Floor: d.Size, Ceiling: resources.Size{
		CPU: cmp.Or(stated.CPU, unbounded), Memory: cmp.Or(stated.Memory, unbounded),
	}}
	if !grows.Holds(size) {
		setCeilings(domain, s.nextCeilings(domain))
	}
	return domain
}
