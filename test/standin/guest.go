package standin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
)

// Guest is a booted VM, as seen from inside.
type Guest struct {
	types.NamespacedName

	// Boot is the UID of the VMI.
	Boot types.UID
	// Pool is empty unless the VM is a member of one.
	Pool    string
	Node    string
	Address string
	// Size is what the guest can use now.
	Size resources.Size
}

// Hooks let a lab follow its guests. Each may be nil and may block. Calls for one VM never overlap.
type Hooks struct {
	// Boot starts a guest. The VMI becomes ready when it returns, and fails if it gives an error.
	Boot func(context.Context, Guest) error
	// Resize follows a change of size or node, before the VMI shows it. It is called again after an error.
	Resize func(context.Context, Guest) error
	// Stop ends a guest whose Boot succeeded, before any next Boot.
	Stop func(context.Context, Guest) error
}

// Fault is a way for a VM to misbehave.
type Fault string

// The faults.
const (
	NoFault Fault = ""
	// StuckMigration holds migrations in the phase Scheduling.
	StuckMigration Fault = "StuckMigration"
	// FailedMigration fails every migration, so that new ones keep following.
	FailedMigration Fault = "FailedMigration"
	// LateNotice holds back the migration that serves a hotplug, so that a test can be sure to start its own first.
	LateNotice Fault = "LateNotice"
	// GuestKeepsMemory leaves guestCurrent where it is, as a guest without virtio-mem does.
	GuestKeepsMemory Fault = "GuestKeepsMemory"
	// FailedMemoryHotplug makes the target node fail to plug memory, which ends in RestartRequired.
	FailedMemoryHotplug Fault = "FailedMemoryHotplug"
)

// SetFault gives a VM a fault, or with NoFault takes it away.
func (k *KubeVirt) SetFault(vm types.NamespacedName, fault Fault) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.faults[vm] = fault
}

func (k *KubeVirt) fault(vm types.NamespacedName) Fault {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return k.faults[vm]
}

// Crash ends a guest as a kernel panic would. Its run strategy decides whether it boots again.
func (k *KubeVirt) Crash(ctx context.Context, vm types.NamespacedName) error {
	vmi := &virtv1.VirtualMachineInstance{ObjectMeta: objectMeta(vm.Namespace, vm.Name)}
	return k.self.Patch(ctx, vmi,
		client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Failed","conditions":null}}`)))
}

// Guest returns a VM's guest, if one runs. It makes no API call.
func (k *KubeVirt) Guest(vm types.NamespacedName) (Guest, bool) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	guest, ok := k.guests[vm]
	return guest, ok
}

// Guests returns all guests that run, sorted by namespace and name.
func (k *KubeVirt) Guests() []Guest {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	return slices.SortedFunc(maps.Values(k.guests), func(a, b Guest) int { return cmp.Compare(a.String(), b.String()) })
}

// WaitReady waits until a VM reports that it is ready.
func (k *KubeVirt) WaitReady(ctx context.Context, key types.NamespacedName) error {
	var vm virtv1.VirtualMachine
	err := wait.PollUntilContextTimeout(
		ctx,
		50*time.Millisecond,
		5*time.Minute,
		true,
		func(ctx context.Context) (bool, error) {
			err := k.Client.Get(ctx, key, &vm)
			return vm.Status.Ready, client.IgnoreNotFound(err)
		},
	)
	if err != nil {
		return fmt.Errorf("waiting for VM %s, which is %q: %w", key, vm.Status.PrintableStatus, err)
	}
	return nil
}

// setGuest calls a hook and, if that succeeds, publishes the guest.
func (k *KubeVirt) setGuest(ctx context.Context, hook func(context.Context, Guest) error, guest Guest) error {
	if known, _ := k.Guest(guest.NamespacedName); known == guest {
		return nil
	}
	if hook != nil {
		if err := hook(ctx, guest); err != nil {
			return err
		}
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	k.guests[guest.NamespacedName] = guest
	return nil
}

func (k *KubeVirt) stopGuest(ctx context.Context, vm types.NamespacedName) error {
	guest, running := k.Guest(vm)
	if running && k.options.Hooks.Stop != nil {
		if err := k.options.Hooks.Stop(ctx, guest); err != nil {
			return err
		}
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	delete(k.guests, vm)
	return nil
}
