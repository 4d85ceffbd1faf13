package cycle

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func TestARefusedGrowthDoesNotTurnTheHoldOnSavingsIntoAFreeze(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(db(oneCore, 512))
	w.until("restart", func() bool { return len(w.writes) > 0 })
	w.figures["errors"] = 1
	w.until("back", func() bool { return len(w.writes) > 1 })
	w.figures["errors"] = 0
	w.finish()
	w.refusal = fault.New(fault.NoRoom, "no other node has room")
	w.interval(db(large, 512))
	w.refusal, w.writes = nil, nil
	w.clock.SetTime(w.clock.Now().Add(3 * day))
	w.runner.Tuner, w.figures["memory db-0"] = engine.Step, 1
	w.pause(10 * interval)
	if w.guest("db-0").Size.Memory == 1024 {
		t.Errorf("three days later memory is full and db does not grow: %+v", w.record.VMs["db"].Hold)
	}
}

func TestAHealthyMachineDoesNotGoBackOutsideTheWindow(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.realGate()
	w.decideOnly(db(oneCore, 512))
	w.until("restart", func() bool { return len(w.writes) > 0 })
	w.figures["latency"] = 1
	w.until("way back planned", func() bool { return len(w.record.Operations) > 0 && w.record.Operations[0].Undo })
	w.figures["latency"], w.writes = 0.1, nil
	w.clock.SetTime(w.clock.Now().Add(7*day + 6*time.Hour))
	w.pause(interval)
	w.wantWrites()
}

func TestAReplicaThatNeverTakesAValueIsNotRestartedForEver(t *testing.T) {
	w := newWorld(t)
	odd := w.addGuest("db", "db-1", small, 512)
	w.parameter().NeedsRestart = new(true)
	w.allowRestarts()
	w.realGate()
	w.decideOnly(db(small, 640))
	// db-1 ignores the file: it has a local override.
	for end := w.clock.Now().Add(2*day + time.Hour); w.clock.Now().Before(end); {
		odd.pool = 384
		w.next()
	}
	if odd.boots > 3 {
		t.Error("restart loop")
	}
}

type noHotplug struct{ *world }

func (p noHotplug) Inspect(ctx context.Context, ns string, vm v1alpha1.VM) ([]platform.Machine, error) {
	ms, err := p.world.Inspect(ctx, ns, vm)
	for i := range ms {
		ms[i].Limits.Live = resources.Span{Floor: ms[i].Size, Ceiling: ms[i].Size}
	}
	return ms, err
}

func TestGrowthUnderRisingLoadIsNotTakenForHarm(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.runner.Platforms[v1alpha1.PlatformKubeVirt] = noHotplug{w}
	w.figures["latency"] = 0.3
	w.decideOnly(db(large, 512))
	w.until("restart", func() bool { return len(w.writes) > 0 })
	w.figures["latency"], w.figures["rate"] = 0.5, 300
	w.pause(7 * interval)
	w.wantWrites("restart db-0 2 CPU, 4Gi")
}

type failingGate struct {
	disruption.Unlimited
	fail bool
}

func (g *failingGate) Admit(context.Context, disruption.Request) (*fault.Fault, error) {
	if g.fail {
		return nil, errors.New("lease unreachable")
	}
	return nil, nil
}

func TestTheWayBackDoesNotDependOnTheAdmissionPoint(t *testing.T) {
	w, gate := newWorld(t), new(failingGate)
	w.runner.Gate = gate
	w.allowRestarts()
	w.guest("web").stuck = true
	w.decideOnly(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	w.until("restart", func() bool { return len(w.writes) > 0 })
	gate.fail = true
	w.pause(9 * time.Minute)
	gate.fail, w.runner.Tuner = false, engine.Step
	w.pause(40 * time.Minute)
	w.wantWrites("restart web 1 CPU, 1Gi", "restart web 2 CPU, 1Gi")
}

func TestTheWayBackOutlastsACrashLoop(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	web := w.guest("web")
	web.stuck = true
	w.decideOnly(func(next *tuner.Config) { next.VMs["web"] = oneCore })
	w.until("way back admitted", func() bool {
		return len(w.record.Operations) > 0 && w.record.Operations[0].Undo &&
			w.record.Operations[0].Phase == record.Admitted
	})
	web.boots++ // KubeVirt replaces the failed VMI
	w.runner.Tuner = engine.Step
	w.pause(40 * time.Minute)
	w.wantWrites("restart web 1 CPU, 1Gi", "restart web 2 CPU, 1Gi")
}

func TestAServerThatIsDownGoesBackBeforeTheWindowCloses(t *testing.T) {
	w := newWorld(t)
	w.parameter().NeedsRestart = new(true)
	w.allowRestarts()
	g := w.guest("db-0")
	g.Deadline = 25 * time.Minute // KubeVirt, 8 GiB
	w.clock.SetTime(w.clock.Now().Add(38 * time.Minute))
	w.decideOnly(db(small, 640))
	w.until("restart", func() bool { return restarts(w) > 0 })
	g.Progress, g.status = platform.Settled, http.StatusServiceUnavailable
	w.runner.Tuner = engine.Step
	w.faults["rate"] = fault.Empty
	w.pause(26 * time.Hour)
	if restarts(w) < 2 {
		t.Error("never revived, not even in the next window")
	}
}

// halfRestart is KubeVirt's Restart when the patch lands and the restart subresource then fails.
type halfRestart struct {
	*world
	failures int
	// leaves is Pending where KubeVirt takes the size for a live resize.
	leaves platform.Progress
}

func (p *halfRestart) Restart(ctx context.Context, m platform.Machine, size resources.Size) error {
	g := p.guest(m.Name)
	if g.stuck = p.failures > 0; !g.stuck {
		return p.world.Restart(ctx, m, size)
	}
	p.failures--
	g.Requested, g.Progress = size, p.leaves
	return errors.New("restarting VirtualMachine: 503")
}

func TestARestartThatWasHalfAskedForIsFinishedOrWithdrawn(t *testing.T) {
	for name, c := range map[string]struct {
		sized    bool
		failures int
	}{"sized before, one failure": {true, 1}, "never sized, virt-api down": {false, 1000}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.allowRestarts()
			w.runner.Platforms[v1alpha1.PlatformKubeVirt] = &halfRestart{w, c.failures, platform.Refused}
			if c.sized {
				w.interval(db(large, 512))
			}
			w.decideOnly(db(oneCore, 512))
			w.pause(10 * interval)
			if g := w.guest("db-0"); g.Requested != g.Size {
				t.Errorf("%v stays staged on a VM of %v; hold %+v", g.Requested, g.Size, w.record.VMs["db"].Hold)
			}
		})
	}
}

