//go:build upgrade

package upgrade

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/lab"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

var former = flag.String("former", "", "the tree of release 0.1.0, with bin/cotuner built")

const (
	// namespace also names the VMCluster.
	namespace = "shop"
	file      = "tuned.properties"
	patience  = 2 * time.Minute
)

var originalSizes = map[string]resources.Size{
	"cache":  {CPU: 4000, Memory: 2048},
	"db":     {CPU: 8000, Memory: 2048},
	"orders": {CPU: 4000, Memory: 2048},
	"search": {CPU: 4000, Memory: 2048},
	"web":    {CPU: 4000, Memory: 2048},
}

// Each application starts with a value that is too small for its load.
var applications = []struct {
	name      string
	model     sim.Model
	vms       []string
	load      float64
	parameter string
	original  int64
}{
	{"storefront", sim.NewShop(), []string{"web", "db"}, 200, sim.MaxThreads, 50},
	{"orders", sim.NewDatabase(), []string{"orders"}, 200, sim.BufferPool, 128},
	{"cache", sim.NewDatabase(), []string{"cache"}, 200, sim.BufferPool, 128},
	{"search", sim.NewDatabase(), []string{"search"}, 200, sim.BufferPool, 128},
}

// shop is the lab with its VMs and applications.
type shop struct {
	*lab.Lab

	t    *testing.T
	ctx  context.Context
	apps map[string]*workload.Workload

	// dbBoots counts the boots of db. All after the first wait for letBoot.
	dbBoots atomic.Int32
	letBoot func()
}

func key(name string) client.ObjectKey { return client.ObjectKey{Namespace: namespace, Name: name} }

func openShop(t *testing.T) *shop {
	t.Helper()
	if *former == "" {
		t.Fatal("run make e2e-upgrade")
	}
	registry := prometheus.NewRegistry()
	exporter := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	t.Cleanup(exporter.Close)

	mayBoot := make(chan struct{})
	s := &shop{t: t, apps: map[string]*workload.Workload{}, letBoot: sync.OnceFunc(func() { close(mayBoot) })}
	boot := func(_ context.Context, guest standin.Guest) error {
		if guest.Name == "db" && s.dbBoots.Add(1) > 1 {
			<-mayBoot
		}
		return nil
	}
	s.ctx, s.Lab = lab.ForTest(t, lab.Options{
		Former:     *former,
		Prometheus: controlplane.PrometheusOptions{Targets: []string{exporter.Listener.Addr().String()}},
		KubeVirt:   &standin.Options{Hooks: standin.Hooks{Boot: boot}},
		Set:        []string{"allowRestore=true"},
	})
	t.Cleanup(s.letBoot)

	s.must(s.Client.Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	for name, size := range originalSizes {
		roomToGrowBack := func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.Domain.CPU.MaxSockets = 8 }
		s.must(s.Client.Create(s.ctx, standin.NewVM(namespace, name, size, roomToGrowBack)))
	}
	for _, app := range applications {
		s.must(s.Client.Create(s.ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: app.name},
			Data:       map[string]string{file: fmt.Sprintf("%s=%d\n", app.parameter, app.original)},
		}))
		s.apps[app.name] = workload.New(workload.App{
			Namespace: namespace, Name: app.name, Model: app.model, VMs: app.vms, ConfigMap: app.name, Key: file,
		})
		s.apps[app.name].SetLoad(app.load)
	}
	for _, app := range s.apps {
		registry.MustRegister(app)
		go app.Run(s.ctx, s.KubeVirt, s.Client)
	}
	for name := range originalSizes {
		s.must(s.KubeVirt.WaitReady(s.ctx, key(name)))
	}
	return s
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) kubectl(args ...string) {
	s.t.Helper()
	_, err := s.Kubectl(s.ctx, append(args, "--namespace", namespace)...)
	s.must(err)
}

// patch applies a JSON patch to an object such as vmcluster/shop.
func (s *shop) patch(object, patch string) {
	s.t.Helper()
	s.kubectl("patch", object, "--type=json", "--patch", patch)
}

// await shows the policies' status if it fails.
func (s *shop) await(what string, done func() bool) {
	s.t.Helper()
	began := time.Now()
	if err := s.Wait(s.ctx, what, patience, func(context.Context) (bool, error) { return done(), nil }); err != nil {
		status, _ := s.Kubectl(s.ctx, "get", "cotuner", "--namespace", namespace, "--output=wide")
		s.t.Fatalf("%v\n%s", err, status)
	}
	s.t.Logf("waited %s for %s", time.Since(began).Round(time.Second), what)
}

func (s *shop) cluster() *v1alpha1.VMCluster {
	s.t.Helper()
	cluster := new(v1alpha1.VMCluster)
	s.must(s.Client.Get(s.ctx, key(namespace), cluster))
	return cluster
}

func (s *shop) record() *record.Record {
	s.t.Helper()
	whole, err := record.Read(s.ctx, s.Client, key(namespace))
	s.must(err)
	return whole
}

// size is what a guest has now, or zero.
func (s *shop) size(vm string) resources.Size {
	guest, _ := s.KubeVirt.Guest(key(vm))
	return guest.Size
}

// value is what an application runs with now.
func (s *shop) value(app, parameter string) int64 { return s.apps[app].State().Parameters[parameter] }
