package standin

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/resources"
)

func TestChangesToARunningVM(t *testing.T) {
	t.Parallel()
	const refused = "Running 2 CPU, 2Gi RestartRequired"
	pinned := func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: "node-0"}
	}
	overcommitted := func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.Spec.Domain.Resources.Requests = Resources(resources.Size{Memory: 1024})
		vm.Template.Spec.Domain.Resources.Limits = Resources(resources.Size{Memory: 3072})
	}
	type step struct{ patch, want string }
	for name, test := range map[string]struct {
		vm    []Option
		steps []step
	}{
		"both grow in one migration, and memory returns in another": {steps: []step{
			{`{"cpu":{"sockets":4},"memory":{"guest":"4Gi"}}`, "Running 4 CPU, 4Gi Succeeded"},
			{`{"memory":{"guest":"2Gi"}}`, "Running 4 CPU, 2Gi Succeeded Succeeded"},
		}},
		"RestartRequired outlives a revert and blocks everything": {steps: []step{
			{`{"cpu":{"sockets":1}}`, refused}, {`{"cpu":{"sockets":2}}`, refused}, {`{"memory":{"guest":"4Gi"}}`, refused},
		}},
		"the legal half is applied":  {steps: []step{{`{"cpu":{"sockets":4},"memory":{"guest":"1Gi"}}`, "Running 4 CPU, 2Gi RestartRequired Succeeded"}}},
		"a request holds back all":   {steps: []step{{`{"cpu":{"sockets":4},"resources":{"requests":{"cpu":"1"}}}`, refused}}},
		"misaligned memory":          {steps: []step{{`{"memory":{"guest":"3G"}}`, refused}}},
		"sockets above the ceiling":  {steps: []step{{`{"cpu":{"sockets":9}}`, refused}}},
		"memory above the ceiling":   {steps: []step{{`{"memory":{"guest":"9Gi"}}`, refused}}},
		"memory, not migratable":     {[]Option{WithHostDisk()}, []step{{`{"memory":{"guest":"4Gi"}}`, refused}}},
		"sockets, not migratable":    {[]Option{WithHostDisk()}, []step{{`{"cpu":{"sockets":4}}`, "Running 2 CPU, 2Gi HotVCPUChange"}}},
		"pinned to its node":         {[]Option{pinned}, []step{{`{"cpu":{"sockets":4}}`, "Running 2 CPU, 2Gi HotVCPUChange Scheduling"}}},
		"overcommitted with a limit": {[]Option{overcommitted}, []step{{`{"memory":{"guest":"4Gi"}}`, "Running 2 CPU, 2Gi Failure"}}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.boot(test.vm...)
			for _, step := range test.steps {
				l.must(l.patchDomain(step.patch))
				l.await(step.want, l.summary)
			}
		})
	}
}

func TestRevertInMidFlightIsNoUndo(t *testing.T) {
	l := newLab(t)
	l.boot()
	kubeVirt.SetFault(l.NamespacedName, StuckMigration)
	l.must(l.patchDomain(`{"cpu":{"sockets":4}}`))
	l.await("Running 2 CPU, 2Gi HotVCPUChange Scheduling", l.summary)
	l.must(l.patchDomain(`{"cpu":{"sockets":2}}`))
	l.await("Running 2 CPU, 2Gi Failure HotVCPUChange Scheduling", l.summary)
	kubeVirt.SetFault(l.NamespacedName, NoFault)
	l.await("Running 4 CPU, 2Gi RestartRequired Succeeded", l.summary)
}

func TestMigrationToAChosenNode(t *testing.T) {
	l := newLab(t)
	l.boot()
	l.must(kubeVirt.AddNode(t.Context(), l.Namespace, resources.Size{CPU: 4000, Memory: 4096}, nil))
	migration := func(name string) *virtv1.VirtualMachineInstanceMigration {
		return &virtv1.VirtualMachineInstanceMigration{
			ObjectMeta: objectMeta(l.Namespace, name),
			Spec: virtv1.VirtualMachineInstanceMigrationSpec{
				VMIName:           "web",
				AddedNodeSelector: map[string]string{corev1.LabelHostname: l.Namespace},
			},
		}
	}
	kubeVirt.SetFault(l.NamespacedName, StuckMigration)
	l.must(l.create(migration("first")))
	if err := l.create(migration("second")); !apierrors.IsBadRequest(err) {
		t.Errorf("a second migration gave %v", err)
	}
	kubeVirt.SetFault(l.NamespacedName, NoFault)
	l.await(l.Namespace, func() string { return l.guest().Node })
}

func TestWebhookRejections(t *testing.T) {
	l := newLab(t)
	l.boot(func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.Spec.Domain.CPU.MaxSockets, vm.Template.Spec.Domain.Memory.MaxGuest = 4, mebibytes(4096)
	})
	for name, err := range map[string]error{
		"sockets above maxSockets":     l.patchDomain(`{"cpu":{"sockets":5}}`),
		"memory above maxGuest":        l.patchDomain(`{"memory":{"guest":"5Gi"}}`),
		"misaligned memory":            l.patchDomain(`{"memory":{"guest":"3073Mi"}}`),
		"memory under 1Gi":             l.patchDomain(`{"memory":{"guest":"512Mi"}}`),
		"running beside a runStrategy": l.patch(&virtv1.VirtualMachine{}, `{"spec":{"running":true}}`),
		"a size and an instancetype":   l.patch(&virtv1.VirtualMachine{}, `{"spec":{"instancetype":{"name":"small"}}}`),
		"an edit to the VMI":           l.patch(&virtv1.VirtualMachineInstance{}, `{"spec":{"domain":{"cpu":{"sockets":3}}}}`),
	} {
		if !apierrors.IsInvalid(err) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	var vmi virtv1.VirtualMachineInstance
	if l.must(l.patch(&vmi, `{"status":{"phase":"Failed"}}`)); !vmi.IsRunning() {
		t.Error("an edit to the VMI's status was kept")
	}
}
