package soak

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/test/standin"
)

// The stand-in works in real time. Its hooks hold each boot and migration for some ticks, and the clock moves only
// while it has nothing else to do. So disruptions overlap as they would in a cluster, however fast this machine is.
const bootTicks, migrationTicks = 3, 2

// machine is what is known of one VM from the API server and the stand-in. Its tenant's mutex guards it.
type machine struct {
	name string
	app  *application

	// requested is the size in the VM's spec. It is zero while there is no VM.
	requested resources.Size
	// guest is zero while none runs, and value is the parameter of its server.
	guest standin.Guest
	value int64
	fault standin.Fault

	// restarting is set from when the operator stops the guest until the next is ready.
	restarting bool
	// absent is set while the VM is down for reasons of the test's own.
	absent bool
	// migrating is set while KubeVirt has a migration to make.
	migrating bool
	// asked is the tick of the operator's last request for a change.
	asked int
	// forRestart marks that request as part of a restart. If the operator dies before it can ask for the restart
	// itself, KubeVirt makes what it can of the new size by a migration, under the restart's permit.
	forRestart bool

	// stirred is set while the stand-in may have work to do on the VM.
	stirred bool
	// held is closed after heldFor more ticks.
	held    chan struct{}
	heldFor int
}

func (m *machine) runs() bool { return m.guest.Boot != "" }

// noteWrite does not take the withdrawal of a resize for a new request.
func (m *machine) noteWrite(now int, forRestart bool) {
	m.stirred = true
	if forRestart || !m.migrating {
		m.asked, m.forRestart = now, forRestart
	}
}

func (r *rig) hooks() standin.Hooks {
	on := func(hook func(*tenant, context.Context, standin.Guest)) func(context.Context, standin.Guest) error {
		return func(ctx context.Context, guest standin.Guest) error {
			i := slices.IndexFunc(r.tenants, func(t *tenant) bool { return t.namespace == guest.Namespace })
			if r.t.Context().Err() == nil {
				hook(r.tenants[i], ctx, guest)
			}
			return nil
		}
	}
	return standin.Hooks{Boot: on((*tenant).boot), Resize: on((*tenant).resize), Stop: on((*tenant).stop)}
}

func (t *tenant) boot(ctx context.Context, guest standin.Guest) {
	t.Lock()
	defer t.Unlock()
	m := t.machines[guest.Name]
	if m.restarting {
		t.hold(ctx, m, bootTicks)
	}
	m.guest, m.value, m.restarting, m.absent = guest, m.app.startsWith(), false, false
	t.tracef("%s has booted at %s with %d", m.name, guest.Size, m.value)
	t.poisonOrCure(m)
}

func (t *tenant) resize(ctx context.Context, guest standin.Guest) {
	t.Lock()
	defer t.Unlock()
	m := t.machines[guest.Name]
	if guest.Node != m.guest.Node {
		t.count(countMigrations)
		t.hold(ctx, m, migrationTicks)
	}
	m.guest = guest
	t.tracef("%s has %s on %s", m.name, guest.Size, guest.Node)
}

func (t *tenant) stop(_ context.Context, guest standin.Guest) {
	t.Lock()
	defer t.Unlock()
	m := t.machines[guest.Name]
	if !m.absent {
		t.count(countRestarts)
		t.checkRestart(m)
		m.restarting = true
	}
	m.guest = standin.Guest{}
}

// hold is called with the mutex held, and gives it up while it waits.
func (t *tenant) hold(ctx context.Context, m *machine, ticks int) {
	held := make(chan struct{})
	m.held, m.heldFor = held, ticks
	t.Unlock()
	defer t.Lock()
	select {
	case <-held:
	case <-ctx.Done():
	}
}

func (t *tenant) releaseMachines() {
	t.Lock()
	defer t.Unlock()
	for _, m := range t.machines {
		if m.held == nil {
			continue
		}
		m.heldFor--
		if m.heldFor == 0 {
			close(m.held)
			m.held, m.stirred = nil, true
		}
	}
}

// awaitKubeVirt returns once the stand-in can do no more before the clock moves.
func (r *rig) awaitKubeVirt() {
	for _, t := range r.tenants {
		for _, m := range t.machines {
			if m.stirred {
				r.await("KubeVirt to act on "+t.key(m.name).String(), func() bool { return t.rests(m) })
			}
		}
	}
}

// rests reports whether a machine is as its spec says, or waits for something. It notes what it finds.
func (t *tenant) rests(m *machine) bool {
	var vm virtv1.VirtualMachine
	err := t.admin.Get(t.t.Context(), t.key(m.name), &vm)
	t.must(client.IgnoreNotFound(err))
	has := func(kind virtv1.VirtualMachineConditionType) bool {
		return slices.ContainsFunc(vm.Status.Conditions, func(c virtv1.VirtualMachineCondition) bool {
			return c.Type == kind
		})
	}
	hotplug := has(virtv1.VirtualMachineConditionType(virtv1.VirtualMachineInstanceVCPUChange)) ||
		has(virtv1.VirtualMachineConditionType(virtv1.VirtualMachineInstanceMemoryChange))

	t.Lock()
	defer t.Unlock()
	m.migrating, m.stirred = hotplug, false
	switch {
	case m.held != nil:
		return true
	case apierrors.IsNotFound(err):
		return !m.runs()
	case vm.Status.PrintableStatus == virtv1.VirtualMachineStatusUnschedulable:
		// Room can come at any time, with no word to the test.
		m.stirred = true
		return true
	case !vm.Status.Ready || len(vm.Status.StateChangeRequests) > 0 || !m.runs():
		return false
	case m.forRestart && m.guest.Size != sizeOf(&vm):
		// The operator died before it could ask for the restart. The size is not one that KubeVirt can reach live.
		m.stirred = true
		return true
	case hotplug && m.fault != standin.NoFault:
		// A migration that was already running when the fault came ends all the same.
		m.stirred = true
		return true
	case hotplug:
		m.stirred = vm.Status.PrintableStatus == virtv1.VirtualMachineStatusRunning && t.lacksTarget(m)
		return m.stirred
	}
	return (has(virtv1.VirtualMachineRestartRequired) || m.guest.Size == sizeOf(&vm)) && t.migrationPhase(m) == ""
}

// lacksTarget reports whether a machine's migration has found no node.
func (t *tenant) lacksTarget(m *machine) bool {
	if t.migrationPhase(m) != virtv1.MigrationScheduling {
		return false
	}
	var pods corev1.PodList
	own := client.MatchingLabels{virtv1.CreatedByLabel: string(m.guest.Boot)}
	t.must(t.admin.List(t.t.Context(), &pods, client.InNamespace(t.namespace), own))
	return len(pods.Items) < 2
}

// migrationPhase is that of a machine's unfinished migration, or empty.
func (t *tenant) migrationPhase(m *machine) virtv1.VirtualMachineInstanceMigrationPhase {
	var migrations virtv1.VirtualMachineInstanceMigrationList
	own := client.MatchingLabels{virtv1.MigrationSelectorLabel: m.name}
	t.must(t.admin.List(t.t.Context(), &migrations, client.InNamespace(t.namespace), own))
	for _, migration := range migrations.Items {
		if !migration.IsFinal() {
			return migration.Status.Phase
		}
	}
	return ""
}

func sizeOf(vm *virtv1.VirtualMachine) resources.Size {
	domain := vm.Spec.Template.Spec.Domain
	return resources.Size{CPU: 1000 * int64(domain.CPU.Sockets), Memory: resources.Mebibytes(*domain.Memory.Guest)}
}
