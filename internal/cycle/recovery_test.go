package cycle

import (
	"strings"
	"testing"
	"time"

	"cotuner.io/cotuner/internal/cycle/record"
	"cotuner.io/cotuner/internal/fault"
	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/tuner"
)

// cutPool has a server that starts with 3 GiB run with far less.
func cutPool(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.parameter().ConfigMap.ReadAtStart = false
	server := w.guest("db-0")
	server.Size, server.Requested, server.pool, server.bootPool = large, large, 3072, 3072
	w.interval(db(large, 512))
	return w
}

func TestMemoryCoversWhatAServerStartsWithWhateverIsForgotten(t *testing.T) {
	for name, forget := range map[string]func(*world){
		"the record is deleted":    func(w *world) { w.turns, w.record = nil, new(record.Record) },
		"the AppTuning is renamed": func(w *world) { w.app.Name = "renamed" },
		"the parameter is renamed": func(w *world) { w.parameter().Name, w.app.Generation = "renamed", 2 },
		"the parameter is removed": func(w *world) {
			w.app.Spec.Parameters, w.app.Generation = nil, 2
		},
		"the note is garbled": func(w *world) { w.turns, w.guest("db-0").Notes.BootSettings = nil, "3 GiB" },
	} {
		t.Run(name, func(t *testing.T) {
			w := cutPool(t)
			forget(w)
			w.pass()
			w.interval(func(next *tuner.Config) { next.VMs["db"] = small })
			w.wantWrites()
			if need := w.problem.MemoryNeeds(w.seen.Config)["db"]; need < 3072+tuner.DefaultMemoryOverhead ||
				need > large.Memory {
				t.Errorf("the tuner is told that db needs %d MiB", need)
			}
		})
	}
}

func TestAValueIsNotCutBeforeWhatItStartsWithIsNoted(t *testing.T) {
	w := newWorld(t)
	w.parameter().ConfigMap.ReadAtStart, w.refusal = false, fault.New(fault.Forbidden, "no annotations")
	w.interval(db(small, 256))
	w.wantWrites()
	if held := w.poolReport().Held; held == nil || !strings.Contains(held.Message, "no annotations") {
		t.Errorf("the parameter is held by %v", held)
	}
}

func TestTheUserCanLowerWhatAServerIsNotedToStartWith(t *testing.T) {
	w := cutPool(t)
	w.interval(nil)
	server := w.guest("db-0")
	server.Notes.BootSettings, server.bootPool = strings.Replace(server.Notes.BootSettings, "3072", "512", 1), 512
	w.interval(db(small, 512))
	w.wantWrites("resize db-0 2 CPU, 1Gi")
}

func TestAStaleRecordBeginsNothing(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(shrinkBoth)
	w.next()
	backup := copyOf(t, w.record)
	w.finish()
	w.guest("web").Size, w.guest("web").Requested = large, large

	w.clock.SetTime(w.clock.Now().Add(7 * day))
	*w.record, w.writes = *backup, nil
	w.pass()
	w.finish()
	w.wantWrites()
}

func TestADecisionFromBeforeAWeekAwayIsDropped(t *testing.T) {
	for passes := range 2 {
		w := newWorld(t)
		w.allowRestarts()
		w.decideOnly(shrinkBoth)
		for range passes {
			w.next()
		}
		w.clock.SetTime(w.clock.Now().Add(7 * day))
		w.pause(3 * interval)
		w.wantWrites()
	}
}

func TestADecisionFromBeforeAWeekAwayIsDroppedFromARegroupedRecord(t *testing.T) {
	w := newWorld(t)
	w.allowRestarts()
	w.decideOnly(shrinkBoth)
	w.next()
	for _, turn := range w.turns {
		turn.Record = turn.Record.Part(turn.Group.Members())
	}
	w.clock.SetTime(w.clock.Now().Add(7 * day))
	w.pause(3 * interval)
	w.wantWrites()
}

func TestTheLoopCarriesOnWhenTheClockJumpsAheadAndBack(t *testing.T) {
	w := newWorld(t)
	w.interval(nil)
	w.clock.SetTime(w.clock.Now().Add(day))
	w.refusal = fault.New(fault.NoRoom, "no other node has room")
	w.interval(db(large, 512))
	w.refusal = nil

	w.clock.SetTime(w.clock.Now().Add(-day))
	before := w.record.Intervals
	w.advance()
	w.pause(3*interval + time.Second)
	if got := w.record.Intervals - before; got != 3 {
		t.Errorf("it had %d of 3 intervals", got)
	}
	w.interval(db(large, 512))
	w.wantWrites("resize db-0 2 CPU, 4Gi")
}

func TestAJumpOfTheClockDoesNotFailAChangeThatIsUnderWay(t *testing.T) {
	w := newWorld(t)
	server := w.guest("db-0")
	server.stuck = true
	w.decideOnly(db(large, 512))
	w.next()
	for _, jump := range []time.Duration{day, -day} {
		w.clock.SetTime(w.clock.Now().Add(jump))
		w.advance()
	}
	server.stuck = false
	w.finish()
	w.wantWrites("resize db-0 2 CPU, 4Gi")
}

func TestAPoolEvensOutAfterAResizeThatFailsPartWay(t *testing.T) {
	for name, c := range map[string]struct{ from, to, want resources.Size }{
		"growth is tried again":  {small, large, large},
		"a shrink is taken back": {large, small, large},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.guest("db-0").Size, w.guest("db-0").Requested = c.from, c.from
			failing := w.addGuest("db", "db-1", c.from, 512)
			w.addGuest("db", "db-2", c.from, 512)
			failing.stuck = true
			w.interval(db(c.to, 512))
			failing.stuck = false
			w.pause(5 * interval)
			for _, g := range w.guests[1:] {
				if g.Size != c.want {
					t.Errorf("%s has %v; wrote %v", g.Name, g.Size, w.writes)
				}
			}
		})
	}
}
