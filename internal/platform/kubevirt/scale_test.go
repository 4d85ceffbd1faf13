package kubevirt

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	poolv1 "kubevirt.io/api/pool/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/test/standin"
)

// scaling is an entry of up to three machines.
type scaling struct {
	*platformtest.ScaleFixture

	base *fixture
}

func newScaling(t *testing.T, target v1alpha1.KubeVirtTarget, standby ...string) *scaling {
	t.Helper()
	t.Parallel()
	f, vm := newFixture(t), entry(target)
	vm.Replicas = &v1alpha1.Replicas{Min: 1, Max: 3, Standby: standby}
	return &scaling{
		base: f, ScaleFixture: &platformtest.ScaleFixture{T: t, Platform: shared, Namespace: f.key.Namespace, VM: vm},
	}
}

func newStandbys(t *testing.T, options ...standin.Option) *scaling {
	t.Helper()
	s := newScaling(t, v1alpha1.KubeVirtTarget{VirtualMachine: "web"}, "web-a", "web-b")
	s.base.create(standin.NewVM(s.Namespace, "web", size(1, 1)),
		standin.NewVM(s.Namespace, "web-a", size(1, 1), options...),
		standin.NewVM(s.Namespace, "web-b", size(2, 1), standin.WithRunStrategy(virtv1.RunStrategyHalted)))
	return s
}

func newScaledPool(t *testing.T, replicas int32, patches ...string) *scaling {
	t.Helper()
	s := newScaling(t, v1alpha1.KubeVirtTarget{Pool: "web"})
	s.base.create(standin.NewPool(s.Namespace, "web", replicas, size(1, 1)))
	for _, patch := range patches {
		s.edit(&poolv1.VirtualMachinePool{}, "web", patch)
	}
	s.AwaitRunning([]string{"web-0", "web-1", "web-2"}[:replicas]...)
	return s
}

// edit changes an object as its owner.
func (s *scaling) edit(object client.Object, name, merge string) {
	s.Helper()
	object.SetNamespace(s.Namespace)
	object.SetName(name)
	s.base.must(kubeVirt.Client.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, []byte(merge))))
}

func (s *scaling) get(object client.Object, name string) {
	s.Helper()
	s.base.must(kubeVirt.Client.Get(s.Context(), types.NamespacedName{Namespace: s.Namespace, Name: name}, object))
}

// wantMembers waits for the VMs that exist, halted or not.
func (s *scaling) wantMembers(want ...string) {
	s.Helper()
	s.base.eventually("the members are as wanted", func() bool {
		machines, _ := shared.Inspect(s.Context(), s.Namespace, s.VM)
		return slices.EqualFunc(machines, want, func(m platform.Machine, name string) bool { return m.Name == name })
	})
	if s.VM.KubeVirt.Pool != "" {
		var pool poolv1.VirtualMachinePool
		if s.get(&pool, s.VM.KubeVirt.Pool); int(*pool.Spec.Replicas) != len(want) {
			s.Fatalf("the pool has %d replicas, want %d", *pool.Spec.Replicas, len(want))
		}
	}
}

func TestScalingStandbys(t *testing.T) {
	s := newStandbys(t, standin.WithRunStrategy(virtv1.RunStrategyHalted))
	s.wantMembers("web", "web-a", "web-b")
	s.RunContract([3]string{"web", "web-a", "web-b"})
}

func TestScalingAPool(t *testing.T) {
	for name, patches := range map[string][]string{
		"in random order": nil, "in descending order": {standin.DescendingOrder(standin.V16)},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScaledPool(t, 1, patches...)
			var before, after poolv1.VirtualMachinePool
			s.get(&before, "web")
			s.RunContract([3]string{"web-0", "web-1", "web-2"})
			s.get(&after, "web")
			after.Spec.Replicas = before.Spec.Replicas
			if diff := cmp.Diff(before.Spec, after.Spec); diff != "" {
				t.Errorf("scaling changed more than replicas:\n%s", diff)
			}
		})
	}
}

func TestRunStrategyIsRestored(t *testing.T) {
	for name, option := range map[string]standin.Option{
		"RerunOnFailure": standin.WithRunStrategy(virtv1.RunStrategyRerunOnFailure),
		"Manual":         standin.WithRunStrategy(virtv1.RunStrategyManual),
		"Once":           standin.WithRunStrategy(virtv1.RunStrategyOnce),
		"running":        func(vm *virtv1.VirtualMachineSpec) { vm.RunStrategy, vm.Running = nil, new(true) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandbys(t, option)
			var before, after virtv1.VirtualMachine
			s.get(&before, "web-a")
			if name == "Manual" {
				s.AwaitRunning("web")
				s.Scale(2)
			}
			s.AwaitRunning("web", "web-a")
			s.Scale(1)
			s.AwaitRunning("web")
			// A new operator knows only what the VM says.
			s.base.ownPlatform(as("operator"))
			s.Platform = s.base.platform
			s.Scale(2)
			s.Scale(2)
			s.AwaitRunning("web", "web-a")
			s.get(&after, "web-a")
			diff := cmp.Diff(before.Spec, after.Spec)
			if diff != "" || metav1.HasAnnotation(after.ObjectMeta, haltedAnnotation) {
				t.Errorf("the VM has annotations %v, and its spec changed by:\n%s", after.Annotations, diff)
			}
		})
	}
}

