package xen_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/platform/xen"
	"cotuner.io/cotuner/internal/platform/xen/agent"
	"cotuner.io/cotuner/internal/platform/xen/xltest"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

var (
	admin    *rest.Config
	api      client.Client
	fixtures atomic.Int64
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	env, err := controlplane.New("config/crd/bases", standin.CRDs)
	if err := errors.Join(err, standin.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		log.Fatal(err)
	}
	if admin, err = env.Start(); err == nil {
		api, err = client.New(admin, client.Options{Scheme: scheme})
	}
	if err == nil {
		m.Run()
	}
	if err := errors.Join(err, env.Stop()); err != nil {
		log.Fatal(err)
	}
}

// fixture is the real agent on a simulated host, which grants the domain web to a namespace of the same name.
type fixture struct {
	*testing.T
	name      string
	host      *xltest.Host
	platform  *xen.Platform
	vm        v1alpha1.VM
	metrics   string
	stopAgent func()
}

func newFixture(t *testing.T, changes ...func(*xltest.Guest)) *fixture {
	t.Helper()
	guest := xltest.NewGuest("web")
	for _, change := range changes {
		change(&guest)
	}
	address, err := controlplane.ReserveAddress()
	f := &fixture{
		T: t, name: fmt.Sprint("test-", fixtures.Add(1)), host: xltest.NewHost(guest), platform: xen.New(api, api),
		vm: v1alpha1.VM{Name: "front", Xen: &v1alpha1.XenTarget{Domain: "web"}}, metrics: address,
	}
	f.check(err)
	f.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.name}})
	f.create(&v1alpha1.XenDomain{ObjectMeta: metav1.ObjectMeta{Namespace: f.name, Name: "web"}})
	f.create(&v1alpha1.XenHost{
		ObjectMeta: metav1.ObjectMeta{Name: f.name},
		Spec: v1alpha1.XenHostSpec{
			Domains: []v1alpha1.XenGrant{{Name: "web", Namespace: f.name, Address: "192.0.2.7"}},
		},
	})
	f.stopAgent = f.background(func(ctx context.Context) error {
		return agent.Run(ctx, admin,
			agent.Options{Host: f.name, Machine: f.host, Period: 50 * time.Millisecond, MetricsAddress: address})
	})
	return f
}

// background runs a daemon until stop is called or the test ends.
func (f *fixture) background(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(f.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := run(ctx); err != nil {
			f.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	f.Cleanup(stop)
	return stop
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) create(object client.Object) {
	f.Helper()
	f.check(api.Create(f.Context(), object))
}

func (f *fixture) await(what string, wanted func(platform.Machine) bool) platform.Machine {
	f.Helper()
	return platformtest.Await(f.T, f.platform, f.name, f.vm, what, wanted)
}

func (f *fixture) awaitProgress(want platform.Progress) platform.Machine {
	f.Helper()
	return f.await(string(want), func(m platform.Machine) bool { return m.Progress == want })
}

// reporting waits until the agent trusts the guest's reports.
func (f *fixture) reporting() platform.Machine {
	f.Helper()
	return f.await("reporting", func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Limits.Live.Floor.Memory < m.Size.Memory
	})
}

func (f *fixture) wantRefusal(err error, reason string) {
	f.Helper()
	if refusal, ok := errors.AsType[*platform.Refusal](err); !ok || string(refusal.Reason) != reason {
		f.Fatalf("got %#v, want a refusal for %s", err, reason)
	}
}
