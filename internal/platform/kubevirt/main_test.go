package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

var (
	admin    *rest.Config
	kubeVirt *standin.KubeVirt
	// shared may do only what this package's RBAC markers grant.
	shared *Platform
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) (err error) {
	env, err := controlplane.New(standin.CRDs)
	if err != nil {
		return err
	}
	if admin, err = env.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if kubeVirt, err = standin.Start(ctx, admin, standin.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kubeVirt.Stop()) }()
	rules, err := markedRules()
	if err != nil {
		return err
	}
	if err := errors.Join(grant(ctx, "operator", "", rules), kubeVirt.InstallBundle(ctx)); err != nil {
		return err
	}
	if shared, err = New(ctx, as("operator"), nil); err != nil {
		return err
	}
	m.Run()
	return nil
}

func markedRules() ([]rbacv1.PolicyRule, error) {
	text, err := os.ReadFile("kubevirt.go")
	var rules []rbacv1.PolicyRule
	markers := regexp.MustCompile(`rbac:groups="?([^",]*)"?,resources=(.*),verbs=(.*)`)
	for _, marker := range markers.FindAllStringSubmatch(string(text), -1) {
		rules = append(rules, rbacv1.PolicyRule{
			APIGroups: marker[1:2], Resources: strings.Split(marker[2], ";"), Verbs: strings.Split(marker[3], ";"),
		})
	}
	return rules, err
}

// grant gives a user rules in a namespace, or without one in the whole cluster.
func grant(ctx context.Context, user, namespace string, rules []rbacv1.PolicyRule) error {
	name := metav1.ObjectMeta{Name: user + namespace}
	role := rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}}
	var binding client.Object = &rbacv1.ClusterRoleBinding{ObjectMeta: name, RoleRef: role, Subjects: subjects}
	if namespace != "" {
		binding = &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: user}, RoleRef: role, Subjects: subjects,
		}
	}
	return errors.Join(kubeVirt.Client.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: name, Rules: rules}),
		kubeVirt.Client.Create(ctx, binding))
}

func as(user string) *rest.Config {
	config := rest.CopyConfig(admin)
	config.Impersonate.UserName = user
	return config
}

func size(cores, gibibytes int64) resources.Size {
	return resources.Size{CPU: cores * core, Memory: gibibytes * gibibyte}
}

func bounds(least, most string) *v1alpha1.Bounds {
	return &v1alpha1.Bounds{Min: resource.MustParse(least), Max: resource.MustParse(most)}
}

func entry(target v1alpha1.KubeVirtTarget) v1alpha1.VM {
	return v1alpha1.VM{Name: "web", KubeVirt: &target, CPU: bounds("1", "8"), Memory: bounds("1Gi", "8Gi")}
}

func domain(edit func(*virtv1.DomainSpec)) standin.Option {
	return func(vm *virtv1.VirtualMachineSpec) { edit(&vm.Template.Spec.Domain) }
}

// fixture is a namespace for one test, whose VM is named web.
type fixture struct {
	*testing.T

	platform *Platform
	key      types.NamespacedName
	target   v1alpha1.VM
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	f := &fixture{T: t, platform: shared, target: entry(v1alpha1.KubeVirtTarget{VirtualMachine: "web"})}
	f.create(namespace)
	f.key = types.NamespacedName{Namespace: namespace.Name, Name: "web"}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) create(objects ...client.Object) {
	f.Helper()
	for _, object := range objects {
		f.must(kubeVirt.Client.Create(f.Context(), object))
	}
}

// boot starts the VM with 2 CPUs and 2Gi.
func (f *fixture) boot(options ...standin.Option) platform.Machine {
	f.Helper()
	f.create(standin.NewVM(f.key.Namespace, f.key.Name, size(2, 2), options...))
	return f.in(platform.Settled)
}

func (f *fixture) await(what string, wanted func(platform.Machine) bool) platform.Machine {
	f.Helper()
	return platformtest.Await(f.T, f.platform, f.key.Namespace, f.target, what, wanted)
}

