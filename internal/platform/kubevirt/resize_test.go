package kubevirt

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/gitops"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/test/standin"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

// intercepted returns the operator's config, with before called ahead of each request. Its error fails the request.
func intercepted(before func(*http.Request) error) *rest.Config {
	config := as("operator")
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if err := before(request); err != nil {
				return nil, err
			}
			return next.RoundTrip(request)
		})
	})
	return config
}

func TestInspectDescribesTheVM(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	got := f.boot(standin.WithAddress("127.0.0.7"))
	guest, _ := kubeVirt.Guest(f.key)
	want := platform.Machine{
		NamespacedName: f.key, Target: f.target, Boot: string(guest.Boot), Host: guest.Node, Address: "127.0.0.7",
		Size: size(2, 2), Requested: size(2, 2), Progress: platform.Settled, Step: resources.Size{CPU: core, Memory: 2},
		Limits: tuner.Limits{
			Live:      resources.Span{Floor: size(2, 2), Ceiling: size(8, 8)},
			Restart:   resources.Span{Floor: size(1, 1)},
			OneWayCPU: true,
		},
		Overcommit: platform.Overcommit{CPU: 0.9},
		Migrates:   true, PastSize: pastSize, Unreported: noBalloonDriver,
		ResizeCost: resizeCost, RestartCost: restartCost, Deadline: 10 * time.Minute, ReadsConfigMaps: true,
		Shared: gitops.Shared{
			Group: "kubevirt.io", Kind: "VirtualMachine", Name: f.key.Name,
			Fields: []gitops.Field{socketsField, guestField},
			// A client that names no field manager goes by its program's name.
			Managers: []string{filepath.Base(os.Args[0])},
		},
	}
	// Other tests share the nodes, and so the room for a restart.
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(want, "Usage", "Bulk", "Limits.Restart.Ceiling")); diff != "" {
		t.Error(diff)
	}
}

func TestResizeIsOnePatchAndOneMigration(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	before := f.boot(domain(func(d *virtv1.DomainSpec) { d.CPU.Cores = 2 }))
	after := f.resize(before, size(6, 3))

	var migrations virtv1.VirtualMachineInstanceMigrationList
	f.must(kubeVirt.Client.List(t.Context(), &migrations, client.InNamespace(f.key.Namespace)))
	vm := f.vm()
	if vm.Generation != 2 || len(migrations.Items) != 1 || after.Host == before.Host {
		t.Errorf("generation %d, %d migrations, from %s to %s", vm.Generation, len(migrations.Items), before.Host,
			after.Host)
	}
	var owned []string
	for _, entry := range vm.ManagedFields {
		if entry.Manager == "cotuner" {
			owned = append(owned, entry.FieldsV1.String())
		}
	}
	want := `{"f:spec":{"f:template":{"f:spec":{"f:domain":{"f:cpu":{"f:sockets":{}},"f:memory":{"f:guest":{}}}}}}}`
	if diff := cmp.Diff([]string{want}, owned); diff != "" {
		t.Error(diff)
	}
}

func TestResizeWaitsForAnyMigration(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.boot()
	kubeVirt.SetFault(f.key, standin.StuckMigration)
	f.create(&virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.key.Namespace, Name: "drain"},
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: f.key.Name},
	})
	f.refuses("ChangeInProgress", shared.Resize, machine, size(3, 2))
	f.telling("migration drain is Scheduling")
	kubeVirt.SetFault(f.key, standin.NoFault)
	f.resize(f.in(platform.Settled), size(3, 2))
}

func TestResizeYieldsToAnEditBetweenCheckAndPatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var once sync.Once
	f.ownPlatform(intercepted(func(request *http.Request) error {
		if request.Method == http.MethodPatch {
			once.Do(func() { f.patchDomain(`{"memory":{"guest":"6Gi"}}`) })
		}
		return nil
	}), f.key.Namespace)
	if err := f.platform.Resize(t.Context(), f.boot(), size(3, 3)); reasonOf(err) != "Changed" {
		t.Errorf("got %v, want Changed", err)
	}
	f.settledAt(size(2, 6))
}

func TestInspectUsesTheCacheUnlessItMayBeBehind(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var reads atomic.Int64
	f.ownPlatform(intercepted(func(request *http.Request) error {
		if !strings.Contains(request.URL.RawQuery, "watch=true") {
			reads.Add(1)
		}
		return nil
	}), f.key.Namespace)
	f.resize(f.boot(), size(3, 3))
	f.eventually("inspecting makes no request", func() bool {
		before := reads.Load()
		f.settledAt(size(3, 3))
		return reads.Load() == before
	})

	// A cache that stops with its context shows the old state for ever.
	ctx, freeze := context.WithCancel(t.Context())
	frozen, err := New(ctx, as("operator"), []string{f.key.Namespace})
	f.must(err)
	f.platform = frozen
	before := f.settledAt(size(3, 3))
	freeze()
	f.restart(f.resize(before, size(4, 4)), size(1, 1))
}
