package kubevirt

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
)

const (
	core = 1000
	// gibibyte is in MiB, as sizes are.
	gibibyte = 1024
	// block is the MiB that hotplugged memory comes in, without 1Gi hugepages.
	block = 2
)

// state is all that bears on resizing one VM. Its objects may belong to a cache.
type state struct {
	target v1alpha1.VM
	now    time.Time
	// exporting means that what is written goes to Git, and not to the VM.
	exporting bool

	installation *virtv1.KubeVirt
	vm           *virtv1.VirtualMachine
	// vmi is nil unless the VM has one that has not finished.
	vmi *virtv1.VirtualMachineInstance
	// crashed means that the last VMI failed.
	crashed bool
	// migration is nil unless one is unfinished.
	migration   *virtv1.VirtualMachineInstanceMigration
	quotas      []corev1.ResourceQuota
	limitRanges []corev1.LimitRange
	nodes       []corev1.Node
	pods        *podIndex
	// avoided is where a migration cannot go for reasons that no cache holds. Only a resize looks them up.
	avoided domains

	// template is what the next boot gets: the VM's template with its instancetype.
	template virtv1.VirtualMachineInstanceSpec
	instancetypes
	preference preference
	kept       kept
	layout     layout

	// A change travels from requested, the VM's spec, through accepted, the VMI's, to size, what the guest has.
	requested, accepted, size resources.Size
}

func (p *Platform) load(
	ctx context.Context, from source, key types.NamespacedName, target v1alpha1.VM,
) (*state, error) {
	s := &state{target: target, now: p.now(), vm: &virtv1.VirtualMachine{}, pods: p.pods}
	// The VM is read first. KubeVirt reports there what it did to the VMI, which is then at least as new.
	if err := from.tenants.Get(ctx, key, s.vm); apierrors.IsNotFound(err) {
		return nil, fault.New(fault.VMNotFound, "there is no VirtualMachine %s in namespace %s; "+
			"create it or correct kubevirt.virtualMachine", key.Name, key.Namespace)
	} else if err != nil {
		return nil, err
	}
	if s.vm.Spec.Template == nil {
		return nil, fault.New("NoTemplate", "VirtualMachine %s has no spec.template; give it one", key.Name)
	}
	if err := s.loadSurroundings(ctx, from, p.cached.cluster); err != nil {
		return nil, err
	}
	return s, s.resolveSizes(ctx, from)
}

func (s *state) resolveSizes(ctx context.Context, from source) error {
	s.readTemplate()
	if s.vm.Spec.Preference != nil {
		found, err := from.preference(ctx, s.vm)
		// A survey that may not read preferences says so, and goes on with the VMs that state their own size.
		unread := fault.ReasonOf(err) == fault.Forbidden && s.vm.Spec.Instancetype == nil
		if client.IgnoreNotFound(err) != nil && !unread {
			return err
		}
		s.preference = found
	}
	if s.vm.Spec.Instancetype != nil {
		if err := s.loadInstancetypes(ctx, from); err != nil {
			return err
		}
	}
	s.size = s.requested
	if s.vmi != nil {
		s.size = runningSize(s.vmi)
	}
	s.kept = s.findKept()
	s.layout = s.findLayout()
	return nil
}

func (s *state) readTemplate() {
	s.template = s.vm.Spec.Template.Spec
	s.requested = sizeOf(&s.template.Domain)
	if s.vmi == nil {
		return
	}
	s.accepted = sizeOf(&s.vmi.Spec.Domain)
	// What the template leaves open, KubeVirt or a LimitRange has filled in.
	s.requested.Memory = cmp.Or(s.requested.Memory, s.accepted.Memory)
	if cpu := cpuOf(&s.template.Domain); cpu.Sockets+cpu.Cores+cpu.Threads == 0 {
		s.requested.CPU = s.accepted.CPU
	}
}

// loadSurroundings takes nodes and pods from the cache in any case, as there are too many to list for each write.
func (s *state) loadSurroundings(ctx context.Context, from source, nodeCache client.Reader) error {
	var (
		vmi           virtv1.VirtualMachineInstance
		migrations    virtv1.VirtualMachineInstanceMigrationList
		quotas        corev1.ResourceQuotaList
		limitRanges   corev1.LimitRangeList
		installations virtv1.KubeVirtList
		nodes         corev1.NodeList
	)
	namespace := client.InNamespace(s.vm.Namespace)
	if err := cmp.Or(
		client.IgnoreNotFound(from.tenants.Get(ctx, client.ObjectKeyFromObject(s.vm), &vmi)),
		from.tenants.List(ctx, &migrations, namespace, from.migrationsOf(s.vm.Name)),
		from.tenants.List(ctx, &quotas, namespace),
		from.tenants.List(ctx, &limitRanges, namespace),
		from.cluster.List(ctx, &installations),
		nodeCache.List(ctx, &nodes),
		s.pods.sync(ctx),
	); err != nil {
		return err
	}
	if len(installations.Items) == 0 {
		return fault.New("KubeVirtNotInstalled",
			"the cluster has no KubeVirt resource; finish installing KubeVirt, and CoTuner will pick it up")
	}
	s.installation = &installations.Items[0]
	s.quotas, s.limitRanges, s.nodes = quotas.Items, limitRanges.Items, nodes.Items
	if metav1.IsControlledBy(&vmi, s.vm) {
		s.crashed = vmi.Status.Phase == virtv1.Failed
		if !vmi.IsFinal() {
			s.vmi = &vmi
		}
	}
	i := slices.IndexFunc(migrations.Items, func(m virtv1.VirtualMachineInstanceMigration) bool { return !m.IsFinal() })
	if i >= 0 {
		s.migration = &migrations.Items[i]
	}
	return nil
}

