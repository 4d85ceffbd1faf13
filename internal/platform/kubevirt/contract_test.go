package kubevirt

import (
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/test/standin"
)

func TestContract(t *testing.T) {
	t.Parallel()
	platformtest.Run(t, func(t *testing.T) platformtest.Fixture {
		t.Parallel()
		f := newFixture(t)
		f.boot()
		return platformtest.Fixture{
			Platform:  shared,
			Namespace: f.key.Namespace,
			VM:        f.target,
			Missing:   entry(v1alpha1.KubeVirtTarget{VirtualMachine: "missing"}),
			Stall:     func() { kubeVirt.SetFault(f.key, standin.StuckMigration) },
			Stop:      func() { f.patch(`{"spec":{"runStrategy":"Halted"}}`) },
			Start:     func() { f.patch(`{"spec":{"runStrategy":"Always"}}`) },
		}
	})
}

func TestANoteIsOnTheVMItselfAndLeavesOtherAnnotations(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.boot()
	f.patch(`{"metadata":{"annotations":{"owner":"shop"}}}`)
	f.must(shared.SetNotes(t.Context(), machine, platform.Notes{BootSettings: "heap=1Gi"}))
	if vm := f.vm(); vm.Annotations["cotuner.io/boot-settings"] != "heap=1Gi" || vm.Generation != 1 {
		t.Errorf("generation %d has the annotations %v", vm.Generation, vm.Annotations)
	}
	f.must(shared.SetNotes(t.Context(), machine, platform.Notes{BootSettings: ""}))
	if got := f.vm().Annotations; len(got) != 1 || got["owner"] != "shop" {
		t.Errorf("the annotations are %v, want only the owner's", got)
	}
}
