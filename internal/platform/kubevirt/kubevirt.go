// Package kubevirt resizes KubeVirt VMs.
//
// KubeVirt accepts nearly any change to a VM and finds out later whether it can be made live. If not, it sets
// RestartRequired, which on some versions blocks all live changes until a reboot. So this package checks
// every rule itself before it writes: see preflight.go.
package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	virtclient "kubevirt.io/client-go/kubevirt/typed/core/v1" // Takes the flag -v, so klog's would clash.
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

// +kubebuilder:rbac:groups=kubevirt.io,resources=virtualmachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=kubevirt.io,resources=virtualmachineinstances,verbs=get;list;watch
// +kubebuilder:rbac:groups=kubevirt.io,resources=virtualmachineinstancemigrations,verbs=list;watch;create;delete
// +kubebuilder:rbac:groups=kubevirt.io,resources=kubevirts,verbs=list;watch
// +kubebuilder:rbac:groups=subresources.kubevirt.io,resources=virtualmachines/restart;virtualmachines/start,verbs=update
// +kubebuilder:rbac:groups=pool.kubevirt.io,resources=virtualmachinepools,verbs=get;list;watch
// +kubebuilder:rbac:groups=pool.kubevirt.io,resources=virtualmachinepools/scale,verbs=update
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=list;watch
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=list
// +kubebuilder:rbac:groups=instancetype.kubevirt.io,resources=virtualmachineinstancetypes;virtualmachineclusterinstancetypes;virtualmachinepreferences;virtualmachineclusterpreferences,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=limitranges;nodes;pods;resourcequotas,verbs=list;watch

const (
	fieldManager = "cotuner"

	// Every resize is a migration, and a restart is an outage and a cold start.
	resizeCost  = 0.5
	restartCost = 2
)

// Platform is the platform.Platform of KubeVirt.
type Platform struct {
	// api is uncached.
	api           client.Client
	subresources  virtclient.VirtualMachinesGetter
	cached, fresh source
	tenants       *watcher
	pods          *podIndex
	now           func() time.Time

	// written holds the VMs that were written to and that the cache may not show yet.
	written sync.Map
}

var _ platform.Platform = (*Platform)(nil)

// AddToScheme adds the kinds that the platform reads.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(corev1.AddToScheme(scheme), autoscalingv1.AddToScheme(scheme), policyv1.AddToScheme(scheme),
		virtv1.AddToScheme(scheme), poolv1.AddToScheme(scheme), instancetypev1.AddToScheme(scheme))
}

// New returns a platform for the VMs of some namespaces, or of all if none is given. It has caches of its
// own, which last as long as ctx. Each kind is watched from its first use, so KubeVirt need not be installed yet.
func New(ctx context.Context, config *rest.Config, namespaces []string) (*Platform, error) {
	scheme := runtime.NewScheme()
	if err := AddToScheme(scheme); err != nil {
		return nil, err
	}
	api, err := client.New(config, client.Options{Scheme: scheme, FieldOwner: fieldManager})
	if err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	subresources, subresourcesErr := virtclient.NewForConfig(config)
	tenants, tenantsErr := newWatcher(ctx, config, api, namespaces)
	cluster, clusterErr := newWatcher(ctx, config, api, nil)
	pods, podsErr := newPodIndex(ctx, config, namespaces)
	if err := errors.Join(subresourcesErr, tenantsErr, clusterErr, podsErr); err != nil {
		return nil, fmt.Errorf("connecting to the API server: %w", err)
	}
	return &Platform{
		api:          api,
		subresources: subresources,
		cached:       source{tenants: tenants, cluster: cluster, migrationsOf: migrationsByIndex},
		fresh:        source{tenants: api, cluster: api, migrationsOf: migrationsByLabel},
		tenants:      tenants,
		pods:         pods,
		now:          time.Now,
	}, nil
}

// Inspect implements platform.Platform. At rest it makes no API call.
func (p *Platform) Inspect(ctx context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	machines, err := p.inspect(ctx, namespace, vm)
	return machines, explain(err)
}

