package controllers_test

import (
	"fmt"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/operator"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// growByRestart boots VMs of 2 GiB that cannot migrate, and gives each a VMCluster that asks for more.
// It returns what counts those that are down, and those that have grown.
func (s *shop) growByRestart(count int, memory string, options ...standin.Option) func() (down, grown int) {
	s.t.Helper()
	before, after := resources.Size{CPU: 1000, Memory: 2048}, resource.MustParse(memory)
	var names []string
	for i := range count {
		name := fmt.Sprint("replica-", i)
		names = append(names, name)
		s.create(standin.NewVM(s.namespace, name, before, append(options, standin.WithHostDisk())...))
		s.must(kubeVirt.WaitReady(s.t.Context(), s.key(name)))
	}
	for _, name := range names {
		cluster := &v1alpha1.VMCluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *s.cluster.Spec.DeepCopy()}
		cluster.Spec.Mode, cluster.Spec.Goal, cluster.Spec.Budget = v1alpha1.ModeAuto, v1alpha1.GoalUtilization, nil
		cluster.Spec.RestartWindow = &v1alpha1.RestartWindow{
			Schedule: "0 * * * *", Duration: metav1.Duration{Duration: 3 * time.Hour},
		}
		cluster.Spec.VMs = []v1alpha1.VM{{
			Name: name, KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: name},
			Memory: &v1alpha1.Bounds{Min: after, Max: after},
		}}
		s.create(cluster)
		s.cluster = *cluster
	}
	return func() (down, grown int) {
		for _, name := range names {
			if guest, runs := kubeVirt.Guest(s.key(name)); !runs {
				down++
			} else if guest.Size.Memory == resources.Mebibytes(after) {
				grown++
			}
		}
		return down, grown
	}
}

// manyRestarts leaves only a budget, or room, to keep restarts apart.
func manyRestarts(options *operator.Options) {
	options.Disruption = disruption.Limits{RestartsPerNamespace: 10, Restarts: 10, Migrations: 4, Moves: 2}
}

func TestSixReplicasInSixClustersRestartOneAtATime(t *testing.T) {
	for _, name := range []string{"by default", "under a PodDisruptionBudget"} {
		t.Run(name, func(t *testing.T) {
			s, web := newNamespace(t), map[string]string{"app": "web"}
			count := s.growByRestart(6, "3Gi",
				func(vm *virtv1.VirtualMachineSpec) { vm.Template.ObjectMeta.Labels = web })
			if name == "by default" {
				startOperator(t, s.namespace, labels.Everything())
			} else {
				s.create(&policyv1.PodDisruptionBudget{
					ObjectMeta: metav1.ObjectMeta{Name: "web"},
					Spec: policyv1.PodDisruptionBudgetSpec{
						MaxUnavailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: web},
					},
				})
				startOperator(t, s.namespace, labels.Everything(), manyRestarts)
			}
			s.await("all to have grown", func() bool {
				down, grown := count()
				if down > 1 {
					t.Fatalf("%d are down at once", down)
				}
				return grown == 6
			})
		})
	}
}

func TestFourClustersDoNotBookTheSameRoom(t *testing.T) {
	s := newNamespace(t)
	own := map[string]string{"test": s.namespace}
	// With their overhead the four take 9Gi, which leaves room for two to grow by 4Gi.
	s.must(kubeVirt.AddNode(t.Context(), s.namespace, resources.Size{CPU: 16000, Memory: 19 << 10}, own))
	count := s.growByRestart(4, "6Gi", func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.NodeSelector = own })
	startOperator(t, s.namespace, labels.Everything(), manyRestarts)
	s.await("two to have grown", func() bool { _, grown := count(); return grown == 2 })
	for range 5 {
		s.awaitIntervals(1)
	}
	s.await("all to be up", func() bool { down, _ := count(); return down == 0 })
	if _, grown := count(); grown != 2 {
		t.Errorf("%d have grown", grown)
	}
}
