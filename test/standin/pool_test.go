package standin

import (
	"fmt"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/types"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestPool(t *testing.T) {
	l := newLab(t)
	pool := NewPool(l.Namespace, "web", 2, twoByTwo)
	l.must(l.create(pool))
	members := func() string {
		var guests []string
		for _, guest := range kubeVirt.Guests() {
			if guest.Namespace == l.Namespace && guest.Pool == "web" {
				guests = append(guests, fmt.Sprint(guest.Name, "=", guest.Size.CPU))
			}
		}
		return strings.Join(guests, " ")
	}
	scale := func(replicas int32) {
		body := &autoscalingv1.Scale{
			ObjectMeta: objectMeta(l.Namespace, "web"),
			Spec:       autoscalingv1.ScaleSpec{Replicas: replicas},
		}
		l.must(kubeVirt.Client.SubResource("scale").Patch(t.Context(), pool,
			client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)),
			client.WithSubResourceBody(body)),
		)
	}
	l.await("web-0=2000 web-1=2000", members)

	first := l
	first.Name = "web-0"
	l.must(first.patchDomain(`{"cpu":{"sockets":3}}`))
	scale(3)
	l.await("web-0=3000 web-1=2000 web-2=2000", members)
	l.must(l.patch(&poolv1.VirtualMachinePool{}, DescendingOrder(V16)))
	scale(2)
	l.await("web-0=3000 web-1=2000", members)

	boot := first.guest().Boot
	l.must(
		l.patch(&poolv1.VirtualMachinePool{},
			`{"spec":{"virtualMachineTemplate":{"spec":{"template":{"spec":{"domain":{"cpu":{"sockets":4}}}}}}}}`),
	)
	l.await("web-0=4000 web-1=4000 rebooted=true",
		func() string { return fmt.Sprint(members(), " rebooted=", first.guest().Boot != boot) })
	l.must(kubeVirt.Client.Delete(t.Context(), pool))
	l.await("", members)
}
