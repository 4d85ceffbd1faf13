package sizing

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"cotuner.io/cotuner/api/v1alpha1"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
)

func TestReplicasStayWhileTrafficIsFarBelowWhatThisHourAlwaysHad(t *testing.T) {
	overloaded := variant{"one replica in the past", func(s *setup) { s.guest.Count = 1 }}
	inEach(t, []variant{byDefault, utilization, published, overloaded}, func(t *testing.T, v variant) {
		const outage, back, end = 300 * interval, 340 * interval, 380 * interval
		s := given(t, "upstream-outage.yaml", recorded(t, "upstream-outage.csv"))
		s.guest.Count = 4
		r := s.play(t, v, end)

		if stops := during(sim.Once(outage, back-outage), r.events(world.Stop)); len(stops) > 0 {
			t.Errorf("%d of %d replicas were stopped", len(stops), r.at(outage).vm().Replicas)
		}
		if missed := r.Missed(back, end); missed > 0 {
			t.Errorf("it missed its SLO for %v when the traffic came back", missed)
		}
	})
}

func TestAScaleInThatSilencesTheApplicationIsUndone(t *testing.T) {
	inEach(t, []variant{byDefault, published}, func(t *testing.T, v variant) {
		// One machine could carry the load, but the application answers only while it has three.
		const end = 12 * hour
		s := given(t, "upstream-outage.yaml", sim.Flat(200))
		s.guest.Count, s.guest.Quorum = 3, 3
		r := s.play(t, v, end)

		stops := r.events(world.Stop)
		if len(stops) == 0 {
			t.Fatal("no replica was stopped, so nothing was at stake")
		}
		if first := r.Missed(stops[0].At, stops[0].At+10*interval); first > 4*interval {
			t.Errorf("the first scale-in silenced it for %v", first)
		}
		if missed := r.Missed(0, end); missed > end/50 {
			t.Errorf("it was silent for %v in all", missed)
		}
	})
}

func TestMemoryThatIsFullOfCacheAddsNoReplicas(t *testing.T) {
	asUsed := variant{"cache counted as used", func(s *setup) { s.guest.CacheAsUsed = true }}
	inEach(t, []variant{byDefault, noPast, utilization, asUsed, asUsed.and(noPast)}, func(t *testing.T, v variant) {
		const end = 13 * hour
		s := given(t, "upstream-outage.yaml", sim.Wave(100, 200))
		s.vm().Replicas.Min = 2
		// Full memory looks guiltiest while answers are slow.
		s.Troubles = []world.Trouble{{When: sim.Once(10*hour, hour), Delay: 250 * time.Millisecond}}
		// Its data fits the buffer pool, so the page cache changes nothing but how full memory looks.
		database := sim.NewDatabase()
		database.HotDataPerLoad = 0
		s.guest.Model = database
		empty := s.play(t, v, end)
		database.Files = 20 * gib
		s.guest.Model = database
		full := s.play(t, v, end)

		started, kept := len(full.events(world.Start)), full.last().vm().Replicas
		if started > len(empty.events(world.Start)) || kept > empty.last().vm().Replicas {
			t.Errorf("with memory full of cache: %+v; without: %+v", full.Events, empty.Events)
		}
	})
}

func TestMachinesGrowWhenTheBudgetHasNoRoomForAnother(t *testing.T) {
	inEach(t, []variant{withReplicas, withReplicas.and(utilization)}, func(t *testing.T, v variant) {
		s := given(t, "nightly-job.yaml", sim.Flat(200).Times(4, sim.Once(hour, day)))
		s.guest.Size = size(2, 4*gib)
		s.Cluster.Spec.RestartWindow = nil
		s.Cluster.Spec.Budget = &v1alpha1.Budget{Memory: new(resource.MustParse("6Gi"))}
		r := s.play(t, v, 4*hour)

		if missed := r.Missed(0, 4*hour); missed > 6*interval {
			t.Errorf("the shortage lasted %v", missed)
		}
		if best := *r.last().vm().Recommended; best.CPU <= 2000 {
			t.Errorf("it is advised %v, which was too small", best)
		}
	})
}

func TestMemoryIsPlannedForTheFewerMachinesThatAScaleInLeaves(t *testing.T) {
	inEach(t, []variant{withReplicas, withReplicas.and(utilization)}, func(t *testing.T, v variant) {
		s := given(t, "oom.yaml", sim.Wave(75, 300).Times(2, sim.Once(36*hour, day)))
		s.vm().CPU = bounds("1", "8")
		s.guest.Size, s.guest.Count = size(4, 8*gib), 4
		s.setWindow("0 3 * * *", hour)
		r := s.play(t, v, 38*hour)

		if harm := during(sim.Once(0, 36*hour), r.events(world.Migration)); len(harm) > 0 {
			t.Errorf("an ordinary day took migrations: %+v", harm)
		}
		if kills := r.events(world.Kill); len(kills) > 0 {
			t.Errorf("twice the load killed it: %+v", kills)
		}
	})
}