func (f *fixture) in(progress platform.Progress) platform.Machine {
	f.Helper()
	return f.await(string(progress), func(m platform.Machine) bool { return m.Progress == progress })
}

func (f *fixture) settledAt(want resources.Size) platform.Machine {
	f.Helper()
	return f.await(fmt.Sprint("settled at ", want), func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Size == want
	})
}

func (f *fixture) telling(detail string) platform.Machine {
	f.Helper()
	return f.await(detail, func(m platform.Machine) bool { return strings.Contains(m.Detail, detail) })
}

func hasObstacle(machine platform.Machine, reason string) bool {
	return slices.ContainsFunc(machine.Obstacles, func(obstacle platform.Refusal) bool {
		return string(obstacle.Reason) == reason
	})
}

func (f *fixture) obstructed(reason string) platform.Machine {
	f.Helper()
	return f.await("obstructed by "+reason, func(m platform.Machine) bool { return hasObstacle(m, reason) })
}

func (f *fixture) vm() *virtv1.VirtualMachine {
	f.Helper()
	var vm virtv1.VirtualMachine
	f.must(kubeVirt.Client.Get(f.Context(), f.key, &vm))
	return &vm
}

// patch changes the VM as its owner.
func (f *fixture) patch(merge string) {
	f.Helper()
	f.must(kubeVirt.Client.Patch(f.Context(), f.vm(), client.RawPatch(types.MergePatchType, []byte(merge))))
}

func (f *fixture) patchDomain(merge string) {
	f.Helper()
	f.patch(`{"spec":{"template":{"spec":{"domain":` + merge + `}}}}`)
}

func reasonOf(err error) string {
	if refusal, ok := errors.AsType[*platform.Refusal](err); ok {
		return string(refusal.Reason)
	}
	return fmt.Sprint(err)
}

type change func(context.Context, platform.Machine, resources.Size) error

// refuses checks that a change is refused, and that nothing was written.
func (f *fixture) refuses(reason string, change change, machine platform.Machine, to resources.Size) {
	f.Helper()
	before := f.vm()
	if err := change(f.Context(), machine, to); reasonOf(err) != reason {
		f.Fatalf("changing to %v gave %s (%v), want %s", to, reasonOf(err), err, reason)
	}
	if after := f.vm(); after.Generation != before.Generation || len(after.Status.StateChangeRequests) > 0 {
		f.Fatalf("a refused change wrote to the VM: %#v", after)
	}
}

// resize and restart make a change, and check that it lands in the guest and leaves no RestartRequired.
func (f *fixture) resize(machine platform.Machine, to resources.Size) platform.Machine {
	f.Helper()
	return f.lands(f.platform.Resize, machine, to, false)
}

func (f *fixture) restart(machine platform.Machine, to resources.Size) platform.Machine {
	f.Helper()
	return f.lands(f.platform.Restart, machine, to, true)
}

func (f *fixture) lands(change change, before platform.Machine, to resources.Size, reboots bool) platform.Machine {
	f.Helper()
	f.must(change(f.Context(), before, to))
	after := f.settledAt(to)
	guest, _ := kubeVirt.Guest(f.key)
	if guest.Size != to || (after.Boot != before.Boot) != reboots || hasObstacle(after, "RestartRequired") {
		f.Fatalf("went from %#v to %#v, with guest %#v", before, after, guest)
	}
	return after
}

func (f *fixture) eventually(what string, done func() bool) {
	f.Helper()
	poll := func(context.Context) (bool, error) { return done(), nil }
	if err := wait.PollUntilContextTimeout(f.Context(), 25*time.Millisecond, 3*time.Minute, true, poll); err != nil {
		f.Fatalf("waiting until %s: %v", what, err)
	}
}

// ownPlatform replaces the shared platform for this test.
func (f *fixture) ownPlatform(config *rest.Config, namespaces ...string) {
	f.Helper()
	var err error
	f.platform, err = New(f.Context(), config, namespaces)
	f.must(err)
}
