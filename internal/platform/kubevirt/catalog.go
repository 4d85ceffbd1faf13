package kubevirt

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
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
	// Least is what its preference requires.
	Least resources.Size
	// Series holds the sizes of its instancetype and of those that differ from it in nothing else.
	Series map[string]resources.Size

	// vm has the spec, and the managed fields unless it is a pool's template.
	vm *virtv1.VirtualMachine
	// vmi is nil, and preference empty, if there is none or it may not be read.
	vmi        *virtv1.VirtualMachineInstance
	preference preference
	// installation is empty if it may not be read, which stands for KubeVirt's defaults.
	installation *virtv1.KubeVirt
}

// catalog holds the lists that Catalog reads.
type catalog struct {
	vms                virtv1.VirtualMachineList
	vmis               virtv1.VirtualMachineInstanceList
	pools              poolv1.VirtualMachinePoolList
	instancetypes      instancetypev1.VirtualMachineInstancetypeList
	clusterTypes       instancetypev1.VirtualMachineClusterInstancetypeList
	preferences        instancetypev1.VirtualMachinePreferenceList
	clusterPreferences instancetypev1.VirtualMachineClusterPreferenceList
	installations      virtv1.KubeVirtList
}

func (c *catalog) read(ctx context.Context, api client.Reader, options []client.ListOption) error {
	var lists errgroup.Group
	optional := func(list client.ObjectList, options ...client.ListOption) {
		lists.Go(func() error {
			if err := api.List(ctx, list, options...); !meta.IsNoMatchError(err) && !apierrors.IsForbidden(err) {
				return err
			}
			return nil
		})
	}
	ownNamespace := client.InNamespace(new(client.ListOptions).ApplyOptions(options).Namespace)
	optional(&c.vmis, ownNamespace)
	optional(&c.instancetypes, ownNamespace)
	optional(&c.preferences, ownNamespace)
	optional(&c.clusterTypes)
	optional(&c.clusterPreferences)
	optional(&c.installations)
	optional(&c.pools, options...)
	if err := cmp.Or(api.List(ctx, &c.vms, options...), lists.Wait()); !meta.IsNoMatchError(err) {
		return err
	}
	return nil
}

// Catalog lists the pools of a namespace and the VMs outside them. It is empty where KubeVirt is not installed.
func Catalog(ctx context.Context, api client.Reader, options ...client.ListOption) ([]Declared, error) {
	var c catalog
	if err := c.read(ctx, api, options); err != nil {
		return nil, err
	}
	vmis := map[types.UID]*virtv1.VirtualMachineInstance{}
	for i := range c.vmis.Items {
		if owner := metav1.GetControllerOfNoCopy(&c.vmis.Items[i]); owner != nil && !c.vmis.Items[i].IsFinal() {
			vmis[owner.UID] = &c.vmis.Items[i]
		}
	}

	var all []Declared
	add := func(declared Declared) {
		if declared.vm.Spec.Template != nil {
			all = append(all, c.complete(declared))
		}
	}
	for _, pool := range c.pools.Items {
		if template := pool.Spec.VirtualMachineTemplate; template != nil {
			member := &virtv1.VirtualMachine{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			member.Namespace, member.Labels = pool.Namespace, labels.Merge(member.Labels, pool.Labels)
			target := v1alpha1.KubeVirtTarget{Pool: pool.Name}
			add(Declared{Target: target, Running: pool.Status.Replicas > 0, vm: member})
		}
	}
	for i := range c.vms.Items {
		vm := &c.vms.Items[i]
		if owner := metav1.GetControllerOfNoCopy(vm); owner == nil || owner.Kind != poolv1.VirtualMachinePoolKind {
			target := v1alpha1.KubeVirtTarget{VirtualMachine: vm.Name}
			add(Declared{Target: target, Running: vm.Status.Created, vm: vm, vmi: vmis[vm.UID]})
		}
	}
	return all, nil
}

// complete fills in what follows from the VM.
func (c *catalog) complete(d Declared) Declared {
	d.installation, d.preference = &virtv1.KubeVirt{}, c.preferenceOf(d.vm)
	if len(c.installations.Items) > 0 {
		d.installation = &c.installations.Items[0]
	}
	d.Labels, d.PodLabels, d.OptOut = d.vm.Labels, d.vm.Spec.Template.ObjectMeta.Labels, platform.OptOutOf(d.vm)
	s := d.state(v1alpha1.VM{})
	d.Size, d.Step, d.Least = s.size, s.step(), d.preference.least()
	if matcher := d.vm.Spec.Instancetype; matcher != nil {
		d.Series = seriesOf(matcher.Name, c.instancetypesOf(d.vm))
		d.Size = d.Series[matcher.Name]
	}
	return d
}

func (c *catalog) instancetypesOf(vm *virtv1.VirtualMachine) map[string]instancetypev1.VirtualMachineInstancetypeSpec {
	known := map[string]instancetypev1.VirtualMachineInstancetypeSpec{}
	if !isKind(vm.Spec.Instancetype.Kind, instancetype.SingularResourceName) {
		for i := range c.clusterTypes.Items {
			known[c.clusterTypes.Items[i].Name] = c.clusterTypes.Items[i].Spec
		}
		return known
	}
	for _, item := range c.instancetypes.Items {
		if item.Namespace == vm.Namespace {
			known[item.Name] = item.Spec
		}
	}
	return known
}

func (c *catalog) preferenceOf(vm *virtv1.VirtualMachine) preference {
	switch matcher := vm.Spec.Preference; {
	case matcher == nil:
	case isKind(matcher.Kind, instancetype.SingularPreferenceResourceName):
		for _, item := range c.preferences.Items {
			if item.Namespace == vm.Namespace && item.Name == matcher.Name {
				return preference(item.Spec)
			}
		}
	default:
		for _, item := range c.clusterPreferences.Items {
			if item.Name == matcher.Name {
				return preference(item.Spec)
			}
		}
	}
	return preference{}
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
