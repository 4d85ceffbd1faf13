package soak

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	seed      = flag.Uint64("seed", 1, "seeds the faults and the load")
	tenants   = flag.Int("tenants", 4, "VMClusters that run side by side, each with three groups")
	intervals = flag.Int("intervals", 0, "the least number of intervals; one is one decision of one group")
	calm      = flag.Int("calm", 3, "the most times that a group is decided between two storms of faults")
	trace     = flag.Bool("trace", false, "log every fault, write and decision")
)

// stormSize is how many tenants meet a fault at once.
const stormSize = 4

func TestSoak(t *testing.T) {
	r, began := newRig(t), time.Now()
	defer r.logCounts()
	random := rand.New(rand.NewPCG(*seed, 0))
	// The first round is played whole, so that a run meets every fault however short it is.
	enough := func(round int) bool { return round > 0 && r.counted(countIntervals) >= *intervals }
	for round := 0; !enough(round); round++ {
		for _, storm := range storms(random) {
			if enough(round) {
				break
			}
			r.play(func(s *script) { s.advance(1 + random.IntN(*calm)) })
			var scripts []func(*script)
			for i, index := range random.Perm(*tenants)[:len(storm)] {
				scripts = append(scripts, r.tenants[index].meet(storm[i]))
			}
			r.play(scripts...)
			t.Logf("%d %s after %s", r.counted(countIntervals), countIntervals, time.Since(began).Round(time.Second))
		}
	}
	r.play(r.recover)

	for _, what := range mustHappen {
		if r.counted(what) == 0 {
			t.Errorf("the run had no %s", what)
		}
	}
}

// storms deals out every fault. In the first storm several tenants compete for the permits.
func storms(random *rand.Rand) [][]string {
	size, names := min(stormSize, *tenants), slices.Sorted(maps.Keys(faults))
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return slices.AppendSeq([][]string{slices.Repeat([]string{faultRush}, size)}, slices.Chunk(names, size))
}

// recover waits for every application to find its way back inside its SLO.
func (r *rig) recover(s *script) {
	const patience = 100
	since := r.ticks
	for _, t := range r.tenants {
		for _, app := range t.apps {
			if !s.until(patience, func() bool { return app.met > since }) {
				server := app.servers()[0]
				result, _ := app.evaluate(server, r.ticks/ticksPerInterval)
				t.errorf("%s did not get back inside its SLO: %s has %s and a value of %d, of %s in all, which gives %+v",
					app.name, server.name, server.guest.Size, server.value, t.total(), result)
			}
		}
	}
}
