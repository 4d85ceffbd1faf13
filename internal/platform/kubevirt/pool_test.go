package kubevirt

import (
	"fmt"
	"slices"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/test/standin"
)

func TestPoolIsItsMembers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	target := entry(v1alpha1.KubeVirtTarget{Pool: "web"})
	if _, err := shared.Inspect(t.Context(), f.key.Namespace, target); reasonOf(err) != "PoolNotFound" {
		t.Errorf("got %v, want PoolNotFound", err)
	}
	pool := standin.NewPool(f.key.Namespace, "web", 2, size(2, 2), standin.WithAddress("127.0.0.10", "127.0.0.11"))
	lookalike := standin.NewVM(f.key.Namespace, "web-9", size(1, 1))
	lookalike.Labels = pool.Spec.Selector.MatchLabels
	f.create(pool, lookalike)

	members := func(want ...string) (machines []platform.Machine) {
		f.eventually(fmt.Sprint("the members are ", want), func() bool {
			machines, _ = shared.Inspect(t.Context(), f.key.Namespace, target)
			return slices.EqualFunc(machines, want, func(m platform.Machine, want string) bool {
				return fmt.Sprintf("%s %s %s %v %d", m.Name, m.Address, m.Progress, m.Size, m.NewMemberMemory) == want
			})
		})
		return machines
	}
	before := members("web-0 127.0.0.10 Settled 2 CPU, 2Gi 2048", "web-1 127.0.0.11 Settled 2 CPU, 2Gi 2048")
	f.must(shared.Resize(t.Context(), before[0], size(3, 3)))
	f.must(shared.Restart(t.Context(), before[1], size(1, 1)))
	after := members("web-0 127.0.0.10 Settled 3 CPU, 3Gi 2048", "web-1 127.0.0.11 Settled 1 CPU, 1Gi 2048")
	f.must(kubeVirt.Client.Get(t.Context(), client.ObjectKeyFromObject(pool), pool))
	if pool.Generation != 1 || after[0].Boot != before[0].Boot {
		t.Errorf("the pool is at generation %d, and its first member went from boot %s to %s", pool.Generation,
			before[0].Boot, after[0].Boot)
	}
}
