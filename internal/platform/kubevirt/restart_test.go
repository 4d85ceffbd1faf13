package kubevirt

import (
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	virtv1 "kubevirt.io/api/core/v1"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

func TestRestartKeepsTheRunStrategy(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"Manual":         `{"spec":{"runStrategy":"Manual"}}`,
		"RerunOnFailure": `{"spec":{"runStrategy":"RerunOnFailure"}}`,
		"Always":         `{"spec":{"runStrategy":null,"running":true}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			machine := f.boot()
			f.patch(patch)
			f.restart(machine, size(1, 1))
			if strategy, _ := f.vm().RunStrategy(); string(strategy) != name {
				t.Errorf("the run strategy became %s", strategy)
			}
		})
	}
}

func TestRestartRefuses(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		reason string
		vm     standin.Option
		to     resources.Size
	}{
		{"RunsOnce", standin.WithRunStrategy(virtv1.RunStrategyOnce), size(1, 1)},
		{"MemoryCeiling", domain(func(d *virtv1.DomainSpec) { d.Memory.MaxGuest = quantity(4096) }), size(2, 5)},
		{"TooSmall", guestMemory("2Gi"), resources.Size{CPU: 2000, Memory: 512}},
		{"NoRoom", guestMemory("2Gi"), size(2, 2048)},
	} {
		t.Run(test.reason, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.refuses(test.reason, shared.Restart, f.boot(test.vm), test.to)
		})
	}
}

func TestRestartNeverReturnsAGuestToALimitBelowIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.boot(limits(size(0, 3)))
	f.patchDomain(`{"memory":{"guest":"4Gi"}}`)
	machine := f.settledAt(size(2, 4))
	untuned := machine
	untuned.Target.Memory = nil
	f.refuses("MemoryLimit", shared.Restart, untuned, machine.Size)
	f.restart(machine, machine.Size)
	if limit := f.sizing().MemoryLimit.String(); limit != "5Gi" {
		t.Errorf("a guest of 4Gi has a limit of %s, where one of 2Gi had 3Gi", limit)
	}
}

func TestRestartMovesARequestThatGitWouldBringBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.target.IgnoredByGitOps = true
	machine := f.boot(requests(size(0, 2)), domain(func(d *virtv1.DomainSpec) { d.Memory = nil }))
	machine = f.resize(machine, size(2, 4))
	for _, to := range []resources.Size{size(2, 6), size(2, 1)} {
		machine = f.restart(machine, to)
		if request := mebibytes(f.vm().Spec.Template.Spec.Domain.Resources.Requests.Memory()); request != to.Memory {
			t.Errorf("a guest of %d MiB reserves %d", to.Memory, request)
		}
	}
}

func TestRestartNeverStartsAHaltedVM(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var once sync.Once
	var restarts atomic.Int32
	f.ownPlatform(intercepted(func(request *http.Request) error {
		// The owner halts the VM at the last moment: after the dry run and the patch.
		if request.Method == http.MethodPut && restarts.Add(1) == 2 {
			once.Do(func() { f.patch(`{"spec":{"runStrategy":"Halted"}}`) })
		}
		return nil
	}), f.key.Namespace)
	running := f.boot()
	f.must(f.platform.Restart(t.Context(), running, size(1, 1)))
	stopped := f.await("gone", func(m platform.Machine) bool { return m.Progress == platform.Stopped && m.Boot == "" })

	f.refuses("NotRunning", f.platform.Resize, stopped, size(2, 2))
	f.must(f.platform.Restart(t.Context(), stopped, size(2, 2)))
	vm := f.vm()
	domain := &vm.Spec.Template.Spec.Domain
	if sizeOf(domain) != size(2, 2) || ceilingsOf(domain) != (resources.Size{}) {
		t.Errorf("the VM is not as it was: %v with ceilings %v", sizeOf(domain), ceilingsOf(domain))
	}
	if *vm.Spec.RunStrategy != virtv1.RunStrategyHalted || len(vm.Status.StateChangeRequests) > 0 {
		t.Errorf("the VM was asked to start: %#v", vm)
	}
	if guest, runs := kubeVirt.Guest(f.key); runs {
		t.Errorf("the VM runs: %#v", guest)
	}
}

func TestRestartThatFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var allowed atomic.Int32
	f.ownPlatform(intercepted(func(request *http.Request) error {
		if request.Method == http.MethodPut && allowed.Add(-1) < 0 {
			return errors.New("virt-api is down")
		}
		return nil
	}), f.key.Namespace)
	machine := f.boot(requests(size(0, 2)))
	if err := f.platform.Restart(t.Context(), machine, size(1, 1)); err == nil || f.vm().Generation != 1 {
		t.Fatalf("with virt-api down from the start: error %v, generation %d", err, f.vm().Generation)
	}

	allowed.Store(1)
	if err := f.platform.Restart(t.Context(), machine, size(1, 1)); err == nil {
		t.Fatal("no error with virt-api going down after the dry run")
	}
	f.must(f.platform.Withdraw(t.Context(), f.in(platform.Refused)))
	f.must(kubeVirt.Crash(t.Context(), f.key))
	rebooted := f.await("rebooted", func(m platform.Machine) bool {
		return m.Progress == platform.Settled && m.Boot != machine.Boot
	})
	request := f.vm().Spec.Template.Spec.Domain.Resources.Requests.Memory()
	if rebooted.Size != size(2, 2) || request.String() != "2Gi" {
		t.Errorf("the withdrawn size took effect at the next boot: %v with a request of %s", rebooted.Size, request)
	}
}

func TestRestartEndsAStuckMigrationToTheSameSize(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.boot()
	kubeVirt.SetFault(f.key, standin.StuckMigration)
	f.must(shared.Resize(t.Context(), machine, size(3, 4)))
	f.restart(f.telling("is Scheduling"), size(3, 4))
}

func TestRestartRescuesAVMThatNoNodeTakes(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create(standin.NewVM(f.key.Namespace, f.key.Name, size(2, 4096)))
	stuck := f.telling("ErrorUnschedulable")
	f.refuses("NoRoom", shared.Restart, stuck, size(3, 4096))
	f.restart(stuck, size(2, 2))
}
