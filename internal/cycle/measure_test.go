package cycle

import (
	"strings"
	"testing"

	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

func TestABadAnswerIsUnknownAndNamesItsQuery(t *testing.T) {
	fields := map[string]string{"latency": "responseTime", "rate": "throughput", "errors": "errorRatio"}
	for query, field := range fields {
		for _, kind := range []fault.Reason{fault.Empty, fault.NotANumber, fault.Stale, fault.Partial, fault.ManySeries, fault.Unreachable} {
			w := newWorld(t)
			w.faults[query] = kind
			w.interval(nil)
			last := w.report.Apps[0].Last
			w.wantReason(field, last.SampleFault, kind)
			if w.sampled() || last.Report.Verdict != tuner.Unknown ||
				!strings.Contains(last.SampleFault.Message, "metrics."+field) {
				t.Errorf("%s %s: the tuner saw %v; status has %+v", field, kind, w.seen.Apps, last)
			}
		}
	}
}

func TestAPercentageIsNotARatio(t *testing.T) {
	w := newWorld(t)
	w.figures["errors"], w.figures["cpu"] = 3, 55
	w.interval(nil)
	w.wantReason("errorRatio", w.report.Apps[0].Last.SampleFault, "OutOfRange")
	w.wantReason("usage", w.report.VMs[0].UsageFault, "OutOfRange")
	if usage := w.seen.Usage["web"]; usage.CPU != nil || usage.Memory == nil {
		t.Errorf("only CPU should be unknown: %+v", usage)
	}
}

func TestAnIdleApplicationIsNotAFailingOne(t *testing.T) {
	w := newWorld(t)
	w.runner.Tuner = engine.Step
	w.figures["rate"], w.figures["cpu"] = 0, 0
	w.faults["latency"], w.faults["errors"] = fault.NotANumber, fault.NotANumber
	for range 5 {
		w.interval(nil)
		w.wantWrites()
	}
	if last := w.report.Apps[0].Last; last.Report.Verdict != tuner.Idle || last.SampleFault != nil {
		t.Errorf("got %+v", last)
	}
}

func TestSilenceReachesTheTunerOnlyAfterAChangeAndFromAHealthyPrometheus(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*tuner.Config)
		kind   fault.Reason
		silent bool
	}{
		"after a change":            {db(small, 256), fault.Empty, true},
		"with no change":            {nil, fault.Empty, false},
		"while Prometheus is down":  {db(small, 256), fault.Unreachable, false},
		"while its data is partial": {db(small, 256), fault.Partial, false},
	} {
		w := newWorld(t)
		w.interval(c.change)
		w.faults["rate"] = c.kind
		w.interval(nil)
		if w.sampled() != c.silent || w.seen.Apps["store"].Silent != c.silent {
			t.Errorf("%s: the tuner saw %v", name, w.seen.Apps)
		}
	}
}

func TestAWindowThatSpansTwoConfigurationsTeachesNothing(t *testing.T) {
	for name, disturb := range map[string]func(*guest){
		"a reboot":     func(g *guest) { g.boots++ },
		"a migration":  func(g *guest) { g.Host = "elsewhere" },
		"a resize":     func(g *guest) { g.Size, g.Requested = large, large },
		"a live tweak": func(g *guest) { g.pool = 256 },
	} {
		w := newWorld(t)
		w.interval(nil)
		disturb(w.guest("db-0"))
		w.interval(nil)
		if w.sampled() {
			t.Errorf("the window with %s was scored", name)
		}
		w.interval(nil)
		if !w.sampled() {
			t.Errorf("the window after %s was not scored", name)
		}
	}
}

func TestARestartedServerGetsItsValueAgain(t *testing.T) {
	w := newWorld(t)
	w.parameter().ConfigMap.ReadAtStart = false
	w.interval(db(small, 768))
	w.interval(nil)
	w.guest("db-0").pool = 512
	w.interval(nil)
	w.wantWrites("set db-0 768")
	if w.sampled() {
		t.Error("the window in which the server restarted was scored")
	}
}

func TestACrashRightAfterAChangeCountsAgainstIt(t *testing.T) {
	w := newWorld(t)
	w.parameter().ConfigMap.ReadAtStart = false
	w.interval(db(small, 768))
	w.guest("db-0").pool = 512
	w.interval(db(small, 512))
	if !w.seen.Apps["store"].Silent || w.seen.Config.Parameters["store"]["pool"] != 768*resources.MiB {
		t.Errorf("the tuner saw %v under %v", w.seen.Apps, w.seen.Config)
	}
	w.wantWrites("store 512")
}

func TestEveryReplicaGetsTheValueAndANewOneCatchesUp(t *testing.T) {
	w := newWorld(t)
	w.parameter().ConfigMap.ReadAtStart = false
	w.addGuest("db", "db-1", small, 512)
	w.interval(db(large, 3072))
	w.wantWrites("resize db-0 2 CPU, 4Gi", "resize db-1 2 CPU, 4Gi", "set db-0 3072", "set db-1 3072", "store 3072")

	w.interval(nil)
	w.addGuest("db", "db-2", small, 512)
	w.interval(nil)
	w.wantWrites("resize db-2 2 CPU, 4Gi", "set db-2 3072")
}

func TestAReloadedFileIsScoredOnlyOnceItsQueryConfirmsIt(t *testing.T) {
	w := newWorld(t)
	const query = `pool{vm="$vm"}`
	w.parameter().Live, w.parameter().EffectiveValue = nil, query
	w.figures[query] = 512
	w.decideOnly(db(small, 640))
	for range 5 {
		w.next()
	}
	if w.report.Applying == nil || w.stored() != 640 {
		t.Fatalf("stored %d; the change ended before the value was confirmed", w.stored())
	}
	w.figures[query] = 640
	w.finish()
	w.interval(nil)
	if !w.sampled() || w.seen.Config.Parameters["store"]["pool"] != 640*resources.MiB {
		t.Errorf("the tuner saw %v under %v", w.seen.Apps, w.seen.Config)
	}

	// This time the application never reloads, so the file goes back.
	w.interval(db(small, 768))
	w.wantWrites("store 768", "store 640")
}

func TestAServerThatRestartsWithALargePoolIsLoweredInBoundedSteps(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 1024))
	w.interval(nil)
	w.guest("db-0").pool = 2560
	w.interval(nil)
	w.wantWrites("set db-0 1920", "set db-0 1408", "set db-0 1024")
}

func TestHistoryAndSavingsFollowTheIntervals(t *testing.T) {
	w := newWorld(t)
	w.interval(db(large, 512))
	for range 200 {
		w.interval(nil)
	}
	// 3 GiB more than at first, for 200 intervals of 90 s and the time that the resize took.
	if saved := w.record.Savings; saved.CoreHours != 0 || saved.GiBHours > -15 || saved.GiBHours < -15.2 {
		t.Errorf("got %+v", saved)
	}
	history := w.record.History
	if last := history[len(history)-1]; len(history) != 120 || last.VMs["db"].Size != large ||
		last.Apps["store"].Load != 100 {
		t.Errorf("got %d points, ending with %+v", len(history), last)
	}
}
