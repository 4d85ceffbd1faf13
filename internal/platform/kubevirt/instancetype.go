package kubevirt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// instancetypes is empty for a VM that states its own size.
type instancetypes struct {
	// shapes are the VM's own instancetype and the listed ones that it can move to, smallest first.
	shapes []shape
	// unusable says why any listed one is not among them.
	unusable []platform.Refusal

	overcommitted bool
	// ceilingsDiffer means that the shapes do not all state the same ceilings, which never change live.
	ceilingsDiffer bool
}

type shape struct {
	name string
	size resources.Size
}

func (i *instancetypes) shapeOf(size resources.Size) (shape, bool) {
	for _, shape := range i.shapes {
		if shape.size == size {
			return shape, true
		}
	}
	return shape{}, false
}

func (s *state) loadInstancetypes(ctx context.Context, from source) error {
	matcher := s.vm.Spec.Instancetype
	own, err := from.instancetype(ctx, s.vm.Namespace, matcher.Kind, matcher.Name)
	missing := apierrors.IsNotFound(err)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	s.requested, s.overcommitted = instancetypeSize(own), own.Memory.OvercommitPercent > 0
	s.template.NodeSelector = labels.Merge(own.NodeSelector, s.template.NodeSelector)
	// The template may state a ceiling that the instancetype does not.
	domain := &s.template.Domain
	domain.CPU = &virtv1.CPU{
		MaxSockets:            ptr.Deref(own.CPU.MaxSockets, cpuOf(domain).MaxSockets),
		DedicatedCPUPlacement: ptr.Deref(own.CPU.DedicatedCPUPlacement, false),
	}
	if s.preference.addsSockets() {
		domain.CPU.Cores = s.preference.unit()
	}
	domain.Memory = &virtv1.Memory{
		MaxGuest:  cmp.Or(own.Memory.MaxGuest, memoryOf(domain).MaxGuest),
		Hugepages: own.Memory.Hugepages,
	}

	// A VM keeps a copy of its instancetype, so an edit to the object says nothing of what runs.
	taken := s.vmi != nil && s.seen() && !s.restartRequired() && s.vmCondition(virtv1.VirtualMachineFailure) == nil &&
		len(s.vm.Status.StateChangeRequests) == 0
	if missing || taken && s.requested != s.accepted {
		s.requested = s.accepted
		s.shapes = []shape{{matcher.Name, s.requested}}
		s.unusable = append(s.unusable, *fault.New("InstancetypeChanged",
			"instancetype %s was edited or deleted after the VM took it, so others cannot be compared with it; "+
				"restore it or move the VM to another", matcher.Name))
		return nil
	}
	s.shapes, s.size = []shape{{matcher.Name, s.requested}}, s.requested
	return s.addListed(ctx, from, own)
}

func (s *state) addListed(ctx context.Context, from source, own instancetypev1.VirtualMachineInstancetypeSpec) error {
	matcher, listed := s.vm.Spec.Instancetype, s.target.KubeVirt.Instancetypes
	if len(listed) == 0 && (s.target.CPU != nil || s.target.Memory != nil) {
		s.unusable = append(s.unusable, *fault.New("NoInstancetypes",
			"the VM takes its size from instancetype %s; list those that it may move among in kubevirt.instancetypes",
			matcher.Name))
	}
	for _, name := range listed {
		other, err := from.instancetype(ctx, s.vm.Namespace, matcher.Kind, name)
		size := instancetypeSize(other)
		_, known := s.shapeOf(size)
		switch {
		case apierrors.IsNotFound(err):
			s.unusable = append(s.unusable,
				*fault.New("InstancetypeNotFound", "there is no %s %s; create it or correct kubevirt.instancetypes",
					cmp.Or(matcher.Kind, "VirtualMachineClusterInstancetype"), name))
		case err != nil:
			return err
		case known:
		case !equality.Semantic.DeepEqual(withoutSize(own), withoutSize(other)) ||
			other.Memory.Guest.Value()%(s.step().Memory*resources.MiB) != 0:
			s.unusable = append(s.unusable, *fault.New("InstancetypeMismatch",
				"instancetype %s differs from %s in more than its size, or its memory is no multiple of %s; "+
					"list only sizes of one series",
				name, matcher.Name, quantity(s.step().Memory)))
		case other.CPU.Guest%s.preference.unit() != 0:
			if s.bounds().Holds(size) {
				s.unusable = append(s.unusable, *fault.New("InstancetypeMismatch",
					"the VM's preference spreads CPUs in groups of %d, which instancetype %s does not fill; "+
						"raise the VM's minimum", s.preference.unit(), name))
			}
		default:
			s.shapes = append(s.shapes, shape{name, size})
			s.ceilingsDiffer = s.ceilingsDiffer || !ptr.Equal(own.CPU.MaxSockets, other.CPU.MaxSockets) ||
				mebibytes(own.Memory.MaxGuest) != mebibytes(other.Memory.MaxGuest)
		}
	}
	slices.SortFunc(s.shapes, func(a, b shape) int {
		return cmp.Or(cmp.Compare(a.size.CPU, b.size.CPU), cmp.Compare(a.size.Memory, b.size.Memory))
	})
	return nil
}

func instancetypeSize(spec instancetypev1.VirtualMachineInstancetypeSpec) resources.Size {
	return resources.Size{CPU: core * int64(spec.CPU.Guest), Memory: blocks(&spec.Memory.Guest)}
}

func withoutSize(spec instancetypev1.VirtualMachineInstancetypeSpec) instancetypev1.VirtualMachineInstancetypeSpec {
	spec.CPU.Guest, spec.Memory.Guest = 0, resource.Quantity{}
	spec.CPU.MaxSockets, spec.Memory.MaxGuest = nil, nil
	return spec
}

// isKind compares as KubeVirt does: in any case, singular or plural.
func isKind(kind, singular string) bool {
	return strings.TrimSuffix(strings.ToLower(kind), "s") == singular
}

func (from source) instancetype(
	ctx context.Context, namespace, kind, name string,
) (instancetypev1.VirtualMachineInstancetypeSpec, error) {
	if isKind(kind, instancetype.SingularResourceName) {
		var found instancetypev1.VirtualMachineInstancetype
		err := from.tenants.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &found)
		return found.Spec, err
	}
	var found instancetypev1.VirtualMachineClusterInstancetype
	err := from.cluster.Get(ctx, client.ObjectKey{Name: name}, &found)
	return found.Spec, err
}
