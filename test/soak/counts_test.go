package soak

import (
	"maps"
	"slices"
	"sync"
)

const (
	countIntervals  = "intervals (decisions of one group)"
	countKilled     = "deaths of the operator during a change"
	countMidChange  = "faults that struck during a change"
	countMigrations = "migrations"
	countRestarts   = "restarts"
	countWayBack    = "restarts that took back a harmful one"
	countParameters = "live writes"
	countRefusals   = "requests for a permit that waited: "
	countFault      = "faults: "
)

// mustHappen keeps a run from passing because the operator did nothing, or no limit was ever reached.
var mustHappen = []string{
	countKilled, countMidChange, countMigrations, countRestarts, countWayBack, countParameters,
	countRefusals + "DisruptionLimit", countRefusals + "DisruptionBudget",
}

// tally counts what has happened.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (t *tally) count(what string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.counts[what]++
}

func (t *tally) counted(what string) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.counts[what]
}

func (r *rig) logCounts() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, what := range slices.Sorted(maps.Keys(r.counts)) {
		r.t.Logf("%7d %s", r.counts[what], what)
	}
}
