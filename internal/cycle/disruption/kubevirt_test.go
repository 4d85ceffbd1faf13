package disruption

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/platform/platformtest"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func gibibytes(count int64) resources.Size { return resources.Size{CPU: 2000, Memory: count * 1024} }

// newCluster has the real platform, and limits so wide that only budgets and room hold anything back.
func newCluster(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t, Limits{RestartsPerNamespace: 10, Restarts: 10, Migrations: 10, Moves: 10})
	f.options.Platforms = platform.Set{v1alpha1.PlatformKubeVirt: vms}
	return f
}

func (f *fixture) node(index int) string { return fmt.Sprint(f.options.Namespace, "-", index) }

// onNodes adds nodes with that many GiB, and confines a VM to them. A VM boots on the emptiest.
func (f *fixture) onNodes(memories ...int64) standin.Option {
	own := map[string]string{"test": f.options.Namespace}
	for i, memory := range memories {
		f.must(kubeVirt.AddNode(f.Context(), f.node(i), resources.Size{CPU: 16000, Memory: memory * 1024}, own))
	}
	return func(vm *virtv1.VirtualMachineSpec) { vm.Template.Spec.NodeSelector = own }
}

// boot starts a VM with 2Gi, and returns a request to restart it as it is.
func (f *fixture) boot(namespace, name string, options ...standin.Option) Request {
	f.Helper()
	f.create(standin.NewVM(namespace, name, gibibytes(2), options...))
	settled := func(m platform.Machine) bool { return m.Progress == platform.Settled }
	machine := platformtest.Await(f.T, vms, namespace, entry(name), "settled", settled)
	return Request{Kind: Restart, Machine: machine, Size: machine.Size}
}

func resized(request Request, kind Kind, memory int64) Request {
	request.Kind, request.Size = kind, gibibytes(memory)
	return request
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 2*time.Minute, true, done)
}

// comesToWait gives the platform's caches time. With an empty text, the request comes to be admitted.
func (f *fixture) comesToWait(text string, request Request) {
	f.Helper()
	var waiting string
	err := poll(f.Context(), func(context.Context) (bool, error) {
		waiting = f.ask(request)
		if waiting == "" && text != "" {
			f.release(request)
		}
		return waiting == text || text != "" && strings.Contains(waiting, text), nil
	})
	if err != nil {
		f.Fatalf("%s waits for %q, want %q", request.Machine.Name, waiting, text)
	}
}

// outcome counts how some restarts went.
type outcome struct{ Restarted, NoRoom, MostAtOnce int }

// restartAll has each request made by a gate of its own at the same time, as separate VMClusters would.
func (f *fixture) restartAll(requests []Request) outcome {
	var (
		got      outcome
		underWay int
		mutex    sync.Mutex
		all      sync.WaitGroup
	)
	for _, request := range requests {
		all.Go(func() {
			gate := f.gate()
			if err := awaitPermit(f.Context(), gate, f.timed(request)); err != nil {
				f.Errorf("%s got no permit: %v", request.Machine.NamespacedName, err)
				return
			}
			mutex.Lock()
			underWay++
			got.MostAtOnce = max(got.MostAtOnce, underWay)
			mutex.Unlock()

			err := restartAndAwait(f.Context(), request)
			mutex.Lock()
			defer mutex.Unlock()
			underWay--
			switch {
			case err == nil:
				got.Restarted++
			case fault.From(err, "").Reason == fault.NoRoom:
				got.NoRoom++
			default:
				f.Errorf("%s did not come back: %v", request.Machine.NamespacedName, err)
			}
			if err := gate.Release(f.Context(), request.Machine); err != nil {
				f.Error(err)
			}
		})
	}
	all.Wait()
	return got
}

func awaitPermit(ctx context.Context, gate Gate, request Request) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		waiting, err := gate.Admit(ctx, request)
		return waiting == nil, err
	})
}

func restartAndAwait(ctx context.Context, request Request) error {
	before := request.Machine
	if err := vms.Restart(ctx, before, request.Size); err != nil {
		return err
	}
	return poll(ctx, func(ctx context.Context) (bool, error) {
		now, err := vms.Inspect(ctx, before.Namespace, before.Target)
		return err == nil && now[0].Progress == platform.Settled && now[0].Boot != before.Boot, err
	})
}
