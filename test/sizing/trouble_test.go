package sizing

import (
	"slices"
	"testing"
	"time"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

// compare plays a setup without a trouble, and with it.
func (s *setup) compare(t *testing.T, v variant, trouble world.Trouble, until time.Duration) (calm, troubled *run) {
	t.Helper()
	calm = s.play(t, v, until)
	s.Troubles = []world.Trouble{trouble}
	return calm, s.play(t, v, until)
}

// checkNothingLasts fails if the trouble cost a migration or a restart, or has left the VM larger.
func checkNothingLasts(t *testing.T, calm, troubled *run) {
	t.Helper()
	// A live change of size on Xen may be a step away by chance.
	const chance = 1.1
	got, usual := troubled.last().vm().Total, calm.last().vm().Total
	if float64(got.CPU) > chance*float64(usual.CPU) || float64(got.Memory) > chance*float64(usual.Memory) {
		t.Errorf("it ends with %v, and without the trouble with %v", got, usual)
	}
	with, without := troubled.events(world.Migration, world.Restart), calm.events(world.Migration, world.Restart)
	if len(with) > len(without) {
		t.Errorf("the trouble led to %+v, and without it there is %+v", with, without)
	}
}

func (r *run) changes() (count int) {
	for _, decision := range r.decisions {
		if decision.Action == v1alpha1.ActionChange {
			count++
		}
	}
	return count
}

func TestIntervalsThatAreSlowAtRandomChangeNothing(t *testing.T) {
	inEach(t, []variant{byDefault, noPast, onKubeVirt, withReplicas}, func(t *testing.T, v variant) {
		s := given(t, "jumpy-latency.yaml", sim.Flat(100))
		s.guest.Size = size(2, 2*gib)
		stalls := world.Trouble{When: sim.AtRandom(7, 0.1, interval), Delay: 500 * time.Millisecond}
		calm, troubled := s.compare(t, v, stalls, 12*hour)

		checkNothingLasts(t, calm, troubled)
		if with, without := troubled.changes(), calm.changes(); with > without+2 {
			t.Errorf("it made %d changes, and %d without the slow intervals", with, without)
		}
	})
}

func TestTheNoisyResponseTimeOfFewRequestsBuysNothing(t *testing.T) {
	inEach(t, []variant{byDefault, noPast, withReplicas}, func(t *testing.T, v variant) {
		// A request takes 14 ms, but the mean of the few in a window often reads as over 20.
		s := given(t, "night.yaml", sim.Wave(0.2, 2))
		s.Apps[0].Spec.SLO.ResponseTime.Duration = 20 * time.Millisecond
		s.guest.Size = size(1, gib)
		if r := s.play(t, v, 12*hour); len(r.Events) > 0 {
			t.Errorf("events = %+v", r.Events)
		}
	})
}

func TestADependencyInTroubleForAnHourLeavesNothingLasting(t *testing.T) {
	t.Parallel()
	const start = 4 * hour
	largePool := variant{"a pool that fills most of the memory", func(s *setup) {
		database := sim.NewDatabase()
		database.Memory = 900
		s.Load, s.guest.Model, s.Cluster.Spec.RestartWindow = sim.Flat(380), database, nil
		s.guest.Size, s.guest.Values = size(4, 6*gib), map[string]int64{bufferPool: 4 << 30}
	}}
	for name, trouble := range map[string]world.Trouble{
		"failing": {When: sim.Once(start, hour), Failing: 0.3},
		"slow":    {When: sim.Once(start, hour), Delay: 200 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			inEach(t, []variant{byDefault, noPast, onXen, withReplicas, largePool}, func(t *testing.T, v variant) {
				s := given(t, "database.yaml", sim.Flat(150))
				s.guest.Size, s.guest.Values = size(2, 2*gib), map[string]int64{bufferPool: 768 << 20}
				calm, troubled := s.compare(t, v, trouble, start+4*hour)

				checkNothingLasts(t, calm, troubled)
				pool := func(s status) int64 { return *s.Apps[0].Parameters[0].Current }
				if kept := pool(troubled.last()); kept < min(pool(troubled.at(start)), pool(calm.last()))*3/4 {
					t.Errorf("the buffer pool fell from %d to %d bytes", pool(troubled.at(start)), kept)
				}
				blames := func(s status) bool { return s.Apps[0].Last.Report.Elsewhere }
				if !slices.ContainsFunc(troubled.between(start, start+hour), blames) {
					t.Errorf("status never says that the cause lies elsewhere: %s",
						troubled.at(start + hour).Apps[0].Last.Report.Summary)
				}
			})
		})
	}
}

