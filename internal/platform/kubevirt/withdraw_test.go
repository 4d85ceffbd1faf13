package kubevirt

import (
	"testing"
	"time"

	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/test/standin"
)

// later looks at the VM as if its deadline had passed.
func (f *fixture) later() {
	f.ownPlatform(as("operator"), f.key.Namespace)
	f.platform.now = func() time.Time { return time.Now().Add(time.Hour) }
}

func TestWithdrawInMidFlightKeepsSocketsAndSetsNoRestartRequired(t *testing.T) {
	t.Parallel()
	for _, fault := range []standin.Fault{standin.StuckMigration, standin.FailedMigration} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			machine := f.boot()
			kubeVirt.SetFault(f.key, fault)
			f.must(shared.Resize(t.Context(), machine, size(3, 4)))
			f.refuses("ChangeInProgress", shared.Resize, f.in(platform.Pending), size(4, 4))

			f.later()
			overdue := f.telling("no migration has completed")
			if overdue.Progress != platform.Refused || overdue.Size != size(2, 2) {
				t.Errorf("after the deadline: %#v", overdue)
			}
			f.must(f.platform.Withdraw(t.Context(), overdue))
			kubeVirt.SetFault(f.key, standin.NoFault)
			f.resize(f.settledAt(size(3, 2)), size(4, 3))
		})
	}
}

func TestGuestThatKeepsItsMemory(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.resize(f.boot(), size(2, 4))
	kubeVirt.SetFault(f.key, standin.GuestKeepsMemory)
	f.must(shared.Resize(t.Context(), machine, size(2, 3)))
	if waiting := f.telling("the guest has 4Gi of the 3Gi requested"); waiting.Progress != platform.Pending {
		t.Errorf("before the deadline the VM is %s", waiting.Progress)
	}
	f.later()
	f.must(f.platform.Withdraw(t.Context(), f.telling("virtio-mem")))
	f.resize(f.settledAt(size(2, 4)), size(3, 4))
}

func TestFailedMemoryHotplug(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	machine := f.boot()
	kubeVirt.SetFault(f.key, standin.FailedMemoryHotplug)
	f.must(shared.Resize(t.Context(), machine, size(2, 4)))
	f.must(shared.Withdraw(t.Context(), f.telling("failed to plug")))
	withdrawn := f.in(platform.Refused)
	if withdrawn.Requested != size(2, 2) || withdrawn.Limits.Live.Ceiling != size(2, 2) {
		t.Errorf("after withdrawing: %#v", withdrawn)
	}
	f.restart(withdrawn, size(2, 4))
}
