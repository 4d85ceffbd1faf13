package cycle

import (
	"testing"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestAGuestThatIgnoresMemoryMayGrowItsCPUAtOnce(t *testing.T) {
	for _, ignores := range []bool{true, false} {
		w := newWorld(t)
		g := w.guest("db-0")
		g.stuck = true
		w.decideOnly(db(large, 512))
		w.until("the resize is asked for", func() bool { return g.Requested == large })
		g.Progress, g.IgnoresMemory = platform.Refused, ignores
		w.finish()
		w.wantReason("the VM", w.report.VMs[1].Held, fault.ResizeRefused)
		w.interval(nil)
		if frozen := w.seen.Frozen[tuner.Knob{Name: "db"}]; frozen == ignores {
			t.Errorf("with the cause known (%t), the VM is frozen: %t", ignores, frozen)
		}
	}
}

func TestAPostponedResizeWaitsAndIsNoFailure(t *testing.T) {
	w := newWorld(t)
	g := w.guest("db-0")
	g.Postponed = fault.New("KubeVirtUpgrading", "KubeVirt is being upgraded")
	w.decideOnly(db(large, 512))
	w.next()
	w.wantWrites()
	g.Postponed = nil
	w.finish()
	w.wantWrites("resize db-0 2 CPU, 4Gi")
	w.wantReason("the VM", w.report.VMs[1].Held, "")
}

func TestMissingMemoryUseIsBlamedOnTheGuestOnlyIfItsCPUIsKnown(t *testing.T) {
	w := newWorld(t)
	w.guest("db-0").Unreported = fault.New("NoBalloonDriver", "the guest has no balloon driver")
	w.faults["memory"] = fault.Empty
	w.interval(nil)
	w.wantReason("the VM's use", w.report.VMs[1].UsageFault, "NoBalloonDriver")
	w.faults["cpu"] = fault.Empty
	w.interval(nil)
	w.wantReason("the VM's use", w.report.VMs[1].UsageFault, fault.Empty)
}

func TestTheTunerGrowsAVMByWholeSockets(t *testing.T) {
	w := newWorld(t)
	w.guest("db-0").Sockets = resources.Stretch{From: 1000, To: 4000, Step: 2000}
	w.interval(nil)
	if next := w.problem.VMs[1].CPU.Ceil(2001); next != 4000 {
		t.Errorf("after 2 CPUs come %d millicores", next)
	}
}
