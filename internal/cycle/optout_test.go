package cycle

import (
	"strings"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

func TestAVMThatOptsOutOfTuningOnlyGetsAdvice(t *testing.T) {
	w := newWorld(t)
	w.guest("db-0").OptOut = platform.NoTuning
	w.interval(db(large, 640))
	w.wantWrites()
	if vm := w.report.VMs[1]; *vm.Recommended != large || vm.Held != nil || !strings.Contains(vm.Message(), "opt-out") {
		t.Errorf("status shows %+v", vm)
	}
}

func TestAVMThatOptsOutOfRestartsStillChangesLive(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.guest("db-0").OptOut = platform.NoRestarts
	w.interval(db(oneCore, 512))
	w.wantWrites()
	if limits := w.seen.Limits["db"]; limits.Restart != limits.Live {
		t.Errorf("the tuner may restart it: %+v", limits)
	}
	w.interval(db(large, 512))
	w.wantWrites("resize db-0 2 CPU, 4Gi")
}

func TestRelativeBoundsStayThoseOfTheFirstSize(t *testing.T) {
	w := newWorld(t)
	web := &w.cluster.Spec.VMs[0]
	web.Memory, web.Relative = nil, &v1alpha1.RelativeBounds{Memory: &v1alpha1.PercentBounds{Min: "100%", Max: "400%"}}
	w.interval(func(next *tuner.Config) { next.VMs["web"] = large })
	w.interval(nil)
	if got, want := w.problem.VMs[0].Memory, (resources.Range{Min: 1024, Max: 4096, Step: 128}); got != want {
		t.Errorf("after growing, its range is %+v", got)
	}
}
