package soak

import (
	"context"
	"errors"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/controllers"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

// There is a node for each tenant. It holds five VMs at their first size, and the second pod of one migration.
var nodeSize = resources.Size{CPU: 16_000, Memory: 11_776}

// rig is what all tenants share.
type rig struct {
	tally

	t        *testing.T
	admin    client.Client
	kubeVirt *standin.KubeVirt
	tenants  []*tenant

	clock *clocktesting.FakePassiveClock
	// ticks is the time that has really passed, whatever the clock says.
	ticks int

	// The operator's clients, whose requests pass through the tenants' fuses.
	cached, fresh client.Client
	platforms     platform.Set
}

func newRig(t *testing.T) *rig {
	t.Helper()
	ctrllog.SetLogger(logr.Discard())
	r := &rig{
		t: t, tally: tally{counts: map[string]int{}},
		clock: clocktesting.NewFakePassiveClock(time.Date(2030, time.March, 4, 9, 0, 0, 0, time.UTC)),
	}
	for i := range *tenants {
		r.tenants = append(r.tenants, newTenant(r, i))
	}
	admin := r.startControlPlane()
	var err error
	r.kubeVirt, err = standin.Start(context.WithoutCancel(t.Context()), admin, standin.Options{
		Nodes: max(*tenants, 2), NodeSize: nodeSize, Hooks: r.hooks(),
		Delays: standin.Delays{Retry: 100 * time.Millisecond},
	})
	r.must(err)
	t.Cleanup(func() { r.must(r.kubeVirt.Stop()) })

	r.connect(admin)
	for _, tenant := range r.tenants {
		tenant.install()
	}
	for _, tenant := range r.tenants {
		tenant.awaitMachines()
		tenant.awaitPolicy()
	}
	return r
}

// startControlPlane trades memory, and features that the operator cannot see, for speed.
func (r *rig) startControlPlane() *rest.Config {
	const garbagePercent = 400
	r.t.Setenv("GOGC", strconv.Itoa(garbagePercent))
	debug.SetGCPercent(garbagePercent)
	env, err := controlplane.New("config/crd/bases", standin.CRDs)
	r.must(err)
	env.ControlPlane.APIServer.Configure().
		Set("enable-priority-and-fairness", "false").
		Set("watch-cache-sizes", "configmaps#0,leases.coordination.k8s.io#0")
	admin, err := env.Start()
	r.must(err)
	r.t.Cleanup(func() { r.must(env.Stop()) })
	return admin
}

func (r *rig) connect(admin *rest.Config) {
	ctx, scheme := r.t.Context(), runtime.NewScheme()
	err := errors.Join(standin.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
	r.must(err)
	r.admin, err = client.New(admin, client.Options{Scheme: scheme})
	r.must(err)

	fused := rest.CopyConfig(admin)
	fused.Wrap(throughFuses)
	informers, err := cache.New(fused, cache.Options{Scheme: scheme})
	r.must(err)
	r.must(controllers.AddIndexes(ctx, informers))
	go func() {
		if err := informers.Start(ctx); err != nil {
			r.t.Error(err)
		}
	}()
	informers.WaitForCacheSync(ctx)
	r.fresh, err = client.New(fused, client.Options{Scheme: scheme})
	r.must(err)
	r.cached, err = client.New(fused, client.Options{
		Scheme: scheme, FieldOwner: v1alpha1.FieldManager,
		Cache: &client.CacheOptions{
			Reader: informers, DisableFor: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}},
		},
	})
	r.must(err)
	kubeVirt, err := kubevirt.New(ctx, fused, nil)
	r.must(err)
	r.platforms = platform.Set{v1alpha1.PlatformKubeVirt: kubeVirt}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// await waits in real time, while the simulated clock stands still.
func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	const poll, limit = 25 * time.Millisecond, 2 * time.Minute
	if wait.PollUntilContextTimeout(r.t.Context(), poll, limit, true, func(context.Context) (bool, error) {
		return holds(), nil
	}) != nil {
		r.t.Fatalf("waited in vain for %s", what)
	}
}
