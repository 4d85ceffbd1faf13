// Package estate is a made-up cluster of VMs with no policy, and their past, for assess to look at.
package estate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/test/controlplane"
	"cotuner.io/cotuner/test/standin"
	"cotuner.io/cotuner/test/workload"
)

const (
	// Age is how much a Prometheus holds by default.
	Age = 15 * sim.Day
	// scrapeInterval is the longest that puts two scrapes into each reading of the past.
	scrapeInterval = 45 * time.Second
)

// VM is one VM with its use.
type VM struct {
	Namespace, Name string
	Size            resources.Size
	Options         []standin.Option
	// Use is given a time in UTC. Without it the VM has no past.
	Use func(at time.Time) workload.Background
	// Age, if set, shortens its past.
	Age time.Duration
}

// Size is so many cores and GiB.
func Size(cores, gib int64) resources.Size {
	return resources.Size{CPU: 1000 * cores, Memory: 1024 * gib}
}

// Steady is a use that never changes.
func Steady(cores, gib float64) func(time.Time) workload.Background {
	return between(cores, gib, cores, gib, func(time.Time) bool { return false })
}

func between(cores, gib, busyCores, busyGiB float64, busy func(time.Time) bool) func(time.Time) workload.Background {
	return func(at time.Time) workload.Background {
		if busy(at) {
			return workload.Background{CPU: 1000 * busyCores, Memory: 1024 * busyGiB}
		}
		return workload.Background{CPU: 1000 * cores, Memory: 1024 * gib}
	}
}

// Office has one VM of each sort that a first look finds.
func Office(now time.Time) []VM {
	working := func(at time.Time) bool {
		return at.Weekday() != time.Saturday && at.Weekday() != time.Sunday && 8 <= at.Hour() && at.Hour() < 18
	}
	nightly := func(at time.Time) bool { return at.Hour() == 2 }
	// The month is closed once, in an hour that the advice of a week ago knew nothing of.
	closed := now.Add(-84 * time.Hour).Truncate(time.Hour)
	closing := func(at time.Time) bool { return at.Truncate(time.Hour).Equal(closed) }
	reserved := func(vm *virtv1.VirtualMachineSpec) {
		vm.Template.Spec.Domain.Resources.Requests = standin.Resources(resources.Size{CPU: 4000})
	}
	return []VM{
		{Namespace: "finance", Name: "erp", Size: Size(8, 64), Use: between(0.4, 9, 1.7, 14, working)},
		{Namespace: "finance", Name: "ledger", Size: Size(6, 32), Use: between(0.2, 4, 2.5, 12, nightly)},
		{Namespace: "finance", Name: "reports", Size: Size(4, 16), Use: between(0.3, 2, 0.9, 7, closing)},
		{
			Namespace: "finance", Name: "imported", Size: Size(4, 8), Use: between(0.1, 1.5, 0.5, 2, working),
			Options: []standin.Option{reserved},
		},
		{Namespace: "intranet", Name: "old-wiki", Size: Size(4, 16), Use: Steady(0.02, 0.7)},
		{Namespace: "intranet", Name: "search", Size: Size(2, 4), Use: between(0.8, 3, 1.9, 3.7, working)},
		{Namespace: "intranet", Name: "chat", Size: Size(4, 8), Use: Steady(0.3, 1), Age: 2 * sim.Day},
	}
}

// Past is what Prometheus would hold of some VMs.
func Past(vms []VM, now time.Time) (scrapes []controlplane.Scrapes) {
	for _, vm := range vms {
		if vm.Use == nil {
			continue
		}
		scrapes = append(scrapes, workload.Past{
			App:  workload.App{Namespace: vm.Namespace, VMs: []string{vm.Name}},
			From: now.Add(-cmp.Or(vm.Age, Age)), Until: now, Step: scrapeInterval,
			Size:       func(time.Time, string) resources.Size { return vm.Size },
			Background: func(at time.Time, _ string) workload.Background { return vm.Use(at.UTC()) },
		}.Scrapes())
	}
	return scrapes
}

// Serve exports the use that some VMs have now, until ctx ends.
func Serve(ctx context.Context, registry *prometheus.Registry, kubeVirt *standin.KubeVirt, vms []VM) {
	for _, vm := range vms {
		running := workload.New(workload.App{Namespace: vm.Namespace, VMs: []string{vm.Name}})
		running.SetBackground(vm.Name, vm.Use(time.Now().UTC()))
		registry.MustRegister(running)
		go running.Run(ctx, kubeVirt, kubeVirt.Client)
	}
}

// Create makes some VMs and their namespaces, and waits until the stand-in has booted those that are to run.
func Create(ctx context.Context, api client.Client, vms []VM) error {
	var starting []*virtv1.VirtualMachine
	for _, vm := range vms {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: vm.Namespace}}
		if err := api.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
		starting = append(starting, standin.NewVM(vm.Namespace, vm.Name, vm.Size, vm.Options...))
		if err := api.Create(ctx, starting[len(starting)-1]); err != nil {
			return err
		}
	}
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 3*time.Minute, true,
		func(ctx context.Context) (bool, error) {
			starting = slices.DeleteFunc(starting, func(vm *virtv1.VirtualMachine) bool {
				return *vm.Spec.RunStrategy == virtv1.RunStrategyHalted ||
					api.Get(ctx, client.ObjectKeyFromObject(vm), vm) == nil && vm.Status.Ready
			})
			return len(starting) == 0, nil
		})
	if err != nil {
		return fmt.Errorf("wait for %d VMs to boot: %w", len(starting), err)
	}
	return nil
}
