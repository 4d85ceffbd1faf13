package kubevirt

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func requests(size resources.Size) standin.Option {
	return domain(func(d *virtv1.DomainSpec) { d.Resources.Requests = standin.Resources(size) })
}

func limits(size resources.Size) standin.Option {
	return domain(func(d *virtv1.DomainSpec) { d.Resources.Limits = standin.Resources(size) })
}

func guestMemory(amount string) standin.Option {
	return domain(func(d *virtv1.DomainSpec) { d.Memory.Guest = new(resource.MustParse(amount)) })
}

func TestResizeRefuses(t *testing.T) {
	t.Parallel()
	arm64 := func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.Architecture = "arm64" }
	gigabytePages := domain(func(d *virtv1.DomainSpec) { d.Memory.Hugepages = &virtv1.Hugepages{PageSize: "1Gi"} })
	plain := func(*virtv1.VirtualMachineSpec) {}
	for _, test := range []struct {
		name     string
		vm       standin.Option
		to       resources.Size
		reason   string
		obstacle bool
	}{
		{"fewer sockets", plain, size(1, 2), "CPUShrink", false},
		{"less than at boot", plain, size(2, 1), "BelowBootMemory", false},
		{"an odd number of MiB", plain, resources.Size{CPU: 2000, Memory: 3073}, "Misaligned", false},
		{"part of a hugepage", gigabytePages, resources.Size{CPU: 2000, Memory: 2560}, "Misaligned", false},
		{"part of a socket", domain(func(d *virtv1.DomainSpec) { d.CPU.Threads = 2 }), size(5, 2), "Misaligned", false},
		{
			"beyond maxSockets", domain(func(d *virtv1.DomainSpec) { d.CPU.MaxSockets = 3 }), size(4, 2), "CPUCeiling",
			true,
		},
		{"beyond four times the boot size", guestMemory("1Gi"), size(2, 5), "MemoryCeiling", true},
		{"a small guest", guestMemory("512Mi"), size(2, 1), "NoMemoryHotplug", true},
		{"a misaligned guest", guestMemory("3G"), size(2, 4), "NoMemoryHotplug", true},
		{"arm64", arm64, size(3, 2), "NoCPUHotplug", true},
		{
			"cores only", domain(func(d *virtv1.DomainSpec) { d.CPU = &virtv1.CPU{Cores: 2} }), size(4, 2),
			"CPUTopology", true,
		},
		{"no cpu block", domain(func(d *virtv1.DomainSpec) { d.CPU = nil }), size(2, 2), "CPUTopology", true},
		{"an unshared disk", standin.WithHostDisk(), size(3, 2), "NotMigratable", true},
		{"a CPU limit", limits(size(2, 0)), size(4, 2), "CPULimit", true},
		{"a memory limit", limits(size(0, 3)), size(2, 3), "MemoryLimit", true},
		{"far above a request", requests(size(0, 2)), size(2, 5), "MemoryRequest", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			machine := f.boot(test.vm)
			f.refuses(test.reason, shared.Resize, machine, test.to)
			if hasObstacle(machine, test.reason) != test.obstacle {
				t.Errorf("obstacles: %#v", machine.Obstacles)
			}
		})
	}
}

func TestRestartRequiredBlocksUntilARestart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.boot()
	f.patchDomain(`{"cpu":{"sockets":1}}`)
	refused := f.in(platform.Refused)
	f.refuses("RestartRequired", shared.Resize, refused, size(2, 3))
	f.must(shared.Withdraw(t.Context(), refused))
	if sockets := f.vm().Spec.Template.Spec.Domain.CPU.Sockets; sockets != 1 {
		t.Fatalf("the owner's change was withdrawn, to %d sockets", sockets)
	}
	refused.Target.CPU = nil
	f.refuses("StagedChange", shared.Restart, refused, size(2, 3))

	f.patchDomain(`{"cpu":{"sockets":2}}`)
	reverted := f.settledAt(size(2, 2))
	f.refuses("RestartRequired", shared.Resize, reverted, size(2, 3))
	f.resize(f.restart(reverted, size(2, 2)), size(2, 3))
}

// configure changes the KubeVirt resource, so a test that calls it must not run in parallel.
func (f *fixture) configure(spec string) {
	f.Helper()
	installation := &virtv1.KubeVirt{}
	installation.Namespace, installation.Name = standin.Installation.Namespace, standin.Installation.Name
	f.must(kubeVirt.Client.Patch(f.Context(), installation,
		client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`))))
}

func TestClusterPrerequisites(t *testing.T) {
	const restore = `{"configuration":{"vmRolloutStrategy":"LiveUpdate"},` +
		`"workloadUpdateStrategy":{"workloadUpdateMethods":["LiveMigrate"]}}`
	f := newFixture(t)
	defer f.configure(restore)
	f.configure(`{"configuration":{"vmRolloutStrategy":"Stage"}}`)
	f.boot()
	f.refuses("RolloutStrategy", shared.Resize, f.obstructed("RolloutStrategy"), size(3, 3))

	f.configure(restore)
	f.refuses("NoCPUHotplug", shared.Resize, f.obstructed("NoCPUHotplug"), size(3, 3))
	f.restart(f.in(platform.Settled), size(2, 2))

	f.configure(`{"workloadUpdateStrategy":{"workloadUpdateMethods":null}}`)
	f.refuses("NoLiveMigrate", shared.Resize, f.obstructed("NoLiveMigrate"), size(3, 3))
	f.patchDomain(`{"cpu":{"sockets":3}}`)
	if machine := f.telling("add LiveMigrate"); machine.Progress != platform.Refused {
		t.Errorf("a resize that nothing will migrate is %s", machine.Progress)
	}
	f.configure(restore)
	f.settledAt(size(3, 2))
}
