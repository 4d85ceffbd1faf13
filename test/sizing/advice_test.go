package sizing

import (
	"fmt"
	"regexp"
	"testing"

	"cotuner.io/cotuner/internal/sim"
)

func TestAdviceIsTheSameAtAnyHour(t *testing.T) {
	variants := []variant{advising, advising.and(utilization), advising.and(onXen), advising.and(withReplicas)}
	inEach(t, variants, func(t *testing.T, v variant) {
		s := given(t, "nightly-job.yaml", sim.Workweek(1700))
		s.Start = 1
		r := s.play(t, v, 15*hour)

		early, late := r.at(6*hour).vm(), r.at(15*hour).vm()
		if *early.Recommended != *late.Recommended || early.RecommendedReplicas != late.RecommendedReplicas {
			t.Errorf("advice is %d of %v at 06:00, and %d of %v at 15:00",
				early.RecommendedReplicas, *early.Recommended, late.RecommendedReplicas, *late.Recommended)
		}
		if *early.Recommended == early.Size {
			t.Errorf("an oversized VM is advised to keep %v", early.Size)
		}
	})
}

func TestAdviceFromTheNightHoldsForTheWeekAndCitesItsEvidence(t *testing.T) {
	inEach(t, []variant{advising, advising.and(utilization)}, func(t *testing.T, v variant) {
		s := given(t, "nightly-job.yaml", sim.Workweek(1700))
		s.Start = 1
		s.addJob(2, 6*gib, sim.Every(day, 23*hour, hour))
		r := s.play(t, v, 5*interval)
		if why := r.reasons("web"); !regexp.MustCompile(`peak.*\b14 days`).MatchString(why) {
			t.Errorf("the reason cites no peak over 14 days: %s", why)
		}

		s.guest.Size, s.Past = *r.last().vm().Recommended, 0
		followed := s.build(t, v)
		must(t, followed.Advance(t.Context(), sim.Week))
		if missed := followed.Missed(0, sim.Week); missed > 0 || s.guest.Size == r.last().vm().Size {
			t.Errorf("the advice is %v, which misses the SLO for %v", s.guest.Size, missed)
		}
	})
}

func TestVMsWithTheSameUseGetTheSameAdviceInRoundSizes(t *testing.T) {
	inEach(t, []variant{advising, advising.and(utilization)}, func(t *testing.T, v variant) {
		s := given(t, "nightly-job.yaml", sim.Wave(150, 600))
		s.vm().Memory = bounds("1Gi", "64Gi")
		s.addJob(0, 11*gib, sim.Every(day, 0, day))
		for i := range 4 {
			vm, app := *s.vm().DeepCopy(), *s.Apps[0].DeepCopy()
			vm.Name = fmt.Sprint("web", i)
			vm.KubeVirt.VirtualMachine, app.Name, app.Spec.VMs = vm.Name, vm.Name, []string{vm.Name}
			s.Cluster.Spec.VMs, s.Apps = append(s.Cluster.Spec.VMs, vm), append(s.Apps, app)
		}
		last := s.play(t, v, hour).last()

		first := *last.vm().Recommended
		for _, vm := range last.VMs {
			if best := *vm.Recommended; best != first || best.Memory%gib != 0 || best == vm.Size {
				t.Errorf("%s has %v and is advised %v; the first is advised %v", vm.Name, vm.Size, best, first)
			}
		}
	})
}

func TestAdviceStaysUpOnceAJobHasFilledTheMemory(t *testing.T) {
	t.Parallel()
	s := given(t, "nightly-job.yaml", sim.Wave(150, 600))
	s.guest.Size = size(4, 4*gib)
	s.addJob(1, 3450, sim.Every(day, 2*hour, hour))
	r := s.play(t, advising, 28*hour)

	want := *r.at(3 * hour).vm().Recommended
	for _, status := range r.between(3*hour, 28*hour) {
		if got := *status.vm().Recommended; got != want || got.Memory <= 4*gib {
			t.Fatalf("at %v it is advised %v, and after the job %v", status.at, got, want)
		}
	}
}

func TestIntervalsOfManyHoursStillAddUpToAWeekOfHistory(t *testing.T) {
	t.Parallel()
	s := oversized(t)
	s.Cluster.Spec.Interval.Duration = 6 * hour

	if last := s.play(t, advising.and(noPast), 8*day).last().vm(); last.Recommended.CPU >= last.Size.CPU {
		t.Errorf("it is advised %v: %s", *last.Recommended, last.Message())
	}
}
