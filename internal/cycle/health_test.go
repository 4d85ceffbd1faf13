package cycle

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/tuner"
)

// threeReplicas has three machines behind db, and a decision that restarts them all.
func threeReplicas(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.addGuest("db", "db-1", small, 512)
	w.addGuest("db", "db-2", small, 512)
	w.allowRestarts()
	w.decideOnly(db(oneCore, 512))
	w.until("the first restart", func() bool { return len(w.writes) > 0 })
	return w
}

// pauses is an admission point that admits everything, and notes for how long it was paused.
type pauses struct {
	disruption.Unlimited

	until time.Time
}

func (p *pauses) Pause(_ context.Context, _ string, until time.Time, _ string) error {
	p.until = until
	return nil
}

func TestReplicasRestartInTurnEachAfterAHealthyInterval(t *testing.T) {
	w := threeReplicas(t)
	first := w.clock.Now()
	w.finish()
	w.wantWrites("restart db-0 1 CPU, 1Gi", "restart db-1 1 CPU, 1Gi", "restart db-2 1 CPU, 1Gi")
	if took := w.clock.Now().Sub(first); took < 3*interval || took > 4*interval {
		t.Errorf("they took %s", took)
	}
}

func TestARestartThatBreaksTheApplicationStopsAndGoesBack(t *testing.T) {
	for name, c := range map[string]struct {
		harm   func(*world)
		within time.Duration
	}{
		"every request fails": {func(w *world) { w.figures["errors"] = 1 }, interval},
		"it falls silent":     {func(w *world) { w.faults["rate"] = fault.Empty }, interval},
		"it stays slow":       {func(w *world) { w.figures["latency"] = 1 }, 4 * interval},
	} {
		t.Run(name, func(t *testing.T) {
			w, gate := threeReplicas(t), new(pauses)
			w.runner.Gate = gate
			c.harm(w)
			w.pause(c.within + 20*time.Second)
			w.wantWrites("restart db-0 1 CPU, 1Gi", "restart db-0 2 CPU, 1Gi")
			if gate.until.Hour() != 13 {
				t.Errorf("other restarts of the namespace are paused until %s", gate.until)
			}

			w.figures["errors"], w.figures["latency"], w.faults = 0, 0.1, nil
			w.finish()
			w.clock.SetTime(w.clock.Now().Add(day))
			w.interval(nil)
			w.wantWrites()
			w.wantReason("the VM, in the next window", w.report.VMs[1].Held, fault.Unhealthy)
			if floor := w.seen.Limits["db"].Restart.Floor; floor != small {
				t.Errorf("it may shrink again, to %v", floor)
			}
		})
	}
}

func TestReplicasThatWereRestartedBeforeTheHarmGoBackToo(t *testing.T) {
	w := threeReplicas(t)
	w.until("the second restart", func() bool { return len(w.writes) == 2 })
	w.figures["errors"] = 1
	w.until("the way back", func() bool { return len(w.writes) == 3 })
	w.figures["errors"] = 0
	w.pause(5 * interval)
	w.wantWrites("restart db-0 1 CPU, 1Gi", "restart db-1 1 CPU, 1Gi", "restart db-1 2 CPU, 1Gi",
		"resize db-0 2 CPU, 1Gi")
}

func TestAColdStartIsWaitedFor(t *testing.T) {
	w := threeReplicas(t)
	w.figures["latency"] = 1
	w.pause(2*interval + 20*time.Second)
	w.wantWrites("restart db-0 1 CPU, 1Gi")
	w.figures["latency"] = 0.1
	w.finish()
	w.wantWrites("restart db-0 1 CPU, 1Gi", "restart db-1 1 CPU, 1Gi", "restart db-2 1 CPU, 1Gi")
}

func TestNoFurtherMachineRestartsWhileHealthIsUnknown(t *testing.T) {
	w := threeReplicas(t)
	w.faults["rate"] = fault.Unreachable
	w.pause(30 * time.Minute)
	w.wantWrites("restart db-0 1 CPU, 1Gi")
}

func TestAMachineIsRevivedThoughItsFileWasCorrectedMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.parameter().NeedsRestart = new(true)
	w.allowRestarts()
	w.decideOnly(db(small, 640))
	server := w.guest("db-0")
	w.until("the restart", func() bool { return server.status != 0 })
	server.Progress, server.status = platform.Settled, http.StatusServiceUnavailable

	w.overwrite("user", "pool = 512\nsize = 512\n")
	w.parameter().ConfigMap.Path, w.app.Generation = "size", 2
	w.pass()
	w.finish()
	w.wantWrites("store 640", "restart db-0 2 CPU, 1Gi", "restart db-0 2 CPU, 1Gi")
}

func TestAMachineThatNeverStartsGetsItsOldSize(t *testing.T) {
	for _, progress := range []platform.Progress{platform.Pending, platform.Stopped} {
		w := newWorld(t)
		w.allowRestarts()
		w.decideOnly(func(next *tuner.Config) { next.VMs["web"] = oneCore })
		w.until("the restart", func() bool { return len(w.writes) > 0 })
		web := w.guest("web")
		web.Progress, web.bootless, web.stuck = progress, true, true
		w.finish()
		w.wantWrites("restart web 1 CPU, 1Gi", "size web 2 CPU, 1Gi")
	}
}

// turns admits a machine once it is told to, and notes what it has handed out.
type turns struct {
	disruption.Unlimited

	open bool
	held map[string]disruption.Request
}

func (g *turns) Admit(_ context.Context, request disruption.Request) (*fault.Fault, error) {
	if !g.open {
		return fault.New("DisruptionLimit", "it is another's turn"), nil
	}
	tuner.Put(&g.held, request.Machine.Name, request)
	return nil, nil
}

func (g *turns) Release(_ context.Context, machine platform.Machine) error {
	delete(g.held, machine.Name)
	return nil
}

func TestNothingIsStoredOrRestartedWithoutAPermitWhichLastsUntilTheApplicationIsWell(t *testing.T) {
	w, gate := newWorld(t), new(turns)
	w.runner.Gate, w.parameter().NeedsRestart = gate, new(true)
	w.allowRestarts()
	w.decideOnly(db(small, 640))
	w.pause(interval / 2)
	w.wantWrites()
	if !strings.Contains(w.report.Applying.Message, "another's turn") {
		t.Errorf("status says %q", w.report.Applying)
	}

	gate.open = true
	w.pause(interval)
	w.wantWrites("store 640", "restart db-0 2 CPU, 1Gi")
	if request := gate.held["db-0"]; request.Kind != disruption.Restart || request.Rescue {
		t.Errorf("while it is being verified, it holds %+v", request)
	}
	w.finish()
	if len(gate.held) > 0 {
		t.Errorf("afterwards it holds %v", gate.held)
	}
}

func TestOnlyAResizeThatMigratesNeedsAPermitAndGrowthIsARescue(t *testing.T) {
	w, gate := newWorld(t), &turns{open: true}
	w.runner.Gate, w.guest("web").Migrates = gate, false
	w.decideOnly(func(next *tuner.Config) { next.VMs["web"], next.VMs["db"] = large, large })
	w.next()
	if request := gate.held["db-0"]; len(gate.held) != 1 || request.Kind != disruption.Migration || !request.Rescue {
		t.Errorf("the permits are %+v", gate.held)
	}
}
