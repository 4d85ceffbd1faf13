package sizing

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

const (
	maxThreads = "maxThreads"
	bufferPool = "innodb_buffer_pool_size"
)

// threadedShop has CPU and memory to spare, and threads for about 280 requests a second.
func threadedShop(t *testing.T, load sim.Curve) *setup {
	s := given(t, "shop.yaml", load)
	s.Cluster.Spec.Mode, s.Cluster.Spec.Budget = v1alpha1.ModeAuto, nil
	s.guest.Size, s.guest.Values = size(4, 4*gib), map[string]int64{maxThreads: 100}
	return s
}

func (r *run) value(at time.Duration) int64 { return *r.at(at).Apps[0].Parameters[0].Current }

// rising goes from 250 requests a second to 800 in eight hours.
func rising(at time.Duration) float64 { return 250 + 550*max(at, 0).Hours()/8 }

func TestThreadsThatHaveStalledOnceStayAheadOfARisingLoad(t *testing.T) {
	inEach(t, []variant{byDefault, onXen}, func(t *testing.T, v variant) {
		const end = 8 * hour
		r := threadedShop(t, rising).play(t, v, end)

		if r.Missed(0, 2*hour) == 0 {
			t.Fatal("the threads never stalled, so nothing was at stake")
		}
		if missed := r.Missed(2*hour, end); missed > 0 {
			t.Errorf("it missed its SLO again, for %v", missed)
		}
	})
}

func TestAStallIsLearntFromThoughAMissOfCPUCameJustBefore(t *testing.T) {
	t.Parallel()
	s := threadedShop(t, rising)
	s.guest.Size = size(1, 4*gib)

	reasons := s.play(t, onXen, 4*hour).reasons("storefront/" + maxThreads)
	if strings.Count(reasons, "raised to test") != 1 {
		t.Errorf("the threads should stall once, and got:\n%s", reasons)
	}
}

func TestWorkersThatHaveFilledTheirVMGetMoreMemoryAtTheNextStall(t *testing.T) {
	t.Parallel()
	s := threadedShop(t, rising)
	s.Apps[0].Spec.Parameters[0].MemoryPerUnit = new(resource.MustParse("10Mi"))
	s.guest.Size = size(4, 3*gib)
	r := s.play(t, byDefault, 8*hour)

	if missed, moves := r.Missed(0, 8*hour), r.events(world.Migration); missed > 6*interval || len(moves) != 1 {
		t.Errorf("it missed its SLO for %v, and was migrated for %+v", missed, moves)
	}
}

func TestThreadsThatStallBehindASlowDependencyAreNotScaledUpForThePeak(t *testing.T) {
	const start, delay = 2 * hour, 1200 * time.Millisecond
	slow := func(length time.Duration) []world.Trouble {
		return []world.Trouble{{When: sim.Once(start, length), Delay: delay}}
	}
	inEach(t, []variant{
		byDefault, onXen,
		{"ending as the raise lands", func(s *setup) { s.Troubles = slow(4 * interval) }},
		{"slow before the load came", func(s *setup) {
			s.Load, s.Troubles = s.Load.Times(0.6, sim.Every(day, 0, start+hour)), slow(2*hour)
		}},
		{"slowing bit by bit", func(s *setup) {
			const steps = 12
			s.Troubles = nil
			for step := range time.Duration(steps) {
				late := 2 * step * interval
				s.Troubles = append(s.Troubles, world.Trouble{When: sim.Once(start+late, 2*hour-late), Delay: delay / steps})
			}
		}},
	}, func(t *testing.T, v variant) {
		s := threadedShop(t, sim.Flat(80).Times(3, sim.Every(sim.Week, 12*hour, hour)))
		s.Apps[0].Spec.SLO.ResponseTime.Duration = 3 * time.Second
		s.Troubles = slow(hour)

		if threads := s.play(t, v, 6*hour).value(6 * hour); threads <= 100 || threads > 200 {
			t.Errorf("it ends with %d threads, where the stall called for up to twice the first 100", threads)
		}
	})
}

// database has a buffer pool of some MiB, of which each request a second needs 4.
func database(t *testing.T, load sim.Curve, pool int64) *setup {
	s := given(t, "database.yaml", load)
	s.guest.Values = map[string]int64{bufferPool: pool << 20}
	return s
}

// cutDatabase has a pool that is lowered within the hour, and a VM that is restarted to fit it after 27 hours.
func cutDatabase(t *testing.T, load sim.Curve) *setup {
	s := database(t, load, 2*gib)
	s.Apps[0].Spec.Parameters[0].ConfigMap = &v1alpha1.ConfigMapTarget{ReadAtStart: true}
	s.Apps[0].Spec.Metrics.OfferedLoad = "sum(rate(offered[$window]))"
	s.guest.Size = size(4, 4*gib)
	s.vm().CPU = bounds("4", "4")
	return s
}

