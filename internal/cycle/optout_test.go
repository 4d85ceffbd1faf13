package cycle

import (
	"strings"
	"testing"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/platform"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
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

func TestRelativeBoundsStartAnewFromASizeThatTheOwnerSetsOutsideThem(t *testing.T) {
	w := newWorld(t)
	w.app.Spec.Parameters = nil
	widest := v1alpha1.PercentBounds{Min: "0%", Max: "400%"}
	vm := &w.cluster.Spec.VMs[1]
	vm.CPU, vm.Memory, vm.Relative = nil, nil, &v1alpha1.RelativeBounds{CPU: &widest, Memory: &widest}
	w.runner.Tuner = engine.Step
	w.pass()
	g := w.guest("db-0")
	big := resources.Size{CPU: 2000, Memory: 16384}
	g.Size, g.Requested = big, big
	for end := w.clock.Now().Add(20 * interval); w.clock.Now().Before(end); w.next() {
		w.figures["memory db-0"] = min(1, 12288/float64(g.Size.Memory))
	}
	for end := w.clock.Now().Add(10 * interval); w.clock.Now().Before(end); w.next() {
		w.figures["memory db-0"] = min(1, 14500/float64(g.Size.Memory))
	}
	if g.Size.Memory < 14500 {
		t.Error("needs 14500Mi, has", g.Size)
	}
}
