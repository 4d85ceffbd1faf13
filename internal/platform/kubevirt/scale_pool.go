package kubevirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// memberPool is the pool behind an entry, whose lineup ends with the members that the pool has yet to create.
type memberPool struct {
	*poolv1.VirtualMachinePool

	added   *platform.Added
	newSize resources.Size
	most    int64
	scaleIn scaleInStrategy
}

// scaleInStrategy has the fields of every release. The Go types in use know only those of v1.6.
type scaleInStrategy struct {
	Unmanaged     *struct{} `json:"unmanaged"`
	Opportunistic *struct{} `json:"opportunistic"`
	Proactive     struct {
		SelectionPolicy struct {
			// BasePolicy became SortPolicy in v1.7.
			BasePolicy string    `json:"basePolicy"`
			SortPolicy string    `json:"sortPolicy"`
			Selectors  *struct{} `json:"selectors"`
		} `json:"selectionPolicy"`
	} `json:"proactive"`
}

// deletesFromTop reports whether lowering the count is certain to delete the last member.
func (s scaleInStrategy) deletesFromTop() bool {
	policy := s.Proactive.SelectionPolicy
	return s.Unmanaged == nil && s.Opportunistic == nil && policy.Selectors == nil &&
		cmp.Or(policy.SortPolicy, policy.BasePolicy) == string(poolv1.VirtualMachinePoolBasePolicyDescendingOrder)
}

// read takes the pool and its strategy from one reply, so that they are of one version.
func (m *memberPool) read(ctx context.Context, api client.Reader, key types.NamespacedName) error {
	var untyped unstructured.Unstructured
	untyped.SetGroupVersionKind(poolv1.SchemeGroupVersion.WithKind(poolv1.VirtualMachinePoolKind))
	if err := api.Get(ctx, key, &untyped); err != nil {
		return err
	}
	strategy, _, err := unstructured.NestedMap(untyped.Object, "spec", "scaleInStrategy")
	convert := runtime.DefaultUnstructuredConverter.FromUnstructured
	return errors.Join(err, convert(strategy, &m.scaleIn), convert(untyped.Object, m.VirtualMachinePool))
}

func (m *memberPool) replicas() int { return int(ptr.Deref(m.Spec.Replicas, 1)) }

func (p *Platform) loadPool(
	ctx context.Context, namespace string, vm v1alpha1.VM, added *platform.Added,
) (*entryVMs, error) {
	pool := &memberPool{VirtualMachinePool: &poolv1.VirtualMachinePool{}, added: added, most: int64(vm.Replicas.Max)}
	err := pool.read(ctx, p.api, types.NamespacedName{Namespace: namespace, Name: vm.KubeVirt.Pool})
	if apierrors.IsNotFound(err) {
		return nil, poolNotFound(namespace, vm.KubeVirt.Pool)
	} else if err != nil {
		return nil, err
	}
	if err := p.checkScalable(ctx, pool.VirtualMachinePool); err != nil {
		return nil, err
	}
	if pool.newSize, err = p.cached.templateSize(ctx, pool.VirtualMachinePool); err != nil {
		return nil, err
	}
	c := &entryVMs{pool: pool}
	if c.vms, err = p.loadMembers(ctx, pool, vm); err != nil {
		return nil, err
	}
	pool.recognise(c.vms)

	// Members that are about to be deleted go from the top, if it was CoTuner that scaled the pool in.
	if len(c.vms) > pool.replicas() {
		if pool.Generation != added.Generation {
			return nil, fault.New("PoolScalingIn",
				"VirtualMachinePool %s is deleting members; CoTuner scales it again once they are gone", pool.Name)
		}
		c.vms = c.vms[:pool.replicas()]
	}
	for _, s := range c.vms {
		replica := s.replica()
		// A member that its owner halted stays halted.
		replica.Switchable = replica.Switchable &&
			(replica.On || metav1.HasAnnotation(s.vm.ObjectMeta, haltedAnnotation))
		c.lineup = append(c.lineup, replica)
	}
	for _, name := range c.freeNames(pool.replicas() - len(c.vms)) {
		c.lineup = append(c.lineup, platform.Replica{Name: name, On: true, Switchable: true})
	}
	return c, nil
}

// checkScalable refuses a pool that another controller scales, or that would not follow.
func (p *Platform) checkScalable(ctx context.Context, pool *poolv1.VirtualMachinePool) error {
	var autoscalers autoscalingv1.HorizontalPodAutoscalerList
	if err := p.api.List(ctx, &autoscalers, client.InNamespace(pool.Namespace)); err != nil {
		return err
	}
	for _, autoscaler := range autoscalers.Items {
		target := autoscaler.Spec.ScaleTargetRef
		if target.Kind == poolv1.VirtualMachinePoolKind && target.Name == pool.Name {
			return fault.New("AutoscalerOwnsPool", "HorizontalPodAutoscaler %s scales VirtualMachinePool %s, "+
				"so CoTuner leaves its replicas alone; delete the autoscaler, or remove replicas",
				autoscaler.Name, pool.Name)
		}
	}
	if pool.Spec.Paused {
		return fault.New("PoolPaused",
			"VirtualMachinePool %s is paused, so CoTuner leaves its replicas alone; unset spec.paused", pool.Name)
	}
	return nil
}

