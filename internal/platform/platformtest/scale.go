package platformtest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
)

// ScalingPlatform is a platform that can also scale.
type ScalingPlatform interface {
	platform.Platform
	platform.Scaler
}

// ScaleFixture is an entry with replicas that one test may do anything to.
type ScaleFixture struct {
	*testing.T

	Platform  ScalingPlatform
	Namespace string
	VM        v1alpha1.VM
	Added     platform.Added
}

// RunContract checks what every Scaler must do. names are the entry's three machines in the order in which they
// start, which is also that of the alphabet. The first runs, or soon will, and no more than three can.
func (f *ScaleFixture) RunContract(names [3]string) {
	f.AwaitRunning(names[0])
	if fleet := f.Fleet(); fleet.Most != 3 || fleet.BootDeadline <= 0 {
		f.Fatalf("at rest the fleet is %+v", fleet)
	}
	f.Refuses(0, "CountOutOfReach")
	f.Refuses(4, "CountOutOfReach")

	// Each is asked for twice, as by an operator that restarted before it could note the first.
	for _, count := range []int64{2, 3, 1, 2} {
		f.Scale(count)
		f.Scale(count)
		if fleet := f.Fleet(); fleet.Wanted != count {
			f.Fatalf("right after asking for %d the fleet is %+v", count, fleet)
		}
		f.AwaitRunning(names[:count]...)
	}

	before := f.AwaitRunning(names[:2]...)
	promised := f.Fleet().NewSize
	f.Scale(3)
	after := f.AwaitRunning(names[:]...)
	if after[2].Size != promised {
		f.Errorf("the new machine has %v, but %v was promised", after[2].Size, promised)
	}
	if after[0].Boot != before[0].Boot || after[1].Boot != before[1].Boot {
		f.Errorf("scaling restarted a machine: from %#v to %#v", before, after)
	}
}

// Fleet counts the machines.
func (f *ScaleFixture) Fleet() platform.Fleet {
	f.Helper()
	fleet, err := f.Platform.Fleet(f.Context(), f.Namespace, f.VM, &f.Added)
	if err != nil {
		f.Fatal(err)
	}
	return fleet
}

// Scale asks for a count, which must be granted.
func (f *ScaleFixture) Scale(count int64) {
	f.Helper()
	if err := f.Platform.Scale(f.Context(), f.Namespace, f.VM, count, &f.Added); err != nil {
		f.Fatalf("scaling to %d: %v", count, err)
	}
}

// Refuses checks that a count is refused.
func (f *ScaleFixture) Refuses(count int64, reason fault.Reason) {
	f.Helper()
	err := f.Platform.Scale(f.Context(), f.Namespace, f.VM, count, &f.Added)
	if refusal, ok := errors.AsType[*platform.Refusal](err); !ok || refusal.Reason != reason {
		f.Fatalf("scaling to %d gave %#v, want a refusal for %s", count, err, reason)
	}
}

// AwaitRunning polls until the named machines are settled and all others are off, and returns the former.
func (f *ScaleFixture) AwaitRunning(names ...string) []platform.Machine {
	f.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(25 * time.Millisecond) {
		machines, inspectErr := f.Platform.Inspect(f.Context(), f.Namespace, f.VM)
		fleet, fleetErr := f.Platform.Fleet(f.Context(), f.Namespace, f.VM, &f.Added)
		for _, machine := range machines {
			checkInvariants(f.T, machine)
		}
		machines = slices.DeleteFunc(machines, func(m platform.Machine) bool {
			return m.Progress == platform.Stopped && m.Boot == ""
		})
		settled := slices.EqualFunc(machines, names, func(m platform.Machine, name string) bool {
			return m.Name == name && m.Progress == platform.Settled
		})
		if settled && fleet.Wanted == int64(len(names)) && len(fleet.Starting) == 0 &&
			fleet.Most >= int64(f.VM.Replicas.Max) {
			return machines
		}
		if time.Now().After(deadline) {
			f.Fatalf("%v never ran alone; last seen %#v and %+v, error %v", names, machines, fleet,
				errors.Join(inspectErr, fleetErr))
		}
	}
}
