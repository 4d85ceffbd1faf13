package kubevirt

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
)

var _ platform.Lister = (*Platform)(nil)

// List implements platform.Lister.
func (p *Platform) List(ctx context.Context, namespace string) ([]platform.Listing, error) {
	var vms virtv1.VirtualMachineList
	if err := p.cached.tenants.List(ctx, &vms, client.InNamespace(namespace)); err != nil {
		return nil, explain(err)
	}
	var listed []platform.Listing
	for i := range vms.Items {
		// Whatever controls a VM, be it a pool or another operator, would set its size back.
		if vm := &vms.Items[i]; metav1.GetControllerOfNoCopy(vm) == nil && vm.DeletionTimestamp == nil {
			listed = append(listed, platform.Listing{Name: vm.Name, Labels: vm.Labels})
		}
	}
	return listed, nil
}
