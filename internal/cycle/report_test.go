package cycle

import (
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/tuner"
)

func TestEvidenceIsShownForAsLongAsTheAdviceStands(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.Mode = v1alpha1.ModeRecommend
	advise := func(next *tuner.Config) { next.VMs["web"] = large }
	w.reasons = map[tuner.Knob]string{{Name: "web"}: "peak 3Gi"}
	w.interval(advise)
	w.reasons = nil
	w.interval(advise)
	if got := w.report.VMs[0].Evidence; got != "peak 3Gi" {
		t.Errorf("standing advice rests on %q", got)
	}
	w.interval(nil)
	if got := w.report.VMs[0].Evidence; got != "" {
		t.Errorf("withdrawn advice still rests on %q", got)
	}
}

func TestEvidenceIsShownForAVMThatHasItsAdvisedSize(t *testing.T) {
	w := newWorld(t)
	w.evidence = map[string]string{"web": "peak 3Gi, nightly at 01:00"}
	w.interval(nil)
	if got := w.report.VMs[0].Evidence; got != w.evidence["web"] {
		t.Errorf("its size rests on %q", got)
	}
}

func TestAdviceStandsThroughAnIntervalWithoutMetrics(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.Mode = v1alpha1.ModeRecommend
	w.interval(func(next *tuner.Config) { next.VMs["web"] = large })
	w.faults["cpu"], w.faults["memory"] = fault.Unreachable, fault.Unreachable
	w.interval(nil)
	if got := *w.report.VMs[0].Recommended; got != large {
		t.Errorf("it is advised %v", got)
	}
}

func TestAWaitIsShownBesideOtherObstacles(t *testing.T) {
	w := newWorld(t)
	w.cluster.Spec.Mode, w.waits = v1alpha1.ModeRecommend, map[string]string{"web": "it waits until Monday"}
	w.interval(nil)
	if got := w.report.VMs[0].Message(); got != "it waits until Monday" {
		t.Errorf("status says %q", got)
	}
	w.interval(func(next *tuner.Config) { next.VMs["web"] = large })
	if got := w.report.VMs[0].Message(); got != "it waits until Monday; mode is Recommend" {
		t.Errorf("status says %q", got)
	}
}

func TestTheTunerIsToldOfTheClockAndTheWindow(t *testing.T) {
	w := newWorld(t)
	opened := w.clock.Now()
	w.allowRestarts()
	w.cluster.Spec.RestartWindow.Schedule, w.cluster.Spec.RestartWindow.TimeZone = "0,1 13 * * *", "Europe/Berlin"
	w.interval(nil)
	p := w.problem
	if p.RequiredHistory != 7*day || !p.Restarts || p.Zone.String() != "Europe/Berlin" || !p.VMs[0].Migrates {
		t.Errorf("the problem is %+v", p)
	}
	if !w.seen.WindowOpened.Equal(opened) || !w.seen.Time.Equal(w.clock.Now()) {
		t.Errorf("at %s, the window opened at %s", w.seen.Time, w.seen.WindowOpened)
	}
}

func TestAnAbsentCacheIsUnknownAndNoFault(t *testing.T) {
	w := newWorld(t)
	w.figures["cache"] = 0.3
	w.interval(nil)
	if cache := w.seen.Usage["web"].Cache; cache == nil || *cache != 0.3 {
		t.Errorf("the cache is %v", cache)
	}
	for kind, reason := range map[fault.Reason]fault.Reason{fault.Empty: "", fault.BadQuery: "BadQuery"} {
		w.faults["cache"] = kind
		w.interval(nil)
		w.wantReason(string(kind), w.report.VMs[0].UsageFault, reason)
		if usage := w.seen.Usage["web"]; usage.Cache != nil || usage.Memory == nil {
			t.Errorf("%s: the usage is %+v", kind, usage)
		}
	}
}
