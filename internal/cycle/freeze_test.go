package cycle

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

var big = resources.Size{CPU: 8000, Memory: 8192}

// freeze adds one that starts and ends that long from now.
func (w *world) freeze(start, end time.Duration) *v1alpha1.Freeze {
	w.cluster.Spec.Freezes = []v1alpha1.Freeze{{
		Name: "sale", Start: metav1.NewTime(w.clock.Now().Add(start)), End: metav1.NewTime(w.clock.Now().Add(end)),
	}}
	return &w.cluster.Spec.Freezes[0]
}

// idleWorld is one VM under the real tuner and gate, which has used 0.4 cores and 800 MiB for weeks.
func idleWorld(t *testing.T, size resources.Size) *world {
	t.Helper()
	w := newWorld(t)
	w.app.Spec.VMs, w.app.Spec.Parameters, w.cluster.Spec.VMs = []string{"db"}, nil, w.cluster.Spec.VMs[1:]
	w.cluster.Spec.VMs[0].KubeVirt = &v1alpha1.KubeVirtTarget{VirtualMachine: "db-0"}
	w.guest("db-0").Size, w.guest("db-0").Requested = size, size
	w.figures["cpu"], w.figures["memory"] = 400/float64(size.CPU), 800/float64(size.Memory)
	w.figures["latency"], w.figures["cores"] = 0.02, float64(size.CPU/1000)
	w.figures["bytes"] = float64(size.Memory * resources.MiB)
	w.past = map[string]func(time.Time) float64{}
	for _, query := range []string{"cores", "bytes", "cpu", "memory", "rate", "latency", "errors"} {
		figure := w.figures[query]
		w.past[query] = func(time.Time) float64 { return figure }
	}
	w.runner.Tuner = engine.Step
	w.realGate()
	return w
}

// idle runs the loop for some time, with db's use the same at any size.
func (w *world) idle(length time.Duration) {
	w.t.Helper()
	w.pass()
	for end := w.clock.Now().Add(length); w.clock.Now().Before(end); {
		size := w.guest("db-0").Size
		w.figures["cpu"], w.figures["memory"] = 400/float64(size.CPU), 800/float64(size.Memory)
		w.next()
	}
}

func wantWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func TestASavingIsAdvisedDuringAFreezeAndMadeAfterIt(t *testing.T) {
	w := idleWorld(t, big)
	w.allowRestarts()
	w.freeze(0, 20*time.Hour)
	w.idle(19 * time.Hour)
	w.wantWrites()
	vm := w.report.VMs[0]
	if vm.Recommended.CPU >= big.CPU || vm.Held != nil {
		t.Errorf("status shows %+v", vm)
	}
	wantWords(t, vm.Message(), "freeze sale, until Tue 5 Mar 2030 08:00 UTC")
	w.idle(6 * time.Hour)
	if restarts(w) != 1 {
		t.Errorf("after the freeze it wrote %v", w.writes)
	}
}

func TestFullMemoryGrowsDuringAFreeze(t *testing.T) {
	w := idleWorld(t, small)
	w.freeze(0, time.Hour)
	w.figures["memory"], w.figures["latency"] = 1, 1
	w.pass()
	w.until("growth", func() bool { return w.guest("db-0").Size.Memory > small.Memory })
	if w.clock.Now().After(w.cluster.Spec.Freezes[0].End.Time) {
		t.Errorf("it grew only at %s", w.clock.Now())
	}
}

func TestTheRealTunerChangesAParameterInAFreezeOnlyAgainstAMiss(t *testing.T) {
	w := newWorld(t)
	w.runner.Tuner, w.cluster.Spec.History.Required = engine.Step, "0s"
	w.cluster.Spec.Strategy = v1alpha1.StrategyPublished
	w.freeze(0, 24*time.Hour)
	sets := func() bool { return strings.Contains(strings.Join(w.writes, ";"), "set db-0") }
	w.pass()
	w.pause(40 * interval)
	if sets() {
		t.Errorf("with the SLO met it wrote %v", w.writes)
	}
	wantWords(t, w.poolReport().Waiting, "only against a miss")
	w.figures["latency"] = 0.5
	w.until("a new value", sets)
}

func TestAFreezeDropsWhatHasNotBegunButNotGrowth(t *testing.T) {
	w, gate := newWorld(t), new(turns)
	w.guest("db-0").Size, w.guest("db-0").Requested, w.runner.Gate = large, large, gate
	w.decideOnly(func(next *tuner.Config) { next.VMs["db"], next.VMs["web"] = small, large })
	w.freeze(10*time.Second, time.Hour)
	w.pause(30 * time.Second)
	gate.open = true
	w.finish()
	w.wantWrites("resize web 2 CPU, 4Gi")
}

