package kubevirt

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	instancetypev1 "kubevirt.io/api/instancetype/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func (f *fixture) series() {
	for name, size := range map[string]resources.Size{
		"small": size(1, 1), "medium": size(2, 2), "roomy": size(2, 4), "large": size(4, 4),
	} {
		f.create(standin.NewInstancetype(f.key.Namespace, name, size))
		f.target.KubeVirt.Instancetypes = append(f.target.KubeVirt.Instancetypes, name)
	}
}

func TestInstancetypeVMMovesAmongTheListed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.series()
	dedicated := standin.NewInstancetype(f.key.Namespace, "dedicated", size(8, 8))
	dedicated.Spec.CPU.DedicatedCPUPlacement = new(true)
	f.create(dedicated)
	f.target.KubeVirt.Instancetypes = append(f.target.KubeVirt.Instancetypes, "dedicated", "typo")

	f.boot(standin.WithInstancetype("medium"), func(vm *virtv1.VirtualMachineSpec) {
		vm.Instancetype.RevisionName = "medium-1"
	})
	machine := f.obstructed("InstancetypeMismatch")
	diff := cmp.Diff([]resources.Size{size(1, 1), size(2, 2), size(2, 4), size(4, 4)}, machine.Shapes)
	if diff != "" || !hasObstacle(machine, "InstancetypeNotFound") {
		t.Errorf("%s\nobstacles: %#v", diff, machine.Obstacles)
	}
	f.refuses("InstancetypeNotFound", shared.Resize, machine, size(8, 8))
	machine = f.resize(machine, size(4, 4))
	f.refuses("CPUShrink", shared.Resize, machine, size(2, 4))
	f.restart(machine, size(1, 1))
	if name := f.vm().Spec.Instancetype.Name; name != "small" {
		t.Errorf("the VM has instancetype %s", name)
	}
}

func TestInstancetypeIsWithdrawn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.series()
	machine := f.boot(standin.WithInstancetype("medium"))
	kubeVirt.SetFault(f.key, standin.StuckMigration)
	f.must(shared.Resize(t.Context(), machine, size(2, 4)))
	f.must(shared.Withdraw(t.Context(), f.telling("Scheduling")))
	if name := f.vm().Spec.Instancetype.Name; name != "medium" {
		t.Errorf("the VM has instancetype %s", name)
	}
}

func TestClusterInstancetypeWithAPreferenceForCores(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	one, two := f.key.Namespace+".one", f.key.Namespace+".two"
	f.create(
		&instancetypev1.VirtualMachineClusterInstancetype{
			ObjectMeta: metav1.ObjectMeta{Name: one}, Spec: standin.NewInstancetype("", "", size(1, 2)).Spec,
		},
		&instancetypev1.VirtualMachineClusterInstancetype{
			ObjectMeta: metav1.ObjectMeta{Name: two}, Spec: standin.NewInstancetype("", "", size(2, 2)).Spec,
		},
		&instancetypev1.VirtualMachineClusterPreference{
			ObjectMeta: metav1.ObjectMeta{Name: f.key.Namespace},
			Spec: instancetypev1.VirtualMachinePreferenceSpec{
				CPU: &instancetypev1.CPUPreferences{PreferredCPUTopology: new(instancetypev1.Cores)},
			},
		})
	f.boot(standin.WithInstancetype(one), func(vm *virtv1.VirtualMachineSpec) {
		vm.Instancetype.Kind, vm.Preference = "", &virtv1.PreferenceMatcher{Name: f.key.Namespace}
	})
	f.obstructed("NoInstancetypes")
	f.target.KubeVirt.Instancetypes = []string{one, two}
	machine := f.obstructed("CPUTopology")
	f.refuses("CPUTopology", shared.Resize, machine, size(2, 2))
	f.restart(machine, size(2, 2))
}

func TestEditedInstancetypeHoldsTheVM(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.series()
	f.boot(standin.WithInstancetype("medium"))
	edit := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"cpu":{"guest":3}}}`))
	f.must(kubeVirt.Client.Patch(t.Context(), standin.NewInstancetype(f.key.Namespace, "medium", size(2, 2)), edit))
	machine := f.obstructed("InstancetypeChanged")
	if machine.Progress != platform.Settled || machine.Size != size(2, 2) {
		t.Errorf("got %#v", machine)
	}
	f.refuses("InstancetypeNotFound", shared.Resize, machine, size(4, 4))
}
