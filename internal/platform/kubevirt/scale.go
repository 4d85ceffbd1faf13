package kubevirt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
)

const (
	// haltedAnnotation marks a VM that CoTuner halted, and holds the run strategy to restore.
	haltedAnnotation = "cotuner.io/run-strategy"
	// bootDeadline allows for cloning a new member's disk.
	bootDeadline = 15 * time.Minute
)

var _ platform.Scaler = (*Platform)(nil)

// entryVMs is the VMs of an entry, in the order in which they are started.
type entryVMs struct {
	vms    []*state
	lineup platform.Lineup
	// pool is nil for a VM with standbys.
	pool *memberPool
}

// Fleet implements platform.Scaler.
func (p *Platform) Fleet(
	ctx context.Context, namespace string, vm v1alpha1.VM, added *platform.Added,
) (platform.Fleet, error) {
	c, err := p.loadReplicas(ctx, namespace, vm, added)
	if err != nil {
		return platform.Fleet{}, explain(err)
	}
	fleet := c.fleet()
	fleet.Shared = c.shared()
	return fleet, nil
}

// Scale implements platform.Scaler.
func (p *Platform) Scale(
	ctx context.Context, namespace string, vm v1alpha1.VM, count int64, added *platform.Added,
) error {
	// KubeVirt writes the status of a pool or VM again and again while it changes.
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	return explain(retry.RetryOnConflict(backoff, func() error {
		c, err := p.loadReplicas(ctx, namespace, vm, added)
		if err != nil {
			return err
		}
		if err := c.fleet().Check(count); err != nil {
			return err
		}
		start, stop := c.lineup.Toward(count)
		missing := count - c.fleet().Wanted - int64(len(start))
		if c.pool != nil {
			if stop, err = p.resizePool(ctx, c, missing, stop); err != nil {
				return err
			}
		}
		for i, s := range c.vms {
			switch {
			case slices.Contains(start, i):
				err = p.start(ctx, s)
			case slices.Contains(stop, i):
				err = p.halt(ctx, s)
			case c.lineup[i].On:
				err = p.unmark(ctx, s)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

func (c *entryVMs) fleet() platform.Fleet {
	fleet := c.lineup.Fleet(bootDeadline)
	if c.pool != nil {
		fleet.NewSize = cmp.Or(fleet.NewSize, c.pool.newSize)
		fleet.Most = max(fleet.Most, c.pool.most)
	}
	return fleet
}

// shared leaves out a pool's members, which only the pool declares.
func (c *entryVMs) shared() (shared []gitops.Shared) {
	if c.pool != nil {
		return []gitops.Shared{
			gitops.Inspect(poolv1.SchemeGroupVersion.Group, poolv1.VirtualMachinePoolKind, c.pool, replicasField),
		}
	}
	for _, s := range c.vms[1:] {
		field := strategyField
		if s.vm.Spec.Running != nil {
			field = runningField
		}
		shared = append(shared, gitops.Inspect(virtv1.GroupVersion.Group, "VirtualMachine", s.vm, field))
	}
	return shared
}

func (p *Platform) loadReplicas(
	ctx context.Context, namespace string, vm v1alpha1.VM, added *platform.Added,
) (*entryVMs, error) {
	if vm.KubeVirt.Pool != "" {
		return p.loadPool(ctx, namespace, vm, added)
	}
	c := &entryVMs{}
	for i, name := range platform.Listed(vm) {
		s, err := p.load(ctx, p.fresh, types.NamespacedName{Namespace: namespace, Name: name}, vm)
		if err != nil {
			return nil, err
		}
		replica := s.replica()
		replica.Switchable = replica.Switchable && i > 0
		c.vms = append(c.vms, s)
		c.lineup = append(c.lineup, replica)
	}
	return c, nil
}

func (s *state) replica() platform.Replica {
	progress, _ := s.power()
	strategy := s.runStrategy()
	// KubeVirt starts these when it sees that they were switched to.
	switchedTo := (strategy == virtv1.RunStrategyRerunOnFailure || strategy == virtv1.RunStrategyOnce) &&
		s.vm.Status.RunStrategy == virtv1.RunStrategyHalted && s.vm.DeletionTimestamp == nil
	replica := platform.Replica{Name: s.vm.Name, On: progress != platform.Stopped || switchedTo, Size: s.requested}
	replica.Serving = progress == platform.Settled &&
		s.vmiCondition(virtv1.VirtualMachineInstanceReady).Status == corev1.ConditionTrue
	// A VM that its owner paused is left alone, and one that ran Once cannot be started again.
	startable := strategy == virtv1.RunStrategyHalted || s.vmi == nil && strategy != virtv1.RunStrategyOnce
	replica.Switchable = s.vm.DeletionTimestamp == nil && (replica.On || startable)
	return replica
}

// halt stops a VM, and notes its owner's run strategy in the same write.
func (p *Platform) halt(ctx context.Context, s *state) error {
	vm := s.vm.DeepCopy()
	metav1.SetMetaDataAnnotation(&vm.ObjectMeta, haltedAnnotation, string(s.runStrategy()))
	setRunStrategy(vm, virtv1.RunStrategyHalted)
	return p.patch(ctx, s, vm)
}

// start restores the owner's run strategy. A standby that its owner left halted gets Always, as from virtctl start.
func (p *Platform) start(ctx context.Context, s *state) error {
	if s.runStrategy() == virtv1.RunStrategyHalted {
		strategy := virtv1.VirtualMachineRunStrategy(cmp.Or(s.vm.Annotations[haltedAnnotation],
			string(virtv1.RunStrategyAlways)))
		vm := s.vm.DeepCopy()
		setRunStrategy(vm, strategy)
		if strategy != virtv1.RunStrategyManual {
			delete(vm.Annotations, haltedAnnotation)
			return p.patch(ctx, s, vm)
		}
		if s.vmi != nil {
			// Under Manual, KubeVirt would neither finish the stop nor take a start.
			return fault.New("StillStopping",
				"VirtualMachine %s is still shutting down; it is started once it has stopped", vm.Name)
		}
		// The mark stays until the start is in, so that a crash in between leaves the VM CoTuner's to start.
		if err := p.patch(ctx, s, vm); err != nil {
			return err
		}
	}
	defer p.distrustCache(s)
	if err := p.subresources.VirtualMachines(s.vm.Namespace).Start(ctx, s.vm.Name, &virtv1.StartOptions{}); err != nil {
		return fmt.Errorf("starting VirtualMachine %s: %w", s.vm.Name, err)
	}
	return p.unmark(ctx, s)
}

// unmark hands a VM that runs back to its owner, whose next halt is then not taken for CoTuner's.
func (p *Platform) unmark(ctx context.Context, s *state) error {
	if !metav1.HasAnnotation(s.vm.ObjectMeta, haltedAnnotation) {
		return nil
	}
	vm := s.vm.DeepCopy()
	delete(vm.Annotations, haltedAnnotation)
	return p.api.Patch(ctx, vm, client.MergeFrom(s.vm))
}

// setRunStrategy writes whichever of the two fields the owner uses.
func setRunStrategy(vm *virtv1.VirtualMachine, strategy virtv1.VirtualMachineRunStrategy) {
	if vm.Spec.Running != nil {
		vm.Spec.Running = new(strategy != virtv1.RunStrategyHalted)
	} else {
		vm.Spec.RunStrategy = &strategy
	}
}

// inspectListed describes an entry's own VM and its standbys.
func (p *Platform) inspectListed(
	ctx context.Context, namespace string, vm v1alpha1.VM,
) (machines []platform.Machine, err error) {
	for _, name := range slices.Sorted(slices.Values(platform.Listed(vm))) {
		machine, err := p.machine(ctx, types.NamespacedName{Namespace: namespace, Name: name}, vm)
		if err != nil {
			return nil, err
		}
		machines = append(machines, machine)
	}
	return machines, nil
}
