package sizing

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

func TestAVMThatIsOutOfMemoryGrowsWithinThreeIntervals(t *testing.T) {
	variants := []variant{
		byDefault, noPast, utilization, published, published.and(noPast), onKubeVirt, withReplicas,
	}
	inEach(t, variants, func(t *testing.T, v variant) {
		// Sessions need 0.7Gi until the load leaps, and then 4.7Gi.
		const leap, end = 40 * interval, 200 * interval
		s := given(t, "oom.yaml", recorded(t, "oom.csv"))
		s.guest.Size = size(8, 1536)
		r := s.play(t, v, end)

		soon := during(sim.Once(leap, 3*interval+time.Second), r.resizes())
		if !slices.ContainsFunc(soon, func(e world.Event) bool { return e.To.Memory > e.From.Memory }) {
			t.Errorf("memory did not grow within three intervals of %v: %+v", leap, r.Events)
		}
		if missed := r.Missed(0, end); missed > 8*interval {
			t.Errorf("the shortage lasted %v", missed)
		}
	})
}

func TestMemoryFollowsALeakUpToItsMax(t *testing.T) {
	inEach(t, []variant{byDefault, noPast, utilization, published}, func(t *testing.T, v variant) {
		// At 3 MiB an interval, 16Gi are full after five days and a half.
		const most, full = 16 * gib, 5*day + 12*hour
		s := given(t, "leak.yaml", sim.Wave(150, 600))
		s.guest.Size, s.guest.Leak.MiBPerHour = size(4, 4*gib), 3*float64(hour/interval)
		r := s.play(t, v, full)

		for _, kill := range r.events(world.Kill) {
			if kill.From.Memory < most {
				t.Fatalf("it ran out of memory at %v, with %d MiB", kill.At, kill.From.Memory)
			}
		}
		// A restart frees the leak, and so puts the end off.
		freed := len(during(sim.Once(4*hour, full), r.events(world.Restart))) > 0
		if got := r.last().vm().Size.Memory; got < most && !freed {
			t.Errorf("it ends with %d MiB", got)
		}
	})
}

func TestANightlyJobKeepsItsRoom(t *testing.T) {
	variants := []variant{byDefault, noPast, utilization, published, onXen, withReplicas, advising}
	inEach(t, variants, func(t *testing.T, v variant) {
		const job, guest = 3 * gib, 530
		s := given(t, "nightly-job.yaml", sim.Wave(150, 600))
		s.addJob(1, job, sim.Every(day, 2*hour, hour))
		end := day + 4*hour
		if v.name == noPast.name {
			end += sim.Week
		}
		r := s.play(t, v, end)

		if kills := r.events(world.Kill); len(kills) > 0 {
			t.Errorf("it ran out of memory: %+v", kills)
		}
		for _, status := range r.statuses {
			if vm := status.vm(); min(vm.Size.Memory, vm.Recommended.Memory) < job+guest {
				t.Fatalf("at %v it has %v and is advised %v", status.at, vm.Size, *vm.Recommended)
			}
		}
		if best := *r.last().vm().Recommended; best.CPU >= 8000 {
			t.Errorf("a VM that needs 3 of its 8 CPUs is advised %v", best)
		}
	})
}

func TestALoadThatDoublesInOneStepKillsNothing(t *testing.T) {
	variants := []variant{
		byDefault, utilization, published, onKubeVirt, onKubeVirt.and(utilization), onKubeVirt.and(published),
		withReplicas,
	}
	inEach(t, variants, func(t *testing.T, v variant) {
		// At the usual peak sessions need 2.6Gi, and at twice that 4.7Gi.
		const step = 12 * hour
		s := given(t, "oom.yaml", sim.Wave(75, 300).Times(2, sim.Once(step, day)))
		s.vm().CPU = bounds("1", "8")
		s.guest.Size = size(8, 8*gib)
		s.setWindow("0 3 * * *", hour)
		r := s.play(t, v, step+2*hour)

		if kills := r.events(world.Kill); len(kills) > 0 {
			t.Errorf("it ran out of memory: %+v", kills)
		}
	})
}

