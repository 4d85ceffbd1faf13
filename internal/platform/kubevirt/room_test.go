package kubevirt

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func (f *fixture) node(index int) string { return fmt.Sprint(f.key.Namespace, "-", index) }

// onNodes adds nodes and confines a VM to them. Being small, they attract no other test's VM.
// A VM boots on the largest.
func (f *fixture) onNodes(sizes ...resources.Size) standin.Option {
	own := map[string]string{"test": f.key.Namespace}
	for i, size := range sizes {
		f.must(kubeVirt.AddNode(f.Context(), f.node(i), size, own))
	}
	return func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.NodeSelector = own }
}

func (f *fixture) patchNode(index int, merge string) {
	f.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: f.node(index)}}
	f.must(kubeVirt.Client.Patch(f.Context(), node, client.RawPatch(types.MergePatchType, []byte(merge))))
}

// liveCeilingIn waits until the most memory that the VM can have live is just below some GiB, which the overhead
// explains.
func (f *fixture) liveCeilingIn(gibibytes int64) platform.Machine {
	f.Helper()
	return f.await(fmt.Sprint("capped just below ", gibibytes, "Gi"), func(m platform.Machine) bool {
		gap := gibibytes*gibibyte - m.Limits.Live.Ceiling.Memory
		return 256 < gap && gap < 400
	})
}

func TestRoomOnAnotherNode(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.boot(f.onNodes(size(8, 16), size(8, 6)))
	f.liveCeilingIn(6)

	// The neighbour is in another namespace.
	neighbour := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: f.key.Namespace},
		Spec: corev1.PodSpec{NodeName: f.node(1), Containers: []corev1.Container{
			{
				Name: "app", Image: "app", Resources: corev1.ResourceRequirements{
					Requests: standin.Resources(size(0, 2)),
				},
			},
		}},
	}
	f.create(neighbour)
	f.refuses("NoRoom", shared.Resize, f.liveCeilingIn(4), size(2, 4))
	f.must(kubeVirt.Client.Delete(t.Context(), neighbour, client.GracePeriodSeconds(0)))

	// The ceilings are sizes that the scheduler really takes.
	machine := f.liveCeilingIn(6)
	f.resize(machine, machine.Limits.Live.Ceiling)
	machine = f.await("able to fill the large node", func(m platform.Machine) bool {
		return m.Limits.Restart.Ceiling.Memory > 15*gibibyte
	})
	f.refuses("NoRoom", shared.Restart, machine, size(8, 16))
	f.restart(machine, machine.Limits.Restart.Ceiling)
}

func TestNodesThatAreClosed(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"cordoned":        `{"spec":{"unschedulable":true}}`,
		"tainted":         `{"spec":{"taints":[{"key":"dedicated","effect":"NoSchedule"}]}}`,
		"not selected":    `{"metadata":{"labels":{"test":null}}}`,
		"without handler": `{"metadata":{"labels":{"kubevirt.io/schedulable":"false"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.boot(f.onNodes(size(8, 16), size(8, 12)))
			f.await("free to grow", func(m platform.Machine) bool { return len(m.Obstacles) == 0 })
			f.patchNode(1, patch)
			f.refuses("NoOtherNode", shared.Resize, f.obstructed("NoOtherNode"), size(3, 2))
			f.patchNode(0, patch)
			f.refuses("NoRoom", shared.Restart, f.obstructed("NoRoom"), size(2, 2))
		})
	}
}

func TestAntiAffinityClosesNodes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	nodes, app := f.onNodes(size(8, 16), size(8, 15)), map[string]string{"app": "web"}
	apart := func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.ObjectMeta.Labels = app
		vm.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: app}},
			},
		}}
	}
	f.boot(nodes, apart)
	f.await("free to grow", func(m platform.Machine) bool { return len(m.Obstacles) == 0 })
	f.create(standin.NewVM(f.key.Namespace, "twin", size(2, 2), nodes, apart))
	f.restart(f.obstructed("NoOtherNode"), size(3, 3))
}

func TestVMThatCannotMigrateCountsOnlyOnItsOwnNode(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.boot(f.onNodes(size(8, 6)), standin.WithHostDisk())
	f.must(kubeVirt.AddNode(t.Context(), f.node(1), size(8, 32), map[string]string{"test": f.key.Namespace}))
	machine := f.await("aware of the new node", func(m platform.Machine) bool { return !hasObstacle(m, "NoOtherNode") })
	f.refuses("NoRoom", shared.Restart, machine, size(2, 8))
}

func TestQuota(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.boot()
	quota := func(name string, gibibytes int64, scopes ...corev1.ResourceQuotaScope) *corev1.ResourceQuota {
		return &corev1.ResourceQuota{
			ObjectMeta: metav1.ObjectMeta{Namespace: f.key.Namespace, Name: name},
			Spec: corev1.ResourceQuotaSpec{
				Hard: corev1.ResourceList{"requests.memory": *quantity(gibibytes * gibibyte)}, Scopes: scopes,
			},
		}
	}
	f.create(quota("jobs", 1, corev1.ResourceQuotaScopeTerminating), quota("team", 6))
	// Of 6Gi, the present pod takes a little over 2Gi.
	machine := f.await("capped by the quota", func(m platform.Machine) bool {
		return hasObstacle(m, "Quota") && m.Limits.Live.Ceiling.Memory < 4*gibibyte &&
			m.Limits.Restart.Ceiling.Memory > 5*gibibyte
	})
	f.refuses("Quota", shared.Resize, machine, size(2, 4))
	f.refuses("Quota", shared.Restart, machine, size(2, 6))
	f.resize(machine, machine.Limits.Live.Ceiling)

	f.eventually("the quota counts one pod again", func() bool {
		var team corev1.ResourceQuota
		f.must(kubeVirt.Client.Get(t.Context(), types.NamespacedName{Namespace: f.key.Namespace, Name: "team"}, &team))
		return mebibytes(new(team.Status.Used["requests.memory"])) < 5*gibibyte
	})
	f.restart(f.await("free to restart larger", func(m platform.Machine) bool {
		return m.Limits.Restart.Holds(size(2, 5))
	}), size(2, 5))
}

func TestLimitRange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create(&corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.key.Namespace, Name: "defaults"},
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Default: standin.Resources(size(3, 4))},
		}},
	})
	f.boot()
	machine := f.liveCeilingIn(4)
	f.refuses("LimitRange", shared.Resize, machine, size(4, 2))
	f.refuses("LimitRange", shared.Restart, machine, size(2, 4))
	f.restart(machine, machine.Limits.Restart.Ceiling)
}
