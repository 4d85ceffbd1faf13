package replicas_test

import (
	"slices"
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

func oversized() *replicastest.Farm {
	farm := replicastest.NewFarm(1, sim.Steady(600))
	farm.Serving = 16
	return farm
}

func TestScalesInSlowly(t *testing.T) {
	played := run(t, oversized(), 60)
	for i, now := range played {
		if scaledIn(now) &&
			(i < 2 || scaledIn(played[i-1]) || now.Decision.Replicas[web].Count < now.Serving-max(now.Serving/4, 1)) {
			t.Errorf("interval %d: from %d to %+v", i, now.Serving, now.Decision.Replicas[web])
		}
	}
	if end := played.last(); end.Serving > 4 || played.count(missed) > 0 {
		t.Errorf("%d machines at the end, after %d misses", end.Serving, played.count(missed))
	}
}

func TestHoldsWithoutEvidence(t *testing.T) {
	for name, disturb := range map[string]func(*tuner.Observation){
		"no sample":  func(seen *tuner.Observation) { seen.Apps = nil },
		"no traffic": func(seen *tuner.Observation) { seen.Apps[shop] = tuner.Sample{Silent: true} },
		"no answers": func(seen *tuner.Observation) { seen.Apps[shop] = tuner.Sample{Silent: true, Offered: 600} },
		"no CPU":     func(seen *tuner.Observation) { seen.Usage[web] = tuner.Usage{Memory: new(0.3)} },
		"no memory":  func(seen *tuner.Observation) { seen.Usage[web] = tuner.Usage{CPU: new(0.1)} },
		"full memory": func(seen *tuner.Observation) {
			seen.Usage[web] = tuner.Usage{CPU: new(0.1), Memory: new(0.96)}
		},
	} {
		farm := oversized()
		farm.Disturb = func(_ int, seen *tuner.Observation) { disturb(seen) }
		if changes := run(t, farm, 30).count(changed); changes > 0 {
			t.Errorf("%s: %d changes", name, changes)
		}
	}
}

func TestScaleInThatHurtsIsUndoneAndNotRepeated(t *testing.T) {
	farm := oversized()
	// Threads run out long before CPU does.
	farm.Model.KeepAlive = 1.5
	played := run(t, farm, 200)
	hurt := slices.IndexFunc(played, missed)
	if hurt < 1 || !says("undo")(played[hurt]) || played[hurt].Decision.Replicas[web].Count != played[hurt-1].Serving {
		t.Fatalf("the first miss, at %d, is not undone", hurt)
	}
	if rest := played[hurt+1+farm.Scaling.Boot:]; rest.count(missed)+rest.count(scaledIn) > 0 {
		t.Errorf("%d misses and %d scale-ins follow the undo", rest.count(missed), rest.count(scaledIn))
	}
}

func TestEntersItsBounds(t *testing.T) {
	for _, bounds := range [][2]int64{{1, 2}, {20, 30}} {
		farm := oversized()
		farm.Load, farm.Scaling.Min, farm.Scaling.Max = sim.Steady(300), bounds[0], bounds[1]
		if count := run(t, farm, 1)[0].Decision.Replicas[web]; count.Count != min(max(16, bounds[0]), bounds[1]) {
			t.Errorf("within %v it asks for %+v", bounds, count)
		}
	}
}

func TestMachinesThatStayHaveMemoryForTheSessions(t *testing.T) {
	for _, most := range []int64{2048, 8192} {
		farm := resizable(replicastest.NewFarm(1, sim.Steady(2700)), false)
		farm.Serving, farm.Model.SessionMemory = 12, 0.06
		farm.Problem.VMs[0].Memory = resources.Range{Min: 2048, Max: most, Step: 128}
		played := run(t, farm, 80)
		killed := played.count(func(now replicastest.Interval) bool { return now.OutOfMemory })
		if end := played.last(); killed > 0 || end.Serving > 5 || (end.Size.Memory > 2048) != (most > 2048) {
			t.Errorf("with up to %d MiB: %d intervals out of memory, and %d machines of %v at the end",
				most, killed, end.Serving, end.Size)
		}
	}
}
