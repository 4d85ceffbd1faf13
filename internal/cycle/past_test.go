package cycle

import (
	"math"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/cycle/decide"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

const day = 24 * time.Hour

var errDown = &fault.Fault{Reason: fault.Unreachable, Message: "it is down; check its url"}

// withPast has Prometheus hold ten days in which every VM used half of 2 cores and 1 GiB.
func withPast(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	first := w.clock.Now().Add(-10 * day)
	w.past = map[string]func(time.Time) float64{}
	for query, figure := range map[string]float64{"cores": 2, "bytes": 1 << 30, "cpu": 0.5, "memory": 0.5, "rate": 100} {
		w.past[query] = func(at time.Time) float64 {
			if !at.After(first) {
				return math.NaN()
			}
			return figure
		}
	}
	return w
}

// decideNext runs passes until one decides.
func (w *world) decideNext(script func(*tuner.Config)) {
	w.t.Helper()
	if w.record.Window == nil {
		w.pass()
	}
	w.script, w.writes = script, nil
	for before := w.record.Intervals; w.record.Intervals == before; {
		w.next()
	}
}

func (w *world) wantKnown(want time.Duration) {
	w.t.Helper()
	var known time.Duration
	for _, hour := range w.known {
		if !math.IsNaN(hour.Memory) {
			known += time.Hour
		}
	}
	if (known - want).Abs() > time.Hour {
		w.t.Errorf("the tuner knew %s, want %s", known, want)
	}
}

func TestTheFirstDecisionKnowsThePastWhichIsReadOnce(t *testing.T) {
	w := withPast(t)
	w.interval(nil)
	w.wantKnown(10 * day)
	w.ranges = 0
	for range 30 {
		w.interval(nil)
	}
	if w.ranges > 0 {
		t.Errorf("%d range queries were run at rest", w.ranges)
	}
}

func TestAGapIsReadBeforeTheNextDecision(t *testing.T) {
	w := withPast(t)
	w.interval(nil)
	w.clock.SetTime(w.clock.Now().Add(2 * day))
	w.pass()
	w.wantKnown(12 * day)
}

func TestAVMWithoutMetricsIsAskedAboutRarely(t *testing.T) {
	w := newWorld(t)
	w.faults["cpu"], w.faults["memory"] = fault.Empty, fault.Empty
	w.interval(nil)
	w.ranges = 0
	for range 40 {
		w.interval(nil)
	}
	// An hour has three gaps. Each takes two queries for web, and for db and the four names after it.
	if w.ranges == 0 || w.ranges > 3*2*6 {
		t.Errorf("%d range queries were run in an hour", w.ranges)
	}
}

func TestAnUnreadPastHoldsSavingsButNotGrowth(t *testing.T) {
	w := withPast(t)
	w.pastFault = errDown
	w.decideNext(func(next *tuner.Config) { next.VMs["web"] = large })
	w.finish()
	w.wantWrites("resize web 2 CPU, 4Gi")

	w.decideNext(nil)
	web := w.report.VMs[0]
	w.wantReason("the VM", web.UsageFault, fault.HistoryUnreadable)
	if floor := w.seen.Limits["web"].Restart.Floor; floor != large || web.Message() != decide.WaitUnread {
		t.Errorf("it may shrink to %v, and status says %q", floor, web.Message())
	}
	if !strings.Contains(web.UsageFault.Message, errDown.Message) {
		t.Errorf("the fault lacks its fix: %v", web.UsageFault)
	}

	w.ranges = 0
	for range 40 {
		w.decideNext(nil)
	}
	if w.ranges > 8 {
		t.Errorf("a Prometheus that is down got %d range queries in an hour", w.ranges)
	}

	w.pastFault = nil
	for range 12 {
		w.decideNext(nil)
	}
	w.wantKnown(10*day + time.Hour)
	w.wantReason("the VM", w.report.VMs[0].UsageFault, "")
	if floor := w.seen.Limits["web"].Restart.Floor; floor == large || w.report.VMs[0].Message() != "" {
		t.Errorf("once read, it may shrink to %v, and status says %q", floor, w.report.VMs[0].Message())
	}
}

func TestAPastThatCannotBeReadStopsMatteringOnceEnoughIsMeasured(t *testing.T) {
	w := withPast(t)
	w.pastFault, w.cluster.Spec.History.Required = errDown, "1h"
	for range 42 {
		w.decideNext(nil)
	}
	if floor := w.seen.Limits["web"].Restart.Floor; floor == small {
		t.Errorf("it is still held at %v", floor)
	}
}

func TestAdviceDoesNotFallOnAnUnreadPast(t *testing.T) {
	w := withPast(t)
	w.pastFault, w.cluster.Spec.Mode = errDown, v1alpha1.ModeRecommend
	w.decideNext(func(next *tuner.Config) { next.VMs["web"] = resources.Size{CPU: 1000, Memory: 4096} })
	if got := *w.report.VMs[0].Recommended; got != large {
		t.Errorf("the advice is %v", got)
	}
}

func TestHistoryGoesWithItsEntryButOutlastsAStop(t *testing.T) {
	w := withPast(t)
	w.interval(nil)
	w.guest("web").Progress = "Stopped"
	w.pass()
	if w.record.Past.VMs["web"] == nil || w.record.Past.Apps["store"] == nil {
		t.Errorf("a stopped VM lost history: %v", w.record.Past)
	}
	w.cluster.Spec.VMs, w.app.Spec.VMs = w.cluster.Spec.VMs[1:], []string{"db"}
	w.pass()
	if w.record.Past.VMs["web"] != nil || w.record.Past.VMs["db"] == nil {
		t.Errorf("the history is of %v", w.record.Past.VMs)
	}
}

func TestAnUnreadPastDoesNotHoldARestore(t *testing.T) {
	w := withPast(t)
	w.pastFault = errDown
	w.figures["memory"] = 0.1
	w.decideNext(func(next *tuner.Config) { next.VMs["web"] = large })
	w.finish()
	w.decideNext(nil)
	w.deleteAndRestore(&w.cluster.ObjectMeta)
	w.wantWrites("resize web 2 CPU, 1Gi")
}

func TestAdviceComesWithTheFirstDecision(t *testing.T) {
	for _, goal := range []v1alpha1.Goal{v1alpha1.GoalUtilization, v1alpha1.GoalEfficiency} {
		w := withPast(t)
		w.runner.Tuner, w.cluster.Spec.Mode, w.cluster.Spec.Goal = engine.Step, v1alpha1.ModeRecommend, goal
		web := w.guest("web")
		web.Size = resources.Size{CPU: 8000, Memory: 8192}
		web.Requested = web.Size
		w.past["latency"] = func(time.Time) float64 { return w.figures["latency"] }
		w.figures["cpu"], w.figures["memory"] = 0.125, 0.0625
		w.decideNext(nil)
		got := w.report.VMs[0]
		if best := *got.Recommended; best.CPU >= 8000 || best.Memory >= 8192 ||
			!strings.Contains(got.Evidence, "days") {
			t.Errorf("%s: the advice is %v, as %q; %s", goal, best, got.Evidence, got.Message())
		}
	}
}
