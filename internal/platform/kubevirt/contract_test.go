package kubevirt

import (
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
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
		}
	})
}
