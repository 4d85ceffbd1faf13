package engine_test

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
)

// changes counts the changes of a VM or a parameter in the intervals from first on.
func (r run) changes(first int) (count int) {
	for i := first; i < len(r.history); i++ {
		before, after := r.history[i-1].Config, r.history[i].Config
		for vm, size := range after.VMs {
			if size != before.VMs[vm] {
				count++
			}
		}
		for app, values := range after.Parameters {
			for name, value := range values {
				if value != before.Parameters[app][name] {
					count++
				}
			}
		}
	}
	return count
}

func TestHybridComesToRestUnderSteadyLoad(t *testing.T) {
	for seed, goal := range []tuner.Goal{tuner.Efficiency, tuner.Efficiency, tuner.Performance} {
		s := starvedShop(uint64(seed), 180, sim.Steady(400))
		s.AddDatabase("orders", sim.NewDatabase(), sim.Steady(150))
		s.Problem.Goal = goal
		r := play(t, engine.Hybrid, s)
		if changes, last := r.changes(80), r.decisions[179].Apps; changes > 2 || !last["shop"].Settled ||
			!last["orders"].Settled {
			t.Errorf("%s, seed %d: %d changes in the last 100 intervals, and %+v", goal, seed, changes, last)
		}
	}
}

func TestHybridRestsWhenNothingHelps(t *testing.T) {
	shop := sim.NewShop()
	shop.NetworkTime = 0.08
	s := sim.NewScenario(1, 200)
	s.AddShop("shop", shop, sim.Steady(200))
	r := play(t, engine.Hybrid, s)
	if last := r.history[199].Apps["shop"]; r.changes(100) > 2 || last.ErrorRatio > 0.01 || last.ResponseTime > 0.15 {
		t.Errorf("%d changes in the last 100 intervals, ending with %+v", r.changes(100), last.Result)
	}
}

func TestWeightsDecideWhenABudgetIsShort(t *testing.T) {
	for heavy, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		s := sim.NewScenario(1, 100)
		for _, name := range []string{"a", "b"} {
			s.AddDatabase(name, sim.NewDatabase(), sim.Steady(200))
			s.Initial.VMs[name] = resources.Size{CPU: 1100, Memory: 2048}
		}
		s.AddHost("budget", resources.Size{CPU: 2400}, "a", "b")
		s.Problem.Apps[heavy].Weight = 3
		r := play(t, engine.Hybrid, s)
		winner, loser := names[0], names[1]
		if missed := r.missed(winner, 30, 100); missed > 3 {
			t.Errorf("%s has the higher weight, but missed %d of 70 intervals", winner, missed)
		}
		if last := r.decisions[99].Apps; last[loser].ShortOf != "budget" || last[winner].ShortOf != "" {
			t.Errorf("with %s heavier, the reports are %+v", winner, last)
		}
	}
}

func TestApplicationsThatShareAVMBothKeepTheirSLO(t *testing.T) {
	s := sim.NewScenario(1, 80)
	s.AddDatabase("orders", sim.NewDatabase(), sim.Phases(40, 100, 200))
	lenient := tuner.App{Name: "reports", VMs: []string{"orders"}, SLO: tuner.SLO{ResponseTime: 1}}
	shared := s.Problem
	shared.Apps = append([]tuner.App{lenient}, s.Problem.Apps...)
	var state engine.State
	r := run{history: s.Run(func(seen tuner.Observation) tuner.Config {
		seen.Apps["reports"] = tuner.Sample{ResponseTime: seen.Apps["orders"].ResponseTime, Throughput: 5}
		return engine.Step(engine.Hybrid, shared, &state, seen).Config
	})}
	if missed, size := r.missed("orders", 0, 80), r.history[39].Config.VMs["orders"]; missed > 5 || size.CPU > 1200 {
		t.Errorf("the strict application missed %d intervals, and had %v under light load", missed, size)
	}
}

func TestHybridFollowsACostlierRelease(t *testing.T) {
	s := sim.NewScenario(1, 100)
	s.AddShop("shop", sim.NewShop(), sim.Steady(300))
	release := sim.NewShop()
	release.WebTime *= 1.7
	release.WebMemory += 500
	s.Workloads["shop"] = sim.Workload{Model: sim.NewShop(), Load: sim.Steady(300), Release: release, ReleaseAt: 60}
	if missed := play(t, engine.Hybrid, s).missed("shop", 60, 100); missed > 4 {
		t.Errorf("missed %d intervals after the release", missed)
	}
}

func TestAnApplicationThatRunsOutOfMemoryIsNotTakenForIdle(t *testing.T) {
	s := sim.NewScenario(1, 20)
	s.AddShop("shop", sim.NewShop(), sim.Steady(300))
	s.Initial.VMs["shop-web"] = resources.Size{CPU: 2000, Memory: 640}
	s.HideOffered = true
	r := play(t, engine.Hybrid, s)
	for i := 0; r.history[i].Apps["shop"].OutOfMemory; i++ {
		before, after := r.history[i].Config.VMs["shop-web"], r.history[i+1].Config.VMs["shop-web"]
		if after.CPU < before.CPU || after.Memory <= before.Memory {
			t.Fatalf("out of memory, the VM went from %v to %v", before, after)
		}
	}
	if missed := r.missed("shop", 0, 20); missed == 0 || missed > 5 {
		t.Errorf("missed %d intervals, want 1 to 5", missed)
	}
}

