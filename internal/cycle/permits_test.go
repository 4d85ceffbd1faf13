package cycle

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/disruption"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func (w *world) realGate() disruption.Gate {
	// Only a real API server creates a Lease that is updated.
	lease := new(coordinationv1.Lease)
	lease.Namespace, lease.Name = disruption.DefaultNamespace, "cotuner-disruption"
	w.runner.Gate = disruption.New(disruption.Options{
		Client: fake.NewClientBuilder().WithObjects(lease).Build(), Platforms: w.runner.Platforms, Clock: w.clock,
	})
	return w.runner.Gate
}

func (w *world) neighbour() disruption.Request {
	m := platform.Machine{
		NamespacedName: key("neighbour"),
		Target:         w.cluster.Spec.VMs[0],
		Boot:           "1",
		Progress:       platform.Settled,
	}
	return disruption.Request{
		Kind:    disruption.Restart,
		Machine: m,
		Size:    small,
		Until:   w.clock.Now().Add(20 * time.Minute),
	}
}

func restarts(w *world) (n int) {
	for _, s := range w.writes {
		if strings.HasPrefix(s, "restart") {
			n++
		}
	}
	return n
}

func TestTheTunersOwnUndoOfARestartStillStopsOtherRestarts(t *testing.T) {
	for name, harm := range map[string]func(*world){
		"silent":      func(w *world) { w.faults["rate"] = fault.Empty },
		"errors":      func(w *world) { w.figures["errors"] = 1 },
		"errors+full": func(w *world) { w.figures["errors"], w.figures["memory db-0"] = 1, 0.97 },
		"slow":        func(w *world) { w.figures["latency"] = 1 },
	} {
		t.Run(name, func(t *testing.T) {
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
			gate := w.realGate()
			w.runner.Tuner = engine.Step
			w.pass()
			w.until("restart", func() bool { return restarts(w) > 0 })
			harm(w)
			admitted := false
			for end := w.clock.Now().Add(15 * time.Minute); w.clock.Now().Before(end) && !admitted; {
				w.next()
				why, err := gate.Admit(t.Context(), w.neighbour())
				w.must(err)
				admitted = why == nil
			}
			if admitted {
				t.Errorf(
					"a neighbour's restart for a saving is admitted while the application is still broken; hold %+v",
					w.record.VMs["db"].Hold)
			}
		})
	}
}

func TestARollingRestartForAValueGoesOnAfterAnotherHasHadItsTurn(t *testing.T) {
	w := newWorld(t)
	w.addGuest("db", "db-1", small, 512)
	w.parameter().NeedsRestart = new(true)
	w.allowRestarts()
	gate := w.realGate()
	w.decideOnly(db(small, 640))
	w.until("restart", func() bool { return restarts(w) > 0 })
	w.until("the neighbour's turn", func() bool {
		why, _ := gate.Admit(t.Context(), w.neighbour())
		return why == nil
	})
	w.pause(4 * time.Minute)
	w.must(gate.Release(t.Context(), w.neighbour().Machine))
	w.pause(10 * interval)
	w.wantWrites("store 640", "restart db-0 2 CPU, 1Gi", "restart db-1 2 CPU, 1Gi")
}

func TestAWaitingRestartGoesWithTheValueThatItWasFor(t *testing.T) {
	for name, act := range map[string]func(*world){
		"edit":   func(w *world) { w.app.Generation++ },
		"remove": func(w *world) { w.app.Spec.Parameters, w.app.Generation = nil, 2 },
		"writer": func(w *world) { w.overwrite("argocd", "pool = 3072\n") },
	} {
		t.Run(name, func(t *testing.T) {
			w, gate := newWorld(t), new(turns)
			w.runner.Gate, w.parameter().NeedsRestart = gate, new(true)
			w.allowRestarts()
			w.decideOnly(db(small, 640))
			w.next()
			act(w)
			w.pass()
			gate.open = true
			w.pause(interval / 2)
			w.wantWrites()
		})
	}
}

func TestAMachineThatIsDownKeepsItsPermitInModeRecommend(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	gate := w.realGate()
	w.guest("db-0").stuck = true
	w.decideOnly(db(oneCore, 512))
	w.until("restart", func() bool { return restarts(w) > 0 })
	w.cluster.Spec.Mode, w.cluster.Generation = v1alpha1.ModeRecommend, 2
	w.next()
	if why, _ := gate.Admit(t.Context(), w.neighbour()); why == nil {
		t.Errorf("a neighbour may restart while db-0 is %s", w.guest("db-0").Progress)
	}
}

func TestASavingDoesNotPassTheLimitsBecauseItsGuestIsUnready(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	gate := w.realGate()
	w.pass()
	w.must(gate.Hold(t.Context(), w.neighbour()))
	w.decideOnly(func(n *tuner.Config) { n.VMs["web"] = oneCore })
	w.next()
	w.next()
	w.wantWrites()
	g := w.guest("web")
	g.Progress, g.Unready, g.stuck = platform.Pending, true, true
	w.pause(30 * time.Second)
	w.wantWrites()
}

type deafPause struct {
	disruption.Gate
	n int
}

func (g *deafPause) Pause(ctx context.Context, ns string, until time.Time, why string) error {
	if g.n++; g.n == 1 {
		return errors.New("503")
	}
	return g.Gate.Pause(ctx, ns, until, why)
}

func TestAPauseOutlastsAFailedWrite(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	gate := w.realGate()
	w.runner.Gate = &deafPause{Gate: gate}
	w.decideOnly(db(oneCore, 512))
	w.until("restart", func() bool { return restarts(w) > 0 })
	w.figures["errors"] = 1
	w.until("back", func() bool { return restarts(w) > 1 })
	w.figures["errors"] = 0
	w.pause(5 * interval)
	if why, _ := gate.Admit(t.Context(), w.neighbour()); why == nil {
		t.Error("not paused")
	}
}

func TestARescueThatWaitsForItsOwnNamespaceHoldsUpNoOther(t *testing.T) {
	w := newWorld(t)
	gate, first, second, other := w.realGate(), w.neighbour(), w.neighbour(), w.neighbour()
	first.Rescue, second.Rescue, second.Machine.Name, other.Machine.Namespace = true, true, "second", "other"
	for i, request := range []disruption.Request{first, second, other} {
		why, err := gate.Admit(t.Context(), request)
		if err != nil || (why != nil) != (i == 1) {
			t.Errorf("%s gets %v, %v", request.Machine.NamespacedName, why, err)
		}
	}
}

func TestARestartForASizeJoinsOneThatWaitsForAValue(t *testing.T) {
	w := newWorld(t)
	w.addGuest("db", "db-1", small, 512)
	w.parameter().NeedsRestart = new(true)
	w.allowRestarts()
	w.realGate()
	w.decideOnly(db(small, 640))
	w.until("restart", func() bool { return restarts(w) > 0 })
	w.script = func(n *tuner.Config) { n.VMs["db"] = oneCore }
	w.pause(12 * interval)
	if boots := w.guest("db-1").boots; boots != 1 {
		t.Errorf("db-1 restarted %d times: %v", boots, w.writes)
	}
}