// loadMembers returns the members that are not being deleted, by index.
func (p *Platform) loadMembers(ctx context.Context, pool *memberPool, vm v1alpha1.VM) ([]*state, error) {
	selector, err := metav1.LabelSelectorAsSelector(pool.Spec.Selector)
	if err != nil {
		return nil, fault.New("BadSelector", "VirtualMachinePool %s: %v; correct its selector", pool.Name, err)
	}
	var listed virtv1.VirtualMachineList
	selected := client.MatchingLabelsSelector{Selector: selector}
	if err := p.api.List(ctx, &listed, client.InNamespace(pool.Namespace), selected); err != nil {
		return nil, err
	}
	var members []*state
	for _, member := range listed.Items {
		if !metav1.IsControlledBy(&member, pool) || member.DeletionTimestamp != nil {
			continue
		}
		s, err := p.load(ctx, p.fresh, client.ObjectKeyFromObject(&member), vm)
		if refusal, ok := errors.AsType[*platform.Refusal](err); ok && refusal.Reason == fault.VMNotFound {
			continue
		} else if err != nil {
			return nil, err
		}
		members = append(members, s)
	}
	slices.SortFunc(members, func(a, b *state) int { return pool.index(a.vm.Name) - pool.index(b.vm.Name) })
	return members, nil
}

// index is negative for a name that the pool did not make.
func (m *memberPool) index(name string) int {
	index, err := strconv.Atoi(strings.TrimPrefix(name, m.Name+"-"))
	if err != nil {
		return -1
	}
	return index
}

// recognise ties the names that CoTuner expects to the members that have appeared, and forgets those that are gone.
func (m *memberPool) recognise(members []*state) {
	present := map[string]types.UID{}
	for _, s := range members {
		present[s.vm.Name] = s.vm.UID
	}
	for name, uid := range m.added.Members {
		if uid == "" && m.Generation == m.added.Generation {
			m.added.Members[name] = present[name]
		} else if uid == "" || uid != present[name] {
			delete(m.added.Members, name)
		}
	}
}

// freeNames are those of the pool's next members, which take the lowest free indexes.
func (c *entryVMs) freeNames(count int) (names []string) {
	for index := 0; len(names) < count; index++ {
		name := platform.MemberName(c.pool.Name, index)
		if !slices.ContainsFunc(c.lineup, func(r platform.Replica) bool { return r.Name == name }) {
			names = append(names, name)
		}
	}
	return names
}

// resizePool creates the missing members, or deletes those of stop that are safe to delete. It returns the rest.
func (p *Platform) resizePool(ctx context.Context, c *entryVMs, missing int64, stop []int) ([]int, error) {
	pool := c.pool
	expected := c.freeNames(int(missing))
	replicas := pool.replicas() + len(expected)
	if len(stop) > 0 && len(c.vms) < pool.replicas() {
		return nil, fault.New("PoolScalingOut", "VirtualMachinePool %s has not created all its members; "+
			"CoTuner scales it in once it has, so see its events if that lasts", pool.Name)
	}
	foreign := slices.ContainsFunc(c.vms, func(s *state) bool { return pool.index(s.vm.Name) < 0 })
	if pool.scaleIn.deletesFromTop() && !foreign {
		for slices.Contains(stop, replicas-1) && pool.added.Members[c.vms[replicas-1].vm.Name] != "" {
			replicas--
		}
	}
	if replicas == pool.replicas() {
		return stop, nil
	}

	// The version makes sure that the policy and the count are still the ones that were checked.
	scale := &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pool.Namespace, Name: pool.Name, ResourceVersion: pool.ResourceVersion,
		},
		Spec: autoscalingv1.ScaleSpec{Replicas: int32(replicas)},
	}
	err := p.api.SubResource("scale").Update(ctx, pool.VirtualMachinePool, client.WithSubResourceBody(scale))
	if err != nil {
		return nil, fmt.Errorf("scaling VirtualMachinePool %s: %w", pool.Name, err)
	}
	members := map[string]types.UID{}
	maps.Copy(members, pool.added.Members)
	for _, name := range expected {
		members[name] = ""
	}
	*pool.added = platform.Added{Members: members, Generation: pool.Generation + 1}
	return slices.DeleteFunc(stop, func(i int) bool { return i >= replicas }), nil
}

func poolNotFound(namespace, name string) *platform.Refusal {
	return fault.New("PoolNotFound",
		"there is no VirtualMachinePool %s in namespace %s; create it or correct kubevirt.pool", name, namespace)
}

// templateSize is what a new member of a pool starts with.
func (from source) templateSize(ctx context.Context, pool *poolv1.VirtualMachinePool) (resources.Size, error) {
	template := pool.Spec.VirtualMachineTemplate
	if template == nil || template.Spec.Template == nil {
		return resources.Size{}, fault.New("NoTemplate", "VirtualMachinePool %s has no template; give it one",
			pool.Name)
	}
	matcher := template.Spec.Instancetype
	if matcher == nil {
		return sizeOf(&template.Spec.Template.Spec.Domain), nil
	}
	spec, err := from.instancetype(ctx, pool.Namespace, matcher.Kind, matcher.Name)
	if apierrors.IsNotFound(err) {
		return resources.Size{}, fault.New("InstancetypeNotFound",
			"the template of pool %s names instancetype %q, which does not exist; create it", pool.Name, matcher.Name)
	}
	return instancetypeSize(spec), err
}
