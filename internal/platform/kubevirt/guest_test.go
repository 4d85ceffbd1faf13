package kubevirt

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/test/standin"
)

func TestAGuestWithoutVirtioMemIsRememberedAndStillGainsCPUs(t *testing.T) {
	t.Parallel()
	f, machine := newShape(t, "template-windows")
	kubeVirt.SetFault(f.key, standin.GuestKeepsMemory)
	f.must(shared.Resize(t.Context(), machine, size(3, 12)))
	if early := f.telling("the guest has 8Gi of the 12Gi"); early.IgnoresMemory || early.Size != size(3, 8) {
		t.Errorf("just after the migration: %#v", early)
	}

	// That is far short of the deadline for a migration.
	f.ownPlatform(as("operator"), f.key.Namespace)
	f.platform.now = func() time.Time { return time.Now().Add(guestPatience + time.Second) }
	refused := f.in(platform.Refused)
	if !refused.IgnoresMemory || refused.Detail != noVirtioMem.Message {
		t.Errorf("after a while: %#v", refused)
	}
	f.must(f.platform.Withdraw(t.Context(), refused))

	// Another operator knows it from the VM alone, and after a restart too.
	f.ownPlatform(as("operator"), f.key.Namespace)
	machine = f.restart(f.resize(f.settledAt(size(3, 8)), size(4, 8)), size(4, 12))
	f.refuses("NoVirtioMem", f.platform.Resize, machine, size(4, 16))

	kubeVirt.SetFault(f.key, standin.NoFault)
	f.patch(`{"metadata":{"annotations":{"` + noVirtioMemAnnotation + `":null}}}`)
	f.resize(machine, size(4, 16))
}

func TestAnotherKernelGetsAnotherTry(t *testing.T) {
	t.Parallel()
	for running, want := range map[string]bool{"4.18.0": true, "": true, "5.14.0": false} {
		s := &state{vm: &virtv1.VirtualMachine{}, vmi: &virtv1.VirtualMachineInstance{}}
		metav1.SetMetaDataAnnotation(&s.vm.ObjectMeta, noVirtioMemAnnotation, "4.18.0")
		s.vmi.Status.GuestOSInfo.KernelRelease = running
		if s.lacksVirtioMem() != want {
			t.Errorf("with kernel %q it lacks virtio-mem: %t", running, !want)
		}
	}
}

func TestAVMWithSRIOVMigratesOnlyWithLeave(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.boot(domain(func(d *virtv1.DomainSpec) {
		binding := virtv1.InterfaceBindingMethod{SRIOV: &virtv1.InterfaceSRIOV{}}
		d.Devices.Interfaces = []virtv1.Interface{{Name: "default"}, {Name: "fast", InterfaceBindingMethod: binding}}
	}))
	machine := f.obstructed("SRIOV")
	f.refuses("SRIOV", shared.Resize, machine, size(3, 3))
	prospects, err := shared.Prospects(t.Context(), []platform.Wish{{Machine: machine}})
	if f.must(err); reasonOf(prospects[0].Pinned) != "SRIOV" {
		t.Errorf("a move is barred by %v", prospects[0].Pinned)
	}
	machine = f.restart(machine, size(3, 3))
	f.patch(`{"metadata":{"annotations":{"` + migrateSRIOVAnnotation + `":"true"}}}`)
	f.resize(machine, size(4, 4))
}

func TestAnOrdinaryPodAndAVMThatRepelEachOtherCloseANode(t *testing.T) {
	t.Parallel()
	apartFrom := func(app string) *corev1.Affinity {
		return &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				TopologyKey:   corev1.LabelHostname,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
			}},
		}}
	}
	for name, test := range map[string]struct{ pods, vms *corev1.Affinity }{
		"by the pod's rule": {pods: apartFrom("web")}, "by the VM's rule": {vms: apartFrom("batch")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.boot(f.onNodes(size(8, 16), size(8, 15)), func(vm *virtv1.VirtualMachineSpec) {
				vm.Template.ObjectMeta.Labels, vm.Template.Spec.Affinity = map[string]string{"app": "web"}, test.vms
			})
			machine := f.await("free to grow", func(m platform.Machine) bool { return len(m.Obstacles) == 0 })
			batch := &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: f.key.Namespace, Name: "batch", Labels: map[string]string{"app": "batch"},
				},
				Spec: corev1.PodSpec{
					NodeName: f.node(1), Affinity: test.pods,
					Containers: []corev1.Container{{Name: "job", Image: "job"}},
				},
			}
			f.create(batch)
			if test.pods != nil {
				f.obstructed("NoOtherNode")
			}
			f.refuses("NoOtherNode", shared.Resize, machine, size(3, 3))
			f.must(kubeVirt.Client.Delete(t.Context(), batch, client.GracePeriodSeconds(0)))
			f.resize(f.await("free again", func(m platform.Machine) bool { return len(m.Obstacles) == 0 }), size(3, 3))
		})
	}
}
