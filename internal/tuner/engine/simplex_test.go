package engine_test

import (
	"testing"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/tuner"
	"cotuner.io/cotuner/internal/tuner/engine"
	"cotuner.io/cotuner/internal/tuner/strategy/hybrid"
)

func TestSimplexMovesMemoryBetweenTwoCachesSoonerThanAScan(t *testing.T) {
	missed := func(options hybrid.Options) (count int) {
		for seed := range uint64(4) {
			database := sim.NewDatabase()
			database.Tables = 1
			s := sim.NewScenario(seed, 20)
			s.AddDatabase("orders", database, sim.Steady(250))
			s.Problem.VMs[0].Memory = resources.Fixed(2048)
			s.Problem.Apps[0].Parameters[1].Range = resources.Range{Min: 64, Max: 1536, Step: 64}
			s.Initial.Parameters["orders"] = map[string]int64{sim.BufferPool: 256, sim.HeapTable: 1280}
			var state engine.State
			r := run{history: s.Run(func(seen tuner.Observation) tuner.Config {
				return engine.StepWith(engine.Hybrid, engine.Options{Hybrid: options}, s.Problem, &state, seen).Config
			})}
			// No tuner can prevent the first miss.
			count += r.missed("orders", 1, 20)
		}
		return count
	}
	if with, without := missed(hybrid.Options{}), missed(hybrid.Options{NoSimplex: true}); 2*with >= without {
		t.Errorf("%d missed intervals with Simplex, and %d without", with, without)
	}
}
