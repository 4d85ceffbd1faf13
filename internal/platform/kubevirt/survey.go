package kubevirt

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform/survey"
	"cotuner.io/cotuner/internal/resources"
)

// surveyor runs the platform's own inspection on a snapshot, in place of its caches.
type surveyor struct {
	*survey.Snapshot

	platform *Platform
	// selected holds the VMs and pools that match the selector.
	selected sets.Set[types.UID]
	// namespaces are those with a VM that does.
	namespaces []string
	// members holds the VMs of each pool that is known.
	members map[types.UID][]*virtv1.VirtualMachine
	// series holds the sizes in the series of each instancetype that a VM has.
	series map[types.NamespacedName]map[string]resources.Size
	// roomKnown means that all nodes and pods were seen.
	roomKnown bool
}

// Survey inspects the VMs that match a selector. A pool stands for its members, and matches if one of them does.
func Survey(ctx context.Context, snapshot *survey.Snapshot, selector labels.Selector) ([]survey.VM, error) {
	s := &surveyor{
		Snapshot: snapshot, selected: sets.New[types.UID](), members: map[types.UID][]*virtv1.VirtualMachine{},
		series: map[types.NamespacedName]map[string]resources.Size{},
	}
	s.platform = &Platform{
		cached: source{tenants: s, cluster: s, migrationsOf: migrationsByIndex}, now: time.Now,
		pods: &podIndex{
			synced: []toolscache.InformerSynced{},
			used:   map[string]amounts{}, launchers: map[string]map[types.UID][]*pod{}, repellers: repellers{},
		},
	}
	if err := s.loadVMs(ctx, selector); err != nil || len(s.namespaces) == 0 {
		return nil, err
	}
	if err := cmp.Or(s.loadSurroundings(ctx), s.loadInstallation(ctx), s.loadRoom(ctx)); err != nil {
		return nil, err
	}
	var found []survey.VM
	for _, namespace := range s.namespaces {
		found = append(found, s.inspectNamespace(ctx, namespace)...)
	}
	return found, nil
}

func (s *surveyor) keep(object client.Object) {
	// It trims in place, and cannot fail.
	_, _ = trim(object)
	s.Keep(object)
}

func (s *surveyor) loadVMs(ctx context.Context, selector labels.Selector) error {
	all, matching := sets.New[string](), sets.New[string]()
	note := func(object client.Object) {
		all.Insert(object.GetNamespace())
		if selector.Matches(labels.Set(object.GetLabels())) {
			s.selected.Insert(object.GetUID())
			matching.Insert(object.GetNamespace())
		}
		s.keep(object)
	}
	vms := survey.Kind{List: &virtv1.VirtualMachineList{}, Without: "the VMs there are left out"}
	if _, err := s.Visit(ctx, vms, note); err != nil || len(all) == 0 {
		return err
	}
	pools := survey.Kind{
		List: &poolv1.VirtualMachinePoolList{}, In: sets.List(all), Without: "each member of a pool is taken by itself",
	}
	_, err := s.Visit(ctx, pools, note)
	s.namespaces = sets.List(matching)
	return err
}

func (s *surveyor) loadSurroundings(ctx context.Context) error {
	const noAdvice, unseen = "the VMs that have one get no advice", "an obstacle may go unseen"
	kinds := []survey.Kind{
		{List: &virtv1.VirtualMachineInstanceList{}, Without: "the VMs there get no advice"},
		{List: &corev1.ResourceQuotaList{}, Without: unseen},
		{List: &corev1.LimitRangeList{}, Without: unseen},
	}
	if s.anyVM(func(spec virtv1.VirtualMachineSpec) bool { return spec.Instancetype != nil }) {
		kinds = append(kinds,
			survey.Kind{List: &instancetypev1.VirtualMachineInstancetypeList{}, Without: noAdvice},
			survey.Kind{
				List: &instancetypev1.VirtualMachineClusterInstancetypeList{}, Without: noAdvice, WholeCluster: true,
			})
	}
	if s.anyVM(func(spec virtv1.VirtualMachineSpec) bool { return spec.Preference != nil }) {
		const unbound = "a VM's least size may go unseen, and one with an instancetype gets no advice"
		kinds = append(kinds,
			survey.Kind{List: &instancetypev1.VirtualMachinePreferenceList{}, Without: unbound},
			survey.Kind{
				List: &instancetypev1.VirtualMachineClusterPreferenceList{}, Without: unbound, WholeCluster: true,
			})
	}
	for _, kind := range kinds {
		kind.In = s.namespaces
		if _, err := s.Visit(ctx, kind, s.keep); err != nil {
			return err
		}
	}
	return nil
}