func TestAFreezeLeavesOtherVMsAlone(t *testing.T) {
	w := newWorld(t)
	w.freeze(0, time.Hour).VMs = []string{"web"}
	w.interval(db(small, 384))
	w.wantWrites("set db-0 384", "store 384")
}

func TestARaisedMinimumIsReachedByTheStartAndGivenBackAfterTheEnd(t *testing.T) {
	w := idleWorld(t, resources.Size{CPU: 1000, Memory: 1536})
	w.freeze(5*time.Hour, 8*time.Hour).Minimum = &v1alpha1.Minimum{Memory: new(resource.MustParse("8Gi"))}
	w.idle(2 * time.Hour)
	w.wantWrites()
	w.idle(2 * time.Hour)
	w.wantWrites("resize db-0 1 CPU, 8Gi")
	wantWords(t, w.report.Decisions[0].Reason, "freeze sale raises its minimum from Mon 4 Mar 2030 17:00 UTC")
	w.idle(4*time.Hour - 10*time.Minute)
	w.wantWrites("resize db-0 1 CPU, 8Gi")
	w.idle(24 * time.Hour)
	if size := w.guest("db-0").Size; size.Memory >= 8192 {
		t.Errorf("it still has %s: %s", size, w.report.VMs[0].Message())
	}
}

func TestAMinimumThatNeedsARestartIsReachedInTheLastWindowBeforeTheStart(t *testing.T) {
	w := idleWorld(t, resources.Size{CPU: 1000, Memory: 1536})
	w.guest("db-0").liveCeiling = resources.Size{CPU: 1000, Memory: 1536}
	w.allowRestarts()
	w.freeze(36*time.Hour, 48*time.Hour).Minimum = &v1alpha1.Minimum{CPU: new(resource.MustParse("6"))}
	w.idle(23 * time.Hour)
	w.wantWrites()
	w.idle(24 * time.Hour)
	w.wantWrites("restart db-0 6 CPU, 1.5Gi")
	if at := w.report.Decisions[0].Time; at.Day() != 5 || at.UTC().Hour() != 12 {
		t.Errorf("it restarted at %s", at)
	}
}

func TestAMinimumThatIsOutOfReachSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		limit func(*world)
		words string
		gets  int64
	}{
		"max": {func(w *world) { w.cluster.Spec.VMs[0].Memory.Max = resource.MustParse("4Gi") }, "above its max", 4096},
		"budget": {
			func(w *world) { w.cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("3Gi"))} },
			"the budget", 3072,
		},
		"no window": {
			func(w *world) { w.guest("db-0").liveCeiling = resources.Size{CPU: 1000, Memory: 2048} },
			"spec.restartWindow", 2048,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := idleWorld(t, resources.Size{CPU: 1000, Memory: 1536})
			w.guest("web").Progress = platform.Stopped
			c.limit(w)
			w.freeze(time.Hour, 8*time.Hour).Minimum = &v1alpha1.Minimum{Memory: new(resource.MustParse("6Gi"))}
			w.idle(time.Hour)
			vm := w.report.VMs[0]
			w.wantReason("held", vm.Held, "MinimumOutOfReach")
			wantWords(t, vm.Message(), c.words)
			if vm.Size.Memory != c.gets {
				t.Errorf("it has %s", vm.Size)
			}
		})
	}
}

func TestAFreezeRaisesAndKeepsTheNumberOfReplicas(t *testing.T) {
	w, _ := withStandby(t)
	w.runner.Tuner, w.figures["cpu"], w.cluster.Spec.History.Required = engine.Step, 0.02, "0s"
	w.freeze(time.Hour, 6*time.Hour).Minimum = &v1alpha1.Minimum{Replicas: 2}
	w.pause(time.Hour)
	if w.report.VMs[1].Replicas != 2 {
		t.Fatalf("by the start it wrote %v", w.writes)
	}
	w.cluster.Spec.Freezes[0].Minimum = nil
	w.pause(5*time.Hour - time.Minute)
	if w.report.VMs[1].Replicas != 2 {
		t.Fatalf("by the end it wrote %v", w.writes)
	}
	w.until("a replica to stop", func() bool { return w.report.VMs[1].Replicas == 1 })
}