func TestOneOddSampleOfOfferedLoadLeavesNothingLasting(t *testing.T) {
	inPast := variant{"in the past", func(s *setup) {
		s.Troubles = slices.Clone(s.Troubles)
		for i := range s.Troubles {
			s.Troubles[i].When = sim.Once(-day, interval)
		}
	}}
	inEach(t, []variant{byDefault, noPast, onXen, withReplicas, inPast}, func(t *testing.T, v variant) {
		const load, start = 400, 5 * hour
		s := given(t, "leak.yaml", sim.Flat(load))
		s.guest.Size = size(2, 2*gib)
		calm, troubled := s.compare(t, v, world.Trouble{When: sim.Once(start, interval), Overcount: 4}, start+3*hour)

		checkNothingLasts(t, calm, troubled)
		odd := func(s status) bool { return s.Apps[0].Last.Sample != nil && s.Apps[0].Last.Sample.Offered > 4*load }
		if v.name != inPast.name && !slices.ContainsFunc(troubled.statuses, odd) {
			t.Error("the operator never read the odd sample, so nothing was at stake")
		}
	})
}

func TestTroubleAtFirstSightOrAllDayLongBuysNothing(t *testing.T) {
	troubled := func(name string, trouble world.Trouble) variant {
		return variant{name, func(s *setup) { s.Troubles = []world.Trouble{trouble} }}
	}
	inEach(t, []variant{
		troubled("slow at first sight", world.Trouble{When: sim.Once(0, hour), Delay: 300 * time.Millisecond}),
		troubled("slow for long", world.Trouble{When: sim.Once(hour, 9*hour), Delay: 300 * time.Millisecond}),
		troubled("failing for long", world.Trouble{When: sim.Once(hour, 9*hour), Failing: 0.3}),
	}, func(t *testing.T, v variant) {
		s := given(t, "database.yaml", sim.Flat(150))
		s.Cluster.Spec.RestartWindow = nil
		s.guest.Size, s.guest.Values = size(2, 2*gib), map[string]int64{bufferPool: 768 << 20}

		if resizes := s.play(t, v, 12*hour).resizes(); len(resizes) > 0 {
			t.Errorf("it was resized: %+v", resizes)
		}
	})
}

func TestADependencyThatIsSlowEachNightBarsNoSaving(t *testing.T) {
	loaded := func(name string, load sim.Curve) variant { return variant{name, func(s *setup) { s.Load = load }} }
	inEach(
		t,
		[]variant{loaded("flat", sim.Flat(300)), loaded("wave", sim.Wave(150, 600))},
		func(t *testing.T, v variant) {
			s := oversized(t)
			s.Troubles = []world.Trouble{{When: sim.Every(day, 2*hour, hour), Delay: 300 * time.Millisecond}}

			for _, status := range s.play(t, v.and(advising), 6*hour).statuses {
				if best := *status.vm().Recommended; best.CPU > 4000 {
					t.Fatalf("at %v it is advised %v: %s", status.at, best, status.vm().Message())
				}
			}
		},
	)
}

func TestTooFewThreadsAreFoundInAVMThatANightlyJobFills(t *testing.T) {
	t.Parallel()
	s := given(t, "shop.yaml", sim.Workweek(600))
	s.Cluster.Spec.Mode = v1alpha1.ModeAuto
	s.addJob(0, 2*gib, sim.Every(day, 2*hour, hour))

	if missed := s.play(t, byDefault, day).Missed(0, day); missed > 8*interval {
		t.Errorf("the SLO was missed for %v", missed)
	}
}
