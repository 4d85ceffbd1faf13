package disruption

import (
	"context"
	"errors"
	"log"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/kubevirt"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
)

var (
	admin    *rest.Config
	kubeVirt *standin.KubeVirt
	vms      *kubevirt.Platform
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
	// A slow boot keeps restarts overlapping.
	options := standin.Options{Delays: standin.Delays{Boot: 300 * time.Millisecond}}
	if kubeVirt, err = standin.Start(ctx, admin, options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, kubeVirt.Stop()) }()
	if vms, err = kubevirt.New(ctx, admin, nil); err != nil {
		return err
	}
	m.Run()
	return nil
}

// permitLife is how long the tests' permits last.
const permitLife = time.Hour

// fixture is a Lease for one test, in a namespace of its own.
type fixture struct {
	*testing.T

	options       Options
	clock         *clocktesting.FakeClock
	reads, writes atomic.Int64
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func newFixture(t *testing.T, limits Limits) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t, clock: clocktesting.NewFakeClock(time.Date(2030, 1, 7, 3, 0, 0, 0, time.UTC))}
	config := rest.CopyConfig(admin)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodGet {
				f.reads.Add(1)
			} else {
				f.writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})
	api, err := client.New(config, client.Options{})
	f.must(err)
	f.options = Options{Client: api, Namespace: f.namespace(), Limits: limits, Clock: f.clock}
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) create(object client.Object) {
	f.Helper()
	f.must(kubeVirt.Client.Create(f.Context(), object))
}

func (f *fixture) namespace() string {
	f.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	f.create(namespace)
	return namespace.Name
}

// gate is a new one each time, like that of another shard or of an operator that has restarted.
func (f *fixture) gate() Gate { return New(f.options) }

func entry(name string) v1alpha1.VM {
	return v1alpha1.VM{Name: name, KubeVirt: &v1alpha1.KubeVirtTarget{VirtualMachine: name}}
}

// saving asks for the running machine namespace/name, which no platform knows.
func saving(kind Kind, key string) Request {
	namespace, name, _ := strings.Cut(key, "/")
	return Request{Kind: kind, Machine: platform.Machine{
		NamespacedName: types.NamespacedName{Namespace: namespace, Name: name},
		Target:         entry(name), Boot: "first", Progress: platform.Settled,
	}}
}

func rescue(kind Kind, key string) Request {
	request := saving(kind, key)
	request.Rescue = true
	return request
}

func (f *fixture) timed(request Request) Request {
	if request.Until.IsZero() {
		request.Until = f.clock.Now().Add(permitLife)
	}
	return request
}

// ask returns what a request waits for, or nothing if it is admitted.
func (f *fixture) ask(request Request) string {
	f.Helper()
	waiting, err := f.gate().Admit(f.Context(), f.timed(request))
	f.must(err)
	if waiting == nil {
		return ""
	}
	return waiting.Message
}

func (f *fixture) admits(requests ...Request) {
	f.Helper()
	for _, request := range requests {
		if waiting := f.ask(request); waiting != "" {
			f.Fatalf("the %s of %s waits: %s", request.Kind, request.Machine.NamespacedName, waiting)
		}
	}
}

func (f *fixture) waits(text string, requests ...Request) {
	f.Helper()
	for _, request := range requests {
		if waiting := f.ask(request); !strings.Contains(waiting, text) {
			f.Fatalf("the %s of %s waits for %q, want %q", request.Kind, request.Machine.NamespacedName, waiting, text)
		}
	}
}

func (f *fixture) hold(request Request) {
	f.Helper()
	f.must(f.gate().Hold(f.Context(), f.timed(request)))
}

func (f *fixture) release(requests ...Request) {
	f.Helper()
	for _, request := range requests {
		f.must(f.gate().Release(f.Context(), request.Machine))
	}
}

func (f *fixture) pause(namespace string, length time.Duration, why string) {
	f.Helper()
	f.must(f.gate().Pause(f.Context(), namespace, f.clock.Now().Add(length), why))
}