// cachedDatabase uses 12Gi, and keeps 40Gi of files in the page cache. It needs a quarter of those for its SLO.
func cachedDatabase(t *testing.T) (s *setup, used int64) {
	database := sim.NewDatabase()
	database.Memory, database.Files, database.HotData = 12*gib, 40*gib, 30*gib
	s = given(t, "database.yaml", sim.Wave(80, 200))
	s.Apps[0].Spec.Parameters = nil
	s.guest.Size, s.guest.Model = size(4, 64*gib), database
	return s, 12*gib + 384
}

func TestPageCacheIsGivenBackInMeasuredSteps(t *testing.T) {
	variants := []variant{byDefault, utilization, published, onXen, onXen.and(utilization)}
	inEach(t, variants, func(t *testing.T, v variant) {
		// On KubeVirt each step is a restart, so the second comes a week after the first.
		end := 2 * day
		if v.name == byDefault.name {
			end = 8 * day
		}
		s, used := cachedDatabase(t)
		r := s.play(t, v, end)

		for _, step := range r.resizes() {
			if cache := min(step.From.Memory-used, 40*gib); step.To.Memory-used < cache/2 {
				t.Errorf("one step took over half of %d MiB of cache: %+v", cache, step)
			}
		}
		if missed := r.Missed(0, end); missed > 10*interval {
			t.Errorf("it missed its SLO for %v", missed)
		}
		if last := r.last().vm().Size; last.Memory >= 64*gib {
			t.Errorf("nothing was given back: it ends with %v", last)
		}
	})
}

func TestAdviceSaysThatItGivesBackPageCache(t *testing.T) {
	inEach(t, []variant{advising, advising.and(utilization)}, func(t *testing.T, v variant) {
		s, used := cachedDatabase(t)
		r := s.play(t, v, hour)

		best, why := r.last().vm().Recommended, r.reasons("db")
		if best.Memory >= 64*gib || best.Memory < used+20*gib || !strings.Contains(why, "cache") {
			t.Errorf("it is advised %v, because: %s", *best, why)
		}
	})
}

func TestAVMThatIsNearlyFullAtFirstSightStillGrowsWhenItRunsOut(t *testing.T) {
	inEach(t, []variant{byDefault, noPast, published, onKubeVirt}, func(t *testing.T, v variant) {
		s := given(t, "oom.yaml", sim.Flat(50))
		s.guest.Size = size(8, 4*gib)
		s.addJob(0, 3170, sim.Once(-100*day, 200*day))
		s.addJob(0, 8*gib, sim.Once(2*hour, day))
		r := s.play(t, v, 4*hour)

		if missed := r.Missed(0, 4*hour); missed > 8*interval || r.OutOfMemory("web") {
			t.Errorf("the shortage lasted %v", missed)
		}
	})
}

func TestAnOverloadEndsWithMemoryInProportionToItsUse(t *testing.T) {
	t.Parallel()
	s := given(t, "oom.yaml", recorded(t, "oom.csv"))
	s.guest.Size = size(8, 1536)
	last := s.play(t, byDefault, 200*interval).last().vm()

	if *last.Usage.Memory < 0.35 {
		t.Errorf("it ends with %v, of which %.0f%% of the memory is in use", last.Size, 100**last.Usage.Memory)
	}
}

func TestMemoryThatTheUsersQueryShowsFullOfCacheGrowsLittleOrNotAtAll(t *testing.T) {
	failing := variant{"a failing dependency", func(s *setup) {
		s.Troubles = []world.Trouble{{When: sim.Once(hour, hour), Failing: 0.2}}
	}}
	inEach(t, []variant{byDefault, failing, failing.and(onXen)}, func(t *testing.T, v variant) {
		s := given(t, "nightly-job.yaml", sim.Flat(100))
		s.vm().Memory = bounds("1Gi", "64Gi")
		database := sim.NewDatabase()
		database.HotDataPerLoad, database.Files = 0, 200*gib
		s.guest.Model, s.guest.CacheAsUsed, s.guest.Size = database, true, size(4, 4*gib)

		most := int64(9 * gib)
		if v.name == byDefault.name {
			most = 4 * gib
		}
		if got := s.play(t, v, 4*hour).last().vm().Size; got.Memory > most {
			t.Errorf("it ends with %v", got)
		}
	})
}
