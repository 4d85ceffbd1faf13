package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
)

const (
	// managedBy labels the migrations that CoTuner creates, and targetAnnotation names their node.
	managedBy        = "app.kubernetes.io/managed-by"
	targetAnnotation = "cotuner.io/target-node"

	// KubeVirt notices a resize within moments, and starts a migration of its own about five seconds later.
	hotplugPoll     = 50 * time.Millisecond
	hotplugPatience = 10 * time.Second
)

var _ platform.Mover = (*Platform)(nil)

// Move implements platform.Mover. A resize goes first, and the migration follows once KubeVirt has taken
// it up: the other way round, the guest would grow in a pod of its old size.
func (p *Platform) Move(ctx context.Context, machine platform.Machine, host string, size resources.Size) error {
	return p.change(ctx, machine, func(s *state) error {
		if s.vmi != nil && s.vmi.Status.NodeName == host ||
			s.migration != nil && s.migration.Annotations[targetAnnotation] == host {
			return nil
		}
		if err := p.checkMove(ctx, s, machine, host, size); err != nil {
			return err
		}
		// The patch cannot be taken back, so it is made only once the migration is known to be allowed.
		if err := p.migrate(ctx, s, host, client.DryRunAll); err != nil {
			return err
		}
		if size == s.size {
			return p.migrate(ctx, s, host)
		}
		if err := p.patch(ctx, s, s.resized(size)); err != nil {
			return err
		}
		// From here on the resize goes ahead.
		// If this migration loses the race, KubeVirt picks the node, and Follow tells.
		if p.awaitHotplug(ctx, s) {
			_ = p.migrate(ctx, s, host)
		}
		return nil
	})
}

func (p *Platform) checkMove(
	ctx context.Context, s *state, seen platform.Machine, host string, size resources.Size,
) error {
	prospect, err := s.prospect(ctx, newNeighbourhood(p), size)
	switch {
	case err != nil:
		return err
	case prospect.Pinned != nil:
		return prospect.Pinned
	case string(s.vmi.UID) != seen.Boot || s.vmi.Status.NodeName != seen.Host:
		return fault.New("Changed",
			"the VM has restarted or moved since CoTuner looked at it; the next plan starts from where it is")
	case !slices.Contains(prospect.Targets, host):
		return fault.New("HostNotOpen", "node %s is not open to the VM; "+
			"check its nodeSelector, affinity and tolerations, and whether the node is cordoned", host)
	case !s.freeOn(s.node(host)).covers(s.footprint(s.pods.launcher(s.vmi), live).at(size)):
		return fault.New(fault.NoRoom, "node %s has no room for the VM; free or add capacity", host)
	case size != s.size:
		return s.allows(live, seen, size)
	}
	return nil
}

func (p *Platform) awaitHotplug(ctx context.Context, s *state) bool {
	noticed := func(ctx context.Context) (bool, error) {
		latest := state{vmi: &virtv1.VirtualMachineInstance{}}
		err := p.api.Get(ctx, client.ObjectKeyFromObject(s.vm), latest.vmi)
		_, waiting := latest.hotplug()
		return waiting, err
	}
	return wait.PollUntilContextTimeout(ctx, hotplugPoll, hotplugPatience, true, noticed) == nil
}

func (p *Platform) migrate(ctx context.Context, s *state, host string, options ...client.CreateOption) error {
	defer p.distrustCache(s)
	err := p.api.Create(ctx, &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.vm.Namespace, GenerateName: "cotuner-",
			Labels: map[string]string{managedBy: fieldManager}, Annotations: map[string]string{targetAnnotation: host},
		},
		Spec: virtv1.VirtualMachineInstanceMigrationSpec{
			VMIName: s.vm.Name,
			// The label can differ from the node's name.
			AddedNodeSelector: map[string]string{corev1.LabelHostname: s.node(host).Labels[corev1.LabelHostname]},
		},
	}, options...)
	if err != nil {
		return fmt.Errorf("migrating VirtualMachine %s: %w", s.vm.Name, err)
	}
	return nil
}

// Follow implements platform.Mover. It believes the VMI's node, as a migration can succeed to another than it named.
func (p *Platform) Follow(
	ctx context.Context, machine types.NamespacedName, from, to string,
) (platform.Outcome, string, error) {
	// Migrations are read first, so that the VMI is at least as new as one that has ended.
	migrations, err := p.ownMigrations(ctx, machine.Namespace)
	if err != nil {
		return "", "", err
	}
	s, err := p.load(ctx, p.fresh, machine, v1alpha1.VM{KubeVirt: &v1alpha1.KubeVirtTarget{}})
	if refusal, refused := errors.AsType[*platform.Refusal](err); refused {
		return platform.Failed, refusal.Message, nil
	} else if err != nil {
		return "", "", explain(err)
	}
	if progress, detail := s.power(); progress != platform.Settled {
		return platform.Failed, detail, nil
	}
	detail := s.transition()
	switch node := s.vmi.Status.NodeName; {
	case detail != "":
		return platform.UnderWay, detail, nil
	case slices.ContainsFunc(migrations, unfinishedOf(machine)):
		return platform.UnderWay, "the migration is ending", nil
	case node == to:
		return platform.Arrived, "", nil
	case node != from:
		return platform.Elsewhere, "KubeVirt put it on node " + node, nil
	}
	return platform.Failed, "the migration failed or was deleted; " +
		"see the VM's VirtualMachineInstanceMigrations and events", nil
}

// Abort implements platform.Mover. Deleting a migration cancels it, and the guest runs on where it is.
func (p *Platform) Abort(ctx context.Context, machine types.NamespacedName) error {
	migrations, err := p.ownMigrations(ctx, machine.Namespace)
	if i := slices.IndexFunc(migrations, unfinishedOf(machine)); i >= 0 {
		return explain(client.IgnoreNotFound(p.api.Delete(ctx, &migrations[i])))
	}
	return err
}

// Migrations implements platform.Mover.
func (p *Platform) Migrations(ctx context.Context) ([]platform.Migration, error) {
	var all []platform.Migration
	for _, namespace := range p.pods.namespaces {
		migrations, err := p.ownMigrations(ctx, namespace)
		if err != nil {
			return nil, err
		}
		for _, migration := range migrations {
			found := platform.Migration{
				Machine: types.NamespacedName{Namespace: migration.Namespace, Name: migration.Spec.VMIName},
				To:      migration.Annotations[targetAnnotation],
			}
			if migration.IsFinal() {
				found.Ended = migration.CreationTimestamp.Time
				for _, transition := range migration.Status.PhaseTransitionTimestamps {
					found.Ended = transition.PhaseTransitionTimestamp.Time
				}
			}
			if migration.Status.Phase != virtv1.MigrationFailed {
				all = append(all, found)
			}
		}
	}
	return all, nil
}

// ownMigrations finds none where KubeVirt is not installed.
func (p *Platform) ownMigrations(
	ctx context.Context, namespace string,
) ([]virtv1.VirtualMachineInstanceMigration, error) {
	var migrations virtv1.VirtualMachineInstanceMigrationList
	err := p.api.List(ctx, &migrations, client.InNamespace(namespace), client.MatchingLabels{managedBy: fieldManager})
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	return migrations.Items, explain(err)
}

func unfinishedOf(machine types.NamespacedName) func(virtv1.VirtualMachineInstanceMigration) bool {
	return func(migration virtv1.VirtualMachineInstanceMigration) bool {
		return migration.Spec.VMIName == machine.Name && !migration.IsFinal()
	}
}