func TestPoolDeletesOnlyWhatCoTunerAdded(t *testing.T) {
	t.Run("a random order halts", func(t *testing.T) {
		s := newScaledPool(t, 1)
		s.Scale(3)
		s.AwaitRunning("web-0", "web-1", "web-2")
		s.Scale(1)
		s.AwaitRunning("web-0")
		s.wantMembers("web-0", "web-1", "web-2")
		s.Scale(2)
		s.AwaitRunning("web-0", "web-1")
		s.wantMembers("web-0", "web-1", "web-2")
	})
	t.Run("the owner's member is halted", func(t *testing.T) {
		s := newScaledPool(t, 2, standin.DescendingOrder(standin.V16))
		s.Scale(3)
		s.AwaitRunning("web-0", "web-1", "web-2")
		s.Scale(1)
		s.AwaitRunning("web-0")
		s.wantMembers("web-0", "web-1")
	})
	for name, disown := range map[string]func(*scaling){
		"a lost record halts": func(s *scaling) { s.Added = platform.Added{} },
		"a member made anew halts": func(s *scaling) {
			s.edit(&poolv1.VirtualMachinePool{}, "web", `{"spec":{"replicas":1}}`)
			s.wantMembers("web-0")
			s.edit(&poolv1.VirtualMachinePool{}, "web", `{"spec":{"replicas":2}}`)
			s.wantMembers("web-0", "web-1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScaledPool(t, 1, standin.DescendingOrder(standin.V16))
			s.Scale(2)
			s.AwaitRunning("web-0", "web-1")
			disown(s)
			s.AwaitRunning("web-0", "web-1")
			s.Scale(1)
			s.AwaitRunning("web-0")
			s.wantMembers("web-0", "web-1")
		})
	}
}

func TestMemberHaltedByItsOwnerStaysHalted(t *testing.T) {
	s := newScaledPool(t, 2)
	s.edit(&virtv1.VirtualMachine{}, "web-1", `{"spec":{"runStrategy":"Halted"}}`)
	s.AwaitRunning("web-0")
	s.Scale(2)
	s.AwaitRunning("web-0", "web-2")
}

func TestMachineThatDoesNotStartIsStoppedFirst(t *testing.T) {
	s := newStandbys(t, standin.WithRunStrategy(virtv1.RunStrategyHalted), func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.Spec.NodeSelector = map[string]string{"nowhere": "true"}
	})
	s.AwaitRunning("web")
	s.Scale(3)
	s.base.eventually("only web-a is starting", func() bool {
		return slices.Equal(s.Fleet().Starting, []string{"web-a"})
	})
	s.Scale(2)
	s.AwaitRunning("web", "web-b")
}

func TestPoolOfAnotherScalerIsLeftAlone(t *testing.T) {
	s := newScaledPool(t, 1)
	autoscaler := func(name, kind string) *autoscalingv1.HorizontalPodAutoscaler {
		return &autoscalingv1.HorizontalPodAutoscaler{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name},
			Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
				MaxReplicas: 5, ScaleTargetRef: autoscalingv1.CrossVersionObjectReference{
					APIVersion: "pool.kubevirt.io/v1alpha1", Kind: kind, Name: "web",
				},
			},
		}
	}
	owner, err := client.New(admin, client.Options{Scheme: shared.api.Scheme()})
	s.base.must(err)
	s.base.must(owner.Create(t.Context(), autoscaler("namesake", "Deployment")))
	s.Scale(1)

	rival := autoscaler("rival", poolv1.VirtualMachinePoolKind)
	s.base.must(owner.Create(t.Context(), rival))
	s.Refuses(2, "AutoscalerOwnsPool")
	s.base.must(owner.Delete(t.Context(), rival))
	s.edit(&poolv1.VirtualMachinePool{}, "web", `{"spec":{"paused":true}}`)
	s.Refuses(2, "PoolPaused")
	s.wantMembers("web-0")
}

func TestFleetSaysWhoElseManagesTheCount(t *testing.T) {
	s := newScaledPool(t, 1)
	pool := &poolv1.VirtualMachinePool{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "web"}}
	s.base.must(kubeVirt.Client.Patch(t.Context(), pool, client.RawPatch(types.MergePatchType,
		[]byte(`{"spec":{"replicas":2}}`)), client.FieldOwner("kustomize-controller")))
	shared := s.Fleet().Shared
	if len(shared) != 1 || !slices.Equal(shared[0].Managers, []string{"kustomize-controller"}) {
		t.Errorf("got %+v, want the pool's replicas managed by kustomize-controller", shared)
	}
}