// version differs between any two states of the VM and its VMI. It is empty for a nil state.
func (s *state) version() string {
	switch {
	case s == nil:
		return ""
	case s.vmi == nil:
		return s.vm.ResourceVersion
	}
	return s.vm.ResourceVersion + "/" + s.vmi.ResourceVersion
}

func (s *state) config() *virtv1.KubeVirtConfiguration { return &s.installation.Spec.Configuration }

// before16 reports whether KubeVirt is known to be older than v1.6.
func (s *state) before16() bool {
	installed, err := version.ParseGeneric(s.installation.Status.ObservedKubeVirtVersion)
	return err == nil && installed.LessThan(version.MajorMinor(1, 6))
}

// vmCondition returns a condition of the VM if it is true.
func (s *state) vmCondition(kind virtv1.VirtualMachineConditionType) *virtv1.VirtualMachineCondition {
	for i, condition := range s.vm.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return &s.vm.Status.Conditions[i]
		}
	}
	return nil
}

func (s *state) restartRequired() bool {
	return s.vmCondition(virtv1.VirtualMachineRestartRequired) != nil
}

// vmiCondition returns an empty condition if the VMI lacks it.
func (s *state) vmiCondition(kind virtv1.VirtualMachineInstanceConditionType) virtv1.VirtualMachineInstanceCondition {
	for _, condition := range s.vmi.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return virtv1.VirtualMachineInstanceCondition{}
}

// seen reports whether KubeVirt has looked at the VM's latest spec. Its observedGeneration does not tell.
func (s *state) seen() bool {
	return s.vm.Status.DesiredGeneration == 0 || s.vm.Status.DesiredGeneration >= s.vm.Generation
}

func (s *state) runStrategy() virtv1.VirtualMachineRunStrategy {
	// The error is for a spec that the webhook rejects, and leaves the strategy unknown.
	strategy, _ := s.vm.RunStrategy()
	return strategy
}

// step divides every size that a restart can give.
func (s *state) step() resources.Size {
	step := resources.Size{CPU: s.layout.step, Memory: block}
	if pageSize(&s.template.Domain) == "1Gi" {
		step.Memory = gibibyte
	}
	return step
}

// bootMemory is what the guest started with.
func (s *state) bootMemory() int64 {
	if s.vmi == nil {
		return s.size.Memory
	}
	if memory := s.vmi.Status.Memory; memory != nil && memory.GuestAtBoot != nil {
		return blocks(memory.GuestAtBoot)
	}
	return s.size.Memory
}

func cpuOf(domain *virtv1.DomainSpec) virtv1.CPU { return ptr.Deref(domain.CPU, virtv1.CPU{}) }

func memoryOf(domain *virtv1.DomainSpec) virtv1.Memory {
	return ptr.Deref(domain.Memory, virtv1.Memory{})
}

func pageSize(domain *virtv1.DomainSpec) string {
	return ptr.Deref(memoryOf(domain).Hugepages, virtv1.Hugepages{}).PageSize
}

func socket(cpu virtv1.CPU) int64 {
	return core * int64(max(cpu.Cores, 1)) * int64(max(cpu.Threads, 1))
}

// sizeOf follows KubeVirt in taking a size that is not stated from the requests and limits.
func sizeOf(domain *virtv1.DomainSpec) resources.Size {
	cpu, requests, limits := cpuOf(domain), domain.Resources.Requests, domain.Resources.Limits
	sockets := int64(cpu.Sockets)
	if cpu.Sockets+cpu.Cores+cpu.Threads == 0 {
		sockets = cmp.Or(limits.Cpu().Value(), requests.Cpu().Value())
	}
	return resources.Size{
		CPU:    max(sockets, 1) * socket(cpu),
		Memory: cmp.Or(blocks(memoryOf(domain).Guest), blocks(requests.Memory()), blocks(limits.Memory())),
	}
}

func runningSize(vmi *virtv1.VirtualMachineInstance) resources.Size {
	size := sizeOf(&vmi.Spec.Domain)
	if cpu := vmi.Status.CurrentCPUTopology; cpu != nil {
		size.CPU = int64(max(cpu.Sockets, 1)) * socket(virtv1.CPU{Cores: cpu.Cores, Threads: cpu.Threads})
	}
	// Without hotplug the spec is the truth, and guestCurrent can differ from it by rounding.
	if memory := vmi.Status.Memory; memory != nil && memoryOf(&vmi.Spec.Domain).MaxGuest != nil {
		size.Memory = cmp.Or(mebibytes(memory.GuestCurrent), mebibytes(memory.GuestRequested), size.Memory)
	}
	return size
}

// mebibytes rounds down, and is zero for nil.
func mebibytes(quantity *resource.Quantity) int64 {
	if quantity == nil {
		return 0
	}
	return resources.Mebibytes(*quantity)
}

// blocks is in MiB, rounded down to whole blocks. So a restart can align a guest of 2048M without changing its size.
func blocks(quantity *resource.Quantity) int64 { return mebibytes(quantity) / block * block }

func misaligned(quantity *resource.Quantity) bool {
	return quantity != nil && quantity.Value()%(block*resources.MiB) != 0
}

func quantity(mebibytes int64) *resource.Quantity {
	return resource.NewQuantity(mebibytes*resources.MiB, resource.BinarySI)
}