func (s *surveyor) anyVM(match func(virtv1.VirtualMachineSpec) bool) bool {
	return slices.ContainsFunc(s.namespaces, func(namespace string) bool {
		return slices.ContainsFunc(s.Kept(&virtv1.VirtualMachineList{}, namespace), func(vm client.Object) bool {
			return match(vm.(*virtv1.VirtualMachine).Spec)
		})
	})
}

func (s *surveyor) loadInstallation(ctx context.Context) error {
	all, err := s.Visit(ctx, survey.Kind{
		List: &virtv1.KubeVirtList{}, WholeCluster: true,
		Without: "KubeVirt is taken to be v1.6 or later, to resize live and to overcommit as by default",
	}, func(installation client.Object) {
		// The platform looks for it in no particular namespace.
		installation.SetNamespace(metav1.NamespaceNone)
		s.keep(installation)
	})
	if !all {
		usual := &virtv1.KubeVirt{}
		usual.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods = []virtv1.WorkloadUpdateMethod{
			virtv1.WorkloadUpdateMethodLiveMigrate,
		}
		s.keep(usual)
	}
	return err
}

func (s *surveyor) loadRoom(ctx context.Context) (err error) {
	const without = "it is unknown whether the nodes have room for a VM that grows or migrates"
	nodes := survey.Kind{List: &corev1.NodeList{}, WholeCluster: true, Without: without}
	if s.roomKnown, err = s.Visit(ctx, nodes, s.keep); err != nil {
		return err
	}
	placed := client.MatchingFieldsSelector{Selector: fields.ParseSelectorOrDie(placedPods)}
	pods := survey.Kind{
		List: &corev1.PodList{}, Options: []client.ListOption{placed}, WholeCluster: true, Without: without,
	}
	podsKnown, err := s.Visit(ctx, pods, func(pod client.Object) {
		// It cannot fail.
		summary, _ := summarise(pod)
		s.platform.pods.replace(nil, summary)
	})
	s.roomKnown = s.roomKnown && podsKnown
	return err
}

// List implements client.Reader. The platform lists VMs only to find the members of a pool.
func (s *surveyor) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	if _, ofVMs := into.(*virtv1.VirtualMachineList); !ofVMs {
		return s.Snapshot.List(ctx, into, options...)
	}
	pool, _ := new(client.ListOptions).ApplyOptions(options).FieldSelector.RequiresExactMatch(ownerIndex)
	var items []runtime.Object
	for _, member := range s.members[types.UID(pool)] {
		items = append(items, member)
	}
	return meta.SetList(into, items)
}

// instancetypesOf returns the instancetypes of a namespace, or for none those of the cluster.
func (s *surveyor) instancetypesOf(namespace string) map[string]instancetypev1.VirtualMachineInstancetypeSpec {
	known := map[string]instancetypev1.VirtualMachineInstancetypeSpec{}
	for _, object := range s.Kept(&instancetypev1.VirtualMachineInstancetypeList{}, namespace) {
		known[object.GetName()] = object.(*instancetypev1.VirtualMachineInstancetype).Spec
	}
	for _, object := range s.Kept(&instancetypev1.VirtualMachineClusterInstancetypeList{}, namespace) {
		known[object.GetName()] = object.(*instancetypev1.VirtualMachineClusterInstancetype).Spec
	}
	return known
}
