package kubevirt

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/resources"
)

func TestTheSchedulerGetsBackOnlyWhatThePodRequestsLess(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		requested corev1.ResourceName
		amount    string
		want      resources.Size
	}{
		"by default":                {want: resources.Size{CPU: 100, Memory: 1024}},
		"a CPU request":             {corev1.ResourceCPU, "500m", resources.Size{CPU: 250, Memory: 1024}},
		"a request of its own size": {corev1.ResourceMemory, "2Gi", resources.Size{CPU: 100, Memory: 1024}},
		"a smaller memory request":  {corev1.ResourceMemory, "1Gi", resources.Size{CPU: 100, Memory: 512}},
	} {
		machine := newFixture(t).boot(domain(func(spec *virtv1.DomainSpec) {
			if test.requested != "" {
				spec.Resources.Requests = corev1.ResourceList{test.requested: resource.MustParse(test.amount)}
			}
		}))
		if got := machine.Overcommit.Freed(size(1, 1)); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