func (p *Platform) inspect(ctx context.Context, namespace string, vm v1alpha1.VM) ([]platform.Machine, error) {
	if vm.KubeVirt.Pool == "" {
		return p.inspectListed(ctx, namespace, vm)
	}

	var pool poolv1.VirtualMachinePool
	err := p.cached.tenants.Get(ctx, types.NamespacedName{Namespace: namespace, Name: vm.KubeVirt.Pool}, &pool)
	if apierrors.IsNotFound(err) {
		return nil, poolNotFound(namespace, vm.KubeVirt.Pool)
	} else if err != nil {
		return nil, err
	}
	newMember, err := p.cached.templateSize(ctx, &pool)
	if err != nil {
		return nil, err
	}
	var members virtv1.VirtualMachineList
	owned := client.MatchingFields{ownerIndex: string(pool.UID)}
	if err := p.cached.tenants.List(ctx, &members, client.InNamespace(namespace), owned); err != nil {
		return nil, err
	}
	machines := make([]platform.Machine, 0, len(members.Items))
	for _, member := range members.Items {
		machine, err := p.machine(ctx, client.ObjectKeyFromObject(&member), vm)
		if refusal, ok := errors.AsType[*platform.Refusal](err); ok && refusal.Reason == fault.VMNotFound {
			// The pool has just scaled in.
			continue
		} else if err != nil {
			return nil, err
		}
		machine.NewMemberMemory = newMember.Memory
		machine.OptOut = max(machine.OptOut, platform.OptOutOf(&pool))
		machines = append(machines, machine)
	}
	slices.SortFunc(machines, func(a, b platform.Machine) int { return strings.Compare(a.Name, b.Name) })
	return machines, nil
}

// machine describes one VM: from the cache, unless that may be behind a write of ours.
func (p *Platform) machine(
	ctx context.Context, key types.NamespacedName, target v1alpha1.VM,
) (platform.Machine, error) {
	s, err := p.load(ctx, p.cached, key, target)
	if write, written := p.written.Load(key); written {
		cached := s
		s, err = p.load(ctx, p.fresh, key, target)
		if cached.version() == s.version() && (err != nil || s.transition() == "") {
			p.written.CompareAndDelete(key, write)
		}
	}
	if err != nil {
		return platform.Machine{}, err
	}

	rules := s.rules(s.bounds().Ceiling)
	machine := platform.Machine{
		NamespacedName:  key,
		Target:          target,
		Size:            s.size,
		Requested:       s.requested,
		Step:            s.step(),
		Limits:          rules.limits(s.size, s.liveStep(), s.step()),
		Obstacles:       s.obstacles(rules),
		Sockets:         s.sockets(),
		Postponed:       s.upgrading(),
		IgnoresMemory:   s.lacksVirtioMem(),
		Overcommit:      s.overcommit(),
		Migrates:        true,
		ResizeCost:      resizeCost,
		RestartCost:     restartCost,
		Deadline:        s.deadline(),
		ReadsConfigMaps: true,
		OptOut:          platform.OptOutOf(s.vm),
		Notes:           platform.NotesOf(s.vm),
		Shared:          s.shared(),
		Usage:           s.usageQueries(),
		Unreported:      noBalloonDriver,
		PastSize:        pastSize,
		Bulk:            s.bulkQueries(),
	}
	machine.Progress, machine.Detail = s.progress()
	machine.Unready = machine.Detail == detailUnready
	for _, shape := range s.shapes {
		machine.Shapes = append(machine.Shapes, shape.size)
	}
	if s.vmi != nil {
		machine.Boot, machine.Host, machine.Address = string(s.vmi.UID), s.vmi.Status.NodeName, address(s.vmi)
	}
	return machine, nil
}

// address is that of the first declared interface. The nameless ones exist only inside the guest.
func address(vmi *virtv1.VirtualMachineInstance) string {
	for _, nic := range vmi.Status.Interfaces {
		if nic.Name != "" && nic.IP != "" {
			return nic.IP
		}
	}
	return ""
}

// bounds are the sizes that the user allows. A resource without bounds stays as it is.
func (s *state) bounds() resources.Span {
	span := resources.Span{Floor: s.size, Ceiling: s.size}
	if cpu := s.target.CPU; cpu != nil {
		span.Floor.CPU, span.Ceiling.CPU = cpu.Min.MilliValue(), cpu.Max.MilliValue()
	}
	if memory := s.target.Memory; memory != nil {
		span.Floor.Memory, span.Ceiling.Memory = mebibytes(&memory.Min), mebibytes(&memory.Max)
	}
	return span
}

// explain turns the API errors that retrying cannot mend into refusals.
func explain(err error) error {
	switch {
	case meta.IsNoMatchError(err):
		return fault.New("KubeVirtNotInstalled", "%v; install KubeVirt, and CoTuner will pick it up", err)
	case apierrors.IsForbidden(err):
		return fault.New(fault.Forbidden, "%v; grant this to CoTuner's service account, or exempt it from the policy",
			err)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return fault.New("Rejected", "%v; narrow the VM's bounds or correct the VM", err)
	}
	return err
}
