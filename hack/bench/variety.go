package main

import (
	"math/rand/v2"

	"cotuner.io/cotuner/internal/sim"
)

// variety makes applications whose coefficients are off by up to a tenth, by the seed.
type variety struct{ random *rand.Rand }

func newVariety(seed uint64) variety { return variety{rand.New(rand.NewPCG(seed, 0))} }

func (v variety) vary(coefficients ...*float64) {
	for _, c := range coefficients {
		*c *= 0.9 + 0.2*v.random.Float64()
	}
}

func (v variety) shop() sim.Shop {
	m := sim.NewShop()
	v.vary(&m.WebTime, &m.DatabaseTime, &m.KeepAlive, &m.SessionMemory, &m.PauseMinutes)
	return m
}

func (v variety) database() sim.Database {
	m := sim.NewDatabase()
	v.vary(&m.CPUTime, &m.ReadTime, &m.HotDataPerLoad, &m.TableSize)
	return m
}
