package main

import (
	"context"
	_ "embed"
	"time"

	"cotuner.io/cotuner/internal/resources"
	"cotuner.io/cotuner/internal/sim"
	"cotuner.io/cotuner/internal/sim/world"
	"cotuner.io/cotuner/internal/sim/world/worldtest"
)

//go:embed shop.yaml
var shopPolicy []byte

// The shop's parameters.
const (
	maxThreads = "maxThreads"
	bufferPool = "innodb_buffer_pool_size"
)

// weekScenario is a named way in which weeks depart from those of an oversized shop on KubeVirt.
type weekScenario struct {
	name string
	set  func(t *trial, web, db *world.Guest)
}

var weekScenarios = []weekScenario{
	{"Oversized", func(*trial, *world.Guest, *world.Guest) {}},
	{"Too few threads", func(_ *trial, web, _ *world.Guest) { web.Values[maxThreads] = 100 }},
	{"Jobs", func(_ *trial, web, db *world.Guest) {
		backup, report := sim.Demand{CPU: 2000, Memory: 3072}, sim.Demand{CPU: 1000, Memory: 5120}
		db.Jobs = []world.Job{{Demand: backup, When: sim.Every(sim.Day, 23*time.Hour, 90*time.Minute)}}
		web.Jobs = []world.Job{{Demand: report, When: sim.Every(sim.Week, 4*sim.Day+20*time.Hour, time.Hour)}}
	}},
	{"Saturday sale", func(t *trial, _, _ *world.Guest) {
		t.Load = t.Load.Times(6, sim.Every(sim.Week, 5*sim.Day+10*time.Hour, 3*time.Hour))
	}},
	{"Bad dependency", func(t *trial, _, _ *world.Guest) {
		t.Troubles = []world.Trouble{
			{When: sim.Every(5*sim.Day, sim.Day+14*time.Hour, time.Hour), Delay: 300 * time.Millisecond},
			{When: sim.Every(6*sim.Day, 3*sim.Day+9*time.Hour, time.Hour), Failing: 0.2},
		}
	}},
	{"Growth and a leak", func(t *trial, web, _ *world.Guest) {
		t.Load, web.Leak = t.Load.Growing(1.15), world.Leak{From: sim.Day, MiBPerHour: 8}
	}},
	{"No history", func(t *trial, _, _ *world.Guest) { t.Past = 0 }},
	{"Crowds, on Xen", func(t *trial, _, _ *world.Guest) {
		t.Load = t.Load.Times(2, sim.AtRandom(uint64(t.Cluster.Spec.Seed)+1000, 0.02, 30*time.Minute))
		t.moveToXen()
	}},
}

// trial builds the scenario for one seed, which varies the load and the applications as well as the noise.
func (s weekScenario) trial(ctx context.Context, seed uint64) (trial, error) {
	policy, err := worldtest.Policy(ctx, shopPolicy)
	if err != nil {
		return trial{}, err
	}
	policy.Cluster.Spec.Seed = int64(seed)
	t := trial{Policy: policy, scored: 2 * sim.Week}
	t.Load, t.Past = sim.Workweek(400).Varied(seed, 0.08), 2*sim.Week

	variety, first := newVariety(seed), resources.Size{CPU: 8000, Memory: 16384}
	shop, database := variety.shop(), variety.database()
	shop.WebMemory, database.Memory = 1200, 900
	web := world.Guest{Size: first, Model: shop, Values: map[string]int64{maxThreads: 400}}
	db := world.Guest{Size: first, Model: database, Values: map[string]int64{bufferPool: 4 << 30}}
	s.set(&t, &web, &db)
	t.Guests = map[string]world.Guest{"web": web, "db": db}
	return t, nil
}
