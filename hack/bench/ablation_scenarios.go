package main

import (
	"slices"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
)

// ablationEpisodes adds to the episodes one whose parameters interact, and one whose clients wait.
var ablationEpisodes = append(slices.Clone(episodes), twoCaches,
	scenario{"Clients that wait", closedMixes.intervals, closedMixes.set})

// twoCaches is a database whose memory is fixed and full: temporary tables have what the buffer pool needs. The pool
// cannot grow alone, and the tables' shrinking alone gains nothing.
var twoCaches = scenario{"Two caches", paperPhase, func(s stage) {
	database := s.database()
	database.Tables = 1
	s.AddDatabase("orders", database, sim.Steady(250))
	s.Problem.VMs[0].Memory = resources.Fixed(2048)
	s.Problem.Apps[0].Parameters[1].Range = resources.Range{Min: 64, Max: 1536, Step: 64}
	s.Initial.Parameters["orders"] = map[string]int64{sim.BufferPool: 256, sim.HeapTable: 1280}
}}
