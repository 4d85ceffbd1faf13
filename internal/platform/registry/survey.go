package registry

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"

	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/platform/survey"
	"cotuner.io/cotuner/internal/platform/xen"
)

// Survey finds the VMs of every platform that match a selector.
func Survey(ctx context.Context, snapshot *survey.Snapshot, selector labels.Selector) ([]survey.VM, error) {
	vms, err := kubevirt.Survey(ctx, snapshot, selector)
	if err != nil {
		return nil, err
	}
	domains, err := xen.Survey(ctx, snapshot, selector)
	return append(vms, domains...), err
}
