package standin

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	virtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"
)

func TestSubresources(t *testing.T) {
	t.Parallel()
	for _, strategy := range []virtv1.VirtualMachineRunStrategy{virtv1.RunStrategyHalted, virtv1.RunStrategyManual} {
		t.Run(string(strategy), func(t *testing.T) {
			l := newLab(t)
			vms := virtclient.NewForConfigOrDie(admin).VirtualMachines(l.Namespace)
			l.must(l.create(NewVM(l.Namespace, "web", twoByTwo, WithRunStrategy(strategy))))
			l.await("Stopped 0 CPU, 0Gi", l.summary)
			if err := vms.Restart(t.Context(), "web", &virtv1.RestartOptions{}); !apierrors.IsConflict(err) {
				t.Errorf("restarting a stopped VM gave %v", err)
			}
			l.must(vms.Start(t.Context(), "web", &virtv1.StartOptions{}))
			l.await("Running 2 CPU, 2Gi", l.summary)
			l.must(l.patchDomain(`{"cpu":{"sockets":1}}`))
			l.await("Running 2 CPU, 2Gi RestartRequired", l.summary)
			l.must(vms.Restart(t.Context(), "web", &virtv1.RestartOptions{}))
			l.await("Running 1 CPU, 2Gi", l.summary)
			l.must(vms.Stop(t.Context(), "web", &virtv1.StopOptions{}))
			l.await("Stopped 0 CPU, 0Gi", l.summary)

			stranger := rest.CopyConfig(admin)
			stranger.Impersonate.UserName = "stranger"
			if err := virtclient.NewForConfigOrDie(stranger).
				VirtualMachines(l.Namespace).
				Start(t.Context(), "web", &virtv1.StartOptions{}); !apierrors.IsForbidden(
				err,
			) {
				t.Errorf("a user without a role got %v", err)
			}
		})
	}
}

func TestHooksFollowTheGuest(t *testing.T) {
	l := newLab(t)
	var mutex sync.Mutex
	var calls []string
	history := func() string {
		mutex.Lock()
		defer mutex.Unlock()
		return strings.Join(calls, ", ")
	}
	result := make(chan error)
	defer close(result)
	observers.Store(l.Namespace, func(hook string, guest Guest) error {
		mutex.Lock()
		calls = append(calls, fmt.Sprint(hook, " ", guest.Size))
		mutex.Unlock()
		if hook == "boot" {
			return <-result
		}
		return nil
	})

	l.must(l.create(NewVM(l.Namespace, "web", twoByTwo)))
	result <- errors.New("the first boot fails")
	l.await("boot 2 CPU, 2Gi, boot 2 CPU, 2Gi", history)
	l.await("Starting 0 CPU, 0Gi", l.summary)
	result <- nil
	l.await("Running 2 CPU, 2Gi", l.summary)
	l.must(l.patchDomain(`{"cpu":{"sockets":3},"memory":{"guest":"3Gi"}}`))
	l.await("Running 3 CPU, 3Gi Succeeded", l.summary)
	l.must(kubeVirt.Crash(t.Context(), l.NamespacedName))
	result <- nil
	l.must(kubeVirt.Client.Delete(t.Context(), NewVM(l.Namespace, "web", twoByTwo)))
	l.await(
		"boot 2 CPU, 2Gi, boot 2 CPU, 2Gi, resize 3 CPU, 2Gi, resize 3 CPU, 3Gi, "+
			"stop 3 CPU, 3Gi, boot 3 CPU, 3Gi, stop 3 CPU, 3Gi",
		history)
}

func TestOnceDoesNotRerun(t *testing.T) {
	l := newLab(t)
	l.boot(WithRunStrategy(virtv1.RunStrategyOnce))
	l.must(kubeVirt.Crash(t.Context(), l.NamespacedName))
	l.await("Stopped 0 CPU, 0Gi", l.summary)
	l.must(l.patchDomain(`{"cpu":{"sockets":1}}`))
	l.await("Stopped 0 CPU, 0Gi", l.summary)
	l.must(l.patch(&virtv1.VirtualMachine{}, `{"spec":{"runStrategy":"RerunOnFailure"}}`))
	l.await("Running 1 CPU, 2Gi", l.summary)
}
