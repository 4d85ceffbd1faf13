package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/controllers"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

var (
	seed      = flag.Uint64("seed", 1, "seeds the faults and the load")
	tenants   = flag.Int("tenants", 4, "VMClusters that run side by side")
	intervals = flag.Int64("intervals", 30, "intervals for each")
	calm      = flag.Int64("calm", 4, "the most intervals between two faults")
)

// rig is what all tenants share.
type rig struct {
	admin    client.Client
	kubeVirt *standin.KubeVirt
	// The operator's clients, whose requests pass through the tenants' fuses.
	cached, fresh client.Client
	platform      *kubevirt.Platform

	mutex  sync.Mutex
	counts map[string]int
}

func (r *rig) count(what string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.counts[what]++
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	t.Helper()
	ctrllog.SetLogger(logr.Discard())
	ctx, r := t.Context(), &rig{counts: map[string]int{}}
	env, err := controlplane.New("config/crd/bases", standin.CRDs)
	must(t, err)
	admin, err := env.Start()
	must(t, err)
	t.Cleanup(func() { must(t, env.Stop()) })
	r.kubeVirt, err = standin.Start(context.WithoutCancel(ctx), admin, standin.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, r.kubeVirt.Stop()) })

	scheme := runtime.NewScheme()
	must(t, errors.Join(standin.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	r.admin, err = client.New(admin, client.Options{Scheme: scheme})
	must(t, err)

	fused := rest.CopyConfig(admin)
	fused.Wrap(throughFuses)
	informers, err := cache.New(fused, cache.Options{Scheme: scheme})
	must(t, err)
	must(t, controllers.AddIndexes(ctx, informers))
	go func() {
		if err := informers.Start(ctx); err != nil {
			t.Error(err)
		}
	}()
	informers.WaitForCacheSync(ctx)
	r.fresh, err = client.New(fused, client.Options{Scheme: scheme})
	must(t, err)
	r.cached, err = client.New(fused, client.Options{
		Scheme: scheme, FieldOwner: v1alpha1.FieldManager,
		Cache: &client.CacheOptions{Reader: informers, DisableFor: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}}},
	})
	must(t, err)
	r.platform, err = kubevirt.New(ctx, fused, nil)
	must(t, err)
	return r
}

func TestSoak(t *testing.T) {
	r := newRig(t)
	var running sync.WaitGroup
	for i := range *tenants {
		running.Go(func() { t.Run(fmt.Sprint("tenant ", i), func(t *testing.T) { newTenant(t, r, i).run() }) })
	}
	running.Wait()

	for _, what := range slices.Sorted(maps.Keys(r.counts)) {
		t.Logf("%6d %s", r.counts[what], what)
	}
	for _, what := range slices.Concat(slices.Collect(maps.Keys(faults)), []string{countKilled, countResizes, countParameters}) {
		if r.counts[what] == 0 {
			t.Errorf("the run had no %s", what)
		}
	}
}
