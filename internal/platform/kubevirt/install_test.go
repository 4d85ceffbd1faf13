package kubevirt

import (
	"fmt"
	"path/filepath"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

func (f *fixture) inspectRefuses(reason string) {
	f.Helper()
	f.eventually("inspecting gives "+reason, func() bool {
		_, err := f.platform.Inspect(f.Context(), f.key.Namespace, f.target)
		return reasonOf(err) == reason
	})
}

func TestKubeVirtInstalledLater(t *testing.T) {
	t.Parallel()
	f := &fixture{
		T: t, key: types.NamespacedName{
			Namespace: "default", Name: "web",
		}, target: entry(v1alpha1.KubeVirtTarget{VirtualMachine: "web"}),
	}
	env, err := controlplane.New()
	f.must(err)
	config, err := env.Start()
	f.must(err)
	t.Cleanup(func() { f.must(env.Stop()) })
	f.ownPlatform(config)
	f.inspectRefuses("KubeVirtNotInstalled")

	root, err := controlplane.Root()
	f.must(err)
	_, err = envtest.InstallCRDs(config, envtest.CRDInstallOptions{
		Paths: []string{filepath.Join(root, standin.CRDs)}, MaxTime: env.CRDInstallOptions.MaxTime,
	})
	f.must(err)
	late, err := standin.Start(t.Context(), config, standin.Options{Version: standin.V19})
	f.must(err)
	defer func() { f.must(late.Stop()) }()
	f.inspectRefuses("VMNotFound")
	vm := standin.NewVM(f.key.Namespace, f.key.Name, size(2, 2))
	f.must(late.Client.Create(t.Context(), vm))
	f.in(platform.Settled)

	// This KubeVirt is a later one, on which a revert frees the VM again.
	setSockets := func(sockets int) {
		patch := fmt.Appendf(nil, `{"spec":{"template":{"spec":{"domain":{"cpu":{"sockets":%d}}}}}}`, sockets)
		f.must(late.Client.Patch(t.Context(), vm, client.RawPatch(types.MergePatchType, patch)))
	}
	setSockets(1)
	f.obstructed("RestartRequired")
	setSockets(2)
	f.await("free to grow", func(m platform.Machine) bool { return m.Limits.Live.Holds(size(3, 3)) })
}

func TestConfinedToANamespace(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	user := "confined-" + f.key.Namespace
	f.ownPlatform(as(user), f.key.Namespace)
	f.inspectRefuses("Forbidden")

	rules, err := markedRules()
	f.must(err)
	f.must(grant(t.Context(), user, f.key.Namespace, rules))
	f.must(grant(t.Context(), user, "", []rbacv1.PolicyRule{
		{
			APIGroups: []string{"", "kubevirt.io"}, Resources: []string{"nodes", "kubevirts"},
			Verbs: []string{"list", "watch"},
		},
	}))
	machine := f.resize(f.boot(), size(3, 3))
	f.refuses("RoomUnknown", f.platform.Restart, machine, size(3, 4))
	f.restart(machine, size(1, 1))
}
