package standin

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const stillAnnotation = "standin.cotuner.io/still"

func isLive(object client.Object) bool { return object.GetAnnotations()[stillAnnotation] == "" }

// Still is a picture of a running VM. Its copies look like running VMs, and cost a small part of a boot, but the
// stand-in does nothing for them: they have no guest, and no change to them lands.
type Still struct {
	client client.Client
	vm     virtv1.VirtualMachine
	vmi    virtv1.VirtualMachineInstance
}

// Still takes a picture of a VM once it is ready.
func (k *KubeVirt) Still(ctx context.Context, key types.NamespacedName) (*Still, error) {
	if err := k.WaitReady(ctx, key); err != nil {
		return nil, err
	}
	s := &Still{client: k.self}
	return s, errors.Join(k.self.Get(ctx, key, &s.vm), k.self.Get(ctx, key, &s.vmi))
}

// Copy creates the VM, its VMI and its pod under another name, on a node.
func (s *Still) Copy(ctx context.Context, key types.NamespacedName, node string) error {
	meta := func(of metav1.ObjectMeta) metav1.ObjectMeta {
		copied := metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: of.Labels}
		metav1.SetMetaDataAnnotation(&copied, stillAnnotation, "true")
		return copied
	}
	vm, vmi := s.vm.DeepCopy(), s.vmi.DeepCopy()
	vm.ObjectMeta, vmi.ObjectMeta = meta(vm.ObjectMeta), meta(vmi.ObjectMeta)
	if err := s.client.Create(ctx, vm); err != nil {
		return err
	}
	vm.Status = *s.vm.Status.DeepCopy()
	vmi.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(vm, virtv1.VirtualMachineGroupVersionKind)}
	vmi.Status.NodeName = node
	if err := errors.Join(s.client.Status().Update(ctx, vm), s.client.Create(ctx, vmi)); err != nil {
		return err
	}
	pod := LauncherPod(vmi)
	pod.Spec.NodeName = node
	return s.client.Create(ctx, pod)
}