func TestLearningSurvivesAnEditOfTheProblem(t *testing.T) {
	s := starvedShop(1, 90, sim.Steady(400))
	shop := &s.Problem.Apps[0]
	all := shop.Parameters
	r := play(t, engine.Hybrid, s, func(interval int, _ *tuner.Observation) {
		switch interval {
		case 50:
			shop.SLO.ResponseTime, shop.Parameters = 0.04, all[:1]
			s.Problem.VMs[0].CPU.Max = 6000
		case 70:
			shop.Parameters = all
		}
	})
	if missed := r.missed("shop", 52, 90); missed > 1 {
		t.Errorf("missed %d intervals after the edits", missed)
	}
}

func TestAChoiceAmongUnorderedValuesIsFound(t *testing.T) {
	s := sim.NewScenario(1, 60)
	s.AddShop("shop", sim.NewShop(), sim.Steady(200))
	shop := &s.Problem.Apps[0]
	shop.Parameters = append(shop.Parameters, tuner.Parameter{
		Name: "mode", VM: "shop-web", Range: resources.Range{Max: 3, Step: 1}, Unordered: true,
	})
	s.Initial.Parameters["shop"]["mode"] = 0
	r := play(t, engine.Hybrid, s, func(_ int, seen *tuner.Observation) {
		if sample := seen.Apps["shop"]; seen.Config.Parameters["shop"]["mode"] != 2 {
			sample.ResponseTime += 0.06
			seen.Apps["shop"] = sample
		}
	})
	if mode := r.history[59].Config.Parameters["shop"]["mode"]; mode != 2 {
		t.Errorf("ended with choice %d, want 2", mode)
	}
}

func TestShapesAreTheOnlySizes(t *testing.T) {
	s := starvedShop(1, 50, sim.Steady(400))
	for i := range s.Problem.VMs {
		s.Problem.VMs[i].Shapes = []resources.Size{
			{CPU: 1000, Memory: 1024}, {CPU: 2000, Memory: 2048}, {CPU: 4000, Memory: 4096},
		}
	}
	r := play(t, engine.Hybrid, s)
	if last := r.history[49]; !last.Apps["shop"].Met || last.Config.VMs["shop-db"].CPU != 2000 {
		t.Errorf("ended with %v and %+v", last.Config, last.Apps["shop"].Result)
	}
}

func TestTheForecastIsTrustedOnADailyCycle(t *testing.T) {
	s := sim.NewScenario(1, 200)
	s.Noise = 0.01
	s.AddShop("shop", sim.NewShop(), sim.Daily(40, 150, 450))
	r := play(t, engine.Hybrid, s)
	forecast, coming := r.decisions[189].Apps["shop"].Forecast, r.history[190].Apps["shop"]
	if !forecast.Trusted || forecast.Error >= forecast.NaiveError || !near(forecast.Load, coming.Load, 0.05) ||
		!near(forecast.ResponseTime, coming.ResponseTime, 0.25) {
		t.Errorf("forecast %+v for %.0f requests/s and %.3f s", forecast, coming.Load, coming.ResponseTime)
	}
}

func near(got, want, share float64) bool { return got > want*(1-share) && got < want*(1+share) }

func TestPerformanceSpendsABudgetWellInAClosedLoop(t *testing.T) {
	for seed := range uint64(4) {
		l := newLab(seed, tuner.Performance, resources.Size{CPU: 3000, Memory: 640}, 2, 32)
		l.problem.Pools = []tuner.Pool{{
			Name: "budget", Capacity: resources.Size{CPU: 6000, Memory: 1280}, VMs: []string{"web", "db"},
		}}
		l.pageCache = seed%2 == 1
		if history := l.run(30); history[29].throughput < 205 {
			t.Errorf("seed %d: from %.0f to %.0f requests/s with %v, where 214 are possible",
				seed, history[0].throughput, history[29].throughput, l.config)
		}
	}
}

func TestEfficiencyTrimsUnderNoiseAndIgnoresAPageCache(t *testing.T) {
	for seed := range uint64(4) {
		start := resources.Size{CPU: 8000, Memory: 1536}
		l := newLab(seed, tuner.Efficiency, start, 64, 512)
		l.pageCache = seed%2 == 1
		for i, interval := range l.run(40)[25:] {
			sizes := interval.config.VMs
			if interval.responseTime > 0.2 || l.problem.Price(sizes["web"].Plus(sizes["db"])) > l.problem.Price(start) {
				t.Fatalf("seed %d, interval %d: %.3f s on %v", seed, 25+i, interval.responseTime, sizes)
			}
		}
	}
}

func TestMoreReplicasAreNotTakenForACheaperApplication(t *testing.T) {
	s := sim.NewScenario(1, 60)
	s.AddDatabase("orders", sim.NewDatabase(), sim.Steady(150))
	r := play(t, engine.Hybrid, s, func(interval int, seen *tuner.Observation) {
		// Each of two machines runs as the one did, so twice the load is served.
		if sample := seen.Apps["orders"]; interval >= 40 {
			s.Problem.VMs[0].Replicas = 2
			sample.Throughput, sample.Offered = 2*sample.Throughput, 2*sample.Offered
			seen.Apps["orders"] = sample
		}
	})
	before, after := r.history[39].Config.VMs["orders"], r.history[59].Config.VMs["orders"]
	if r.missed("orders", 40, 60) > 0 || !near(float64(after.CPU), float64(before.CPU), 0.25) {
		t.Errorf("each machine went from %v to %v, with %d misses", before, after, r.missed("orders", 40, 60))
	}
}
