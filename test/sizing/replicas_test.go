package sizing

import (
	"testing"
	"time"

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