func TestAPoolThatWasCutAtAnOrdinaryLoadReturnsAtTheFirstRush(t *testing.T) {
	const rush = 30 * hour
	rushing := func(usual, factor float64) sim.Curve { return sim.Flat(usual).Times(factor, sim.Once(rush, hour)) }
	inEach(t, []variant{
		{"more is served", func(s *setup) { s.Load = rushing(100, 4) }},
		{"less is served", func(s *setup) { s.Load = rushing(280, 2) }},
		{"no offered load is measured", func(s *setup) {
			s.Load, s.Apps[0].Spec.Metrics.OfferedLoad = rushing(320, 1.45), ""
		}},
	}, func(t *testing.T, v variant) {
		r := cutDatabase(t, nil).play(t, v, rush+hour)

		if pool := r.value(rush) >> 20; pool > gib {
			t.Fatalf("the pool still had %d MiB, so nothing was at stake", pool)
		}
		if missed := r.Missed(rush, rush+hour); missed > 6*interval {
			t.Errorf("the rush missed the SLO for %v", missed)
		}
	})
}

func TestALoweredPoolIsTestedInALastingMissThatTheLoadDoesNotExplain(t *testing.T) {
	const start = 30 * hour
	lasting := func(name string, length time.Duration) variant {
		return variant{name, func(s *setup) {
			s.Troubles = []world.Trouble{{When: sim.Once(start, length), Delay: 100 * time.Millisecond}}
		}}
	}
	inEach(t, []variant{
		lasting("it goes on", day), lasting("it ends as the raise lands", 2*hour+150*time.Second),
	}, func(t *testing.T, v variant) {
		r := cutDatabase(t, sim.Flat(100)).play(t, v, start+3*hour)

		if reasons := r.reasons("orders/" + bufferPool); !strings.Contains(reasons, "raised to test") {
			t.Errorf("the pool got only:\n%s", reasons)
		}
		if before, after := r.value(start)>>20, r.value(start+3*hour)>>20; after != before {
			t.Errorf("the pool went from %d to %d MiB", before, after)
		}
	})
}

func TestTroubleElsewhereLeavesALoweredPoolAndItsVMAsTheyWere(t *testing.T) {
	const start = 30 * hour
	troubled := func(name string, troubles ...world.Trouble) variant {
		return variant{name, func(s *setup) { s.Troubles = troubles }}
	}
	failing := world.Trouble{When: sim.Once(start, hour), Failing: 0.3}
	inEach(t, []variant{
		troubled("retries", world.Trouble{When: failing.When, Failing: 0.3, Overcount: 0.3}),
		troubled("an odd sample", failing, world.Trouble{When: sim.Once(start+20*interval, interval), Overcount: 1}),
		{"slow, with more load", func(s *setup) {
			s.Load = s.Load.Times(1.25, failing.When)
			s.Troubles = []world.Trouble{{When: failing.When, Delay: 100 * time.Millisecond}}
		}},
		troubled("a blip", world.Trouble{When: sim.Once(start, 2*interval), Failing: 0.3}),
	}, func(t *testing.T, v variant) {
		r := cutDatabase(t, sim.Flat(100)).play(t, v, start+2*hour)

		if before, after := r.value(start)>>20, r.value(start+2*hour)>>20; before > gib || after != before {
			t.Errorf("the pool went from %d to %d MiB", before, after)
		}
		if resizes := during(sim.Once(start, day), r.resizes()); len(resizes) > 0 {
			t.Errorf("it was resized: %+v", resizes)
		}
	})
}

func TestARushInTheHourOfACutBuysNoMemoryOnAGuess(t *testing.T) {
	t.Parallel()
	r := cutDatabase(t, sim.Flat(100).Times(4.8, sim.Once(4*interval, hour))).play(t, byDefault, hour)

	if resizes := r.resizes(); len(resizes) > 0 {
		t.Errorf("it was resized: %+v", resizes)
	}
}

func TestATightVMOnXenGrowsSoThatItsPoolCanBeTested(t *testing.T) {
	t.Parallel()
	const rush = hour
	s := database(t, sim.Flat(200).Times(2.2, sim.Once(rush, hour)), 896)
	s.Apps[0].Spec.Parameters[0].Min = new(intstr.FromString("896Mi"))
	s.guest.Size = size(6, 1408)
	s.vm().CPU = bounds("6", "6")

	if missed := s.play(t, onXen, rush+hour).Missed(rush, rush+hour); missed == 0 || missed > 6*interval {
		t.Errorf("the rush missed the SLO for %v", missed)
	}
}

func TestParametersAreTestedOnceTheCPUThatWasShortWithThemHasGrown(t *testing.T) {
	t.Parallel()
	const rush = hour
	s := threadedShop(t, sim.Flat(150).Times(4, sim.Once(rush, hour)))
	s.guest.Size = size(1, 4*gib)
	r := s.play(t, byDefault, rush+hour)

	reasons := r.reasons("storefront/" + maxThreads)
	if !strings.Contains(r.reasons("web"), "CPU is at") || !strings.Contains(reasons, "raised to test") {
		t.Errorf("the VM got:\n%s\nand the threads:\n%s", r.reasons("web"), reasons)
	}
}

func TestTheForecastGivesThreadsRoomForARushAboveTheWeeksPeak(t *testing.T) {
	t.Parallel()
	const busiest = 3 * day
	load := sim.Flat(125).Times(2, sim.Every(day, 9*hour, hour)).
		Times(1.5, sim.Once(0, sim.Week)).Times(1.35, sim.Once(busiest, day))
	r := threadedShop(t, load).play(t, onXen, busiest+10*hour)

	if r.Missed(0, day) == 0 {
		t.Fatal("the threads never stalled, so nothing was at stake")
	}
	if missed := r.Missed(day, busiest+10*hour); missed > 0 {
		t.Errorf("it missed its SLO again, for %v", missed)
	}
}
