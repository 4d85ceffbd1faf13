package sizing

import (
	"regexp"
	"testing"

	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

func TestARestartAtNightLeavesEnoughForTheDay(t *testing.T) {
	inEach(t, []variant{byDefault, noPast, utilization, withReplicas}, func(t *testing.T, v variant) {
		const end = 3 * day
		r := given(t, "night.yaml", recorded(t, "night.csv")).play(t, v, end)
		if missed := r.Missed(0, end); missed > end/200 {
			t.Errorf("it missed its SLO for %v", missed)
		}
	})
}

func TestPublishedMissesNoMoreForHavingARestartWindow(t *testing.T) {
	t.Parallel()
	const end = 2 * day
	s := given(t, "night.yaml", recorded(t, "night.csv"))
	with := s.play(t, published, end).Missed(0, end)
	s.Cluster.Spec.RestartWindow = nil
	if without := s.play(t, published, end).Missed(0, end); with > without+end/200 {
		t.Errorf("it missed its SLO for %v with a window, and for %v without", with, without)
	}
}

func TestATallPeakOnSaturdayIsServedOnceItHasBeenSeen(t *testing.T) {
	inEach(t, []variant{byDefault, noPast, utilization, published, withReplicas}, func(t *testing.T, v variant) {
		const length = 4 * hour
		peak := 5*day + 10*hour
		s := given(t, "night.yaml", sim.Flat(200).Times(8, sim.Every(sim.Week, peak, length)))
		s.Start = 1
		if v.name == noPast.name {
			peak += sim.Week
		}
		r := s.play(t, v, peak+length)
		if missed := r.Missed(peak, peak+length); missed > 3*interval {
			t.Errorf("it missed %v of the peak, which it met with %v", missed, r.at(peak).vm().Total)
		}
	})
}

// oversized has 16 CPUs and 16Gi for a load that needs 3 and 1Gi, and a window at 03:00.
func oversized(t *testing.T) *setup {
	s := given(t, "nightly-job.yaml", sim.Wave(150, 600))
	s.Start = 1
	return s
}

func TestNothingIsSavedOrAdvisedSmallerBeforeAWeekIsKnown(t *testing.T) {
	variants := []variant{byDefault, utilization, published, advising, advising.and(utilization), onXen, withReplicas}
	inEach(t, variants, func(t *testing.T, v variant) {
		// The week is whole on Tuesday the 2nd of January, at 01:00. The hour that this falls in may count.
		const known, doubt = day + hour, hour
		until := regexp.MustCompile(`2024-01-02|Jan(uary)? +0?2\b|\b2 Jan`)
		s := oversized(t)
		s.Past = sim.Week - known
		r := s.play(t, v, known+4*hour)

		for _, e := range during(sim.Once(0, known-doubt), r.resizes()) {
			if e.Kind == world.Restart || e.To.Memory < e.From.Memory {
				t.Fatalf("too early: %+v", e)
			}
		}
		for _, status := range r.between(0, known-doubt) {
			if vm := status.vm(); vm.Recommended.Max(vm.Size) != *vm.Recommended {
				t.Fatalf("at %v it has %v and is advised %v", status.at, vm.Size, *vm.Recommended)
			}
		}
		if says := r.at(12 * hour).vm().Message(); !until.MatchString(says) {
			t.Errorf("status does not say until when it waits: %q", says)
		}
		if best := r.last().vm().Recommended; best.CPU >= 16000 || best.Memory >= 16*gib {
			t.Errorf("with a week known, it is still advised %v", *best)
		}
	})
}

func TestAnOversizedVMRestartsOnceInAWeekForBothCPUAndMemory(t *testing.T) {
	inEach(t, []variant{byDefault, utilization, published}, func(t *testing.T, v variant) {
		s := oversized(t)
		// As the load dwindles, every night offers a further saving.
		s.Load = sim.Wave(100, 400).Growing(0.6)
		restarts := s.play(t, v, 4*day).events(world.Restart)
		if len(restarts) != 1 || restarts[0].To.CPU >= 16000 || restarts[0].To.Memory >= 16*gib {
			t.Errorf("restarts = %+v", restarts)
		}
	})
}

func TestAJobInAnOpenWindowCostsAtMostOneRestartAndNoneWhileItRuns(t *testing.T) {
	variants := []variant{utilization, utilization.and(noPast), byDefault, published}
	inEach(t, variants, func(t *testing.T, v variant) {
		// The job fills the CPUs, which can grow live, while memory could shrink only by a restart.
		job := sim.Once(0, 2*hour)
		s := given(t, "nightly-job.yaml", sim.Flat(100))
		s.setWindow("0 0 * * *", 12*hour)
		s.guest.Size = size(4, 16*gib)
		s.addJob(6, 2*gib, job)
		r := s.play(t, v, 12*hour)
		if restarts := r.events(world.Restart); len(restarts) > 1 || len(during(job, r.events(world.Restart))) > 0 {
			t.Errorf("restarts = %+v", restarts)
		}
	})
}

func TestARestartWaitsForTheEndOfANightlyJob(t *testing.T) {
	inEach(t, []variant{byDefault, utilization, published, withReplicas}, func(t *testing.T, v variant) {
		job := sim.Every(day, 2*hour+hour/2, hour)
		s := oversized(t)
		s.setWindow("0 3 * * *", 2*hour)
		s.addJob(2, 2*gib, job)
		r := s.play(t, v, 6*hour)
		if restarts := r.events(world.Restart); len(restarts) != 1 || job(restarts[0].At) {
			t.Errorf("restarts = %+v, want one after 03:30", restarts)
		}
	})
}

func TestARestartWaitsForANightThatIsNoBusierThanUsual(t *testing.T) {
	inEach(t, []variant{byDefault, utilization, published}, func(t *testing.T, v variant) {
		// This is still less than at noon.
		busy := sim.Once(2*hour, 3*hour)
		s := oversized(t)
		s.Load = sim.Wave(40, 600).Times(3, busy)
		if restarts := s.play(t, v, day+5*hour).events(world.Restart); len(restarts) != 1 || busy(restarts[0].At) {
			t.Errorf("restarts = %+v, want one in the second night", restarts)
		}
	})
}

func TestCPUAndMemoryThatAreBothShortGrowInOneChange(t *testing.T) {
	variants := []variant{utilization, utilization.and(noPast), byDefault, noPast, published}
	inEach(t, variants, func(t *testing.T, v variant) {
		// From 01:00 on, the VM's CPU is at 97% and its memory at 93%.
		short := sim.Once(hour, day)
		s := given(t, "nightly-job.yaml", sim.Flat(230).Times(2.1, short))
		s.Cluster.Spec.RestartWindow = nil
		s.guest.Size = size(2, 4*gib)
		s.addJob(0, 3190, short)
		changes := during(short, s.play(t, v, 2*hour).resizes())
		if len(changes) != 1 || changes[0].To.CPU <= 2000 || changes[0].To.Memory <= 4*gib {
			t.Errorf("changes = %+v", changes)
		}
	})
}

func TestAJobThatLastsAllNightIsNotInterrupted(t *testing.T) {
	inEach(t, []variant{byDefault, utilization}, func(t *testing.T, v variant) {
		s := oversized(t)
		s.Load = sim.Wave(50, 200)
		s.addJob(3, 4*gib, sim.Every(day, 22*hour, 8*hour))

		if restarts := s.play(t, v, 6*hour).events(world.Restart); len(restarts) > 0 {
			t.Errorf("it restarted during the job: %+v", restarts)
		}
	})
}

func TestARestartFindsTheGapInAnHourlyJob(t *testing.T) {
	t.Parallel()
	job := sim.Every(hour, 0, hour/4)
	s := oversized(t)
	s.Load = sim.Flat(5)
	s.addJob(3, gib, job)
	r := s.play(t, utilization, 6*hour)

	if restarts := r.events(world.Restart); len(restarts) != 1 || job(restarts[0].At) {
		t.Errorf("want one restart between two runs, got %+v", restarts)
	}
}
