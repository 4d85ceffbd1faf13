package replicas_test

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/replicas/replicastest"
)

func TestScalesOutAheadOfAFirstRamp(t *testing.T) {
	played := run(t, replicastest.NewFarm(1, func(i int) float64 { return 300 + 30*float64(max(i-10, 0)) }), 80)
	if misses := played.count(missed); misses > 0 || played.last().Serving < 9 {
		t.Errorf("%d misses, and %d machines at the end", misses, played.last().Serving)
	}
}

func TestForecastScalesOutBeforeARecurringStep(t *testing.T) {
	farm := replicastest.NewFarm(1, sim.Phases(24, 400, 1600))
	late := run(t, farm, 480)[240:]
	ahead := late.count(func(now replicastest.Interval) bool {
		return now.Load == 400 && changed(now) && says("forecast")(now)
	})
	if misses := late.count(missed); misses > 2 || ahead < 3 {
		t.Errorf("%d misses in five cycles, and %d scale-outs by forecast before the step", misses, ahead)
	}
	if late.count(func(now replicastest.Interval) bool { return now.Serving <= 4 }) < 15 {
		t.Error("it stays large through the troughs")
	}
}

func TestScalesOutAtOnceOnAMiss(t *testing.T) {
	for _, strategy := range strategies {
		for _, goal := range goals {
			farm := replicastest.NewFarm(1, sim.Phases(30, 300, 1000))
			farm.Problem.Goal = goal
			played := runWith(t, farm, 60, replicastest.Tuned(strategy, &engine.State{}))
			if count := played[30].Decision.Replicas[web]; count.Count < 5 || played[34:].count(missed) > 0 {
				t.Errorf("%s, %s: the answer to the jump is %+v, and %d misses follow the boot",
					strategy, goal, count, played[34:].count(missed))
			}
		}
	}
}

func TestReplicasComeBeforeOneWayGrowth(t *testing.T) {
	for _, strategy := range strategies {
		farm := resizable(replicastest.NewFarm(1, sim.Phases(60, 300, 1200, 300)), true)
		played := runWith(t, farm, 180, replicastest.Tuned(strategy, &engine.State{}))
		if peak, end := played[119], played.last(); peak.Serving < 5 || end.Size.CPU != 1000 || end.Serving > 2 {
			t.Errorf("%s: %d machines at the peak, and %d of %v after it",
				strategy, peak.Serving, end.Serving, end.Size)
		}
	}
	farm := resizable(replicastest.NewFarm(1, sim.Steady(1200)), true)
	farm.Scaling.Max = 3
	if end := run(t, farm, 40).last(); end.Serving != 3 || end.Size.CPU == 1000 || !end.Met {
		t.Errorf("at its maximum it ends with %d machines of %v, met %v", end.Serving, end.Size, end.Met)
	}
}

func TestLiveSizesComeBeforeReplicas(t *testing.T) {
	farm := resizable(replicastest.NewFarm(1, sim.Phases(60, 600, 2000)), false)
	farm.Serving = 4
	played := run(t, farm, 120)
	if light, heavy := played[59], played.last(); light.Serving != 1 || light.Size.CPU < 2000 || heavy.Serving != 3 ||
		played[:60].count(missed) > 0 {
		t.Errorf("%d of %v under light load, after %d misses, and %d under heavy load",
			light.Serving, light.Size, played[:60].count(missed), heavy.Serving)
	}
}

func TestFullPoolIsNamed(t *testing.T) {
	farm := replicastest.NewFarm(1, sim.Steady(1500))
	farm.Problem.Pools = []tuner.Pool{{Name: "budget", VMs: []string{web}, Capacity: resources.Size{Memory: 4 * 2048}}}
	if end := run(t, farm, 20).last(); end.Serving != 4 || !says("budget has no room")(end) ||
		end.Decision.Apps[shop].ShortOf != "budget" {
		t.Errorf("it ends with %d machines: %+v, %+v", end.Serving, end.Decision.Replicas, end.Decision.Apps)
	}
}

func TestStartThatNeverEndsIsTakenBack(t *testing.T) {
	farm := resizable(replicastest.NewFarm(1, sim.Steady(700)), true)
	farm.Scaling.Boot = 1000
	played := run(t, farm, 30)
	if end := played.last(); played.count(says("taken back")) != 1 || end.Booting > 0 || !end.Met {
		t.Errorf("it ends with %d+%d machines of %v, met %v", end.Serving, end.Booting, end.Size, end.Met)
	}
}

func TestMissWithIdleCPUs(t *testing.T) {
	t.Run("machines are added while they help", func(t *testing.T) {
		farm := replicastest.NewFarm(1, sim.Steady(600))
		farm.Model.KeepAlive = 1.5
		late := run(t, farm, 200)[50:]
		if late.count(missed)+late.count(changed) > 0 {
			t.Errorf("short of threads: %d misses and %d changes at rest", late.count(missed), late.count(changed))
		}
	})
	t.Run("one that does not help is given back", func(t *testing.T) {
		farm := replicastest.NewFarm(1, sim.Steady(200))
		farm.Model.NetworkTime = 0.08
		if played := run(t, farm, 100); played.count(changed) != 2 || played.last().Serving != 2 {
			t.Errorf("behind a slow network: %d changes, and %d machines at the end",
				played.count(changed), played.last().Serving)
		}
	})
}

func TestMachinesAreAddedWhenMemoryCannotBe(t *testing.T) {
	farm := resizable(replicastest.NewFarm(1, sim.Phases(60, 600, 2000)), false)
	farm.Model.SessionMemory = 0.06
	if played := run(t, farm, 120); !says("memory full")(played[60]) || played[72:].count(missed) > 0 {
		t.Errorf("the answer to the jump is %+v, and %d misses last",
			played[60].Decision.Replicas[web], played[72:].count(missed))
	}
}

func TestBootsOfVaryingLengthDoNotSpoilTheForecast(t *testing.T) {
	policy, interval := replicastest.Tuned(engine.Hybrid, &engine.State{}), 0
	played := runWith(t, replicastest.NewFarm(1, sim.Daily(48, 300, 3000)), 200,
		func(p tuner.Problem, g tuner.Scaling, o tuner.Observation) tuner.Decision {
			interval++
			g.Boot -= interval / 5 % 2
			return policy(p, g, o)
		})
	if played.count(says("forecast")) == 0 {
		t.Error("the forecast was never trusted")
	}
}
