package standin

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
)

var (
	admin    *rest.Config
	kubeVirt *KubeVirt
	// observers holds a function for each namespace whose test follows the hooks.
	observers sync.Map

	twoByTwo = resources.Size{CPU: 2000, Memory: 2048}
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	env, err := controlplane.New(CRDs)
	if err == nil {
		admin, err = env.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	hooks := Hooks{Boot: observed("boot"), Resize: observed("resize"), Stop: observed("stop")}
	if kubeVirt, err = Start(
		context.Background(), admin, Options{Hooks: hooks, Delays: Delays{Retry: 100 * time.Millisecond}},
	); err == nil {
		m.Run()
		err = kubeVirt.Stop()
	}
	if err := errors.Join(err, env.Stop()); err != nil {
		log.Fatal(err)
	}
}

func observed(hook string) func(context.Context, Guest) error {
	return func(_ context.Context, guest Guest) error {
		if observer, ok := observers.Load(guest.Namespace); ok {
			return observer.(func(string, Guest) error)(hook, guest)
		}
		return nil
	}
}

// lab is a namespace for one test, whose VM is named web.
type lab struct {
	*testing.T
	types.NamespacedName
}

func newLab(t *testing.T) lab {
	t.Parallel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	l := lab{T: t}
	l.must(l.create(namespace))
	l.NamespacedName = types.NamespacedName{Namespace: namespace.Name, Name: "web"}
	return l
}

func (l lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lab) create(object client.Object) error { return kubeVirt.Client.Create(l.Context(), object) }

func (l lab) patch(object client.Object, merge string) error {
	object.SetNamespace(l.Namespace)
	object.SetName(l.Name)
	return kubeVirt.Client.Patch(l.Context(), object, client.RawPatch(types.MergePatchType, []byte(merge)))
}

func (l lab) patchDomain(merge string) error {
	return l.patch(&virtv1.VirtualMachine{}, `{"spec":{"template":{"spec":{"domain":`+merge+`}}}}`)
}

func (l lab) boot(options ...Option) {
	l.Helper()
	l.must(l.create(NewVM(l.Namespace, "web", twoByTwo, options...)))
	l.must(kubeVirt.WaitReady(l.Context(), l.NamespacedName))
}

func (l lab) guest() Guest {
	guest, _ := kubeVirt.Guest(l.NamespacedName)
	return guest
}

// await polls until look gives want.
func (l lab) await(want string, look func() string) {
	l.Helper()
	var got string
	if err := wait.PollUntilContextTimeout(
		l.Context(),
		50*time.Millisecond,
		3*time.Minute,
		true,
		func(context.Context) (bool, error) {
			got = look()
			return got == want, nil
		},
	); err != nil {
		l.Fatalf("got %q, want %q: %v", got, want, err)
	}
}

// summary gives the VM's status, the guest's size, the conditions of note and the migrations, once the spec has been seen.
func (l lab) summary() string {
	var vm virtv1.VirtualMachine
	var migrations virtv1.VirtualMachineInstanceMigrationList
	l.must(kubeVirt.Client.Get(l.Context(), l.NamespacedName, &vm))
	l.must(kubeVirt.Client.List(l.Context(), &migrations, client.InNamespace(l.Namespace)))
	if vm.Status.DesiredGeneration != vm.Generation {
		return "unseen"
	}
	words := []string{string(vm.Status.PrintableStatus), fmt.Sprint(l.guest().Size)}
	for _, kind := range []virtv1.VirtualMachineConditionType{"RestartRequired", "Failure", "HotVCPUChange", "HotMemoryChange"} {
		if vmCondition(&vm, kind).Status == corev1.ConditionTrue {
			words = append(words, string(kind))
		}
	}
	for _, migration := range migrations.Items {
		words = append(words, string(migration.Status.Phase))
	}
	return strings.Join(words, " ")
}
