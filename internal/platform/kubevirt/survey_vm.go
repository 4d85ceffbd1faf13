package kubevirt

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/survey"
	"cotuner.io/cotuner/internal/resources"
)

func (s *surveyor) inspectNamespace(ctx context.Context, namespace string) (found []survey.VM) {
	pools := s.Kept(&poolv1.VirtualMachinePoolList{}, namespace)
	for _, pool := range pools {
		s.members[pool.GetUID()] = nil
	}
	for _, object := range s.Kept(&virtv1.VirtualMachineList{}, namespace) {
		vm := object.(*virtv1.VirtualMachine)
		owner := ptr.Deref(metav1.GetControllerOfNoCopy(vm), metav1.OwnerReference{}).UID
		if others, pooled := s.members[owner]; pooled {
			s.members[owner] = append(others, vm)
		} else if s.selected.Has(vm.UID) {
			found = append(found, s.inspect(ctx, v1alpha1.KubeVirtTarget{VirtualMachine: vm.Name}, vm))
		}
	}
	selected := func(vm *virtv1.VirtualMachine) bool { return s.selected.Has(vm.UID) }
	for _, pool := range pools {
		members := s.members[pool.GetUID()]
		if len(members) > 0 && (s.selected.Has(pool.GetUID()) || slices.ContainsFunc(members, selected)) {
			found = append(found, s.inspect(ctx, v1alpha1.KubeVirtTarget{Pool: pool.GetName()}, members[0]))
		}
	}
	return found
}

// inspect bounds a target by the size of one of its VMs.
func (s *surveyor) inspect(ctx context.Context, target v1alpha1.KubeVirtTarget, vm *virtv1.VirtualMachine) survey.VM {
	found := survey.VM{NamespacedName: client.ObjectKeyFromObject(vm), Kind: virtv1.VirtualMachineGroupVersionKind.Kind}
	if target.Pool != "" {
		found.Name, found.Kind = target.Pool, poolv1.VirtualMachinePoolKind
	} else if owner := metav1.GetControllerOfNoCopy(vm); owner != nil {
		found.Controlled = fault.New("Controlled", "%s %s would set its size back; change the size there",
			owner.Kind, owner.Name)
	}
	found.Entry = v1alpha1.VM{Name: found.Name, KubeVirt: &target}
	unbounded, err := s.platform.load(ctx, s.platform.cached, client.ObjectKeyFromObject(vm), found.Entry)
	if err != nil {
		found.Fault = fault.From(err, fault.InvalidSpec)
		if vm.Spec.Template != nil && vm.Spec.Instancetype == nil {
			found.Size = sizeOf(&vm.Spec.Template.Spec.Domain)
		}
		return found
	}
	found.Size = unbounded.size
	found.Entry = survey.Bound(found.Entry, found.Size)
	// A VM keeps a quarter of its largest instancetype, so with four times its size on the list it could not shrink.
	target.Instancetypes = s.seriesWithin(vm, atMost(found.Size.Times(2)))
	if found.Machines, err = s.platform.Inspect(ctx, vm.Namespace, found.Entry); err != nil {
		found.Fault = fault.From(err, fault.InvalidSpec)
		return found
	}

	stateOf := func(m platform.Machine) *state {
		// Inspect has loaded the same, from a snapshot that does not change.
		loaded, _ := s.platform.load(ctx, s.platform.cached, m.NamespacedName, found.Entry)
		return loaded
	}
	for i := 0; i < len(found.Machines) && !s.roomKnown; i++ {
		m, state := &found.Machines[i], stateOf(found.Machines[i])
		m.Limits = s.rules(state).limits(m.Size, state.liveStep(), m.Step)
		m.Obstacles = state.obstacles(s.rules(state))
	}
	found.Obstacle = func(m platform.Machine, size resources.Size) *fault.Fault {
		return s.rules(stateOf(m)).obstacle(size)
	}
	return found
}

// seriesWithin names the instancetypes that a VM may move among.
func (s *surveyor) seriesWithin(vm *virtv1.VirtualMachine, bounds resources.Span) []string {
	matcher := vm.Spec.Instancetype
	if matcher == nil {
		return nil
	}
	own := types.NamespacedName{Name: matcher.Name}
	if isKind(matcher.Kind, instancetype.SingularResourceName) {
		own.Namespace = vm.Namespace
	}
	if s.series[own] == nil {
		s.series[own] = seriesOf(own.Name, s.instancetypesOf(own.Namespace))
	}
	series := s.series[own]
	outside := func(name string) bool { return !bounds.Holds(series[name]) }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(series)), outside)
}

// rules leaves out those on room if that is unknown, where they would find none.
func (s *surveyor) rules(of *state) rules {
	return slices.DeleteFunc(of.rules(of.bounds().Ceiling), func(r rule) bool {
		return !s.roomKnown && !r.inherent && (r.why.Reason == fault.NoRoom || r.why.Reason == "NoOtherNode")
	})
}

// obstacle is the rule that keeps even a restart from a size. Otherwise it is one that alone calls for the restart.
func (r rules) obstacle(size resources.Size) *fault.Fault {
	var fixable *fault.Fault
	var inherent bool
	for _, rule := range r {
		switch {
		case rule.span.Holds(size):
		case rule.ways&restart != 0:
			return rule.why
		case rule.inherent:
			inherent = true
		case fixable == nil:
			fixable = rule.why
		}
	}
	if inherent {
		return nil
	}
	return fixable
}