func TestARestartThatWasHalfAskedForDoesNotWaitForAStuckMigration(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.runner.Platforms[v1alpha1.PlatformKubeVirt] = &halfRestart{w, 1, platform.Pending}
	w.guest("db-0").liveCeiling = small
	w.decideOnly(db(large, 512))
	w.pause(interval)
	w.wantWrites("restart db-0 2 CPU, 4Gi")
}

func TestAHarmfulValueStopsAtItsFirstReplicaThoughTheTunerGrowsIt(t *testing.T) {
	for _, full := range []bool{false, true} {
		w := newWorld(t)
		w.addGuest("db", "db-1", small, 512)
		w.addGuest("db", "db-2", small, 512)
		w.parameter().NeedsRestart = new(true)
		w.allowRestarts()
		w.realGate()
		w.decideOnly(db(small, 640))
		w.until("restart", func() bool { return restarts(w) > 0 })
		w.runner.Tuner = engine.Step
		w.figures["errors"] = 1
		if full {
			w.figures["memory db-0"] = 0.99
		}
		w.pause(8 * interval)
		if w.guest("db-1").boots+w.guest("db-2").boots > 0 {
			t.Errorf("full=%v: db-1 restarted although every request fails since db-0 did", full)
		}
	}
}

func TestAMachineThatCrashesBeforeItsGrowthBeginsGoesBack(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.realGate()
	g := w.guest("web")
	g.Size, g.Requested = large, large
	w.decideOnly(func(n *tuner.Config) { n.VMs["web"] = oneCore })
	w.until("restart", func() bool { return restarts(w) > 0 })
	w.runner.Tuner = engine.Step
	w.figures["memory web"] = 0.99
	w.until("growth to be planned", func() bool { return len(w.record.Operations) > 1 })
	// The guest runs out of memory, and crashes from now on.
	g.Progress, g.stuck = platform.Pending, true
	g.boots++
	w.pause(30 * time.Minute)
	if g.Requested == oneCore {
		t.Error("left down at the small size")
	}
}

func TestARestartGoesBackThoughNoLiveUndoIsPossible(t *testing.T) {
	w := newWorld(t)
	w.app.Spec.VMs, w.app.Spec.Parameters, w.cluster.Spec.VMs = []string{"db"}, nil, w.cluster.Spec.VMs[1:]
	w.cluster.Spec.VMs[0].KubeVirt.Pool, w.cluster.Spec.VMs[0].KubeVirt.VirtualMachine = "", "db-0"
	big := resources.Size{CPU: 8000, Memory: 8192}
	w.guest("db-0").Size, w.guest("db-0").Requested = big, big
	w.past = map[string]func(time.Time) float64{}
	for q, f := range map[string]float64{"cores": 8, "bytes": 8 << 30, "cpu": 0.05, "memory": 0.2, "rate": 100, "latency": 0.02, "errors": 0} {
		w.past[q] = func(time.Time) float64 { return f }
	}
	w.figures["cpu"], w.figures["memory"], w.figures["latency"] = 0.05, 0.2, 0.02
	w.allowRestarts()
	w.realGate()
	w.runner.Tuner = engine.Step
	w.pass()
	w.until("restart", func() bool { return restarts(w) > 0 })
	w.figures["errors"], w.figures["memory db-0"] = 1, 0.97
	w.refusal = &platform.Refusal{Reason: "NoRoom", Message: "no other node has room"}
	w.pause(50 * time.Minute)
	if w.guest("db-0").Size != big {
		t.Error("never went back", w.guest("db-0").Size)
	}
}
